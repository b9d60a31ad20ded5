"""What the make-up of a figure says about its names.

With D on BC, ∠ABD is ∠ABC, and AD ⊥ BC is ∠ADB = 90°.
"""

import re
from collections.abc import Collection, Iterator
from itertools import combinations, product

from lm_eval_tasks.facts import names
from lm_eval_tasks.facts.names import END, POINT, SEGMENT
from lm_eval_tasks.facts.reader import read_symbols

_MOST_VERTICES = 4
_MOST_READINGS = 4

_STRUCTURE = re.compile(r"collinear\(.*|centre\(.*|.* ∈ ⊙.*")
_FULL_ANGLE = re.compile(rf"∠({POINT})({POINT})({POINT})")
_SHORT_ANGLE = re.compile(rf"∠({POINT}){END}")
_TWO_LINES = re.compile(rf"({SEGMENT}) ([∥⊥]) ({SEGMENT})")
_TANGENT = re.compile(rf"tangent\(({SEGMENT})\)")


def is_structure(fact: str) -> bool:
    """Whether a fact says what the figure is made of, which is neither given nor derived."""
    return bool(_STRUCTURE.fullmatch(fact))


def _respell(fact: str) -> str:
    return next(read_symbols(fact), fact)


class FigureStructure:
    """The straight lines and the circle that some trusted facts give a figure."""

    def __init__(self, facts: Collection[str]) -> None:
        lines = [names.points(fact) for fact in facts if fact.startswith("collinear(")]
        self._lines = sorted(lines, key=lambda line: (-len(line), line))
        self._on_circles = sorted(names.points(fact) for fact in facts if " ∈ ⊙" in fact)

    def _line(self, one: str, other: str) -> list[str]:
        return next((line for line in self._lines if one in line and other in line), [one, other])

    def _ray(self, vertex: str, through: str) -> str:
        """The farthest point on a ray."""
        line = self._line(vertex, through)
        return line[-1] if line.index(through) > line.index(vertex) else line[0]

    def _whole(self, segment: str) -> str:
        line = self._line(*names.points(segment))
        return names.segment(line[0] + line[-1])

    def _with_farthest_points(self, angle: re.Match[str]) -> str:
        one, vertex, other = angle.groups()
        return names.angle(self._ray(vertex, one) + vertex + self._ray(vertex, other))

    def normalise(self, fact: str) -> str:
        """The one spelling of a canonical fact that uses the farthest point of each line."""
        if match := _TWO_LINES.fullmatch(fact):
            return f" {match[2]} ".join(sorted((self._whole(match[1]), self._whole(match[3]))))
        if match := _TANGENT.fullmatch(fact):
            return f"tangent({self._whole(match[1])})"
        renamed = _FULL_ANGLE.sub(self._with_farthest_points, fact)
        return fact if renamed == fact else _respell(renamed)

    def right_angles(self, fact: str) -> list[str]:
        """The angles that a perpendicular makes, if its lines meet at a named point."""
        match = _TWO_LINES.fullmatch(fact)
        if not match or match[2] != "⊥":
            return []
        one, other = self._line(*names.points(match[1])), self._line(*names.points(match[3]))
        return [
            names.angle(a + vertex + b)
            for vertex in one
            if vertex in other
            for a, b in product((one[0], one[-1]), (other[0], other[-1]))
            if vertex not in (a, b)
        ]

    def angles(self, facts: Collection[str]) -> dict[str, set[str]]:
        """The distinct angles that normalised facts mention, by vertex."""
        found: dict[str, set[str]] = {}
        for fact in facts:
            for match in _FULL_ANGLE.finditer(" ".join([fact, *self.right_angles(fact)[:1]])):
                found.setdefault(match[2], set()).add(match[0])
        return found

    def readings(self, fact: str, angles: dict[str, set[str]]) -> list[str]:
        """Every way to write out a fact's one-letter angles, using the angles at each vertex."""
        vertices = sorted(set(_SHORT_ANGLE.findall(fact)))
        if not vertices or len(vertices) > _MOST_VERTICES:
            return [fact]
        readings = []
        candidates = [sorted(angles.get(vertex, {f"∠{vertex}"})) for vertex in vertices]
        for choice in product(*(at_vertex[:_MOST_READINGS] for at_vertex in candidates)):
            reading = fact
            for vertex, angle in zip(vertices, choice, strict=True):
                reading = re.sub(f"∠{vertex}{END}", angle, reading)
            readings.append(self.normalise(_respell(reading)))
        return readings

    def equations(self) -> Iterator[str]:
        """What holds in any such figure: parts add up to the whole, and radii are equal."""
        for line in self._lines:
            for a, b, c in combinations(line, 3):
                yield f"{a}{b} + {b}{c} = {a}{c}"
        yield "diameter = 2radius"
        if len({centre for _, centre in self._on_circles}) == 1:
            for point, centre in self._on_circles:
                yield f"{centre}{point} = radius"
            for (a, centre), (b, _) in combinations(self._on_circles, 2):
                yield f"arc({a}{b}) = ∠{self._ray(centre, a)}{centre}{self._ray(centre, b)}"


def definitions(fact: str) -> list[list[str]]:
    """The sets of facts, any one of which makes a named shape what it is."""
    shape = fact.partition("(")[0]
    letters = names.points(fact)
    sides = [a + b for a, b in zip(letters, [*letters[1:], *letters[:1]], strict=True)]
    equal = " = ".join(sides)
    ways: list[str] = []
    if len(sides) == 3:
        pairs = [f"{a} = {b}" for a, b in combinations(sides, 2)]
        ways = {"equilateral": [equal], "isosceles": pairs}.get(shape, [])
    elif len(sides) == 4:
        opposite = [f"{sides[0]} ∥ {sides[2]}", f"{sides[1]} ∥ {sides[3]}"]
        parallel = "; ".join(opposite)
        square = "; ".join(f"{sides[i - 1]} ⊥ {sides[i]}" for i in range(4))
        ways = {
            "trapezoid": opposite,
            "parallelogram": [parallel],
            "rhombus": [equal],
            "rectangle": [square],
            "square": [f"{equal}; {square}"],
        }.get(shape, [])
    return [list(read_symbols(way)) for way in ways]
