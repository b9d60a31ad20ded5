"""A figure under construction: points as complex numbers, with y growing downwards."""

from cmath import phase, rect
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import combinations, pairwise, product
from math import acos, sqrt, tau
from typing import NamedTuple

EXACT = 1e-6


class Stroke(NamedTuple):
    """A drawn line between two points."""

    start: int
    end: int
    dashed: bool = False


class Circle(NamedTuple):
    """A circle, or the arc of it that runs clockwise from `start`."""

    centre: complex
    radius: float
    start: float = 0
    sweep: float = tau

    def progress(self, place: complex) -> float:
        """How far round from `start` a place is."""
        return (phase(place - self.centre) - self.start + EXACT) % tau - EXACT

    def holds(self, place: complex) -> bool:
        is_on_rim = abs(abs(place - self.centre) / self.radius - 1) < EXACT
        return is_on_rim and self.progress(place) < self.sweep + EXACT

    def at(self, progress: float) -> complex:
        return self.centre + rect(self.radius, self.start + progress)


@dataclass
class Sketch:
    """A figure whose points are known by their index. Their places tell what lies on what."""

    points: list[complex] = field(default_factory=list)
    strokes: list[Stroke] = field(default_factory=list)
    circles: list[Circle] = field(default_factory=list)
    faces: list[list[int]] = field(default_factory=list)
    tips: dict[int, int] = field(default_factory=dict)
    """The points at which a line merely ends, and where each line comes from."""
    crossings: set[int] = field(default_factory=set)
    """The points at which lines merely happen to cross."""

    def copy(self) -> "Sketch":
        return Sketch(**{name: part.copy() for name, part in vars(self).items()})

    def add(self, place: complex) -> int:
        """The index of the point at this place, which is added if it is new."""
        for index, point in enumerate(self.points):
            if abs(point - place) < EXACT:
                return index
        self.points.append(complex(place))
        return len(self.points) - 1

    def join(self, *points: int, dashed: bool = False) -> None:
        self.strokes += [Stroke(a, b, dashed) for a, b in pairwise(points) if a != b]

    def polygon(self, *places: complex) -> list[int]:
        corners = list(map(self.add, places))
        self.join(*corners, corners[0])
        self.faces.append(corners)
        return corners

    def along(self, a: int, b: int, share: float) -> int:
        """Add the point that lies this share of the way from `a` to `b`."""
        return self.add(self.points[a] + self.span((a, b)) * share)

    def ray(self, a: int, b: int, share: float) -> int:
        """Go on past `b`, by a share of the way from `a`."""
        tip = self.along(a, b, 1 + share)
        self.join(b, tip)
        self.tips[tip] = b
        return tip

    def foot(self, point: int, a: int, b: int) -> int:
        """Add the foot of the perpendicular from a point to the line ab."""
        return self.along(a, b, self.relative(self.points[point], a, b).real)

    def crossing(self, a: int, b: int, c: int, d: int) -> int:
        """Add the point where the lines ab and cd cross."""
        one, other = (self.relative(self.points[end], a, b).imag for end in (c, d))
        return self.along(c, d, one / (one - other))

    def height(self, apex: int, a: int, b: int, dashed: bool) -> None:
        """Drop the height on ab, and extend ab if its foot lies outside."""
        foot = self.foot(apex, a, b)
        self.join(apex, foot, dashed=dashed)
        share = self.relative(self.points[foot], a, b).real
        if not -EXACT < share < 1 + EXACT:
            self.join(a if share < 0 else b, foot, dashed=dashed)

    def span(self, edge: tuple[int, int]) -> complex:
        """The vector from an edge's first point to its second."""
        return self.points[edge[1]] - self.points[edge[0]]

    def relative(self, place: complex, a: int, b: int) -> complex:
        """Where a place is, if `a` is 0 and `b` is 1."""
        return (place - self.points[a]) / self.span((a, b))

    def bounds(self) -> tuple[complex, complex]:
        """The top left and bottom right of the figure."""
        rims = [circle.at(circle.sweep * n / 16) for circle in self.circles for n in range(17)]
        xs, ys = zip(*((z.real, z.imag) for z in self.points + rims), strict=True)
        return complex(min(xs), min(ys)), complex(max(xs), max(ys))

    def add_crossings(self) -> None:
        """Add a point wherever two strokes or circles meet."""
        known = len(self.points)
        for place in list(self._meetings()):
            self.add(place)
        self.crossings.update(range(known, len(self.points)))

    def _meetings(self) -> Iterator[complex]:
        for (a, b, _), (c, d, _) in combinations(self.strokes, 2):
            one, other = (self.relative(self.points[end], a, b) for end in (c, d))
            if one.imag * other.imag < -(EXACT**2) and abs(one.imag - other.imag) > EXACT:
                share = (one + (other - one) * one.imag / (one - other).imag).real
                if 0 < share < 1:
                    yield self.points[a] + self.span((a, b)) * share
        for (a, b, _), circle in product(self.strokes, self.circles):
            centre = self.relative(circle.centre, a, b)
            square = (circle.radius / abs(self.span((a, b)))) ** 2 - centre.imag**2
            for side in (1, -1) if square > EXACT else ():
                share = centre.real + side * sqrt(square)
                place = self.points[a] + self.span((a, b)) * share
                if 0 < share < 1 and circle.holds(place):
                    yield place
        for circle, second in combinations(self.circles, 2):
            if apart := second.centre - circle.centre:
                excess = abs(apart) ** 2 + circle.radius**2 - second.radius**2
                cosine = excess / (2 * abs(apart) * circle.radius)
                for side in (1, -1) if abs(cosine) < 1 - EXACT else ():
                    place = circle.centre + rect(circle.radius, phase(apart) + side * acos(cosine))
                    if circle.holds(place) and second.holds(place):
                        yield place
