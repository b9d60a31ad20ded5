"""A finished figure, and the lines, corners and arcs that its strokes make."""

from cmath import phase
from functools import cached_property
from itertools import combinations, pairwise, permutations
from math import degrees, tau
from typing import NamedTuple

from lm_eval_tasks.generated.drawing import distance
from lm_eval_tasks.generated.textbook.sketch import EXACT, Circle, Sketch
from mathflow_models.sign_reader.statements import Ring

Edge = tuple[int, int]


class Corner(NamedTuple):
    """The angle at `vertex` that opens clockwise from `first` to `last`."""

    first: int
    vertex: int
    last: int


class Figure(Sketch):
    """A sketch that no longer changes."""

    @cached_property
    def lines(self) -> list[list[int]]:
        """The points of each straight run of strokes, in order."""
        runs: list[set[int]] = []
        for a, b, _ in self.strokes:
            places = {point: self.relative(z, a, b) for point, z in enumerate(self.points)}
            straight = {point for point, z in places.items() if abs(z.imag) < EXACT}
            on = {point for point in straight if abs(places[point].real - 0.5) < 0.501}
            touching = [run for run in runs if run & on and run <= straight]
            runs = [run for run in runs if run not in touching] + [on.union(*touching)]
        return [self._in_order(sorted(run)) for run in runs]

    @cached_property
    def edges(self) -> list[Edge]:
        """The pieces of the lines, from each point to the next."""
        return [edge for line in self.lines for edge in pairwise(line)]

    @cached_property
    def angles(self) -> list[Corner]:
        """All angles below 180°, each named by its vertex's neighbours."""
        pairs = (
            Corner(first, vertex, last)
            for vertex in range(len(self.points))
            for first, last in permutations(self.neighbours(vertex), 2)
        )
        return [corner for corner in pairs if self.opening(corner) < 179]

    @cached_property
    def corners(self) -> list[Corner]:
        """The angles that no edge divides."""
        return [
            corner
            for corner in self.angles
            if not any(
                other[:2] == corner[:2] and self.opening(other) < self.opening(corner)
                for other in self.angles
            )
        ]

    @cached_property
    def closest(self) -> float:
        """The distance between the two points that are nearest to each other."""
        return min(abs(a - b) for a, b in combinations(self.points, 2))

    def neighbours(self, point: int) -> list[int]:
        return [b if a == point else a for a, b in self.edges if point in (a, b)]

    def opening(self, corner: Corner) -> float:
        """A corner's angle, in degrees."""
        first, vertex, last = corner
        return degrees(phase(self.span((vertex, last)) / self.span((vertex, first))) % tau)

    def distance(self, place: complex, edge: Edge) -> float:
        return distance(place, self.points[edge[0]], self.points[edge[1]])

    def ring(self, circle: Circle) -> Ring:
        """The point at a circle's centre, and those on it, clockwise."""
        numbered = list(enumerate(self.points))
        centre = next((point for point, z in numbered if abs(z - circle.centre) < EXACT), None)
        on = [point for point, z in numbered if circle.holds(z)]
        return Ring(centre, sorted(on, key=lambda point: circle.progress(self.points[point])))

    def has_near_miss(self, gap: float) -> bool:
        """Whether a point lies within `gap` of a line or circle, but not on it."""
        for place in self.points:
            gaps = [self.distance(place, (a, b)) for a, b, _ in self.strokes]
            gaps += (abs(abs(place - circle.centre) - circle.radius) for circle in self.circles)
            if any(gap * 1e-4 < apart < gap for apart in gaps):
                return True
        return False

    def _in_order(self, points: list[int]) -> list[int]:
        return sorted(points, key=lambda point: self.relative(self.points[point], *points[:2]).real)
