"""A pixel surface on Matplotlib's Agg renderer, with the origin at the bottom left.

There is no Figure and no pyplot, and text is drawn as outlines of the bundled font, so a
user's matplotlibrc does not change a picture.
"""

import io
import threading
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path as FilePath
from typing import Any

import matplotlib
import numpy as np
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.colors import to_rgba
from matplotlib.font_manager import FontProperties
from matplotlib.path import Path
from matplotlib.textpath import TextToPath
from matplotlib.transforms import Affine2D, Bbox
from PIL import Image

from mathflow_models.plotting.arithmetic import Array

Box = tuple[float, float, float, float]
"""Left, bottom, right, top."""

# Matplotlib shares one mathtext parser between threads.
_TEXT_LOCK = threading.Lock()


@dataclass(frozen=True)
class Outline:
    """Text at a size of one pixel per em, on a baseline through the origin."""

    path: Path
    width: float
    bottom: float
    top: float


def _plain_font_settings() -> AbstractContextManager[None]:
    """Mathtext finds its fonts through global settings, which are touched only if they matter."""
    plain: dict[Any, str] = dict.fromkeys(("font.weight", "font.style", "font.stretch"), "normal")
    if all(matplotlib.rcParams[key] == value for key, value in plain.items()):
        return nullcontext()
    return matplotlib.rc_context(plain)


@lru_cache(maxsize=1024)
def outline(text: str, math: bool = False) -> Outline:
    """The shape of some text. Raises ValueError for maths that Matplotlib cannot set."""
    file = FilePath(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")
    font = FontProperties(fname=file, math_fontfamily="dejavusans")
    # Without a font of its own, maths would take the one in `mathtext.default`.
    source = rf"$\mathrm{{{text}}}$" if math else text
    with _TEXT_LOCK, _plain_font_settings():
        converter = TextToPath()
        vertices, codes = converter.get_text_path(font, source, ismath=math)
    points = np.reshape(vertices, (-1, 2)) / converter.FONT_SCALE
    inked = points[np.asarray(codes) != Path.CLOSEPOLY]
    if not inked.size:
        return Outline(Path(np.empty((0, 2))), 0, 0, 0)
    return Outline(Path(points, codes), inked[:, 0].max(), inked[:, 1].min(), inked[:, 1].max())


class Canvas:
    """A white surface to draw on, in pixels. Nothing is drawn outside `clip`."""

    def __init__(self, width: int, height: int) -> None:
        # At 72 dots per inch a point is a pixel.
        self._renderer: Any = RendererAgg(width, height, 72)  # type: ignore[no-untyped-call]
        self.clip: Box = (0, 0, width, height)
        self.rectangle(self.clip, "#ffffff")

    def draw(
        self,
        path: Path,
        transform: Affine2D | None = None,
        *,
        fill: str | None = None,
        alpha: float = 1,
        stroke: str = "#000000",
        width: float = 0,
        dashed: bool = False,
        snap: bool = False,
    ) -> None:
        context = self._renderer.new_gc()
        context.set_clip_rectangle(Bbox.from_extents(*self.clip))
        context.set_foreground(stroke)
        context.set_linewidth(width)
        context.set_snap(snap)
        context.set_joinstyle("round")
        context.set_capstyle("butt" if dashed else "round")
        if dashed:
            context.set_dashes(0, [3.5 * width, 2.5 * width])
        path.should_simplify = False
        face = to_rgba(fill, alpha) if fill else None
        self._renderer.draw_path(context, path, transform or Affine2D(), face)

    def line(
        self,
        points: Array | Sequence[tuple[float, float]],
        colour: str,
        width: float,
        dashed: bool = False,
        snap: bool = False,
    ) -> None:
        self.draw(Path(points), stroke=colour, width=width, dashed=dashed, snap=snap)

    def polygon(self, corners: Sequence[tuple[float, float]], colour: str) -> None:
        self.draw(Path([*corners, corners[0]], closed=True), fill=colour)

    def rectangle(self, box: Box, colour: str, alpha: float = 1, border: str | None = None) -> None:
        left, bottom, right, top = box
        place = Affine2D().scale(right - left, top - bottom).translate(left, bottom)
        edge = border or colour
        width = 1 if border else 0
        square = Path([(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)], closed=True)
        self.draw(square, place, fill=colour, alpha=alpha, stroke=edge, width=width, snap=True)

    def dot(self, x: float, y: float, radius: float, colour: str) -> None:
        self.draw(Path.circle((x, y), radius), fill=colour)

    def text(
        self, text: Outline, x: float, y: float, size: float, colour: str, halo: bool = False
    ) -> None:
        place = Affine2D().scale(size).translate(round(x), round(y))
        if halo:
            self.draw(text.path, place, stroke="#ffffff", width=4)
        self.draw(text.path, place, fill=colour, stroke=colour, width=0.2)

    def png(self) -> bytes:
        file = io.BytesIO()
        pixels = np.asarray(self._renderer.buffer_rgba())
        Image.fromarray(pixels).convert("RGB").save(file, "PNG", compress_level=4)
        return file.getvalue()
