"""The look of one diagram, and the strokes and letters that follow from it."""

from cmath import phase, rect
from dataclasses import dataclass
from math import tau
from random import Random
from typing import Self

from PIL import Image

from lm_eval_tasks.generated.textbook.lettering import Face, set_label
from lm_eval_tasks.generated.textbook.page import Box, Colour, Page
from lm_eval_tasks.generated.textbook.sketch import Sketch

BLACK: Colour = (30, 26, 27)
_FILLS: list[tuple[Colour, Colour]] = [
    ((254, 226, 172), (205, 140, 35)),
    ((155, 192, 216), (0, 95, 150)),
    ((178, 212, 152), (60, 130, 55)),
    ((198, 174, 202), (105, 50, 120)),
    ((200, 200, 200), BLACK),
]


@dataclass(frozen=True)
class Style:
    """Sizes are in pixels."""

    paper: Colour
    line: Colour
    mark: Colour
    fill: Colour | None
    width: float
    face: Face
    text: float
    narrow: float
    printed: bool
    """Italic letters stand beside the points."""
    stamp: float
    """The height of the blue letters that annotators put on top, with a red dot, or 0."""

    @classmethod
    def draw(cls, rng: Random, sketch: Sketch) -> Self:
        line = rng.choices([(0, 114, 188), (0, 92, 155), BLACK, (170, 40, 40)], (60, 25, 13, 2))[0]
        fill = None
        if sketch.faces and rng.random() < (0.6 if any(s.dashed for s in sketch.strokes) else 0.08):
            fill, line = rng.choice(_FILLS)
        text = rng.triangular(15, 36, 23) * (1 - 0.035 * max(0, len(sketch.points) - 4))
        printed, stamped = rng.choices([(True, True), (False, True), (True, False)], (44, 41, 15))[0]
        face = rng.choices(("grotesque", "sans", "times"), (75, 15, 10))[0]
        return cls(
            paper=rng.choices([(255, 255, 255), (250, 246, 228)], (93, 7))[0],
            line=line,
            mark=BLACK if line == BLACK and rng.random() < 0.7 else (236, 20, 120),
            fill=fill,
            width=text * rng.uniform(0.09, 0.16),
            face=face,  # type: ignore[arg-type]
            text=text,
            narrow=rng.uniform(0.8, 1) * (0.88 if face == "sans" else 1),
            printed=printed,
            stamp=stamped * max(11, text * rng.uniform(0.55 if printed else 0.7, 1.15)),
        )

    def label(self, text: str) -> tuple[Image.Image, complex]:
        """Its ink, and half its size."""
        mask = set_label(text, self.face, self.text, 1 if text.isupper() else self.narrow)
        return mask, complex(*mask.size) / 2


def unit(vector: complex) -> complex:
    return vector / abs(vector)


def arc(centre: complex, radius: float, start: float, sweep: float) -> list[complex]:
    steps = 3 + int(abs(sweep) * 9)
    return [centre + rect(radius, start + sweep * step / steps) for step in range(steps + 1)]


def arrowhead(page: Page, tip: complex, heading: complex, size: float, colour: Colour) -> None:
    page.fill([tip - heading * size * z for z in (0, 1 + 0.38j, 0.8, 1 - 0.38j)], colour)


def draw_figure(page: Page, sketch: Sketch, style: Style) -> None:
    at = sketch.points
    for face in sketch.faces if style.fill else ():
        page.fill([at[point] for point in face], style.fill or style.paper)
    for centre, radius in sketch.circles.items():
        page.line(arc(at[centre], radius, 0, tau), style.line, style.width)
        page.fill(arc(at[centre], style.width * 1.8, 0, tau), style.line)
    for start, end, dashed in sketch.strokes:
        span = sketch.span((start, end))
        pieces = 2 * round(abs(span) / style.text / 0.9) + 1 if dashed else 1
        for n in range(0, pieces, 2):
            ends = [at[start] + span * min(1, k / pieces) for k in (n, n + 1.2)]
            page.line(ends, style.mark if dashed else style.line, style.width)
    for tip, source in sketch.tips.items():
        heading = unit(sketch.span((source, tip)))
        arrowhead(page, at[tip] + heading * 3, heading, style.text * 0.85, style.line)


def draw_letters(page: Page, sketch: Sketch, names: str, style: Style, rng: Random) -> list[Box]:
    """Where each point's letter is, the printed one if it has both."""
    boxes = []
    for point, (place, name) in enumerate(zip(sketch.points, names, strict=True)):
        box = None
        if style.printed and not (style.stamp and (point in sketch.tips or rng.random() < 0.1)):
            mask, half = style.label(name)
            away = phase(place + rect(1, rng.uniform(0, tau))) + rng.uniform(-0.6, 0.6)
            headings = [rect(1, away + turn * 0.45) for turn in sorted(range(-6, 8), key=abs)]
            gap = style.text * rng.uniform(0.2, 0.4)
            tried = [Box(place + d * (Box(0, half).reach(d) + gap), half) for d in headings]
            page.write(mask, box := next(filter(page.is_clear, tried), tried[0]), BLACK)
        boxes.append(box)
    for point, name in enumerate(names if style.stamp else ""):
        dot = sketch.points[point] + complex(rng.gauss(0, 1.5), rng.gauss(0, 1.5))
        page.fill([dot + style.stamp * 0.23 * 1j**n for n in range(4)], (250, 10, 10))
        mask = set_label(name, "thin", style.stamp, 0.9)
        half = complex(*mask.size) / 2
        page.write(mask, box := Box(dot + half.conjugate() + 1, half), (15, 15, 250))
        boxes[point] = boxes[point] or box
    return [box for box in boxes if box]
