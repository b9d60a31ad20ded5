"""Make up a figure: a shape, a few constructions on it, and a pose."""

from cmath import phase, rect
from contextlib import suppress
from itertools import combinations
from math import tau
from random import Random

from lm_eval_tasks.generated.textbook.constructions import CONSTRUCTIONS
from lm_eval_tasks.generated.textbook.figure import Figure
from lm_eval_tasks.generated.textbook.round_shapes import ROUND_SHAPES
from lm_eval_tasks.generated.textbook.shapes import STRAIGHT_SHAPES, Shape, two_figures
from lm_eval_tasks.generated.textbook.sketch import Circle, Sketch

SIZE = 300
"""The longer side of a figure."""
SHAPES = STRAIGHT_SHAPES | ROUND_SHAPES
_MOST_POINTS = 15


def compose(rng: Random) -> Figure:
    """A figure that has room for its labels, centred on 0."""
    [shape] = rng.choices(list(SHAPES), list(SHAPES.values()))
    sketch = None
    while sketch is None:
        sketch = _extended(Sketch(), shape, rng)
    [attempts] = rng.choices((0, 1, 2, 4, 7), (36, 15, 18, 17, 14))
    for construction in rng.choices(list(CONSTRUCTIONS), list(CONSTRUCTIONS.values()), k=attempts):
        sketch = _extended(sketch, construction, rng) or sketch
    [turn] = rng.choices((1, -1, 1j, rect(1, rng.uniform(0, tau))), (6, 1, 1.3, 2))
    # Two figures stay side by side.
    return _posed(sketch, 1 if shape is two_figures else turn, mirrored=rng.random() < 0.5)


def _extended(sketch: Sketch, step: Shape, rng: Random) -> Sketch | None:
    """The sketch after one more step, or None if that would crowd it."""
    with suppress(ZeroDivisionError):  # Two points fell together.
        extended = sketch.copy()
        step(extended, rng)
        extended.add_crossings()
        figure = Figure(**vars(extended))
        size = _longer_side(figure)
        if (
            2 < len(figure.points) <= _MOST_POINTS
            and _draws_more(figure, Figure(**vars(sketch)))
            and all(
                abs(a.centre - b.centre) + abs(a.radius - b.radius) > 0.1 * size
                for a, b in combinations(figure.circles, 2)
            )
            and figure.closest > 0.075 * size
            and not figure.has_near_miss(0.03 * size)
            and all(12 < figure.opening(corner) < 170 for corner in figure.angles)
        ):
            return extended
    return None


def _draws_more(after: Figure, before: Figure) -> bool:
    """Whether a step drew something or put a point on a circle, and did not just divide a line."""
    ends = {frozenset((line[0], line[-1])) for line in before.lines}
    is_new = any(frozenset((line[0], line[-1])) not in ends for line in after.lines)
    is_new |= len(after.circles) > len(before.circles)
    return is_new or (bool(after.circles) and len(after.edges) == len(before.edges) > 0)


def _longer_side(sketch: Sketch) -> float:
    low, high = sketch.bounds()
    return max((high - low).real, (high - low).imag)


def _posed(sketch: Sketch, turn: complex, mirrored: bool) -> Figure:
    """The figure mirrored and turned, centred on 0, and scaled to `SIZE`."""
    posed = _moved(sketch, turn, 0, mirrored)
    scale = SIZE / _longer_side(posed)
    posed = _moved(posed, scale, -sum(posed.bounds()) / 2 * scale, mirrored=False)
    # A later construction may have made something of a line's loose end.
    posed.tips = {tip: on for tip, on in posed.tips.items() if len(posed.neighbours(tip)) == 1}
    return posed


def _moved(sketch: Sketch, factor: complex, shift: complex, mirrored: bool) -> Figure:
    def move(place: complex) -> complex:
        return (place.conjugate() if mirrored else place) * factor + shift

    figure = Figure(**vars(sketch))
    figure.points = list(map(move, sketch.points))
    figure.circles = []
    for circle in sketch.circles:
        centre = move(circle.centre)
        radius = move(circle.at(circle.sweep if mirrored else 0)) - centre
        figure.circles.append(Circle(centre, abs(radius), phase(radius), circle.sweep))
    return figure
