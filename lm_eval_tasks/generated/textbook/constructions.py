"""What a problem's author adds to a figure. One that does not fit the figure adds nothing."""

from cmath import phase, rect
from math import pi
from random import Random

from lm_eval_tasks.generated.textbook.shapes import Shape
from lm_eval_tasks.generated.textbook.sketch import Circle, Sketch


def _a_point(sketch: Sketch, rng: Random) -> int:
    point = rng.choice([point for point in range(len(sketch.points)) if point not in sketch.tips])
    sketch.crossings.discard(point)
    return point


def _a_stroke(sketch: Sketch, rng: Random) -> tuple[int, int]:
    a, b = rng.sample(rng.choice(sketch.strokes)[:2], 2)
    return a, b


def _a_new_point(sketch: Sketch, rng: Random) -> int:
    """A point on a stroke, often its middle."""
    return sketch.along(*_a_stroke(sketch, rng), rng.choice((0.5, *[rng.uniform(0.2, 0.8)] * 2)))


def _connect(sketch: Sketch, rng: Random) -> None:
    sketch.join(_a_point(sketch, rng), _a_point(sketch, rng), dashed=rng.random() < 0.15)


def _cevian(sketch: Sketch, rng: Random) -> None:
    ends = [_a_point(sketch, rng) for _ in range(rng.choice((1, 1, 2)))]
    new = _a_new_point(sketch, rng)
    dashed = rng.random() < 0.12
    for end in ends:
        sketch.join(end, new, dashed=dashed)


def _transversal(sketch: Sketch, rng: Random) -> None:
    a, b = _a_new_point(sketch, rng), _a_new_point(sketch, rng)
    sketch.join(a, b, dashed=rng.random() < 0.15)
    if a != b and rng.random() < 0.25:
        sketch.ray(a, b, rng.uniform(0.2, 0.5))
        sketch.ray(b, a, rng.uniform(0.2, 0.5))


def _perpendicular(sketch: Sketch, rng: Random) -> None:
    apex = rng.choice((_a_point, _a_point, _a_new_point))(sketch, rng)
    sketch.height(apex, *_a_stroke(sketch, rng), dashed=rng.random() < 0.2)


def _extension(sketch: Sketch, rng: Random) -> None:
    a, b = _a_stroke(sketch, rng)
    if b not in sketch.tips:
        other = _a_point(sketch, rng)
        tip = sketch.ray(a, b, rng.uniform(0.25, 0.8))
        if rng.random() < 0.7:
            del sketch.tips[tip]
            sketch.join(tip, other)


def _annex(sketch: Sketch, rng: Random) -> None:
    """A triangle, a rectangle or a semicircle on a stroke, on its outer side."""
    a, b = (sketch.points[end] for end in _a_stroke(sketch, rng))
    if ((sum(sketch.points) / len(sketch.points) - a) / (b - a)).imag < 0:
        a, b = b, a
    out = (a - b) * 1j * rng.choice((1, rng.uniform(0.35, 0.9)))
    [kind] = rng.choices(("any", "right", "on its hypotenuse", "box", "round"), (3, 2, 2, 2, 1))
    if kind == "round":
        sketch.circles.append(Circle((a + b) / 2, abs(b - a) / 2, phase(a - b), pi))
    elif kind == "box":
        sketch.polygon(a, b, b + out, a + out)
    elif kind == "on its hypotenuse":
        sketch.polygon(a, b, (a + b) / 2 + (a - b) / 2 * rect(1, rng.uniform(0.8, 2.3)))
    else:
        sketch.polygon(a, b, a + out + (b - a) * (rng.uniform(0, 1) if kind == "any" else 0))


def _inner_point(sketch: Sketch, rng: Random) -> None:
    ends = sorted({_a_point(sketch, rng) for _ in range(4)})
    weights = [rng.uniform(0.5, 1) for _ in ends]
    place = sum(sketch.points[end] * weight for end, weight in zip(ends, weights, strict=True))
    inner = sketch.add(place / sum(weights))
    for end in ends:
        sketch.join(end, inner)


def _compass_stroke(sketch: Sketch, rng: Random) -> None:
    """A circle or a quadrant about one end of a stroke, or a circle with it as the diameter."""
    a, b = _a_stroke(sketch, rng)
    length = abs(sketch.span((a, b)))
    if len(sketch.circles) > 2 or sketch.tips.keys() & {a, b}:
        return
    if rng.random() < 0.4:
        side = rng.choice((1j, -1j))
        sketch.join(a, sketch.add(sketch.points[a] + sketch.span((a, b)) * side))
        start = phase(sketch.span((a, b))) - pi / 2 * (side == -1j)
        sketch.circles.append(Circle(sketch.points[a], length, start, pi / 2))
    else:
        centre = sketch.along(a, b, rng.choice((0, 0.5)))
        radius = length * (rng.choice((1, rng.uniform(0.35, 0.7))) if centre == a else 0.5)
        sketch.circles.append(Circle(sketch.points[centre], radius))


def _chord(sketch: Sketch, rng: Random) -> None:
    if sketch.circles:
        circle = rng.choice(sketch.circles)
        ends = [_a_point(sketch, rng) for _ in range(rng.choice((0, 1, 2, 2)))]
        new = sketch.add(circle.at(circle.sweep * rng.random()))
        for end in ends:
            sketch.join(end, new)


# How often each is tried.
CONSTRUCTIONS: dict[Shape, float] = {
    _connect: 6,
    _cevian: 5,
    _transversal: 2,
    _perpendicular: 5,
    _extension: 2,
    _annex: 3,
    _inner_point: 0.8,
    _compass_stroke: 1.2,
    _chord: 3,
}
