"""What a sign reader should find in a sample, as tensors."""

import re
from collections.abc import Iterator, Sequence
from itertools import permutations
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from lm_eval_tasks.generated.textbook import DiagramLayout
from mathflow_models.chat import images_in
from mathflow_models.sign_reader import (
    ABSTAINS,
    CHARACTERS,
    CORNER_MARKS,
    GLYPHS,
    LETTERS,
    LINE_MARKS,
    MOST_POINTS,
    MOST_SIGNS,
    SIDE,
)
from mathflow_models.sign_reader.framing import Framed, framed
from mathflow_models.sign_reader.guiding import DECOYS, Guide
from mathflow_models.sign_reader.spotting import CELL, CURVE_CELL, Boxes
from mathflow_models.sign_reader.statements import Sign, spelling_of
from training.batches import IGNORED
from training.data.samples import Sample

ABOUT = ("nothing", "arc", "point", "segment", "corner")
"""What a sign can be about."""
_LONGEST = 11  # Of a label, in characters.
_MEASURE = re.compile(r"(∠(?=[A-Z]{3} )|arc\(|)([A-Z]{2,3})\)? = ([^A-Z]+)")
_ABOUT_PREFIX = {"∠": "corner", "arc(": "arc", "": "segment"}
_Arrays = dict[str, np.ndarray]


class Targets(NamedTuple):
    """All that is known of each picture of a batch. IGNORED stands for what is not.

    A picture is drawn, with its whole layout, or is of another kind, or has only stated facts. The
    rows of the last are its facts, and hold letters in place of points.
    """

    is_drawn: Tensor
    in_scope: Tensor
    heat: Tensor
    curves: Tensor
    points: Tensor
    is_point: Tensor
    is_lettered: Tensor
    joined: Tensor
    corner_marks: Tensor
    """By first point, vertex and last point."""
    glyphs: Tensor
    spellings: Tensor
    about: Tensor
    subjects: Tensor
    """The points of what each sign is about."""
    boxes: Tensor
    """The fields of `Boxes`, side by side."""

    def guide(self) -> Guide:
        centre, size, turn, anchor = self.boxes.split((2, 2, 1, 2), -1)
        points, centre, anchor = (
            torch.complex(*xy.unbind(-1)) for xy in (self.points, centre, anchor)
        )
        is_sign = (self.glyphs != IGNORED) & self.is_drawn[:, None]
        return Guide(
            known=self.is_drawn | ~self.in_scope,
            points=points,
            is_point=self.is_point,
            is_lettered=self.is_lettered,
            joined=self.joined,
            boxes=Boxes(centre, size, turn[..., 0], anchor),
            is_sign=is_sign,
            is_letter=is_sign & (self.glyphs < len(LETTERS)),
        )


def collate(samples: Sequence[Sample]) -> dict[str, Tensor | dict[str, Tensor]]:
    """A batch for a sign reader. Its `labels` are the fields of `Targets`."""
    frames = [framed(images_in(sample.messages)[0].open()) for sample in samples]
    rows = [_targets(sample, frame) for sample, frame in zip(samples, frames, strict=True)]
    pixels = torch.from_numpy(np.stack([np.asarray(frame.picture) for frame in frames]))
    labels = {name: torch.from_numpy(np.stack([row[name] for row in rows])) for name in rows[0]}
    return {"pixel_values": pixels.permute(0, 3, 1, 2), "labels": labels}


def _targets(sample: Sample, frame: Framed) -> _Arrays:
    arrays: _Arrays = {
        "is_drawn": np.array(sample.layout is not None),
        "in_scope": np.array(sample.target != ABSTAINS),
        "heat": np.zeros((3, SIDE // CELL, SIDE // CELL), np.float32),
        "curves": np.zeros((SIDE // CURVE_CELL,) * 2, np.float32),
        "points": np.zeros((MOST_POINTS, 2), np.float32),
        "is_point": np.zeros(MOST_POINTS, bool),
        "is_lettered": np.zeros(MOST_POINTS, bool),
        "joined": np.zeros((MOST_POINTS,) * 2, bool),
        "corner_marks": np.zeros((MOST_POINTS,) * 3, np.int8),
        "glyphs": np.full(MOST_SIGNS, IGNORED),
        "spellings": np.full((MOST_SIGNS, _LONGEST), IGNORED),
        "about": np.full(MOST_SIGNS, IGNORED),
        "subjects": np.full((MOST_SIGNS, 3), IGNORED),
        "boxes": np.zeros((MOST_SIGNS, 7), np.float32),
    }
    if sample.layout:
        _add_figure(arrays, sample.layout, frame)
        _add_signs(arrays, sample.layout, frame)
    else:
        for row, (about, letters, spelling) in zip(
            range(MOST_SIGNS), _stated(sample.gold), strict=False
        ):
            _set_row(arrays, row, "label", spelling, about, list(map(LETTERS.index, letters)))
    return arrays


def _add_figure(arrays: _Arrays, layout: DiagramLayout, frame: Framed) -> None:
    for point, place in enumerate(map(frame.place, layout.points)):
        arrays["points"][point] = place.real, place.imag
        arrays["is_point"][point] = True
        arrays["is_lettered"][point] = point in layout.structure.letters
        _add_peak(arrays["heat"][0], place, 0)
    for line in layout.structure.lines:
        for pair in permutations(line, 2):
            arrays["joined"][pair] = True
    steps = (np.arange(SIDE // CURVE_CELL) + 0.5) * CURVE_CELL
    for centre, radius, start, sweep in layout.circles:
        offsets = steps + steps[:, None] * 1j - frame.place(centre)
        nearness = 1.5 - abs(abs(offsets) - radius * frame.scale) / (0.7 * CURVE_CELL)
        is_drawn = (np.angle(offsets) - start) % (2 * np.pi) <= sweep
        np.maximum(arrays["curves"], nearness.clip(0, 1) * is_drawn, out=arrays["curves"])


def _add_signs(arrays: _Arrays, layout: DiagramLayout, frame: Framed) -> None:
    rows = iter(range(MOST_SIGNS - DECOYS))
    for sign, box, anchor in layout.signs:
        if sign.kind in CORNER_MARKS:
            arrays["corner_marks"][sign.points] = CORNER_MARKS.index(sign.kind)
        elif (row := next(rows, None)) is not None:
            centre, pointed, half = (
                frame.place(box.centre),
                frame.place(anchor),
                box.half * frame.scale,
            )
            size = np.log([half.real, half.imag])
            arrays["boxes"][row] = (
                centre.real,
                centre.imag,
                *size,
                box.turn,
                pointed.real,
                pointed.imag,
            )
            _add_peak(
                arrays["heat"][2 if sign.kind in LINE_MARKS else 1],
                centre,
                box.reach() * frame.scale,
            )
            _set_row(arrays, row, *_meaning(sign))


def _meaning(sign: Sign) -> tuple[str, str, str | None, Sequence[int]]:
    """A sign's glyph and spelling, what it is about, and the points of that."""
    if sign.kind == "letter":
        return sign.spelling, "", "point", sign.points
    if sign.kind == "clutter":
        return sign.kind, "", None, ()
    glyph = sign.kind if sign.kind in LINE_MARKS else "label"
    if sign.kind in ("arc", "equation") or not sign.points:
        return glyph, sign.spelling, "arc" if sign.kind == "arc" else "nothing", ()
    if len(sign.points) == 2:
        return glyph, sign.spelling, "segment", sorted(sign.points)
    return glyph, sign.spelling, "corner", sign.points


def _set_row(
    arrays: _Arrays, row: int, glyph: str, spelling: str, about: str | None, of: Sequence[int]
) -> None:
    arrays["glyphs"][row] = GLYPHS.index(glyph)
    arrays["about"][row] = ABOUT.index(about) if about else IGNORED
    arrays["subjects"][row, : len(of)] = of
    if len(spelling) <= _LONGEST:
        arrays["spellings"][row, : len(spelling)] = list(map(CHARACTERS.index, spelling))


def _add_peak(heat: np.ndarray, place: complex, half: complex) -> None:
    """Add a Gaussian blob, as wide as suits a sign of this size, whose nearest cell is 1."""
    cells = (np.arange(len(heat)) + 0.5) * CELL
    across, down = (
        np.exp(-(((cells - at) / max(0.75 * CELL, 0.4 * reach)) ** 2))
        for at, reach in ((place.real, half.real), (place.imag, half.imag))
    )
    blob = down[:, None] * across
    np.maximum(heat, blob / max(blob.max(), 1e-3), out=heat)


def _stated(facts: Sequence[str]) -> Iterator[tuple[str, str, str]]:
    """What each stated value is about, the letters of that, and its spelling.

    An arm may be named by any point on it, so only the vertex of an angle is certain.
    """
    for match in filter(None, map(_MEASURE.fullmatch, facts)):
        prefix, name, value = match.groups()
        spelling = spelling_of(value).removesuffix("°") + ("°" if prefix else "")
        if len(spelling) <= _LONGEST and set(spelling) <= set(CHARACTERS):
            yield _ABOUT_PREFIX[prefix], name[1] if prefix == "∠" else name[0] + name[-1], spelling
