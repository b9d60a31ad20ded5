"""Strokes and labels in the textbook diagrams' styles, so that only the content differs."""

from cmath import phase, rect
from collections.abc import Sequence
from math import tau
from random import Random

from lm_eval_tasks.generated.drawing import beside, unit
from lm_eval_tasks.generated.textbook.lettering import set_label
from lm_eval_tasks.generated.textbook.page import Box, Colour, Page, arc, arrowhead
from lm_eval_tasks.generated.textbook.style import TextbookStyle

_HUES = [
    (20, 160, 180),
    (200, 45, 120),
    (20, 70, 150),
    (220, 40, 40),
    (235, 140, 30),
    (60, 150, 70),
]


def mix(first: Colour, second: Colour, share: float) -> Colour:
    """The colour that lies this share of the way from the first to the second."""
    red, green, blue = (round(a + (b - a) * share) for a, b in zip(first, second, strict=True))
    return red, green, blue


def circle(centre: complex, radius: float) -> list[complex]:
    return arc(centre, radius, 0, tau)


def rectangle(corner: complex, size: complex) -> list[complex]:
    return [corner, corner + size.real, corner + size, corner + size.imag * 1j]


def regular(sides: int, turn: float = 0) -> list[complex]:
    return [rect(1, turn + tau * corner / sides) for corner in range(sides)]


class Pen:
    """A fresh page, with a random style to draw on it in."""

    def __init__(self, rng: Random) -> None:
        self.rng = rng
        self.style = TextbookStyle.draw(rng, largest_text=rng.choice((20, 26, 34)))
        self.page = Page(self.style.paper)
        self._dash = rng.uniform(5, 12)
        self._coloured = rng.random() < 0.5
        self._unit = rng.choice(("", "", "", "cm", "cm", " cm", " m", "m", "dm", " mm", " in."))

    def chance(self, share: float) -> bool:
        return self.rng.random() < share

    def hue(self) -> Colour:
        """A strong colour, or black on a page without colours."""
        return self.rng.choice(_HUES) if self._coloured else self.style.ink

    def tint(self) -> Colour:
        return mix(self.hue(), self.style.paper, self.rng.triangular(0.1, 0.95, 0.8))

    def line(
        self,
        places: Sequence[complex],
        colour: Colour | None = None,
        weight: float = 1,
        dashed: bool = False,
    ) -> None:
        width = self.style.width * weight
        self.page.line(places, colour or self.style.line, width, self._dash if dashed else 0)

    def shape(self, places: Sequence[complex], fill: Colour | None = None) -> None:
        if fill:
            self.page.fill(places, fill)
        self.line([*places, places[0]])

    def dot(self, place: complex, colour: Colour | None = None) -> None:
        self.page.fill(circle(place, 2 + self.style.width), colour or self.style.ink)

    def arrow(self, start: complex, tip: complex, both: bool = False) -> None:
        self.line([start, tip], self.style.ink, 0.8)
        for end, other in [(tip, start), (start, tip)][: 1 + both]:
            size = self.style.text * 0.6 + self.style.width
            arrowhead(self.page, end, unit(end - other), size, self.style.ink)

    def right_angle(self, vertex: complex, first: complex, second: complex) -> None:
        a, b = (unit(end - vertex) * self.style.text * 0.7 for end in (first, second))
        self.line([vertex + a, vertex + a + b, vertex + b], self.style.mark, 0.8)

    def angle(self, vertex: complex, first: complex, second: complex) -> None:
        """Mark an angle with an arc and a value."""
        sweep = phase((second - vertex) / (first - vertex))
        rim = arc(vertex, self.style.text * 1.3, phase(first - vertex), sweep)
        self.line(rim, self.style.mark, 0.8)
        middle = rim[len(rim) // 2]
        self.label(f"{self.rng.randint(15, 130)}°", middle, middle - vertex)

    def write(self, text: str, place: complex, side: complex = 0, height: float = 0) -> None:
        """Write on a place, or to one side of it."""
        typeface = self.style.values._replace(height=height or self.style.text)
        if text[1:3].isalpha():
            typeface = typeface._replace(italic=False)
        label = set_label(text, typeface)
        self.page.write(label, beside(place, side, label.half, 6), self.style.ink)

    def label(self, text: str, place: complex, away: complex) -> None:
        """Write near a place, where there is room."""
        typeface = (self.style.letters if text[0].isupper() else None) or self.style.values
        label = set_label(text, typeface)
        headings = [unit(away or 1) * rect(1, turn) for turn in (0, 0.7, -0.7, 1.5, -1.5, 3.1)]
        boxes = [Box(beside(place, heading, label.half, 6), label.half) for heading in headings]
        centre = next(filter(self.page.is_clear, boxes), boxes[0]).centre
        self.page.write(label, centre, self.style.ink)

    def length(self, start: complex, end: complex, away: complex, ruled: bool = False) -> None:
        """Give a segment a length, on its side that faces `away`, with a dimension line or not."""
        normal = unit(end - start) * 1j
        if (normal.conjugate() * away).real < 0:
            normal = -normal
        if ruled:
            start, end = start + normal * 20, end + normal * 20
            self.arrow(start, end, both=True)
            for stop in (start, end):
                self.line([stop - normal * 14, stop + normal * 8], self.style.ink, 0.7)
        numbers = self.rng.randint(1, 12), self.rng.randint(2, 60), self.rng.randint(5, 150) / 10
        text = f"{self.rng.choice(numbers)}{self._unit}"
        if self.chance(0.12):
            text = self.rng.choice(("h", "r", "x", "a", "l", "2x + 3"))
        self.label(text, (start + end) / 2, normal)

    def names(self, count: int) -> str:
        """Letters for points."""
        first = self.rng.choice((0, 0, 0, 0, 0, 4, 9, 14))
        return ("ABCDEFGHIJKLMNPQRSTUVWXYZ" * 2)[first : first + count]
