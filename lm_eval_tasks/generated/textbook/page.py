"""A page that knows where its ink is, and is painted and cropped at the end."""

from cmath import rect
from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import cos, degrees, sin
from statistics import median
from typing import NamedTuple

import numpy as np
from PIL import Image

from lm_eval_tasks.generated.drawing.canvas import Canvas
from lm_eval_tasks.generated.textbook.lettering import Lettering

Colour = tuple[int, int, int]


class Box(NamedTuple):
    """A rectangle, by its centre, half of its width and height, and its clockwise turn."""

    centre: complex
    half: complex
    turn: float = 0

    def reach(self) -> complex:
        """Half of the width and height of the upright rectangle around it."""
        along, across = abs(cos(self.turn)), abs(sin(self.turn))
        return self.half * along + complex(self.half.imag, self.half.real) * across

    def corners(self) -> tuple[complex, complex]:
        """The top left and bottom right of the upright rectangle around it."""
        return self.centre - self.reach(), self.centre + self.reach()


class _Text(NamedTuple):
    mask: Image.Image
    box: Box
    colour: Colour


class _Path(NamedTuple):
    places: Sequence[complex]
    colour: Colour
    width: float
    """0 fills it."""


class Page:
    """Collects lines, fills and text on an endless plane, and tells where there is room."""

    def __init__(self, paper: Colour) -> None:
        self.paper = paper
        self._shading: list[_Path] = []
        self._paths: list[_Path] = []
        self._texts: list[_Text] = []
        self._stamps: list[_Text] = []
        self._ink = np.zeros(0, complex)
        self._taken: list[tuple[complex, complex]] = []

    def line(
        self, places: Sequence[complex], colour: Colour, width: float, dash: float = 0
    ) -> None:
        """Draw a line, in dashes of this length if one is given."""
        dots = _evenly(places, dash / 3 if dash else 4)
        if dash:
            starts = range(0, len(dots) - 1, 5 + round(3 * width / dash))
            self._paths += [_Path(dots[n : n + 4].tolist(), colour, width) for n in starts]
        else:
            self._paths.append(_Path(places, colour, width))
        self._ink = np.concatenate([self._ink, dots])

    def fill(self, places: Sequence[complex], colour: Colour) -> None:
        self._paths.append(_Path(places, colour, 0))

    def shade(self, places: Sequence[complex], colour: Colour, width: float = 0) -> None:
        """Put a fill, or a line of this width, under all else. Text may lie on it."""
        self._shading.append(_Path(places, colour, width))

    def write(self, text: Lettering, centre: complex, colour: Colour, turn: float = 0) -> Box:
        box = Box(centre, text.half, turn)
        self._texts.append(_Text(text.mask, box, colour))
        self._taken.append((centre, box.reach() * (0.7 if turn else 1)))
        return box

    def stamp(self, text: Lettering, centre: complex, colour: Colour) -> Box:
        """Add text on top of everything. Other ink may run under its edges."""
        box = Box(centre, text.half)
        self._stamps.append(_Text(text.mask, box, colour))
        self._taken.append((centre, text.half * 0.3))
        return box

    def is_clear(self, box: Box, gap: float = 1.5) -> bool:
        """Whether a box lies at least `gap` away from every line, and clear of all text."""
        apart = (self._ink - box.centre) * rect(1, -box.turn)
        half = box.half + complex(gap, gap)
        if np.any((abs(apart.real) < half.real) & (abs(apart.imag) < half.imag)):
            return False
        return self.is_clear_of_text(box)

    def is_clear_of_text(self, box: Box) -> bool:
        reach = box.reach() + 2 + 1.5j
        return all(
            abs((centre - box.centre).real) > (half + reach).real
            or abs((centre - box.centre).imag) > (half + reach).imag
            for centre, half in self._taken
        )

    def bounds(self) -> tuple[complex, complex]:
        """The top left and bottom right of all that is on the page."""
        corners = [z for text in self._texts + self._stamps for z in text.box.corners()]
        corners += [z for path in self._paths if not path.width for z in path.places]
        ink = np.concatenate([self._ink, corners])
        return complex(ink.real.min(), ink.imag.min()), complex(ink.real.max(), ink.imag.max())

    def text_height(self) -> float | None:
        """How high its text mostly is, if it has any."""
        heights = [2 * text.box.half.imag for text in self._texts + self._stamps]
        return median(heights) if heights else None

    def paint(self, origin: complex, extent: complex, scale: float, oversample: int) -> Image.Image:
        """The part of the page from `origin`, at `scale` pixels to the unit."""
        size = max(1, round(extent.real * scale)), max(1, round(extent.imag * scale))
        canvas = Canvas(size, self.paper, oversample)
        for path in self._shading + self._paths:
            places = [(z - origin) * scale for z in path.places]
            if path.width:
                canvas.line(places, path.colour, path.width * scale)
            else:
                canvas.fill(places, path.colour)
        picture = canvas.picture()
        for mask, box, colour in self._texts + self._stamps:
            wanted = [max(2, round(2 * scale * half)) for half in (box.half.real, box.half.imag)]
            ink = mask.resize((wanted[0], wanted[1]), Image.Resampling.HAMMING)
            if box.turn:
                ink = ink.rotate(-degrees(box.turn), Image.Resampling.BICUBIC, expand=True)
            corner = (box.centre - origin) * scale - complex(*ink.size) / 2
            picture.paste(colour, (round(corner.real), round(corner.imag)), ink)
        return picture


def _evenly(places: Sequence[complex], step: float) -> np.ndarray:
    """Places along a path, about `step` apart."""
    travelled = np.concatenate([[0], abs(np.diff(places)).cumsum()])
    stations = np.linspace(0, travelled[-1], 2 + int(travelled[-1] / step))
    return np.asarray(np.interp(stations, travelled, places))


def arc(centre: complex, radius: float, start: float, sweep: float) -> list[complex]:
    steps = 3 + int(abs(sweep) * (2 + radius**0.5 / 2))
    return [centre + rect(radius, start + sweep * step / steps) for step in range(steps + 1)]


def arrowhead(page: Page, tip: complex, heading: complex, size: float, colour: Colour) -> None:
    page.fill([tip - heading * size * z for z in (0, 1 + 0.35j, 0.8, 1 - 0.35j)], colour)


def hatching(polygon: Sequence[complex], heading: complex, gap: float) -> Iterator[list[complex]]:
    """Parallel strokes that fill a polygon."""
    turned = [z / heading for z in polygon]
    levels = [z.imag for z in turned]
    for level in np.arange(min(levels) + gap / 2, max(levels), gap).tolist():
        crossings = sorted(
            (a + (b - a) * (level - a.imag) / (b - a).imag).real
            for a, b in pairwise([*turned, turned[0]])
            if (a.imag < level) != (b.imag < level)
        )
        for ends in zip(crossings[::2], crossings[1::2], strict=True):
            yield [complex(end, level) * heading for end in ends]
