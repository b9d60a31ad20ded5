"""Turn the network's predictions into the facts that are likely enough to state."""

import re
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor

from mathflow_models.sign_reader import FOUND_NOTHING
from mathflow_models.sign_reader.format_1 import (
    CHARACTERS,
    KINDS,
    LABELS,
    LETTERS,
    MARKS,
    MOST_LABELS,
)
from mathflow_models.sign_reader.format_1.network import POINT_SPOTS, SIGN_SPOTS, Predictions
from mathflow_models.sign_reader.layers import ctc_loss
from mathflow_models.sign_reader.statements import label_statement, mark_statement

_LIKELY_ENOUGH = 0.1
_TERM = r"(?:(?:\d+(?:\.\d+)?)?(?:√\d+|[a-z])|\d+(?:\.\d+)?)(?:/\d+)?"
_VALUE = re.compile(rf"{_TERM}(?:[+-]{_TERM})?")


def describe(found: Predictions, picture: int) -> str:
    """The facts of one picture of a batch, one on each line: first labels, and then marks."""
    labels: dict[tuple[str, str], str] = {}
    marked: dict[str, set[str]] = defaultdict(set)
    for chance, kind, letters, spelling in sorted(_signs(found, picture), reverse=True):
        if chance < _LIKELY_ENOUGH:
            break
        letters = min(letters, letters[::-1])
        if kind in LABELS:  # Of two labels for one part, the likelier comes first.
            labels.setdefault((kind, letters), label_statement(kind, letters, spelling))
        else:
            marked[kind].add(letters)
    # A right angle is a fact by itself. Ticks, arcs and arrows relate two parts or more.
    marks = [mark_statement("right", [angle]) for angle in marked.pop("right", ())]
    marks += (mark_statement(kind, sorted(on)) for kind, on in marked.items() if len(on) > 1)
    return "\n".join([*sorted(labels.values()), *sorted(marks)]) or FOUND_NOTHING


def _signs(found: Predictions, picture: int) -> Iterator[tuple[float, str, str, str]]:
    """Each sign's chance, its kind, the letters of its points, and any label's spelling."""
    kinds = found.kinds[picture].softmax(-1)
    read = found.read[picture]
    is_point = kinds[POINT_SPOTS, KINDS.index("point")] * read[POINT_SPOTS]
    names, name_chances = _letters(found.letters[picture].softmax(-1), is_point)
    for sign in read[SIGN_SPOTS].nonzero()[:, 0].tolist():
        chances = dict(zip(KINDS, kinds[SIGN_SPOTS][sign].tolist(), strict=True))
        kind = max(LABELS if sign < MOST_LABELS else MARKS, key=chances.__getitem__)
        has_vertex = kind.startswith(("angle", "right", "arcs"))
        roles = [0, 1, 2] if has_vertex else [0, 2]
        chance, points = _one_each(found.pointers[picture, sign, roles].softmax(-1) * name_chances)
        spelling = ""
        if kind in LABELS:
            spelling, spelling_chance = _spelling(found.labels[picture, sign])
            chance *= spelling_chance
        yield chance * chances[kind], kind, "".join(names[point] for point in points), spelling


def _spelling(logits: Tensor) -> tuple[str, float]:
    """A label's text by greedy CTC decoding, and its chance, which is 0 if it is no value."""
    best = logits.argmax(-1).unique_consecutive()
    characters = best[best > 0]
    spelling = "".join(CHARACTERS[n] for n in characters.tolist())
    if not _VALUE.fullmatch(spelling):
        return spelling, 0.0
    return spelling, float((-ctc_loss(logits[None], characters[None])).exp())


def _letters(chances: Tensor, is_point: Tensor) -> tuple[list[str], Tensor]:
    """Each spot's letter, and its chance. No two points have the same."""
    # The power flattens the chances of a spot that is no point, so that it takes no one's letter.
    _, letters = _one_each(chances ** is_point[:, None].clamp(min=1e-3))
    return [LETTERS[letter] for letter in letters], chances[torch.arange(len(letters)), letters]


def _one_each(chances: Tensor) -> tuple[float, list[int]]:
    """The chance and the columns of the likeliest way to give each row a column of its own."""
    table = chances.cpu().double().numpy()
    rows, columns = linear_sum_assignment(np.log(table + 1e-30), maximize=True)
    return float(table[rows, columns].prod()), columns.tolist()
