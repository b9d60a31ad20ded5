"""A diagram in pixels, which knows where its ink is and so keeps labels clear of it."""

import cmath
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import pairwise
from math import ceil

from lm_eval_tasks.generated.drawing.typesetting import typeset

SIZE = 512
MARGIN = 6


class Crowded(Exception):
    """This pose leaves no clear, unambiguous place for some label."""


class Layer(IntEnum):
    """When a thing first appears. Each of the three diagrams shows one more layer."""

    BARE = 0
    GIVEN = 1
    DERIVED = 2


@dataclass(frozen=True)
class SceneStyle:
    """The typeface, line width and colours of a scene. `inks` has one for each layer."""

    face: str
    size: int
    width: float
    inks: tuple[str, str, str]
    shade: str
    dots: bool


@dataclass(frozen=True)
class Stroke:
    """A line through these points."""

    path: Sequence[complex]
    layer: Layer
    width: float


@dataclass(frozen=True)
class PlacedText:
    """A label at its place. It is shown from `layer` up to `last`."""

    text: str
    centre: complex
    layer: Layer
    last: Layer = Layer.DERIVED


def arc(centre: complex, radius: float, start: float, sweep: float) -> list[complex]:
    """Points along an arc, about four pixels apart. Angles are in radians."""
    steps = max(4, ceil(abs(sweep) * radius / 4))
    return [centre + cmath.rect(radius, start + sweep * i / steps) for i in range(steps + 1)]


def unit(vector: complex) -> complex:
    return vector / abs(vector)


def distance(point: complex, start: complex, end: complex) -> float:
    """The distance from a point to a segment."""
    share = min(1.0, max(0.0, ((point - start) / (end - start)).real))
    return abs(point - start - (end - start) * share)


@dataclass
class Scene:
    """All that a problem's three diagrams show, in pixels, before it is painted."""

    style: SceneStyle
    points: dict[str, complex] = field(default_factory=dict)
    strokes: list[Stroke] = field(default_factory=list)
    fills: list[Sequence[complex]] = field(default_factory=list)
    dots: list[complex] = field(default_factory=list)
    labels: list[PlacedText] = field(default_factory=list)
    # One bit for each pixel, a row to an integer.
    _ink: list[int] = field(default_factory=lambda: [0] * SIZE, repr=False)

    def draw(self, path: Sequence[complex], layer: Layer = Layer.BARE, thin: bool = False) -> None:
        """Add a stroke. Raises `Crowded` if it leaves the picture."""
        width = 1.7 if thin or layer != Layer.BARE else self.style.width
        self.strokes.append(Stroke(path, layer, width))
        for start, end in pairwise(path):
            steps = int(abs(end - start) / 2) + 1
            for step in range(steps + 1):
                point = start + (end - start) * step / steps
                x, y = int(point.real), int(point.imag)
                if not (MARGIN <= x < SIZE - MARGIN and MARGIN <= y < SIZE - MARGIN):
                    raise Crowded("a line leaves the picture")
                self._ink[y] |= 1 << x

    def dash(self, start: complex, end: complex) -> None:
        """Add a dashed line."""
        count = 2 * round(abs(end - start) / 14) + 1
        for index in range(0, count, 2):
            self.draw([start + (end - start) * i / count for i in (index, index + 1)], thin=True)

    def half_size(self, text: str) -> complex:
        """Half the width and half the height of a label."""
        width = typeset(text, self.style.face, self.style.size)[-1].right
        has_chinese = any(character >= "一" for character in text)
        tall = has_chinese or any(character in "()/,√ypqgφ" for character in text)
        return complex(width / 2, self.style.size * (0.56 if tall else 0.42))

    def is_clear(self, centre: complex, half: complex, gap: float) -> bool:
        """Whether a box lies in the picture, and at least `gap` away from all ink."""
        rows, mask = self._box(centre, half + gap * (1 + 1j))
        return bool(mask) and not any(self._ink[row] & mask for row in rows)

    def place(self, text: str, spots: Iterable[complex], layer: Layer) -> complex:
        """Write a label at the first clear spot."""
        half = self.half_size(text)
        for centre in spots:
            if self.is_clear(centre, half, 4):
                self.labels.append(PlacedText(text, centre, layer))
                rows, mask = self._box(centre, half + 2)
                for row in rows:
                    self._ink[row] |= mask
                return centre
        raise Crowded(text)

    @staticmethod
    def _box(centre: complex, half: complex) -> tuple[range, int]:
        """Rows and a mask of columns; the mask is empty if the box leaves the picture."""
        low, high = centre - half, centre + half
        if min(low.real, low.imag) < 1 or max(high.real, high.imag) >= SIZE - 1:
            return range(0), 0
        mask = (2 << int(high.real)) - (1 << int(low.real))
        return range(int(low.imag), int(high.imag) + 1), mask


def beside(anchor: complex, direction: complex, half: complex, gap: float) -> complex:
    """The centre of a box that lies `gap` away from the anchor, in a direction."""
    reach = abs(direction.real) * half.real + abs(direction.imag) * half.imag
    return anchor + direction * (gap + reach)
