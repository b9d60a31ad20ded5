"""A sheet for lines and fills. Pillow does not smooth them, so they are drawn large and reduced."""

from collections.abc import Sequence

from PIL import Image, ImageDraw

Colour = str | tuple[int, int, int]


class Canvas:
    """Takes places as complex numbers, in the pixels of the finished picture."""

    def __init__(self, size: tuple[int, int], paper: Colour, oversample: int) -> None:
        self._oversample = oversample
        self._large = Image.new("RGB", (size[0] * oversample, size[1] * oversample), paper)
        self._pen = ImageDraw.Draw(self._large)

    def fill(self, polygon: Sequence[complex], colour: Colour) -> None:
        self._pen.polygon(self._enlarged(polygon), colour)

    def dot(self, centre: complex, radius: float, colour: Colour) -> None:
        self._disc(self._enlarged([centre])[0], radius * self._oversample, colour)

    def line(self, path: Sequence[complex], colour: Colour, width: float) -> None:
        """Draw a line with round ends and joints."""
        joints = self._enlarged(path)
        pixels = max(1, round(width * self._oversample))
        self._pen.line(joints, colour, pixels)
        if pixels > 1:
            for joint in joints:
                self._disc(joint, pixels / 2 - 0.5, colour)

    def picture(self) -> Image.Image:
        """A copy of what has been drawn so far."""
        return self._large.reduce(self._oversample)

    def _disc(self, centre: tuple[float, float], radius: float, colour: Colour) -> None:
        x, y = centre
        self._pen.ellipse((x - radius, y - radius, x + radius, y + radius), colour)

    def _enlarged(self, places: Sequence[complex]) -> list[tuple[float, float]]:
        return [(z.real * self._oversample, z.imag * self._oversample) for z in places]
