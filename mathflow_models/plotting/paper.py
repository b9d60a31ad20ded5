"""The graph paper: grid, axes and their numbers."""

import math
from dataclasses import dataclass

import numpy as np

from mathflow_models.plotting.arithmetic import Array
from mathflow_models.plotting.canvas import Box, Canvas, outline
from mathflow_models.plotting.notation import significant
from mathflow_models.plotting.request import Window

_TEXT_SIZE = 17
_INK = "#1a1a1a"
_X_AXIS = 0
_Y_AXIS = 1
# The least distances between numbered ticks to try, in pixels. Along x, long numbers need more.
_GAPS = {_X_AXIS: (48, 62, 90, 130, 190), _Y_AXIS: (48,)}


@dataclass(frozen=True)
class GraphPaper:
    """A window of the plane, and the box of pixels that shows it."""

    window: Window
    box: Box

    def pixels(self, points: Array) -> Array:
        """Rows of (x, y) as positions on the canvas."""
        left, bottom, right, top = self.box
        placed: Array = self.window.unit(points) * [right - left, top - bottom] + [left, bottom]
        return placed

    def draw_grid(self, canvas: Canvas) -> None:
        """Draw the minor and major grid lines, and the axes with their arrows."""
        left, bottom, right, top = self.box
        for colour, is_major in (("#ebebeb", False), ("#bdbdbd", True)):
            for _, at in self._ticks(_X_AXIS, is_major):
                canvas.line([(at, bottom), (at, top)], colour, 1, snap=True)
            for _, at in self._ticks(_Y_AXIS, is_major):
                canvas.line([(left, at), (right, at)], colour, 1, snap=True)
        x, y = self.pixels(np.zeros(2))
        if bottom <= y <= top:
            canvas.line([(left + 8, y), (right - 8, y)], _INK, 2, snap=True)
            for tip, back in ((left, left + 13), (right, right - 13)):
                canvas.polygon([(tip, y), (back, y + 6), (back, y - 6)], _INK)
        if left <= x <= right:
            canvas.line([(x, bottom + 8), (x, top - 8)], _INK, 2, snap=True)
            for tip, back in ((bottom, bottom + 13), (top, top - 13)):
                canvas.polygon([(x, tip), (x + 6, back), (x - 6, back)], _INK)

    def draw_numbers(self, canvas: Canvas) -> list[Box]:
        """Number the axes, and return the boxes that the numbers take.

        Numbers follow their axis, or the nearest edge when it is out of view.
        """
        left, bottom, right, top = self.box
        x, y = self.pixels(np.zeros(2))
        baseline = min(max(y - _TEXT_SIZE - 4, bottom + 6), top - _TEXT_SIZE - 4)
        has_origin = left + 20 <= x <= right and bottom + 26 <= y <= top
        wanted = [
            ("x", right - 18, min(max(y + 11, bottom + 28), top - 42)),
            ("y", min(max(x + 12, left + 12), right - 18), top - 18),
        ]
        for value, at in self._ticks(_X_AXIS, is_major=True):
            text = significant(value, 12)
            shift = 18 if value == 0 and has_origin else outline(text).width * _TEXT_SIZE / 2
            wanted.append((text, at - shift, baseline))
        for value, at in self._ticks(_Y_AXIS, is_major=True):
            text = significant(value, 12)
            width = outline(text).width * _TEXT_SIZE
            if value != 0 or not has_origin:
                wanted.append((text, min(max(x - 8 - width, left + 5), right - 8 - width), at - 6))
        taken: list[Box] = []
        for text, u, v in wanted:
            box = (u, v - 2, u + outline(text).width * _TEXT_SIZE, v + 0.8 * _TEXT_SIZE)
            inside = left <= box[0] and box[2] <= right and bottom <= box[1] and box[3] <= top
            if inside and not any(_overlaps(box, other) for other in taken):
                canvas.text(outline(text), u, v, _TEXT_SIZE, _INK, halo=True)
                taken.append(box)
        return taken

    def _ticks(self, axis: int, is_major: bool) -> list[tuple[float, float]]:
        """Values on an axis with their pixel positions, at a round spacing."""
        window = self.window
        low, high = (window.bottom, window.top) if axis == _Y_AXIS else (window.left, window.right)
        start = self.box[axis]
        length = self.box[axis + 2] - start
        for gap in _GAPS[axis]:
            least = (high - low) * gap / length
            power = 10.0 ** math.floor(math.log10(least))
            multiple = next(m for m in (1, 2, 5, 10) if m * power >= least)
            step = multiple * power
            ends = (
                significant((math.ceil(e / step) + k) * step, 12)
                for e in (low, high)
                for k in (0, 1)
            )
            widest_number = max(map(len, ends)) * 0.64 * _TEXT_SIZE
            if widest_number + 12 <= step / (high - low) * length:
                break
        if not is_major:
            step /= 4 if multiple == 2 else 5
        values = (n * step for n in range(math.ceil(low / step), math.floor(high / step) + 1))
        return [(value, start + (value - low) / (high - low) * length) for value in values]


def _overlaps(a: Box, b: Box) -> bool:
    width = min(a[2], b[2]) - max(a[0], b[0])
    height = min(a[3], b[3]) - max(a[1], b[1])
    return width > 0 and height > 0
