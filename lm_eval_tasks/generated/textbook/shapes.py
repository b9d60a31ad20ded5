"""The figures that textbooks draw, each with freely chosen proportions."""

from cmath import phase, rect
from collections.abc import Callable
from itertools import accumulate, combinations
from math import acos, radians, tau
from random import Random

from lm_eval_tasks.generated.textbook.sketch import Sketch

_SIZE = 300


def _triangle(s: Sketch, rng: Random) -> list[int]:
    """The base's ends, and then the apex."""
    x = rng.choice((0.5, rng.uniform(0.1, 0.9), rng.uniform(-0.3, 1.3)))
    return s.polygon(0, 1, complex(x, -rng.uniform(0.35, 1.2)))


def _right_triangle(s: Sketch, rng: Random) -> list[int]:
    """The hypotenuse's ends, and then the right angle."""
    if rng.random() < 0.4:
        return s.polygon(0, 1, 0.5 + rect(0.5, -radians(rng.uniform(48, 132))))
    return s.polygon(-1j * rng.choice((1, *[rng.uniform(0.4, 1)] * 4)), 1, 0)


def _any_triangle(s: Sketch, rng: Random) -> list[int]:
    return rng.choice((_triangle, _triangle, _right_triangle))(s, rng)


def _quadrilateral(s: Sketch, rng: Random) -> list[int]:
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
    return s.polygon(*rng.choices(list(shapes), list(shapes.values()))[0])


def _turns(rng: Random, count: int, least: float = 0.45) -> list[float]:
    """Directions all round, no two of them very close."""
    gaps, start = [rng.uniform(least, 1.6) for _ in range(count)], rng.uniform(0, tau)
    return [start + tau * turn / sum(gaps) for turn in accumulate(gaps)]


def _polygon(s: Sketch, rng: Random) -> list[int]:
    flat = rng.uniform(0.65, 1)
    corners = (rect(1, turn) for turn in _turns(rng, rng.choice((5, 5, 6)), 1))
    return s.polygon(*(complex(z.real, z.imag * flat) for z in corners))


def _height(s: Sketch, rng: Random, apex: int, a: int, b: int, dashed: bool) -> None:
    s.join(apex, foot := s.foot(apex, a, b), dashed=dashed)
    nearer = min(a, b, key=lambda end: abs(s.span((end, foot))))
    if abs(s.span((a + b - nearer, foot))) > abs(s.span((a, b))):
        s.join(nearer, foot, dashed=dashed)


def _triangle_with_height(s: Sketch, rng: Random) -> None:
    a, b, c = rng.choice((_triangle, _right_triangle))(s, rng)
    _height(s, rng, c, a, b, rng.random() < 0.2)


def _divided_triangle(s: Sketch, rng: Random) -> None:
    a, b, c = rng.sample(_any_triangle(s, rng), 3)
    left, right = abs(s.span((c, a))), abs(s.span((c, b)))
    s.join(c, d := s.along(a, b, rng.choice((0.5, left / (left + right), rng.uniform(0.3, 0.7)))))
    if rng.random() < 0.15:
        s.join(d, s.along(c, rng.choice((a, b)), rng.uniform(0.35, 0.65)))


def _cut_triangle(s: Sketch, rng: Random) -> None:
    a, b, c = rng.sample(_any_triangle(s, rng), 3)
    share = rng.choice((0.5, rng.uniform(0.35, 0.72)))
    s.join(s.along(c, a, share), s.along(c, b, share))


def _outer_angles(s: Sketch, rng: Random) -> None:
    corners = rng.choice((_triangle, _triangle, _triangle, _quadrilateral))(s, rng)
    arrow = rng.random() < 0.8
    for n in range(rng.choice((1, 1, 2, len(corners)))):
        s.ray(corners[n], corners[(n + 1) % len(corners)], rng.uniform(0.3, 0.6), arrow=arrow)


def _diagonals(s: Sketch, rng: Random) -> None:
    a, b, c, d = _quadrilateral(s, rng)
    dashed = rng.random() < 0.25
    s.join(*rng.choice(((a, c), (b, d))), dashed=dashed)
    if rng.random() < 0.65:
        s.strokes.pop()
        s.join(a, c, dashed=dashed)
        s.join(b, d, dashed=dashed)
        s.crossing(a, c, b, d)


def _quadrilateral_with_height(s: Sketch, rng: Random) -> None:
    a, b, c, d = _quadrilateral(s, rng)
    if rng.random() < 0.2:
        s.join(s.along(a, d, 0.5), s.along(b, c, 0.5))
    else:
        _height(s, rng, rng.choice((c, d, d)), a, b, dashed=True)


def _bow_tie(s: Sketch, rng: Random) -> None:
    one, other = (rect(rng.uniform(0.7, 1.2), side * rng.uniform(0.1, 0.7)) for side in (1, -1))
    middle, a, b = s.polygon(0, one, other)
    size = rng.uniform(0.55, 1)
    far = s.along(a, middle, 1 + size), s.along(b, middle, 1 + rng.choice((size, 0.8)))
    s.join(middle, *far, middle)


def _two_figures(s: Sketch, rng: Random) -> None:
    places = [
        s.points[p] for p in rng.choice((_any_triangle, _any_triangle, _quadrilateral))(s, rng)
    ]
    size, flip = rng.uniform(0.6, 1), rng.choice((1, -1))
    copy = [complex(z.real * flip, z.imag) * size for z in places]
    shift = max(z.real for z in places) - min(z.real for z in copy) + rng.uniform(0.3, 0.55)
    s.polygon(*(z + shift for z in copy))


def _bisector(s: Sketch, rng: Random) -> None:
    vertex, inner = s.add(0), s.add(1)
    s.join(vertex, inner)
    half = rng.uniform(0.35, 0.7)
    for side in (1, -1):
        s.join(vertex, foot := s.add(rect(rect(1, half).real, side * half)), inner)
        s.ray(vertex, foot, 0.4)
    s.ray(vertex, inner, 0.25)


def _rays(s: Sketch, rng: Random) -> None:
    vertex = s.add(0)
    turns = list(accumulate((0, *(rng.uniform(0.55, 1.5) for _ in range(rng.randint(1, 2))))))
    turns += [turn + tau / 2 for turn in turns[: rng.choice((0, 1, 1, 2))]]
    for turn in turns:
        s.join(vertex, tip := s.add(rect(rng.uniform(0.8, 1), -turn)))
        s.tips[tip] = vertex


def _parallels(s: Sketch, rng: Random) -> None:
    step = rect(rng.uniform(0.45, 0.7), -radians(rng.uniform(45, 135)))
    rows = [s.add(n * step) for n in range(rng.choice((2, 2, 2, 3)))]
    s.join(*rows)
    s.ray(rows[-2], rows[-1], 0.6)
    s.ray(rows[1], rows[0], 0.6)
    for row in rows:
        for side in (1, -1):
            s.join(row, tip := s.add(side * 0.75 + s.points[row]))
            s.tips[tip] = row


def _circle(s: Sketch, rng: Random, count: int) -> list[int]:
    """Points on a circle whose centre is point 0."""
    s.circles[s.add(0)] = 1
    return [s.add(rect(1, turn)) for turn in _turns(rng, count)]


def _radii(s: Sketch, rng: Random) -> None:
    on = _circle(s, rng, rng.randint(2, 4))
    on += [s.add(-s.points[point]) for point in on[: rng.choice((0, 0, 1, 2))]]
    if rng.random() < 0.25:
        on.append(s.add(s.points[on[0]] * 1j))
    for point in on:
        s.join(0, point)
    if rng.random() < 0.2:
        s.join(*on[:2])


def _chords(s: Sketch, rng: Random) -> None:
    a, b, c, d = _circle(s, rng, 4)
    if rng.random() < 0.3:
        s.join(a, b)
        s.join(c, d)
        return
    s.join(a, c)
    s.join(b, d)
    s.crossing(a, c, b, d)
    for side in rng.choice(([], [], [], [(a, b), (c, d)])):
        s.join(*side)


def _inscribed(s: Sketch, rng: Random) -> None:
    on = _circle(s, rng, rng.choice((3, 3, 4)))
    if rng.random() < 0.3:
        s.points[on[2]] = -s.points[on[0]]
    s.join(*on, *on[: rng.choice((0, 1, 1))])


def _secants(s: Sketch, rng: Random) -> None:
    _circle(s, rng, 0)
    far = rng.uniform(1.6, 2.6)
    outer = s.add(rect(far, rng.choice((0, rng.uniform(0, tau)))))
    towards, arrows = phase(s.points[outer]), rng.random() < 0.35
    for side in (1, -1):
        share = rng.choice((1, 1, rng.uniform(0.2, 0.65), rng.uniform(0.2, 0.65), 0))
        s.join(outer, near := s.add(rect(1, towards + side * share * acos(1 / far))))
        if share < 1:  # The power of the outer point gives the second crossing.
            s.join(
                near, end := s.along(outer, near, (far**2 - 1) / abs(s.span((outer, near))) ** 2)
            )
        elif rng.random() < 0.4:
            s.join(0, near)
        if arrows:
            s.ray(outer, end if share < 1 else near, 0.3)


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
