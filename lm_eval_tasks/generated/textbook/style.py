"""The look of one diagram, and the strokes and letters that follow from it."""

from cmath import phase, rect
from dataclasses import dataclass
from math import tau
from random import Random
from typing import Self

from PIL import Image

from lm_eval_tasks.generated.drawing import beside, unit
from lm_eval_tasks.generated.textbook.lettering import Typeface, set_label
from lm_eval_tasks.generated.textbook.page import Box, Colour, Page
from lm_eval_tasks.generated.textbook.sketch import Sketch

BLACK: Colour = (30, 26, 27)
_FACES = {"grotesque": 45, "humanist": 20, "sans": 10, "modern sans": 8, "times": 12, "modern": 5}
_FILLS: list[tuple[Colour, Colour]] = [
    ((254, 226, 172), (205, 140, 35)),
    ((155, 192, 216), (0, 95, 150)),
    ((178, 212, 152), (60, 130, 55)),
    ((198, 174, 202), (105, 50, 120)),
    ((200, 200, 200), BLACK),
]


@dataclass(frozen=True)
class TextbookStyle:
    """The colours, sizes and typefaces of one diagram. Sizes are in pixels."""

    paper: Colour
    line: Colour
    mark: Colour
    fill: Colour | None
    width: float
    text: float
    values: Typeface
    letters: Typeface | None
    """For the letters that are printed beside the points."""
    stamps: Typeface | None
    """For the blue letters that annotators put on top, each with a red dot."""

    @classmethod
    def draw(cls, rng: Random, sketch: Sketch) -> Self:
        """Choose a style at random."""
        line = rng.choices([(0, 114, 188), (0, 92, 155), BLACK, (170, 40, 40)], (60, 25, 13, 2))[0]
        fill = None
        if rng.random() < _chance_of_a_fill(sketch):
            fill, line = rng.choice(_FILLS)
        text = rng.triangular(15, 36, 23) * (1 - 0.035 * max(0, len(sketch.points) - 4))
        letterings = [(True, True), (False, True), (True, False)]
        [(printed, stamped)] = rng.choices(letterings, (44, 41, 15))
        [face] = rng.choices(list(_FACES), list(_FACES.values()))
        typeface = Typeface(face, text, rng.uniform(0.9, 1.1), rng.choice((0, 0, 0.5, 0.5, 1)))
        stamps = Typeface(
            rng.choice(("modern", "modern", "times", "serif")),
            max(10, text * rng.uniform(0.5 if printed else 0.65, 1.35)),
            rng.uniform(0.65, 1),
            italic=False,
        )
        return cls(
            paper=rng.choices([(255, 255, 255), (250, 246, 228)], (93, 7))[0],
            line=line,
            mark=BLACK if line == BLACK and rng.random() < 0.7 else (236, 20, 120),
            fill=fill,
            width=text * rng.uniform(0.09, 0.18),
            text=text,
            values=typeface._replace(narrow=rng.uniform(0.72, 1), spacing=rng.uniform(0.4, 1.3)),
            letters=typeface._replace(italic=rng.random() < 0.9) if printed else None,
            stamps=stamps if stamped else None,
        )


def _chance_of_a_fill(sketch: Sketch) -> float:
    if any(stroke.dashed for stroke in sketch.strokes):
        return 0.6
    return 0.15 if sketch.circles else 0.08


def inked(text: str, typeface: Typeface) -> tuple[Image.Image, complex]:
    """A label's ink, and half its size."""
    mask = set_label(text, typeface)
    return mask, complex(*mask.size) / 2


def arc(centre: complex, radius: float, start: float, sweep: float) -> list[complex]:
    steps = 3 + int(abs(sweep) * 9)
    return [centre + rect(radius, start + sweep * step / steps) for step in range(steps + 1)]


def arrowhead(page: Page, tip: complex, heading: complex, size: float, colour: Colour) -> None:
    page.fill([tip - heading * size * z for z in (0, 1 + 0.38j, 0.8, 1 - 0.38j)], colour)


def draw_figure(page: Page, sketch: Sketch, style: TextbookStyle, rng: Random) -> None:
    """Draw the faces, circles, lines and arrowheads, without any letter or mark."""
    at = sketch.points
    for face in sketch.faces:
        page.fill([at[point] for point in face], style.fill or style.paper)
    for centre, radius in sketch.circles.items():
        first, last = (
            phase(sketch.span((centre, p))) for p in rng.sample(sketch.on_circle(centre), 2)
        )
        sweep = rng.choice((tau, (last - first) % tau))
        page.fill([at[centre], *arc(at[centre], radius, first, sweep)], style.fill or style.paper)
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


def draw_letters(
    page: Page, sketch: Sketch, names: str, style: TextbookStyle, rng: Random
) -> list[Box]:
    """Letter each point. Returns where each letter is, the printed one if a point has both."""
    boxes = []
    for point, (place, name) in enumerate(zip(sketch.points, names, strict=True)):
        own = []
        if style.letters:
            only_stamped = style.stamps and (point in sketch.tips or rng.random() < 0.1)
            if not only_stamped:
                own.append(_print_letter(page, name, place, style.letters, style.text, rng))
        if style.stamps:
            own.append(_stamp_letter(page, name, place, style.stamps, rng))
        boxes.append(own[0])
    return boxes


def _print_letter(
    page: Page, name: str, place: complex, typeface: Typeface, size: float, rng: Random
) -> Box:
    """Write a letter beside its point, facing away from the figure's centre if there is room."""
    mask, half = inked(name, typeface)
    away = phase(place + rect(1, rng.uniform(0, tau))) + rng.uniform(-0.6, 0.6)
    headings = [rect(1, away + turn * 0.45) for turn in sorted(range(-6, 8), key=abs)]
    gap = size * rng.uniform(0.2, 0.4)
    boxes = [Box(beside(place, heading, half, gap), half) for heading in headings]
    box = next(filter(page.is_clear, boxes), boxes[0])
    page.write(mask, box, BLACK)
    return box


def _stamp_letter(page: Page, name: str, place: complex, typeface: Typeface, rng: Random) -> Box:
    """Put a red dot near a point and a blue letter above it, as an annotator does."""
    dot = place + complex(rng.gauss(0, 1), rng.gauss(0, 1)) * rng.choice((1, 1.5, 3.5))
    page.fill([dot + typeface.height * 0.23 * 1j**n for n in range(4)], (250, 10, 10))
    mask, half = inked(name, typeface)
    box = Box(dot + half.conjugate() + complex(rng.uniform(0, 2), rng.uniform(-1, 1)), half)
    page.stamp(mask, box, (15, 15, 250))
    return box
