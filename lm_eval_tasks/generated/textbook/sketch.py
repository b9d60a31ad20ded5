"""A bare figure: points as complex numbers, with y growing downwards, strokes and circles."""

from cmath import phase
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import combinations, pairwise
from math import degrees, tau
from typing import NamedTuple

Edge = tuple[int, int]
_EXACT = 1e-6


class Segment(NamedTuple):
    """A drawn line between two points."""

    start: int
    end: int
    dashed: bool = False


class Corner(NamedTuple):
    """The angle at `vertex` that opens clockwise from `first` to `last`."""

    first: int
    vertex: int
    last: int


@dataclass
class Sketch:
    """A figure whose points are known by their index. Their places tell what lies on what."""

    points: list[complex] = field(default_factory=list)
    strokes: list[Segment] = field(default_factory=list)
    circles: dict[int, float] = field(default_factory=dict)
    """The radius of the circle about each centre."""
    faces: list[list[int]] = field(default_factory=list)
    tips: dict[int, int] = field(default_factory=dict)
    """The points that have an arrowhead, and where each arrow comes from."""
    size: float = 1
    """The longer side of the figure."""

    def add(self, place: complex) -> int:
        """Add a point, and return its index."""
        self.points.append(place)
        return len(self.points) - 1

    def join(self, *points: int, dashed: bool = False) -> None:
        self.strokes += [Segment(a, b, dashed) for a, b in pairwise(points)]

    def polygon(self, *places: complex) -> list[int]:
        corners = list(map(self.add, places))
        self.join(*corners, corners[0])
        self.faces.append(corners)
        return corners

    def along(self, a: int, b: int, share: float) -> int:
        """Add the point that lies this share of the way from `a` to `b`."""
        return self.add(self.points[a] + (self.points[b] - self.points[a]) * share)

    def ray(self, a: int, b: int, share: float, *, arrow: bool = True) -> int:
        """Go on past `b`, by a share of the way from `a`."""
        tip = self.along(a, b, 1 + share)
        self.join(b, tip)
        if arrow:
            self.tips[tip] = b
        return tip

    def foot(self, point: int, a: int, b: int) -> int:
        """Add the foot of the perpendicular from a point to the line ab."""
        return self.along(a, b, self._relative(point, a, b).real)

    def crossing(self, a: int, b: int, c: int, d: int) -> int:
        """Add the point where the lines ab and cd cross."""
        one, other = self._relative(c, a, b).imag, self._relative(d, a, b).imag
        return self.along(c, d, one / (one - other))

    def span(self, edge: Edge) -> complex:
        """The vector from an edge's first point to its second."""
        return self.points[edge[1]] - self.points[edge[0]]

    def opening(self, corner: Corner) -> float:
        """A corner's angle, in degrees."""
        first, vertex, last = corner
        return degrees(phase(self.span((vertex, last)) / self.span((vertex, first))) % tau)

    def edges(self) -> list[Edge]:
        """The pieces of the strokes, from each point to the next."""
        pieces = (pairwise(self._on(stroke.start, stroke.end)) for stroke in self.strokes)
        return sorted({(min(edge), max(edge)) for stroke in pieces for edge in stroke})

    def sides(self) -> list[Edge]:
        """The edges that have a length, since they end in no arrow."""
        return [edge for edge in self.edges() if not self.tips.keys() & edge]

    def distance(self, place: complex, edge: Edge) -> float:
        relative = (place - self.points[edge[0]]) / self.span(edge)
        return abs((relative - min(1, max(0, relative.real))) * self.span(edge))

    def lines(self) -> list[list[int]]:
        """Each straight run of edges, at its full length."""
        edges = set(self.edges())
        runs = [self._on(a, b) for a, b in combinations(range(len(self.points)), 2)]
        drawn = [run for run in runs if all((min(e), max(e)) in edges for e in pairwise(run))]
        return [run for run in drawn if not any(set(run) < set(other) for other in drawn)]

    def corners(self) -> Iterator[Corner]:
        """The angles below 180° that no edge divides."""
        edges = self.edges()
        for vertex in range(len(self.points)):
            ends = [b if a == vertex else a for a, b in edges if vertex in (a, b)]
            ends.sort(key=lambda end: phase(self.span((vertex, end))))
            for first, last in zip(ends, [*ends[1:], *ends[:1]], strict=True):
                corner = Corner(first, vertex, last)
                if 1 < self.opening(corner) < 175:
                    yield corner

    def on_circle(self, centre: int) -> list[int]:
        """The points on the circle about a centre, clockwise."""
        spans = {point: self.span((centre, point)) for point in range(len(self.points))}
        on = [p for p, span in spans.items() if abs(abs(span) / self.circles[centre] - 1) < _EXACT]
        return sorted(on, key=lambda point: phase(spans[point]))

    def _relative(self, point: int, a: int, b: int) -> complex:
        """Where a point is, if `a` is 0 and `b` is 1."""
        return self.span((a, point)) / self.span((a, b))

    def _on(self, a: int, b: int) -> list[int]:
        """The points on the segment ab, in order from `a`."""
        places = {point: self._relative(point, a, b) for point in range(len(self.points))}
        on = [p for p, z in places.items() if abs(z.imag) < _EXACT and abs(z.real - 0.5) < 0.501]
        return sorted(on, key=lambda point: places[point].real)
