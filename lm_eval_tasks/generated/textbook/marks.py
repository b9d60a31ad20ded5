"""Mark right angles, equal parts and parallels. Marks show only what is true of the drawing."""

from cmath import phase, rect
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import pairwise
from math import pi, radians, tau
from random import Random
from typing import TypeVar

from lm_eval_tasks.generated.drawing import unit
from lm_eval_tasks.generated.textbook.figure import Corner, Edge
from lm_eval_tasks.generated.textbook.page import Box, arc, arrowhead
from lm_eval_tasks.generated.textbook.signs import Annotations
from lm_eval_tasks.generated.textbook.style import shade

_Part = TypeVar("_Part")


class MarkDrawer:
    """Draws some of the marks that are true of a figure, and records each."""

    def __init__(self, annotations: Annotations, rng: Random) -> None:
        self._annotations = annotations
        self._figure = annotations.figure
        self._page = annotations.page
        self._rng = rng
        style = annotations.style
        self._is_annotated = bool(style.stamps)
        self._size = max(8, style.text * rng.uniform(0.75, 1.25))
        share = rng.uniform(0.65, 1) if self._is_annotated else rng.triangular(0.35, 1.7, 0.65)
        self._square = max(4.5, style.width * 2.4, min(style.text * share, 36))
        self._width = style.width * rng.uniform(0.55, 0.8 if self._is_annotated else 1.35)
        self._wedge = shade(rng) if not self._is_annotated and rng.random() < 0.2 else None
        self._has_dots = not self._is_annotated and rng.random() < 0.06
        self._open_arrows = not self._is_annotated and rng.random() < 0.6
        self._backwards = rng.random() < 0.4

    def mark(self) -> None:
        rng, figure = self._rng, self._figure
        right = [angle for angle in figure.angles if abs(figure.opening(angle) - 90) < 1e-3]
        by_vertex = {corner.vertex: corner for corner in rng.sample(right, len(right))}
        [most] = rng.choices((0, 1, 2, 6), (1.8, 3, 1, 5 if len(by_vertex) < 3 else 1))
        for corner in list(by_vertex.values())[:most]:
            self._right_angle(corner)
        often = 1 if self._is_annotated else 0.5
        if rng.random() < 0.35 * often:
            self._alike(self._annotations.sides, lambda e: abs(figure.span(e)), self._ticks, 4, 3)
        if rng.random() < 0.25 * often:
            oblique = [corner for corner in figure.corners if corner not in right]
            self._alike(oblique, figure.opening, self._arcs, 2, 2)
        if len(figure.faces) < 2 and rng.random() < (0.7 if len(figure.tips) > 5 else 0.25) * often:
            longest = [max(pairwise(on), key=lambda e: abs(figure.span(e))) for on in figure.lines]
            self._alike(longest, lambda e: (phase(figure.span(e)) + 1) % pi, self._arrows, 3, 2)

    def plain_arc(self, corner: Corner, radius: float) -> None:
        """Draw the arc or wedge that shows which angle a label is in."""
        place = self._draw_arcs(corner, radius, 1)
        self._record("plain arc", corner, place)

    def _alike(
        self,
        parts: Sequence[_Part],
        measure: Callable[[_Part], float],
        draw: Callable[[_Part, int], None],
        most_parts: int,
        most_groups: int,
    ) -> None:
        """Mark a few groups of parts that measure the same: singly, then doubly, and so on."""
        groups = defaultdict(list)
        for part in self._rng.sample(parts, len(parts)):
            groups[round(measure(part), 3)].append(part)
        shared = [group[:most_parts] for group in groups.values() if len(group) > 1]
        counts = list(range(1, most_groups + 1))
        if self._rng.random() < 0.2:
            self._rng.shuffle(counts)
        for count, group in zip(counts[: self._rng.randint(1, most_groups)], shared, strict=False):
            for part in group:
                draw(part, count)

    def _record(self, kind: str, points: Sequence[int], place: complex) -> None:
        self._annotations.add(kind, points, Box(place, self._size * (0.55 + 0.55j)))

    def _stroke(self, places: Sequence[complex]) -> None:
        self._page.line(places, self._annotations.style.mark, self._width)

    def _shorter_arm(self, corner: Corner) -> float:
        return min(abs(self._figure.span((corner.vertex, end))) for end in corner[::2])

    def _right_angle(self, corner: Corner) -> None:
        at = self._figure.points[corner.vertex]
        length = min(self._square, self._shorter_arm(corner) * 0.6)
        side = unit(self._figure.span((corner.vertex, corner.first))) * length
        if self._has_dots:
            self._draw_arcs(corner, length * 1.5, 1)
            dot = arc(at + side * (0.6 + 0.6j), max(1.2, length / 9), 0, tau)
            self._page.fill(dot, self._annotations.style.mark)
        else:
            oblong = self._rng.choice((1, 1, self._rng.uniform(0.8, 1.25)))
            square = [at + side * step for step in (1, 1 + 1j * oblong, 1j * oblong)]
            if self._wedge:
                self._page.shade([at, *square], self._wedge)
            self._stroke(square)
        self._record("right", corner, at + side * (0.7 + 0.7j))

    def _ticks(self, edge: Edge, count: int) -> None:
        span = self._figure.span(edge)
        place = self._figure.points[edge[0]] + span * self._rng.uniform(0.44, 0.56)
        gap = max(0.28, 2.2 * self._width / self._size)
        for n in range(count):
            ends = (complex((n - (count - 1) / 2) * gap, side) for side in (-0.45, 0.45))
            self._stroke([place + unit(span) * self._size * end for end in ends])
        self._record(f"ticks {count}", edge, place)

    def _arcs(self, corner: Corner, count: int) -> None:
        radius = self._size * (1.1 + 0.35 / radians(self._figure.opening(corner)))
        self._record(f"arcs {count}", corner, self._draw_arcs(corner, radius, count))

    def _draw_arcs(self, corner: Corner, radius: float, count: int) -> complex:
        """Returns the middle of the innermost arc."""
        at = self._figure.points[corner.vertex]
        sweep = radians(self._figure.opening(corner))
        start = phase(self._figure.span((corner.vertex, corner.first)))
        radius = min(radius, self._shorter_arm(corner) * 0.7)
        if self._wedge:
            self._page.shade([at, *arc(at, radius, start, sweep)], self._wedge)
        for n in range(count):
            self._stroke(arc(at, radius + max(self._size * 0.3, self._width * 2) * n, start, sweep))
        return at + rect(radius, start + sweep / 2)

    def _arrows(self, edge: Edge, count: int) -> None:
        span = self._figure.span(edge)
        place = self._figure.points[edge[0]] + span * self._rng.uniform(0.3, 0.7)
        is_rightwards = (span * (1 + 0.15j)).real > 0
        heading = unit(span if is_rightwards != self._backwards else -span)
        size = self._size * (0.5 if self._open_arrows else 1)
        for n in range(count):
            tip = place + heading * size * (0.1 + 0.4 * count - 0.8 * n)
            if self._open_arrows:
                self._stroke([tip - heading * size * z for z in (1 + 0.7j, 0, 1 - 0.7j)])
            else:
                arrowhead(self._page, tip, heading, size, self._annotations.style.mark)
        self._record(f"arrows {count}", edge, place)
