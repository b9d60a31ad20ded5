"""Find a place for a label where a reader cannot mistake what it belongs to, and write it there."""

from cmath import phase, rect
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import product
from math import pi, radians
from random import Random

from lm_eval_tasks.generated.drawing import beside, unit
from lm_eval_tasks.generated.textbook.figure import Corner, Edge
from lm_eval_tasks.generated.textbook.lettering import set_label
from lm_eval_tasks.generated.textbook.page import Box, arrowhead
from lm_eval_tasks.generated.textbook.signs import Annotations

Places = Callable[[complex], Iterable[complex]]
"""Gives the centres to try, for a label with this half size."""


def reading_turn(span: complex) -> float:
    """The turn of text that runs along a line. On an upright one it reads upwards."""
    return (phase(span) + pi / 2 + 0.01) % pi - pi / 2 - 0.01


class Placer:
    """Writes labels on one diagram. Each method returns the label's box, or None for no room."""

    def __init__(self, annotations: Annotations, rng: Random) -> None:
        self._figure = annotations.figure
        self._page = annotations.page
        self._style = annotations.style
        self._rng = rng
        self._size = annotations.style.values.height
        self._centroid = sum(self._figure.points) / len(self._figure.points)
        self._gap = 0.3 if self._style.stamps else rng.triangular(0.08, 1, 0.25)
        self._may_touch = not self._style.stamps and rng.random() < 0.35
        self.turns_text = not self._style.stamps and rng.random() < 0.18

    def write(self, text: str, places: Places, turn: float = 0) -> Box | None:
        """Write at the first of the places that is clear."""
        lettering = set_label(text, self._style.values)
        half = lettering.half * (0.8 if self._may_touch else 1)
        for centre in places(lettering.half):
            if self._page.is_clear(Box(centre, half, turn), 0.5 if self._may_touch else 1.5):
                return self._page.write(lettering, centre, self._style.ink, turn)
        return None

    def beside_side(self, text: str, side: Edge) -> Box | None:
        turn = reading_turn(self._figure.span(side)) if self.turns_text else 0
        return self.write(text, partial(self._beside, side, turn), turn)

    def in_corner(self, text: str, corner: Corner, least: float = 0) -> Box | None:
        """Write inside an angle, and beyond an arc of the radius `least`."""
        return self.write(text, partial(self.within, corner, least))

    def outside(self, text: str) -> Box | None:
        """Write below or above all that is on the page."""
        low, high = self._page.bounds()
        across = self._rng.choice((0, self._rng.uniform(low.real, high.real) * 0.7))
        edge, out = (high, 1j) if self._rng.random() < 0.75 else (low, -1j)
        gap = self._size * self._rng.uniform(0.4, 1.5)
        return self.write(text, lambda half: [beside(complex(across, edge.imag), out, half, gap)])

    def within(self, corner: Corner, least: float, half: complex) -> Iterator[complex]:
        """Places inside an angle, from its vertex outwards."""
        figure = self._figure
        arms = [figure.span((corner.vertex, end)) for end in (corner.first, corner.last)]
        heading = unit(unit(arms[0]) + unit(arms[1]))
        sweep = radians(figure.opening(corner))
        limit = min(0.6 * max(map(abs, arms)), 0.9 * min(map(abs, arms)))
        distance = max(least + half.imag, self._size * self._rng.uniform(0.8, 1.7))
        while distance < limit:
            for turn in (self._rng.gauss(0, 0.07), 0.2, -0.2):
                yield figure.points[corner.vertex] + heading * rect(distance, turn * sweep)
            distance += self._size * 0.35

    def with_leader(self, text: str, target: complex) -> Box | None:
        """Write further off, with an arrow or a plain line to `target`."""
        rng = self._rng
        away = phase(target - self._centroid)
        headings = [rect(1, away + turn) for turn in rng.sample((0, 0.8, -0.8, 1.5, -1.5), 5)]

        def places(half: complex) -> Iterator[complex]:
            for far, heading in product((rng.uniform(1.2, 3), 3.8), headings):
                way = (Box(target + heading * far * self._size * n / 6, 2 + 2j) for n in range(7))
                if all(map(self._page.is_clear_of_text, way)):
                    yield beside(target, heading, half, far * self._size)

        if box := self.write(text, places):
            start = beside(box.centre, unit(target - box.centre), box.half, 0)
            bend = (start + target) / 2 + (target - start) * rng.uniform(-0.4, 0.4) * 1j
            shares = [n / 8 for n in range(9)]
            curve = [(1 - t) ** 2 * start + 2 * t * (1 - t) * bend + t * t * target for t in shares]
            self._page.line(curve, self._style.ink, self._style.width * rng.uniform(0.35, 0.8))
            if rng.random() < 0.85:
                size = self._size * rng.uniform(0.4, 0.8)
                arrowhead(self._page, target, unit(target - bend), size, self._style.ink)
        return box

    def _beside(self, side: Edge, turn: float, half: complex) -> Iterator[complex]:
        """Places that are nearer to this side than to any other line, the outer ones first."""
        figure, rng = self._figure, self._rng
        span = figure.span(side)
        middle = figure.points[side[0]] + span / 2
        normal = unit(span) * 1j
        outwards = 1 if ((middle - self._centroid) / normal).real > rng.gauss(0, 25) else -1
        for towards, spread in product((outwards, -outwards), (0.05, 0.1)):
            place = middle + span * rng.gauss(0, spread)
            gap = self._gap * rng.uniform(0.6, 1.4) * self._size
            if turn:
                place += towards * normal * (half.imag + gap)
            else:
                place = beside(place, towards * normal, half, gap)
            nearest = min(figure.distance(place, edge) for edge in figure.edges)
            if figure.distance(place, side) < nearest + 1e-6:
                yield place
