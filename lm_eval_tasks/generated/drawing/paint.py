"""Paint a scene. Pillow is imported on first use."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from lm_eval_tasks.generated.drawing.scene import SIZE, Layer, Scene, distance
from lm_eval_tasks.generated.drawing.typesetting import typeset, write

if TYPE_CHECKING:
    from PIL import Image


def paint(scene: Scene) -> Iterator["Image.Image"]:
    """The bare figure, then with what is given, then also with what is derived."""
    from PIL import ImageDraw

    from lm_eval_tasks.generated.drawing.canvas import Canvas

    style = scene.style
    canvas = Canvas((SIZE, SIZE), "white", oversample=3)
    for polygon in scene.fills:
        canvas.fill(polygon, style.shade)
    for centre in scene.dots:
        canvas.dot(centre, 3.6, style.inks[Layer.BARE])
    for layer in Layer:
        for stroke in scene.strokes:
            if stroke.layer == layer:
                canvas.line(_simplified(stroke.path), style.inks[layer], stroke.width)
        image = canvas.picture()
        for label in scene.labels:
            if label.layer <= layer <= label.last:
                glyphs = typeset(label.text, style.face, style.size)
                left = label.centre.real - glyphs[-1].right / 2
                baseline = round(label.centre.imag + style.size * 0.36)
                write(ImageDraw.Draw(image), glyphs, (left, baseline), style.inks[label.layer])
        yield image


def _simplified(path: Sequence[complex]) -> list[complex]:
    """The path without needless points. Pillow rounds each one, so a dense path looks beaded."""
    kept = [0]
    for index in range(2, len(path)):
        start = kept[-1]
        if distance(path[(start + index) // 2], path[start], path[index]) > 0.15:
            kept.append(index - 1)
    return [*(path[index] for index in kept), path[-1]]
