"""Turn the network's predictions into the structure and the facts that are likely enough."""

import re
from cmath import phase
from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import tau

import numpy as np
from scipy.optimize import linear_sum_assignment
from torch import Tensor

from mathflow_models.sign_reader import (
    ABSTAINS,
    CHARACTERS,
    CORNER_MARKS,
    GLYPHS,
    LETTERS,
    LINE_MARKS,
)
from mathflow_models.sign_reader.layers import ctc_loss
from mathflow_models.sign_reader.linking import AN_ARC, FIRST_SEGMENT, NO_PART
from mathflow_models.sign_reader.network import Predictions
from mathflow_models.sign_reader.statements import Sign, Structure
from mathflow_models.sign_reader.tracing import Curve, trace_curves, trace_lines

# Most other pictures have no lettered points, and so give nothing to state even if they pass this.
_IN_SCOPE = 0.15
_LIKELY_LETTER, _LIKELY_LABEL, _LIKELY_MARK, _LIKELY_CORNER = 0.3, 0.2, 0.4, 0.5
_TERM = r"(?:(?:\d+(?:\.\d+)?)?(?:√\d+|[a-zαβγθ])|\d+(?:\.\d+)?)(?:/\d+)?"
_VALUE = re.compile(rf"{_TERM}(?:[+-]{_TERM})?°?")
_EQUATION = re.compile(rf"([A-Z])(?!\1)[A-Z]={_TERM}(?:[+-]{_TERM})?")
_ANGLE_NAME = re.compile(r"[1-9?]")


def describe(found: Predictions, picture: int) -> str:
    """The structure and the facts of one picture of a batch, one on each line."""
    if found.maps.in_scope[picture].sigmoid() < _IN_SCOPE:
        return ABSTAINS
    reading = _Reading(found, picture)
    lines = [*reading.structure.sentences(), *reading.structure.facts(reading.signs())]
    return "\n".join(lines) or ABSTAINS


class _Reading:
    """The decisions about one picture."""

    def __init__(self, found: Predictions, picture: int) -> None:
        self._found = found
        self._picture = picture
        points = found.is_point[picture].nonzero()[:, 0].tolist()
        self._places = {point: complex(found.places[picture, point]) for point in points}
        self._segments = self._own(found.graph.segments)
        self._corners = self._own(found.graph.corners)
        self._curves = list(trace_curves(found.maps.curves[picture].sigmoid().cpu().numpy()))
        self.structure = Structure(
            self._letters(),
            trace_lines(self._places, [(a, b) for a, b in self._segments.values()]),
            [curve.ring(self._places) for curve in self._curves],
        )

    def signs(self) -> list[Sign]:
        """The labels and marks. Each part has one label at most, and the likelier comes first."""
        taken: dict[int, Sign] = {}
        for _, row, sign in sorted(self._candidates(), reverse=True):
            # Ticks and an arrow may overlap, and still be two signs.
            alike = [n for n, other in taken.items() if _family(other) == _family(sign)]
            rivals = (self._coincide(row, n) or _on_one_part(sign, taken[n]) for n in alike)
            if row not in taken and not any(rivals):
                taken[row] = sign
        stated = [sign for sign in taken.values() if sign.kind != "name"]
        return [*stated, *self._corner_marks({sign.points for sign in taken.values()})]

    def _own(self, rows: Tensor) -> dict[int, tuple[int, ...]]:
        """The points of this picture's segments or corners, by their row."""
        numbered = enumerate(rows.tolist())
        return {row: tuple(points) for row, (of, *points) in numbered if of == self._picture}

    def _letters(self) -> dict[int, str]:
        """The likeliest letters, of which no two are the same."""
        chances = self._found.letters[self._picture].cpu().numpy()
        points, letters = linear_sum_assignment(np.sqrt(chances), maximize=True)
        return {
            point: LETTERS[letter]
            for point, letter in zip(points.tolist(), letters.tolist(), strict=True)
            if point in self._places and chances[point, letter] > _LIKELY_LETTER
        }

    def _coincide(self, row: int, other: int) -> bool:
        """Whether two rows are one sign, as when a long label has two peaks."""
        boxes = self._found.signs.boxes
        offset = (boxes.centre[row] - boxes.centre[other]) * (boxes.turn[other] * -1j).exp()
        width, height = boxes.size[other].exp()
        return bool(offset.real.abs() < width and offset.imag.abs() < height)

    def _candidates(self) -> Iterator[tuple[float, int, Sign]]:
        """Each likely meaning of each sign, with its chance and the sign's row."""
        found = self._found
        for row in (found.signs.pictures == self._picture).nonzero()[:, 0].tolist():
            glyphs = dict(zip(GLYPHS, found.glyphs[row].softmax(-1).tolist(), strict=True))
            glyph = max(("label", *LINE_MARKS), key=glyphs.__getitem__)
            chance = glyphs[glyph] * float(found.confidence[row])
            spelling = ""
            if glyph == "label":
                spelling, spelling_chance = _spelling(found.spellings[row])
                chance *= spelling_chance
            if _EQUATION.fullmatch(spelling):
                meanings = [(1.0, Sign("equation", (), spelling))]
            else:
                meanings = list(self._meanings(row, glyph, spelling))
            for share, sign in meanings:
                if chance * share > (_LIKELY_LABEL if glyph == "label" else _LIKELY_MARK):
                    yield chance * share, row, sign

    def _meanings(self, row: int, glyph: str, spelling: str) -> Iterator[tuple[float, Sign]]:
        chances = self._found.parts[row].softmax(-1).tolist()
        is_value = bool(_VALUE.fullmatch(spelling))
        yield chances[NO_PART], Sign("name", (), spelling)
        if glyph != "label" or (is_value and not spelling.endswith("°")):
            kind = "length" if spelling else glyph
            for column, ends in self._segments.items():
                yield chances[FIRST_SEGMENT + column], Sign(kind, ends, spelling)
        if is_value or _ANGLE_NAME.fullmatch(spelling):
            kind = "name" if _ANGLE_NAME.fullmatch(spelling) else "angle"
            first_corner = FIRST_SEGMENT + len(self._found.graph.segments)
            for column, corner in self._corners.items():
                yield chances[first_corner + column], Sign(kind, corner, spelling)
        if is_value and self._curves:
            place = complex(self._found.signs.boxes.centre[row])
            curve = min(self._curves, key=lambda curve: curve.distance(place))
            for ends in self._arc_at(curve, place):
                yield chances[AN_ARC], Sign("arc", ends, spelling)

    def _arc_at(self, curve: Curve, place: complex) -> Iterator[tuple[int, ...]]:
        """The lettered points on either side of a place, if the arc between them is a minor one."""
        on = [p for p in curve.ring(self._places).points if p in self.structure.letters]
        for first, last in pairwise([*on, *on[:1]]):
            start = self._places[first] - curve.centre
            label, end = (
                phase((z - curve.centre) / start) % tau for z in (place, self._places[last])
            )
            if label < end < tau * 0.53:
                yield first, last

    def _corner_marks(self, labelled: set[tuple[int, ...]]) -> Iterator[Sign]:
        alike: dict[str, list[tuple[int, ...]]] = {"arcs 1": [], "arcs 2": []}
        for row, corner in self._corners.items():
            chance, best = self._found.corner_marks[row].softmax(-1).max(-1)
            mark = CORNER_MARKS[int(best)]
            # Beside a label, an arc mostly just shows which angle is meant.
            if chance > (0.85 if corner in labelled else _LIKELY_CORNER):
                if mark == "right":
                    yield Sign(mark, corner)
                elif mark in alike:
                    alike[mark].append(corner)
        for mark, corners in alike.items():
            yield from (Sign(mark, corner) for corner in self._most_alike(corners))

    def _most_alike(self, corners: Sequence[tuple[int, ...]]) -> list[tuple[int, ...]]:
        """The most of these angles that are drawn about as wide as each other."""
        openings = {}
        for corner in corners:
            first, vertex, last = (self._places[point] for point in corner)
            openings[corner] = phase((last - vertex) / (first - vertex))
        groups = [
            [c for c in corners if abs(openings[c] - own) < 0.25] for own in openings.values()
        ]
        return max(groups, key=len, default=[])


def _family(sign: Sign) -> str:
    return "label" if sign.spelling else sign.kind.split()[0]


def _on_one_part(one: Sign, other: Sign) -> bool:
    """A chord and its arc have the same points, but are two parts."""
    is_one_an_arc = (one.kind == "arc") != (other.kind == "arc")
    return bool(one.points) and one.points == other.points and not is_one_an_arc


def _spelling(logits: Tensor) -> tuple[str, float]:
    """A label's text by greedy CTC decoding, and its chance."""
    best = logits.argmax(-1).unique_consecutive()
    characters = best[best > 0]
    spelling = "".join(CHARACTERS[n] for n in characters.tolist())
    return spelling, float((-ctc_loss(logits[None], characters[None])).exp()) if spelling else 0.0
