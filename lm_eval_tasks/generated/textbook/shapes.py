"""The figures that textbooks draw, each with freely chosen proportions."""

from cmath import phase, rect
from collections.abc import Callable
from itertools import accumulate, combinations
from math import acos, radians, tau
from random import Random

from lm_eval_tasks.generated.textbook.sketch import Sketch

_SIZE = 300


def _triangle(sketch: Sketch, rng: Random) -> list[int]:
    """The base's ends, and then the apex."""
    x = rng.choice((0.5, rng.uniform(0.1, 0.9), rng.uniform(-0.3, 1.3)))
    return sketch.polygon(0, 1, complex(x, -rng.uniform(0.35, 1.2)))


def _right_triangle(sketch: Sketch, rng: Random) -> list[int]:
    """The hypotenuse's ends, and then the right angle."""
    if rng.random() < 0.4:
        return sketch.polygon(0, 1, 0.5 + rect(0.5, -radians(rng.uniform(48, 132))))
    return sketch.polygon(-1j * rng.choice((1, *[rng.uniform(0.4, 1)] * 4)), 1, 0)


def _any_triangle(sketch: Sketch, rng: Random) -> list[int]:
    return rng.choice((_triangle, _triangle, _right_triangle))(sketch, rng)


def _quadrilateral(sketch: Sketch, rng: Random) -> list[int]:
    height, lean, inset = rng.uniform(0.4, 0.95), rng.uniform(0.12, 0.5), rng.uniform(0.12, 0.33)
    up, side = -1j * height, rect(1, -radians(rng.uniform(50, 80)))
    waist = rng.choice((0.5, rng.uniform(0.25, 0.4)))
    shapes = {
        (0, 1, 1 + lean + up, lean + up): 7,
        (0, 1, 1 + up, up): 2,
        (0, 1, 1 - 1j, -1j): 0.6,
        (0, 1, 1 + side, side): 1,
        (0, 1, 1 - inset + up, rng.choice((inset, inset, 0, rng.uniform(0.05, 0.4))) + up): 3,
        (0, waist - up / 2, 1, waist + up / 2): 2,
        tuple(corner + rect(0.2, rng.uniform(0, tau)) for corner in (0, 1, 1 + up, up)): 2.5,
    }
    return sketch.polygon(*rng.choices(list(shapes), list(shapes.values()))[0])


def _turns(rng: Random, count: int, least: float = 0.45) -> list[float]:
    """Directions all round, no two of them very close."""
    gaps, start = [rng.uniform(least, 1.6) for _ in range(count)], rng.uniform(0, tau)
    return [start + tau * turn / sum(gaps) for turn in accumulate(gaps)]


def _polygon(sketch: Sketch, rng: Random) -> list[int]:
    flat = rng.uniform(0.65, 1)
    corners = (rect(1, turn) for turn in _turns(rng, rng.choice((5, 5, 6)), 1))
    return sketch.polygon(*(complex(z.real, z.imag * flat) for z in corners))


def _height(sketch: Sketch, rng: Random, apex: int, a: int, b: int, dashed: bool) -> None:
    sketch.join(apex, foot := sketch.foot(apex, a, b), dashed=dashed)
    nearer = min(a, b, key=lambda end: abs(sketch.span((end, foot))))
    if abs(sketch.span((a + b - nearer, foot))) > abs(sketch.span((a, b))):
        sketch.join(nearer, foot, dashed=dashed)


def _triangle_with_height(sketch: Sketch, rng: Random) -> None:
    a, b, c = rng.choice((_triangle, _right_triangle))(sketch, rng)
    _height(sketch, rng, c, a, b, rng.random() < 0.2)


def _divided_triangle(sketch: Sketch, rng: Random) -> None:
    a, b, c = rng.sample(_any_triangle(sketch, rng), 3)
    left, right = abs(sketch.span((c, a))), abs(sketch.span((c, b)))
    sketch.join(
        c, d := sketch.along(a, b, rng.choice((0.5, left / (left + right), rng.uniform(0.3, 0.7))))
    )
    if rng.random() < 0.15:
        sketch.join(d, sketch.along(c, rng.choice((a, b)), rng.uniform(0.35, 0.65)))


def _cut_triangle(sketch: Sketch, rng: Random) -> None:
    a, b, c = rng.sample(_any_triangle(sketch, rng), 3)
    share = rng.choice((0.5, rng.uniform(0.35, 0.72)))
    sketch.join(sketch.along(c, a, share), sketch.along(c, b, share))


def _outer_angles(sketch: Sketch, rng: Random) -> None:
    corners = rng.choice((_triangle, _triangle, _triangle, _quadrilateral))(sketch, rng)
    arrow = rng.random() < 0.8
    for n in range(rng.choice((1, 1, 2, len(corners)))):
        sketch.ray(corners[n], corners[(n + 1) % len(corners)], rng.uniform(0.3, 0.6), arrow=arrow)


def _diagonals(sketch: Sketch, rng: Random) -> None:
    a, b, c, d = _quadrilateral(sketch, rng)
    dashed = rng.random() < 0.25
    sketch.join(*rng.choice(((a, c), (b, d))), dashed=dashed)
    if rng.random() < 0.65:
        sketch.strokes.pop()
        sketch.join(a, c, dashed=dashed)
        sketch.join(b, d, dashed=dashed)
        sketch.crossing(a, c, b, d)


def _quadrilateral_with_height(sketch: Sketch, rng: Random) -> None:
    a, b, c, d = _quadrilateral(sketch, rng)
    if rng.random() < 0.2:
        sketch.join(sketch.along(a, d, 0.5), sketch.along(b, c, 0.5))
    else:
        _height(sketch, rng, rng.choice((c, d, d)), a, b, dashed=True)


def _bow_tie(sketch: Sketch, rng: Random) -> None:
    one, other = (rect(rng.uniform(0.7, 1.2), side * rng.uniform(0.1, 0.7)) for side in (1, -1))
    middle, a, b = sketch.polygon(0, one, other)
    size = rng.uniform(0.55, 1)
    far = sketch.along(a, middle, 1 + size), sketch.along(b, middle, 1 + rng.choice((size, 0.8)))
    sketch.join(middle, *far, middle)


def _two_figures(sketch: Sketch, rng: Random) -> None:
    places = [
        sketch.points[p]
        for p in rng.choice((_any_triangle, _any_triangle, _quadrilateral))(sketch, rng)
    ]
    size, flip = rng.uniform(0.6, 1), rng.choice((1, -1))
    copy = [complex(z.real * flip, z.imag) * size for z in places]
    shift = max(z.real for z in places) - min(z.real for z in copy) + rng.uniform(0.3, 0.55)
    sketch.polygon(*(z + shift for z in copy))


def _bisector(sketch: Sketch, rng: Random) -> None:
    vertex, inner = sketch.add(0), sketch.add(1)
    sketch.join(vertex, inner)
    half = rng.uniform(0.35, 0.7)
    for side in (1, -1):
        sketch.join(vertex, foot := sketch.add(rect(rect(1, half).real, side * half)), inner)
        sketch.ray(vertex, foot, 0.4)
    sketch.ray(vertex, inner, 0.25)


def _rays(sketch: Sketch, rng: Random) -> None:
    vertex = sketch.add(0)
    turns = list(accumulate((0, *(rng.uniform(0.55, 1.5) for _ in range(rng.randint(1, 2))))))
    turns += [turn + tau / 2 for turn in turns[: rng.choice((0, 1, 1, 2))]]
    for turn in turns:
        sketch.join(vertex, tip := sketch.add(rect(rng.uniform(0.8, 1), -turn)))
        sketch.tips[tip] = vertex


def _parallels(sketch: Sketch, rng: Random) -> None:
    step = rect(rng.uniform(0.45, 0.7), -radians(rng.uniform(45, 135)))
    rows = [sketch.add(n * step) for n in range(rng.choice((2, 2, 2, 3)))]
    sketch.join(*rows)
    sketch.ray(rows[-2], rows[-1], 0.6)
    sketch.ray(rows[1], rows[0], 0.6)
    for row in rows:
        for side in (1, -1):
            sketch.join(row, tip := sketch.add(side * 0.75 + sketch.points[row]))
            sketch.tips[tip] = row


def _circle(sketch: Sketch, rng: Random, count: int) -> list[int]:
    """Points on a circle whose centre is point 0."""
    sketch.circles[sketch.add(0)] = 1
    return [sketch.add(rect(1, turn)) for turn in _turns(rng, count)]


def _radii(sketch: Sketch, rng: Random) -> None:
    on = _circle(sketch, rng, rng.randint(2, 4))
    on += [sketch.add(-sketch.points[point]) for point in on[: rng.choice((0, 0, 1, 2))]]
    if rng.random() < 0.25:
        on.append(sketch.add(sketch.points[on[0]] * 1j))
    for point in on:
        sketch.join(0, point)
    if rng.random() < 0.2:
        sketch.join(*on[:2])


def _chords(sketch: Sketch, rng: Random) -> None:
    a, b, c, d = _circle(sketch, rng, 4)
    if rng.random() < 0.3:
        sketch.join(a, b)
        sketch.join(c, d)
        return
    sketch.join(a, c)
    sketch.join(b, d)
    sketch.crossing(a, c, b, d)
    for side in rng.choice(([], [], [], [(a, b), (c, d)])):
        sketch.join(*side)


def _inscribed(sketch: Sketch, rng: Random) -> None:
    on = _circle(sketch, rng, rng.choice((3, 3, 4)))
    if rng.random() < 0.3:
        sketch.points[on[2]] = -sketch.points[on[0]]
    sketch.join(*on, *on[: rng.choice((0, 1, 1))])


def _secants(sketch: Sketch, rng: Random) -> None:
    _circle(sketch, rng, 0)
    far = rng.uniform(1.6, 2.6)
    outer = sketch.add(rect(far, rng.choice((0, rng.uniform(0, tau)))))
    towards, arrows = phase(sketch.points[outer]), rng.random() < 0.35
    for side in (1, -1):
        share = rng.choice((1, 1, rng.uniform(0.2, 0.65), rng.uniform(0.2, 0.65), 0))
        sketch.join(outer, near := sketch.add(rect(1, towards + side * share * acos(1 / far))))
        if share < 1:  # The power of the outer point gives the second crossing.
            sketch.join(
                near,
                end := sketch.along(
                    outer, near, (far**2 - 1) / abs(sketch.span((outer, near))) ** 2
                ),
            )
        elif rng.random() < 0.4:
            sketch.join(0, near)
        if arrows:
            sketch.ray(outer, end if share < 1 else near, 0.3)


# How often each is drawn.
SHAPES: dict[Callable[[Sketch, Random], object], float] = {
    _right_triangle: 13,
    _triangle: 12,
    _quadrilateral: 13,
    _radii: 6,
    _divided_triangle: 6,
    _triangle_with_height: 7,
    _diagonals: 8,
    _quadrilateral_with_height: 5,
    _cut_triangle: 5,
    _chords: 4,
    _outer_angles: 3,
    _inscribed: 3,
    _bow_tie: 3,
    _secants: 5,
    _two_figures: 4,
    _polygon: 1.5,
    _rays: 1.5,
    _bisector: 1.5,
    _parallels: 4,
}


def draw_sketch(rng: Random) -> Sketch:
    """A posed figure, in pixels."""
    [shape] = rng.choices(list(SHAPES), list(SHAPES.values()))
    while True:
        try:
            shape(sketch := Sketch(), rng)
        except ZeroDivisionError:  # Two points fell together.
            continue
        turn = rng.choices((1, -1, 1j, rect(1, rng.uniform(0, tau))), (6, 1, 1, 2.5))[0]
        turn, flip = 1 if shape is _two_figures else turn, rng.choice((1, -1))
        places = [complex(z.real * flip, z.imag) * turn for z in map(complex, sketch.points)]
        rims = [places[c] + r * d for c, r in sketch.circles.items() for d in (1 + 1j, -1 - 1j)]
        xs, ys = [z.real for z in places + rims], [z.imag for z in places + rims]
        sketch.size = _SIZE
        size = max(max(xs) - min(xs), max(ys) - min(ys)) / _SIZE
        middle = complex(max(xs) + min(xs), max(ys) + min(ys)) / 2
        sketch.points = [(z - middle) / size for z in places]
        sketch.circles = {centre: radius / size for centre, radius in sketch.circles.items()}
        roomy = all(abs(a - b) > 0.115 * _SIZE for a, b in combinations(sketch.points, 2))
        if roomy and all(sketch.opening(corner) > 15 for corner in sketch.corners()):
            return sketch
