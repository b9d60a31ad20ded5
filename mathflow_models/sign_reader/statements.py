"""Write a figure and its signs down. The generator of textbook diagrams states its own likewise."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple


class Sign(NamedTuple):
    """A label or mark, and the points of the segment, angle or arc that it is on."""

    kind: str
    points: tuple[int, ...]
    spelling: str = ""


class Ring(NamedTuple):
    """A circle or an arc, by the point at its centre and the points on it, in order."""

    centre: int | None
    points: Sequence[int]


@dataclass(frozen=True)
class Structure:
    """How a figure is built. Points are numbered, and only those with a letter can be spoken of."""

    letters: Mapping[int, str]
    lines: Sequence[Sequence[int]]
    """The points of each straight stroke, in order."""
    circles: Sequence[Ring]

    def drawn_lines(self) -> list[str]:
        """The letters along each stroke that has two or more."""
        return sorted({_forwards(run) for run in map(self._spelt, self.lines) if len(run) > 1})

    def drawn_circles(self) -> list[tuple[str | None, str]]:
        """The letter of each circle's centre, and the letters on it."""
        circles = []
        for centre, points in self.circles:
            name, on = None if centre is None else self.letters.get(centre), self._spelt(points)
            if len(on) > (0 if name else 1):
                circles.append((name, on))
        return circles

    def sentences(self) -> Iterator[str]:
        """Which points are joined, which lie on one line, and which on a circle."""
        if lines := self.drawn_lines():
            yield "Segments drawn: " + ", ".join(line[0] + line[-1] for line in lines)
        yield from (f"{', '.join(on)} lie on one line, in this order" for on in lines if on[2:])
        for centre, on in self.drawn_circles():
            circle = f"circle {centre}" if centre else "one circle"
            yield f"{', '.join(sorted(on))} {'lie' if on[1:] else 'lies'} on {circle}"

    def facts(self, signs: Iterable[Sign]) -> list[str]:
        """What the signs state about lettered points: first the labels, and then the marks."""
        labels, marks = set(), set()
        alike: dict[str, set[str]] = defaultdict(set)
        for kind, points, spelling in signs:
            if kind == "right":
                marks.add(self._perpendicular(*points))
            elif kind == "equation":
                letters, _, value = spelling.partition("=")
                if set(letters) <= set(self.letters.values()):
                    labels.add(label_statement("length", _forwards(letters), value))
            elif letters := self._name(kind, points):
                if spelling:
                    labels.add(label_statement(kind, letters, spelling))
                else:
                    alike[kind].add(letters)
        # A right angle is a fact by itself. Ticks, arcs and arrows relate two parts or more.
        marks |= {mark_statement(kind, sorted(on)) for kind, on in alike.items() if len(on) > 1}
        return [*sorted(labels), *sorted(marks - {""})]

    def _spelt(self, points: Iterable[int]) -> str:
        return "".join(self.letters.get(point, "") for point in points)

    def _ray(self, start: int, towards: int) -> Sequence[int]:
        """The points of the stroke from `start` through `towards`, without the first."""
        for line in self.lines:
            if start in line and towards in line:
                at = line.index(start)
                return line[at + 1 :] if line.index(towards) > at else line[:at][::-1]
        return [towards]

    def _name(self, kind: str, points: Sequence[int]) -> str:
        """The letters of what a sign is on, or nothing if they do not suffice."""
        if len(points) == 3:  # Any point on an arm names it.
            first, vertex, last = points
            arms = [self._spelt(self._ray(vertex, end))[:1] for end in (first, last)]
            letters = self._spelt([vertex]).join(arms)
        elif kind.startswith("arrows"):
            letters = self._line_name(*points)
        else:
            letters = self._spelt(points)
        return _forwards(letters) if len(set(letters)) == len(points) else ""

    def _line_name(self, one: int, other: int) -> str:
        on = self._spelt([*self._ray(other, one)[::-1], other])
        on += "".join(letter for letter in self._spelt(self._ray(one, other)) if letter not in on)
        return on[0] + on[-1] if on[1:] else ""

    def _perpendicular(self, first: int, vertex: int, last: int) -> str:
        if angle := self._name("right", (first, vertex, last)):
            return mark_statement("right", [angle])
        lines = sorted(_forwards(self._line_name(vertex, end)) for end in (first, last))
        return " ⊥ ".join(lines) if all(lines) and lines[0] != lines[1] else ""


def _forwards(letters: str) -> str:
    return min(letters, letters[::-1])


def _subject(kind: str, letters: str) -> str:
    """The segment, angle or arc that a sign is on."""
    if kind == "arc":
        return f"arc {letters}"
    return f"∠{letters}" if len(letters) == 3 else letters


def label_statement(kind: str, letters: str, spelling: str) -> str:
    """The fact that a label states, such as `∠ABC = (2x + 5)°`."""
    value = re.sub(r"(?<=.)([+-])", r" \1 ", spelling.removesuffix("°"))
    if kind != "length":
        value = f"({value})°" if " " in value else f"{value}°"
    return f"{_subject(kind, letters)} = {value}"


def mark_statement(kind: str, parts: Sequence[str]) -> str:
    """The fact that these parts bear the same mark. A right angle stands alone."""
    if kind == "right":
        return f"{parts[0][:2]} ⊥ {parts[0][1:]}"
    relation = " ∥ " if kind.startswith("arrows") else " = "
    return relation.join(_subject(kind, part) for part in parts)


def spelling_of(value: str) -> str:
    """A value as the network spells it: without spaces and brackets."""
    return re.sub("[ ()]", "", value)
