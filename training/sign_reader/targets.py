"""What a sign reader should find in a sample, as tensors."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from lm_eval_tasks.generated.textbook import DiagramLayout
from mathflow_models.engines.hf.prompts import PromptEncoder
from mathflow_models.sign_reader import CHARACTERS, KINDS, LETTERS
from mathflow_models.sign_reader.statements import spelling_of
from training.batches import IGNORED
from training.data.samples import Sample

_ROWS = 36
_LONGEST = 10  # Of a label, in characters.
# The columns that each field of `Targets` takes.
_WIDTHS = (1, 3, _LONGEST, 3, 2, 4)
_MEASURE = re.compile(r"(∠(?=[A-Z]{3} )|arc\(|)([A-Z]{2,3})\)? = ([^A-Z]+)")
_RIGHT_ANGLE = re.compile(r"([A-Z]{2}) ⊥ ([A-Z]{2})")
_KIND_OF = {"∠": "angle", "arc(": "arc", "": "length"}
_UNKNOWN = IGNORED, IGNORED, IGNORED


class Targets(NamedTuple):
    """A row for each point and sign of each sample. IGNORED stands for all that is not known."""

    kinds: Tensor
    names: Tensor
    """The letters of a sign's first point, vertex and last point. A point's own is its vertex."""
    labels: Tensor
    points: Tensor
    """The rows of those three points."""
    places: Tensor
    boxes: Tensor
    """Left, top, right and bottom."""

    @classmethod
    def of(cls, table: Tensor) -> Self:
        """Split the table that `SignCollator` makes."""
        kinds, names, labels, points, places, boxes = table.split(_WIDTHS, -1)
        return cls(kinds[..., 0].long(), names.long(), labels.long(), points.long(), places, boxes)


class SignCollator:
    """Makes a batch for a sign reader. Its `labels` are `Targets`, side by side in one table."""

    def __init__(self, processor: Any) -> None:
        self._encoder = PromptEncoder(processor, None, {})

    def __call__(self, samples: Sequence[Sample]) -> dict[str, Tensor]:
        table = np.full((len(samples), _ROWS, sum(_WIDTHS)), IGNORED, np.float32)
        for rows, sample in zip(table, samples, strict=True):
            known = _drawn(sample.layout) if sample.layout else _stated(sample.gold)
            for row, values in zip(rows, known, strict=False):
                row[: len(values)] = values
        pixels = self._encoder.encode([sample.messages for sample in samples])["pixel_values"]
        return {"pixel_values": pixels, "labels": torch.from_numpy(table)}


def _drawn(layout: DiagramLayout) -> Iterator[Sequence[float]]:
    """The rows of a diagram whose layout is known."""
    names = list(layout.points)
    side = max(layout.size)
    corner = (complex(side, side) - complex(*layout.size)) / 2

    def placed(*places: complex) -> list[float]:
        """The x and y of each place, as shares of the picture once it is padded to a square."""
        return [share / side for z in places for share in ((z + corner).real, (z + corner).imag)]

    for name, (place, box) in layout.points.items():
        yield [*_row("point", name, ""), *_UNKNOWN, *placed(place, *box.corners())]
    for sign in layout.signs:
        points = _three([names.index(name) for name in sign.letters])
        places = placed(sign.box.centre, *sign.box.corners())
        yield [*_row(sign.kind, sign.letters, sign.value), *points, *places]


def _stated(facts: Sequence[str]) -> Iterator[Sequence[float]]:
    """The rows of a diagram of which only the facts are known.

    An arm may be named by any point on it, so only the vertex of an angle is certain.
    """
    for fact in facts:
        if (match := _MEASURE.fullmatch(fact)) and _spelt(match[3]):
            prefix, name, value = match.groups()
            letters = name[1] if prefix == "∠" else name[0] + name[-1]
            yield _row(_KIND_OF[prefix], letters, value)
        elif (match := _RIGHT_ANGLE.fullmatch(fact)) and (vertex := {*match[1]} & {*match[2]}):
            yield _row("right", vertex.pop(), "")


def _row(kind: str, letters: str, value: str) -> list[int]:
    names = _three([LETTERS.index(letter) for letter in letters])
    return [KINDS.index(kind), *names, *(_spelt(value) or [IGNORED] * _LONGEST)]


def _three(values: Sequence[int]) -> Sequence[int]:
    """One, two or three points in the roles of first point, vertex and last point."""
    if len(values) == 1:
        return IGNORED, values[0], IGNORED
    return (values[0], IGNORED, values[1]) if len(values) == 2 else values


def _spelt(value: str) -> list[int] | None:
    """A value's characters as numbers, or None if the network cannot spell it."""
    text = spelling_of(value)
    if not 0 < len(text) <= _LONGEST or set(text) - set(CHARACTERS):
        return None
    return [*map(CHARACTERS.index, text), *[IGNORED] * (_LONGEST - len(text))]
