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
    centre: complex
    half: complex

    def reach(self, direction: complex) -> float:
        """How far the box extends from its centre, along a unit vector."""
        return abs(direction.real) * self.half.real + abs(direction.imag) * self.half.imag

    def corners(self) -> tuple[complex, complex]:
        return self.centre - self.half, self.centre + self.half


@dataclass(frozen=True)
class _Path:
    places: Sequence[complex]
    colour: Colour
    width: float
    """0 fills it."""


class Page:
    def __init__(self, paper: Colour) -> None:
        self._paper = paper
        self._layers: list[_Path | tuple[Image.Image, Box, Colour]] = []
        self._ink = np.zeros(0, complex)
        self._boxes: list[Box] = []

    def line(self, places: Sequence[complex], colour: Colour, width: float) -> None:
        self._layers.append(_Path(places, colour, width))
        dots = [np.linspace(a, b, 2 + int(abs(b - a) / 5)) for a, b in pairwise(places)]
        self._ink = np.concatenate([self._ink, *dots])

    def fill(self, places: Sequence[complex], colour: Colour) -> None:
        self._layers.append(_Path(places, colour, 0))

    def write(self, mask: Image.Image, box: Box, colour: Colour) -> None:
        self._layers.append((mask, box, colour))
        self._boxes.append(box)

    def is_clear(self, box: Box, gap: float = 2) -> bool:
        apart, half = self._ink - box.centre, box.half + complex(gap, gap)
        if np.any((abs(apart.real) < half.real) & (abs(apart.imag) < half.imag)):
            return False
        return all(
            abs((other.centre - box.centre).real) > (other.half + half).real
            or abs((other.centre - box.centre).imag) > (other.half + half).imag
            for other in self._boxes
        )

    def paint(self, margins: tuple[complex, complex]) -> tuple[Image.Image, complex]:
        """The picture, and the place on the page of its top left corner."""
        ink = np.array([*self._ink, *(corner for box in self._boxes for corner in box.corners())])
        origin = complex(ink.real.min(), ink.imag.min()) - margins[0]
        extent = complex(ink.real.max(), ink.imag.max()) + margins[1] - origin
        size = round(extent.real) * _FINE, round(extent.imag) * _FINE
        pen = ImageDraw.Draw(fine := Image.new("RGB", size, self._paper))
        for path in (layer for layer in self._layers if isinstance(layer, _Path)):
            places = [((z - origin).real * _FINE, (z - origin).imag * _FINE) for z in path.places]
            if path.width:
                pen.line(places, path.colour, round(path.width * _FINE))
            else:
                pen.polygon(places, path.colour)
        picture = fine.reduce(_FINE)
        for mask, box, colour in (layer for layer in self._layers if isinstance(layer, tuple)):
            corner = box.corners()[0] - origin
            picture.paste(colour, (round(corner.real), round(corner.imag)), mask)
        return picture, origin
