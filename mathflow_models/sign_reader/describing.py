"""Turn the chances that the network gives into the facts that are likely enough to state."""

import re
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor

from mathflow_models.sign_reader import CHARACTERS, KINDS, LABELS, LETTERS, MARKS, MOST_LABELS
from mathflow_models.sign_reader.network import POINT_SPOTS, SIGN_SPOTS, Predictions
from mathflow_models.sign_reader.reading import ctc_loss
from mathflow_models.sign_reader.statements import label_statement, mark_statement

_LIKELY_ENOUGH = 0.1
# An empty reply would count as a failed call, and not as a diagram that was not read.
_NOTHING = "No value or mark was found."
_TERM = r"(?:(?:\d+(?:\.\d+)?)?(?:√\d+|[a-z])|\d+(?:\.\d+)?)(?:/\d+)?"
_VALUE = re.compile(rf"{_TERM}(?:[+-]{_TERM})?")


def describe(found: Predictions, picture: int) -> str:
    """One fact on each line: first the labels, and then the marks."""
    labels: dict[str, str] = {}
    marks: dict[tuple[str, str], list[str]] = defaultdict(list)
    for chance, kind, letters, spelling in sorted(_signs(found, picture), reverse=True):
        letters = min(letters, letters[::-1])
        if chance < _LIKELY_ENOUGH:
            break
        if kind in LABELS:
            labels.setdefault(kind + letters, label_statement(kind, letters, spelling))
        elif letters not in (parts := marks[kind, letters if kind == "right" else ""]):
            parts.append(letters)
    whole = ((kind, parts) for (kind, alone), parts in marks.items() if alone or parts[1:])
    stated = (mark_statement(kind, sorted(parts)) for kind, parts in whole)
    return "\n".join([*sorted(labels.values()), *sorted(stated)]) or _NOTHING


def _signs(found: Predictions, picture: int) -> Iterator[tuple[float, str, str, str]]:
    kinds, read = found.kinds[picture].softmax(-1), found.read[picture]
    is_point = kinds[POINT_SPOTS, KINDS.index("point")] * read[POINT_SPOTS]
    names, sureness = _letters(found.letters[picture].softmax(-1), is_point)
    for sign in read[SIGN_SPOTS].nonzero()[:, 0].tolist():
        chances = dict(zip(KINDS, kinds[SIGN_SPOTS][sign].tolist(), strict=True))
        kind = max(LABELS if sign < MOST_LABELS else MARKS, key=chances.__getitem__)
        roles = [0, 1, 2] if kind.startswith(("angle", "right", "arcs")) else [0, 2]
        chance, points = _one_each(found.pointers[picture, sign, roles].softmax(-1) * sureness)
        spelling = ""
        if kind in LABELS:
            logits = found.labels[picture, sign]
            best = logits.argmax(-1).unique_consecutive()
            spelling = "".join(CHARACTERS[n] for n in best[best > 0].tolist())
            sure = (-ctc_loss(logits[None], best[best > 0][None])).exp()
            chance *= float(sure) * bool(_VALUE.fullmatch(spelling))
        yield chance * chances[kind], kind, "".join(names[point] for point in points), spelling


def _letters(chances: Tensor, is_point: Tensor) -> tuple[list[str], Tensor]:
    """Each spot's letter, and its chance. No two points have the same."""
    _, letters = _one_each(chances ** is_point[:, None].clamp(min=1e-3))
    sureness = chances[torch.arange(len(letters)), letters]
    return [LETTERS[letter] for letter in letters], sureness


def _one_each(chances: Tensor) -> tuple[float, list[int]]:
    """The likeliest way to give each row a column of its own."""
    table = chances.cpu().double().numpy()
    rows, columns = linear_sum_assignment(np.log(table + 1e-30), maximize=True)
    return float(table[rows, columns].prod()), columns.tolist()
