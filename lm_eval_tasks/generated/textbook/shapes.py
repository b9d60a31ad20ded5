"""The figures of straight lines that textbooks draw, each with freely chosen proportions."""

from cmath import rect
from collections.abc import Callable
from itertools import accumulate
from math import radians, tau
from random import Random

from lm_eval_tasks.generated.textbook.sketch import Sketch

Shape = Callable[[Sketch, Random], object]


def _triangle(sketch: Sketch, rng: Random) -> list[int]:
    """The base's ends, and then the apex."""
    x = rng.choice((0.5, rng.uniform(0.1, 0.9), rng.uniform(-0.3, 1.3)))
    return sketch.polygon(0, 1, complex(x, -rng.uniform(0.25, 1.25)))


def _right_triangle(sketch: Sketch, rng: Random) -> list[int]:
    """The hypotenuse's ends, and then the right angle."""
    if rng.random() < 0.4:
        return sketch.polygon(0, 1, 0.5 + rect(0.5, -radians(rng.uniform(48, 132))))
    return sketch.polygon(-1j * rng.choice((1, *[rng.uniform(0.3, 1)] * 4)), 1, 0)


def _any_triangle(sketch: Sketch, rng: Random) -> list[int]:
    return rng.choice((_triangle, _triangle, _right_triangle))(sketch, rng)


def _quadrilateral(sketch: Sketch, rng: Random) -> list[int]:
    up = -1j * rng.uniform(0.3, 0.95)
    lean = rng.uniform(0.12, 0.5)
    inset = rng.uniform(0.12, 0.33)
    side = rect(1, -radians(rng.uniform(50, 80)))
    waist = rng.choice((0.5, rng.uniform(0.25, 0.4)))
    left_inset = rng.choice((inset, inset, 0, rng.uniform(0.05, 0.4)))
    rectangle = (0, 1, 1 + up, up)
    irregular = tuple(corner + rect(0.2, rng.uniform(0, tau)) for corner in rectangle)
    weights = {
        (0, 1, 1 + lean + up, lean + up): 7,  # A parallelogram
        rectangle: 4,
        (0, 1, 1 - 1j, -1j): 2,  # A square
        (0, 1, 1 + side, side): 1.5,  # A rhombus
        (0, 1, 1 - inset + up, left_inset + up): 3,  # A trapezoid
        (0, waist - up / 2, 1, waist + up / 2): 2,  # A kite
        irregular: 2.5,
    }
    [corners] = rng.choices(list(weights), list(weights.values()))
    return sketch.polygon(*corners)


def turns_around(rng: Random, count: int, least: float = 0.45) -> list[float]:
    """Directions all round, no two of them very close."""
    gaps = [rng.uniform(least, 1.6) for _ in range(count)]
    start = rng.uniform(0, tau)
    return [start + tau * turn / sum(gaps) for turn in accumulate(gaps)]


def _polygon(sketch: Sketch, rng: Random) -> list[int]:
    flat = rng.choice((1, rng.uniform(0.65, 1)))
    count = rng.choice((5, 5, 6, 6, 8))
    corners = [rect(1, turn) for turn in turns_around(rng, count, rng.choice((1, 1.6)))]
    if rng.random() < 0.25:  # One corner points inwards.
        corners[0] *= rng.uniform(-0.2, 0.2)
    return sketch.polygon(*(complex(z.real, z.imag * flat) for z in corners))


def _triangle_with_height(sketch: Sketch, rng: Random) -> None:
    a, b, c = rng.choice((_triangle, _right_triangle))(sketch, rng)
    sketch.height(c, a, b, dashed=rng.random() < 0.2)


def _divided_triangle(sketch: Sketch, rng: Random) -> None:
    a, b, c = rng.sample(_any_triangle(sketch, rng), 3)
    left, right = abs(sketch.span((c, a))), abs(sketch.span((c, b)))
    # A median, an angle's bisector, or any line.
    d = sketch.along(a, b, rng.choice((0.5, left / (left + right), rng.uniform(0.3, 0.7))))
    sketch.join(c, d)
    if rng.random() < 0.15:
        sketch.join(d, sketch.along(c, rng.choice((a, b)), rng.uniform(0.35, 0.65)))


def _cut_triangle(sketch: Sketch, rng: Random) -> None:
    a, b, c = rng.sample(_any_triangle(sketch, rng), 3)
    share = rng.choice((0.5, rng.uniform(0.35, 0.72)))
    sketch.join(sketch.along(c, a, share), sketch.along(c, b, share))


def _outer_angles(sketch: Sketch, rng: Random) -> None:
    corners = rng.choice((_triangle, _triangle, _triangle, _quadrilateral))(sketch, rng)
    for n in range(rng.choice((1, 1, 2, len(corners)))):
        sketch.ray(corners[n], corners[(n + 1) % len(corners)], rng.uniform(0.3, 0.6))


def _diagonals(sketch: Sketch, rng: Random) -> None:
    a, b, c, d = _quadrilateral(sketch, rng)
    dashed = rng.random() < 0.25
    either = rng.choice(((a, c), (b, d)))
    if rng.random() < 0.65:
        sketch.join(a, c, dashed=dashed)
        sketch.join(b, d, dashed=dashed)
        sketch.crossing(a, c, b, d)
    else:
        sketch.join(*either, dashed=dashed)


def _quadrilateral_with_height(sketch: Sketch, rng: Random) -> None:
    a, b, c, d = _quadrilateral(sketch, rng)
    if rng.random() < 0.2:
        sketch.join(sketch.along(a, d, 0.5), sketch.along(b, c, 0.5))
    else:
        sketch.height(rng.choice((c, d, d)), a, b, dashed=rng.random() < 0.6)


def _bow_tie(sketch: Sketch, rng: Random) -> None:
    one, other = (rect(rng.uniform(0.7, 1.2), side * rng.uniform(0.1, 0.7)) for side in (1, -1))
    middle, a, b = sketch.polygon(0, one, other)
    size = rng.uniform(0.55, 1)
    far = sketch.along(a, middle, 1 + size), sketch.along(b, middle, 1 + rng.choice((size, 0.8)))
    sketch.join(middle, *far, middle)


def two_figures(sketch: Sketch, rng: Random) -> None:
    shape = rng.choice((_any_triangle, _any_triangle, _quadrilateral))
    places = [sketch.points[point] for point in shape(sketch, rng)]
    size = rng.uniform(0.6, 1)
    flip = rng.choice((1, -1))
    copy = [complex(z.real * flip, z.imag) * size for z in places]
    shift = max(z.real for z in places) - min(z.real for z in copy) + rng.uniform(0.3, 0.55)
    sketch.polygon(*(z + shift for z in copy))


def _bisector(sketch: Sketch, rng: Random) -> None:
    vertex, inner = sketch.add(0), sketch.add(1)
    sketch.join(vertex, inner)
    half = rng.uniform(0.35, 0.7)
    for side in (1, -1):
        foot = sketch.add(rect(rect(1, half).real, side * half))
        sketch.join(vertex, foot, inner)
        sketch.ray(vertex, foot, 0.4)
    sketch.ray(vertex, inner, 0.25)


def _rays(sketch: Sketch, rng: Random) -> None:
    vertex = sketch.add(0)
    angles = [rng.uniform(0.55, 1.5) for _ in range(rng.randint(1, 2))]
    turns = list(accumulate([0, *angles]))
    turns += [turn + tau / 2 for turn in turns[: rng.choice((0, 1, 1, 2))]]
    for turn in turns:
        tip = sketch.add(rect(rng.uniform(0.8, 1), -turn))
        sketch.join(vertex, tip)
        sketch.tips[tip] = vertex


def _parallels(sketch: Sketch, rng: Random) -> None:
    step = rect(rng.uniform(0.45, 0.7), -radians(rng.uniform(45, 135)))
    rows = [sketch.add(n * step) for n in range(rng.choice((2, 2, 2, 3)))]
    sketch.join(*rows)
    sketch.ray(rows[-2], rows[-1], 0.6)
    sketch.ray(rows[1], rows[0], 0.6)
    for row in rows:
        for side in (1, -1):
            tip = sketch.add(side * 0.75 + sketch.points[row])
            sketch.join(row, tip)
            sketch.tips[tip] = row


def _stepped(sketch: Sketch, rng: Random) -> None:
    """An L, a T, an arrow or a house, or two squares side by side."""
    tall, x, y = -1j * rng.uniform(0.5, 1), rng.uniform(0.25, 0.45), rng.uniform(0.3, 0.7)
    step = tall * y
    outlines = (
        [(0, 1, 1 + step, x + step, x + tall, tall)],
        [(0, 1, 1 + step, 1 - x + step, 1 - x + tall, x + tall, x + step, step)],
        [
            (
                0,
                x + tall / 2,
                x + step / 2.5,
                1 + step / 2.5,
                1 - step / 2.5,
                x - step / 2.5,
                x - tall / 2,
            )
        ],
        [(0, 1, 1 + step, y + tall * 1.2, step)],
        [(0, 1, 1 - 1j, -1j), (1, 1 + y, 1 + y - 1j * y, 1 - 1j * y)],
    )
    for outline in rng.choice(outlines):
        sketch.polygon(*outline)


def _star(sketch: Sketch, rng: Random) -> None:
    corners = [sketch.add(rect(rng.uniform(0.8, 1), turn)) for turn in turns_around(rng, 5, 1.1)]
    sketch.join(*corners[::2], *corners[1::2], corners[0])


def _on_a_line(sketch: Sketch, rng: Random) -> None:
    """A figure that stands on a long line, and may reach up to another."""
    corners = rng.choice((_quadrilateral, _any_triangle))(sketch, rng)
    for a, b in (corners[:2], corners[2:])[: len(corners) // rng.choice((2, 3))]:
        sketch.ray(a, b, rng.uniform(0.25, 1))
        sketch.ray(b, a, rng.uniform(0.25, 1))


def _points_in_a_row(sketch: Sketch, rng: Random) -> None:
    row = [sketch.add(z) for z in accumulate(rng.uniform(0.3, 1) for _ in range(rng.randint(3, 5)))]
    sketch.join(*row)
    if rng.random() < 0.4:
        sketch.ray(row[1], row[0], 0.6)
        sketch.ray(row[-2], row[-1], 0.6)


def _path(sketch: Sketch, rng: Random) -> None:
    """A zigzag, which often runs between two parallels."""
    count = rng.randint(2, 4)
    turns = [sketch.add(complex((-1) ** n * rng.uniform(0.1, 0.4), n * 0.3)) for n in range(count)]
    sketch.join(*turns)
    for end in (turns[0], turns[-1]):
        side = rng.choice((1, -1))
        other = sketch.add(sketch.points[end] + side * rng.uniform(0.5, 1))
        sketch.join(end, other)
        if rng.random() < 0.5:
            sketch.ray(other, end, rng.uniform(0.4, 1))


def _bearing(sketch: Sketch, rng: Random) -> None:
    """A course from a point at which the four directions cross."""
    start = sketch.add(0)
    for direction in (-1j, 1, 1j, -1)[: rng.choice((1, 2, 4, 4))]:
        tip = sketch.add(direction * rng.uniform(0.6, 1.1))
        sketch.join(start, tip, dashed=rng.random() < 0.1)
        sketch.tips[tip] = start
    goal = sketch.add(rect(rng.uniform(0.6, 1), rng.uniform(0, tau)))
    sketch.join(start, goal)
    if rng.random() < 0.5:
        sketch.height(goal, start, 1, dashed=rng.random() < 0.5)


# How often each is drawn.
STRAIGHT_SHAPES: dict[Shape, float] = {
    _right_triangle: 11,
    _triangle: 13,
    _quadrilateral: 15,
    _divided_triangle: 6,
    _triangle_with_height: 6,
    _diagonals: 7,
    _quadrilateral_with_height: 4,
    _cut_triangle: 5,
    _outer_angles: 2.5,
    _bow_tie: 3,
    two_figures: 3,
    _polygon: 2.5,
    _rays: 2,
    _bisector: 1,
    _parallels: 3,
    _stepped: 2.5,
    _star: 0.9,
    _on_a_line: 2,
    _points_in_a_row: 0.6,
    _path: 1.5,
    _bearing: 1.5,
}
