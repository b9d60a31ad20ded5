"""Mark right angles, equal parts and parallels. Marks show only what is true of the drawing."""

from cmath import phase, rect
from collections import defaultdict
from collections.abc import Callable, Sequence
from math import pi, radians
from random import Random
from typing import TypeVar

from lm_eval_tasks.generated.drawing import unit
from lm_eval_tasks.generated.textbook.page import Box
from lm_eval_tasks.generated.textbook.signs import Annotations, Sign
from lm_eval_tasks.generated.textbook.sketch import Corner, Edge
from lm_eval_tasks.generated.textbook.style import arc, arrowhead

_Part = TypeVar("_Part")


class MarkDrawer:
    """Draws some of the marks that are true of a figure, and records each."""

    def __init__(self, annotations: Annotations, rng: Random) -> None:
        self._annotations = annotations
        self._sketch = annotations.sketch
        self._rng = rng
        self._size = annotations.style.text * rng.uniform(0.8, 1.2)
        self._backwards = rng.random() < 0.4

    def mark(self) -> None:
        rng, sketch = self._rng, self._sketch
        corners = list(sketch.corners())
        right = [corner for corner in corners if abs(sketch.opening(corner) - 90) < 1e-3]
        by_vertex = {corner.vertex: corner for corner in rng.sample(right, len(right))}
        one_each = list(by_vertex.values())
        [most] = rng.choices((0, 1, 4), (1, 2, 7 if len(one_each) < 3 else 1.5))
        self._annotations.groups += [[self._right_angle(corner)] for corner in one_each[:most]]
        if rng.random() < 0.3:
            self._alike(sketch.sides(), lambda edge: abs(sketch.span(edge)), self._ticks, 4)
        if rng.random() < 0.2:
            self._alike([c for c in corners if c not in right], sketch.opening, self._arcs, 2)
        if len(sketch.faces) < 2 and rng.random() < (0.7 if len(sketch.tips) > 5 else 0.25):
            lines = [(line[0], line[-1]) for line in sketch.lines()]
            self._alike(lines, lambda line: (phase(sketch.span(line)) + 1) % pi, self._arrows, 3)

    def _alike(
        self,
        parts: Sequence[_Part],
        measure: Callable[[_Part], float],
        draw: Callable[[_Part, int], Sign],
        most: int,
    ) -> None:
        """Mark one or two groups of parts that measure the same: singly, and then doubly."""
        groups = defaultdict(list)
        for part in self._rng.sample(parts, len(parts)):
            groups[round(measure(part), 3)].append(part)
        shared = [group[:most] for group in groups.values() if len(group) > 1]
        for count, group in enumerate(shared[: self._rng.randint(1, 2)], 1):
            self._annotations.groups.append([draw(part, count) for part in group])

    def _sign(self, kind: str, points: Sequence[int], place: complex) -> Sign:
        return Sign(kind, self._annotations.name(points), Box(place, self._size * (0.4 + 0.4j)))

    def _stroke(self, places: Sequence[complex]) -> None:
        self._annotations.page.line(
            places, self._annotations.style.mark, self._annotations.style.width * 0.7
        )

    def _rightwards(self, edge: Edge) -> Edge:
        """The edge from left to right, or from bottom to top if it is upright."""
        return edge if (self._sketch.span(edge) * (1 + 0.15j)).real > 0 else (edge[1], edge[0])

    def _right_angle(self, corner: Corner) -> Sign:
        at = self._sketch.points[corner.vertex]
        side = unit(self._sketch.span((corner.vertex, corner.first))) * self._size * 0.85
        self._stroke([at + side * step for step in (1, 1 + 1j, 1j)])
        return self._sign("right", corner, at + side * (0.7 + 0.7j))

    def _ticks(self, edge: Edge, count: int) -> Sign:
        span = self._sketch.span(edge)
        place = self._sketch.points[edge[0]] + span * self._rng.uniform(0.44, 0.56)
        for n in range(count):
            ends = (complex((n - (count - 1) / 2) * 0.3, side) for side in (-0.45, 0.45))
            self._stroke([place + unit(span) * self._size * end for end in ends])
        return self._sign(f"ticks {count}", self._rightwards(edge), place)

    def _arcs(self, corner: Corner, count: int) -> Sign:
        at = self._sketch.points[corner.vertex]
        sweep = radians(self._sketch.opening(corner))
        start = phase(self._sketch.span((corner.vertex, corner.first)))
        radius = self._size * (1.1 + 0.35 / sweep)
        for n in range(count):
            self._stroke(arc(at, radius + self._size * 0.3 * n, start, sweep))
        return self._sign(f"arcs {count}", corner, at + rect(radius, start + sweep / 2))

    def _arrows(self, line: Edge, count: int) -> Sign:
        line = self._rightwards(line)
        span = self._sketch.span(line)
        share = self._rng.uniform(0.4, 0.85)
        heading = unit(-span if self._backwards else span)
        place = self._sketch.points[line[0]] + span * (1 - share if self._backwards else share)
        for n in range(count):
            tip = place + heading * self._size * (0.1 + 0.4 * count - 0.8 * n)
            arrowhead(
                self._annotations.page, tip, heading, self._size, self._annotations.style.mark
            )
        return self._sign(f"arrows {count}", line, place)
