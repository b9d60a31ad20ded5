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
    up = -1j * rng.uniform(0.4, 0.95)
    lean = rng.uniform(0.12, 0.5)
    inset = rng.uniform(0.12, 0.33)
    side = rect(1, -radians(rng.uniform(50, 80)))
    waist = rng.choice((0.5, rng.uniform(0.25, 0.4)))
    left_inset = rng.choice((inset, inset, 0, rng.uniform(0.05, 0.4)))
    rectangle = (0, 1, 1 + up, up)
    irregular = tuple(corner + rect(0.2, rng.uniform(0, tau)) for corner in rectangle)
    weights = {
        (0, 1, 1 + lean + up, lean + up): 7,  # A parallelogram
        rectangle: 2,
        (0, 1, 1 - 1j, -1j): 0.6,  # A square
        (0, 1, 1 + side, side): 1,  # A rhombus
        (0, 1, 1 - inset + up, left_inset + up): 3,  # A trapezoid
        (0, waist - up / 2, 1, waist + up / 2): 2,  # A kite
        irregular: 2.5,
    }
    [corners] = rng.choices(list(weights), list(weights.values()))
    return sketch.polygon(*corners)


def _turns(rng: Random, count: int, least: float = 0.45) -> list[float]:
    """Directions all round, no two of them very close."""
    gaps = [rng.uniform(least, 1.6) for _ in range(count)]
    start = rng.uniform(0, tau)
    return [start + tau * turn / sum(gaps) for turn in accumulate(gaps)]


def _polygon(sketch: Sketch, rng: Random) -> list[int]:
    flat = rng.uniform(0.65, 1)
    corners = (rect(1, turn) for turn in _turns(rng, rng.choice((5, 5, 6)), 1))
    return sketch.polygon(*(complex(z.real, z.imag * flat) for z in corners))


def _height(sketch: Sketch, apex: int, a: int, b: int, dashed: bool) -> None:
    """Drop the height on ab, and extend ab if its foot lies outside."""
    foot = sketch.foot(apex, a, b)
    sketch.join(apex, foot, dashed=dashed)
    nearer, farther = sorted((a, b), key=lambda end: abs(sketch.span((end, foot))))
    if abs(sketch.span((farther, foot))) > abs(sketch.span((a, b))):
        sketch.join(nearer, foot, dashed=dashed)


def _triangle_with_height(sketch: Sketch, rng: Random) -> None:
    a, b, c = rng.choice((_triangle, _right_triangle))(sketch, rng)
    _height(sketch, c, a, b, dashed=rng.random() < 0.2)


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
    arrow = rng.random() < 0.8
    for n in range(rng.choice((1, 1, 2, len(corners)))):
        sketch.ray(corners[n], corners[(n + 1) % len(corners)], rng.uniform(0.3, 0.6), arrow=arrow)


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
        _height(sketch, rng.choice((c, d, d)), a, b, dashed=True)


def _bow_tie(sketch: Sketch, rng: Random) -> None:
    one, other = (rect(rng.uniform(0.7, 1.2), side * rng.uniform(0.1, 0.7)) for side in (1, -1))
    middle, a, b = sketch.polygon(0, one, other)
    size = rng.uniform(0.55, 1)
    far = sketch.along(a, middle, 1 + size), sketch.along(b, middle, 1 + rng.choice((size, 0.8)))
    sketch.join(middle, *far, middle)


def _two_figures(sketch: Sketch, rng: Random) -> None:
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
    if rng.choice((False, False, False, True)):
        sketch.join(a, b)
        sketch.join(c, d)


def _inscribed(sketch: Sketch, rng: Random) -> None:
    on = _circle(sketch, rng, rng.choice((3, 3, 4)))
    if rng.random() < 0.3:
        sketch.points[on[2]] = -sketch.points[on[0]]
    sketch.join(*on)
    is_closed = rng.choice((False, True, True))
    if is_closed:
        sketch.join(on[-1], on[0])


def _secants(sketch: Sketch, rng: Random) -> None:
    _circle(sketch, rng, 0)
    far = rng.uniform(1.6, 2.6)
    outer = sketch.add(rect(far, rng.choice((0, rng.uniform(0, tau)))))
    towards = phase(sketch.points[outer])
    arrows = rng.random() < 0.35
    for side in (1, -1):
        # A share of 1 makes a tangent, and 0 a line through the centre.
        share = rng.choice((1, 1, rng.uniform(0.2, 0.65), rng.uniform(0.2, 0.65), 0))
        end = near = sketch.add(rect(1, towards + side * share * acos(1 / far)))
        sketch.join(outer, near)
        if share < 1:  # The power of the outer point gives the second crossing.
            end = sketch.along(outer, near, (far**2 - 1) / abs(sketch.span((outer, near))) ** 2)
            sketch.join(near, end)
        elif rng.random() < 0.4:
            sketch.join(0, near)
        if arrows:
            sketch.ray(outer, end, 0.3)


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
    """Choose a shape, and draw it until it has room for labels. The result is in pixels."""
    [shape] = rng.choices(list(SHAPES), list(SHAPES.values()))
    while True:
        sketch = Sketch()
        try:
            shape(sketch, rng)
        except ZeroDivisionError:  # Two points fell together.
            continue
        [turn] = rng.choices((1, -1, 1j, rect(1, rng.uniform(0, tau))), (6, 1, 1, 2.5))
        if shape is _two_figures:  # They stay side by side.
            turn = 1
        _pose(sketch, turn, flip=rng.choice((1, -1)))
        roomy = all(abs(a - b) > 0.115 * _SIZE for a, b in combinations(sketch.points, 2))
        if roomy and all(sketch.opening(corner) > 15 for corner in sketch.corners()):
            return sketch


def _pose(sketch: Sketch, turn: complex, flip: int) -> None:
    """Mirror and turn a figure, centre it on 0, and scale it to `_SIZE` pixels."""
    places = [complex(z.real * flip, z.imag) * turn for z in map(complex, sketch.points)]
    rims = [places[c] + r * d for c, r in sketch.circles.items() for d in (1 + 1j, -1 - 1j)]
    xs, ys = [z.real for z in places + rims], [z.imag for z in places + rims]
    pixel = max(max(xs) - min(xs), max(ys) - min(ys)) / _SIZE
    middle = complex(max(xs) + min(xs), max(ys) + min(ys)) / 2
    sketch.size = _SIZE
    sketch.points = [(z - middle) / pixel for z in places]
    sketch.circles = {centre: radius / pixel for centre, radius in sketch.circles.items()}
