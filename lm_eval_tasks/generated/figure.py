"""A figure in exact coordinates, before it is posed, lettered or drawn."""

import cmath
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import combinations
from math import degrees, radians, sin
from typing import Literal

from lm_eval_tasks.generated.language import Text

Kind = Literal["plane", "upright", "graph", "wave", "number_line", "bars", "trend"]


@dataclass(frozen=True)
class Curve:
    """The graph of a function. It is labelled where a fact equals `equation`."""

    equation: str
    function: Callable[[float], float]
    through: str = ""


@dataclass(frozen=True)
class Figure:
    """What a problem's diagram shows: points, and the lines, circles and curves through them.

    Points are complex numbers. A name such as "BDC" lists points, one letter each.
    `lines` and `dashed` are straight lines, separated by spaces, each with all of its points in
    order. `circle` is the centre followed by the points on the circle. `unknowns` holds the value
    of each variable. Only a `plane` figure is rotated; `graph` and `wave` have axes.
    """

    points: Mapping[str, complex]
    lines: str = ""
    dashed: str = ""
    circle: str = ""
    shaded: str = ""
    sectors: str = ""
    curves: tuple[Curve, ...] = ()
    unknowns: Mapping[str, float] = field(default_factory=dict)
    kind: Kind = "plane"
    title: Text | None = None

    @property
    def straight_lines(self) -> list[str]:
        return f"{self.lines} {self.dashed}".split()

    @property
    def is_chart(self) -> bool:
        return self.kind in ("bars", "trend")

    def structure(self) -> list[str]:
        """The facts that the bare figure shows."""
        lines = [f"collinear({line})" for line in self.straight_lines if len(line) > 2]
        origin = ["O(0, 0)"] if self.kind in ("graph", "wave") else []
        on_circle = [f"{point} ∈ ⊙{self.circle[0]}" for point in self.circle[1:]]
        return lines + origin + on_circle

    def whole_angles(self) -> Iterator[str]:
        """The angles between drawn lines that measure a whole number of degrees."""
        for vertex, at in self.points.items():
            lines = [line for line in self.straight_lines if vertex in line]
            ends = [end for line in lines for end in (line[0], line[-1]) if end != vertex]
            for one, other in combinations(ends, 2):
                turn = (self.points[one] - at) / (self.points[other] - at)
                size = abs(degrees(cmath.phase(turn)))
                if abs(size - round(size)) < 1e-6:
                    yield f"∠{one}{vertex}{other} = {round(size)}°"


def polar(length: float, angle: float) -> complex:
    """The point at this distance from 0, in a direction that is given in degrees."""
    return cmath.rect(length, radians(angle))


def apex(base: float, left: float, right: float) -> complex:
    """The third vertex of the triangle that stands on 0 and `base` with these base angles."""
    return polar(base * sin(radians(right)) / sin(radians(left + right)), left)


def along(start: complex, end: complex, share: float) -> complex:
    return start + (end - start) * share


def cross(one: complex, other: complex) -> float:
    """The cross product of two vectors."""
    return (one.conjugate() * other).imag


def meet(a: complex, b: complex, c: complex, d: complex) -> complex:
    """Where line ab meets line cd."""
    return along(a, b, cross(c - a, d - c) / cross(b - a, d - c))


def foot(point: complex, a: complex, b: complex) -> complex:
    """The foot of the perpendicular from a point to line ab."""
    return along(a, b, ((point - a) / (b - a)).real)
