"""Paint a scene. Pillow is imported on first use."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from lm_eval_tasks.generated.drawing.scene import SIZE, Layer, PlacedText, Scene, distance
from lm_eval_tasks.generated.drawing.typesetting import typeset

if TYPE_CHECKING:
    from PIL import Image, ImageDraw, ImageFont

# Pillow does not smooth lines, so they are drawn larger and reduced.
_OVERSAMPLE = 3


def paint(scene: Scene) -> Iterator["Image.Image"]:
    """The bare figure, then with what is given, then also with what is derived."""
    from PIL import Image, ImageDraw

    large = Image.new("RGB", (SIZE * _OVERSAMPLE,) * 2, "white")
    pen = ImageDraw.Draw(large)
    inks = scene.style.inks
    for polygon in scene.fills:
        pen.polygon(_enlarged(polygon), scene.style.shade)
    for centre in _enlarged(scene.dots):
        _disc(pen, centre, 3.6 * _OVERSAMPLE, inks[Layer.BARE])
    for layer in Layer:
        for stroke in scene.strokes:
            if stroke.layer == layer:
                path = _enlarged(_simplified(stroke.path))
                width = round(stroke.width * _OVERSAMPLE)
                pen.line(path, inks[layer], width)
                for joint in path:
                    _disc(pen, joint, width / 2 - 0.5, inks[layer])
        image = large.reduce(_OVERSAMPLE)
        for label in scene.labels:
            if label.layer <= layer <= label.last:
                _write(ImageDraw.Draw(image), label, scene)
        yield image


def _disc(pen: "ImageDraw.ImageDraw", centre: tuple[float, float], radius: float, ink: str) -> None:
    x, y = centre
    pen.ellipse((x - radius, y - radius, x + radius, y + radius), ink)


def _simplified(path: Sequence[complex]) -> list[complex]:
    """The path without needless points. Pillow rounds each one, so a dense path looks beaded."""
    kept = [0]
    for index in range(2, len(path)):
        start = kept[-1]
        if distance(path[(start + index) // 2], path[start], path[index]) > 0.15:
            kept.append(index - 1)
    return [*(path[index] for index in kept), path[-1]]


def _enlarged(points: Sequence[complex]) -> list[tuple[float, float]]:
    return [(point.real * _OVERSAMPLE, point.imag * _OVERSAMPLE) for point in points]


@cache
def _font(path: Path, size: int) -> "ImageFont.FreeTypeFont":
    from PIL import ImageFont

    return ImageFont.truetype(path, size, layout_engine=ImageFont.Layout.BASIC)


def _write(pen: "ImageDraw.ImageDraw", label: PlacedText, scene: Scene) -> None:
    style = scene.style
    glyphs = typeset(label.text, style.face, style.size)
    ink = style.inks[label.layer]
    left = label.centre.real - glyphs[-1].right / 2
    baseline = round(label.centre.imag + style.size * 0.36)
    for glyph in glyphs:
        font = _font(glyph.font, glyph.size)
        pen.text((left + glyph.left, baseline), glyph.character, ink, font, anchor="ls")
    # A font's radical sign has no bar over its number.
    for match in re.finditer(r"√\d+", label.text):
        sign, last = glyphs[match.start()], glyphs[match.end() - 1]
        top = baseline + _font(sign.font, sign.size).getbbox("√", anchor="ls")[1]
        pen.line([(left + sign.right - 1, top), (left + last.right, top)], ink)
