"""A page that knows where its ink is, and is painted and cropped at the end."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

Colour = tuple[int, int, int]
_FINE = 2  # Pillow does not smooth lines, so they are drawn larger and shrunk.


class Box(NamedTuple):
    """A rectangle, by its centre and half of its width and height."""

    centre: complex
    half: complex

    def moved(self, by: complex) -> "Box":
        return Box(self.centre + by, self.half)

    def corners(self) -> tuple[complex, complex]:
        return self.centre - self.half, self.centre + self.half


_Text = tuple[Image.Image, Box, Colour]


@dataclass(frozen=True)
class _Path:
    places: Sequence[complex]
    colour: Colour
    width: float
    """0 fills it."""


class Page:
    """Collects lines, fills and text on an endless plane, and tells where there is room."""

    def __init__(self, paper: Colour) -> None:
        self._paper = paper
        self._paths: list[_Path] = []
        self._texts: list[_Text] = []
        self._stamps: list[_Text] = []
        self._ink = np.zeros(0, complex)
        self._boxes: list[Box] = []

    def line(self, places: Sequence[complex], colour: Colour, width: float) -> None:
        self._paths.append(_Path(places, colour, width))
        dots = [np.linspace(a, b, 2 + int(abs(b - a) / 5)) for a, b in pairwise(places)]
        self._ink = np.concatenate([self._ink, *dots])

    def fill(self, places: Sequence[complex], colour: Colour) -> None:
        self._paths.append(_Path(places, colour, 0))

    def write(self, mask: Image.Image, box: Box, colour: Colour) -> None:
        self._texts.append((mask, box, colour))
        self._boxes.append(box)

    def stamp(self, mask: Image.Image, box: Box, colour: Colour) -> None:
        """Add text on top of everything. Other ink may run under its edges."""
        self._stamps.append((mask, box, colour))
        self._boxes.append(Box(box.centre, box.half * 0.3))

    def is_clear(self, box: Box, gap: float = 2) -> bool:
        """Whether a box lies at least `gap` away from every line and all text."""
        apart = self._ink - box.centre
        half = box.half + complex(gap, gap)
        if np.any((abs(apart.real) < half.real) & (abs(apart.imag) < half.imag)):
            return False
        return self.is_clear_of_text(Box(box.centre, half))

    def is_clear_of_text(self, box: Box) -> bool:
        return all(
            abs((other.centre - box.centre).real) > (other.half + box.half).real
            or abs((other.centre - box.centre).imag) > (other.half + box.half).imag
            for other in self._boxes
        )

    def paint(self, before: complex, after: complex) -> tuple[Image.Image, complex]:
        """The picture with these margins, and the place on the page of its top left corner."""
        texts = self._texts + self._stamps
        ink = np.array([*self._ink, *(corner for _, box, _ in texts for corner in box.corners())])
        origin = complex(ink.real.min(), ink.imag.min()) - before
        extent = complex(ink.real.max(), ink.imag.max()) + after - origin
        size = round(extent.real) * _FINE, round(extent.imag) * _FINE
        fine = Image.new("RGB", size, self._paper)
        pen = ImageDraw.Draw(fine)
        for path in self._paths:
            places = [((z - origin).real * _FINE, (z - origin).imag * _FINE) for z in path.places]
            if path.width:
                pen.line(places, path.colour, round(path.width * _FINE))
            else:
                pen.polygon(places, path.colour)
        picture = fine.reduce(_FINE)
        for mask, box, colour in texts:
            corner = box.corners()[0] - origin
            picture.paste(colour, (round(corner.real), round(corner.imag)), mask)
        return picture, origin
