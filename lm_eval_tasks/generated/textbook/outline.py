"""Draw a figure's lines, circles, dots and shading, without any letter or mark."""

from cmath import rect
from itertools import combinations
from math import tau
from random import Random

from lm_eval_tasks.generated.drawing import unit
from lm_eval_tasks.generated.textbook.page import arc, arrowhead, hatching
from lm_eval_tasks.generated.textbook.signs import Annotations
from lm_eval_tasks.generated.textbook.style import shade


def draw_outline(annotations: Annotations, rng: Random) -> None:
    page, figure, style = annotations.page, annotations.figure, annotations.style
    at = figure.points
    dash = max(style.width * 1.5, rng.choice((rng.uniform(4, 18), rng.uniform(2, 6))))
    # Some publishers dash any line, and draw some lines more heavily than others.
    stray_dashes = rng.choice((0.25, *[0] * 8)) if not style.stamps else 0
    uneven = rng.choice((0, 0, 0, 0.35))
    for circle in figure.circles:
        dashed = rng.random() < stray_dashes
        page.line(arc(*circle), style.line, style.width, dash * dashed)
    solid = {frozenset(stroke[:2]) for stroke in figure.strokes if not stroke.dashed}
    done = set()
    for start, end, dashed in figure.strokes:
        if (ends := frozenset((start, end))) not in done:
            done.add(ends)
            dashed = (dashed and ends not in solid) or rng.random() < stray_dashes
            width = style.width * rng.uniform(1 - uneven, 1 + uneven)
            page.line(
                [at[start], at[end]], style.mark if dashed else style.line, width, dash * dashed
            )
    if rng.random() < (0.85 if style.stamps else 0.2):
        for tip in figure.tips:
            heading = unit(figure.span((figure.neighbours(tip)[0], tip)))
            arrowhead(page, at[tip] + heading * 3, heading, max(9, style.text * 0.8), style.line)
    _draw_dots(annotations, rng)


def _draw_dots(annotations: Annotations, rng: Random) -> None:
    """Dot the points that nothing else would show, or all that have a letter."""
    figure, style = annotations.figure, annotations.style
    radius = max(1.6, style.width * rng.uniform(1.1, 1.6), style.text * rng.uniform(0.1, 0.26))
    dots_all = not style.stamps and rng.random() < 0.2
    centres = {figure.ring(circle).centre for circle in figure.circles}
    core = shade(rng) if radius > 3 and rng.random() < 0.2 else None
    dots_centres = rng.random() < 0.75
    for point, place in enumerate(figure.points):
        curves = sum(point in line for line in figure.lines)
        curves += sum(circle.holds(place) for circle in figure.circles)
        is_unseen = curves < 2 and len(figure.neighbours(point)) != 1
        is_dotted = (dots_all and point in annotations.letters) or (
            dots_centres and point in centres
        )
        if is_unseen or is_dotted:
            annotations.page.fill(arc(place, radius, 0, tau), style.line)
            if core:
                annotations.page.fill(arc(place, radius * 0.7, 0, tau), core)


def draw_shading(annotations: Annotations, rng: Random) -> None:
    """Fill the whole figure, or shade or hatch a few of its regions. This comes last."""
    page, figure, style = annotations.page, annotations.figure, annotations.style
    faces = [[figure.points[point] for point in face] for face in figure.faces]
    if style.fill:
        for region in faces or _sectors(annotations, rng):
            page.shade(region, style.fill)
    if style.stamps or rng.random() > 0.14:
        return
    joined = {frozenset(pair) for line in figure.lines for pair in combinations(line, 2)}
    triangles = [
        [figure.points[point] for point in corners]
        for corners in combinations(range(len(figure.points)), 3)
        if set(map(frozenset, combinations(corners, 2))) <= joined
        and not any(set(corners) <= set(line) for line in figure.lines)
    ]
    regions = faces + triangles + _sectors(annotations, rng)
    colour, is_hatched = shade(rng), rng.random() < 0.25
    darkness = rng.choice((rng.randint(10, 140), 255))
    for region in rng.sample(regions, min(len(regions), rng.randint(1, 2))):
        if is_hatched:
            for stroke in hatching(region, rect(1, rng.choice((0.8, -0.8))), rng.uniform(7, 13)):
                page.shade(stroke, style.line, min(1.1, style.width * 0.6))
        elif darkness < 255 and not any(
            _inside(box.centre, region) for _, box, _ in annotations.drawn
        ):
            page.shade(region, (darkness, darkness, darkness))
        else:
            page.shade(region, colour)


def _sectors(annotations: Annotations, rng: Random) -> list[list[complex]]:
    """For each circle, all of it or a part whose borders are drawn."""
    figure = annotations.figure
    regions = []
    for circle in figure.circles:
        centre, on = figure.ring(circle)
        choices = [[*arc(*circle), *([circle.centre] if circle.sweep < tau else [])]]
        for first, last in combinations(on, 2):
            begin, end = (circle.progress(figure.points[point]) for point in (first, last))
            rim = arc(circle.centre, circle.radius, circle.start + begin, end - begin)
            if all(any({centre, p} <= set(line) for line in figure.lines) for p in (first, last)):
                choices.append([*rim, circle.centre])
            elif any({first, last} <= set(line) for line in figure.lines):
                choices.append(rim)
        regions.append(rng.choice(choices))
    return regions


def _inside(place: complex, polygon: list[complex]) -> bool:
    sides = zip(polygon, polygon[1:] + polygon[:1], strict=True)
    crossed = sum(
        (a + (b - a) * (place - a).imag / (b - a).imag).real > place.real
        for a, b in sides
        if (a.imag < place.imag) != (b.imag < place.imag)
    )
    return crossed % 2 == 1
