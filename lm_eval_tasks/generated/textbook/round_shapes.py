"""The figures with circles and arcs that textbooks draw."""

from cmath import phase, rect
from math import acos, pi, tau
from random import Random

from lm_eval_tasks.generated.textbook.shapes import Shape, turns_around
from lm_eval_tasks.generated.textbook.sketch import Circle, Sketch


def _circle(sketch: Sketch, rng: Random, count: int) -> list[int]:
    """Points on a circle whose centre is point 0."""
    sketch.add(0)
    sketch.circles.append(Circle(0, 1))
    return [sketch.add(rect(1, turn)) for turn in turns_around(rng, count)]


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


def _diameter_and_chord(sketch: Sketch, rng: Random) -> None:
    """A chord at right angles to a diameter or a radius."""
    _circle(sketch, rng, 0)
    end = rect(1, rng.uniform(0.6, 1.3))
    a, b = sketch.add(end), sketch.add(end.conjugate())
    middle = sketch.along(a, b, 0.5)
    sketch.join(a, b)
    sketch.join(
        middle if rng.random() < 0.3 else sketch.add(1), sketch.add(rng.choice((0, -1, -1)))
    )
    for point in (a, b)[: rng.randint(0, 2)]:
        sketch.join(0, point)


def _sector(sketch: Sketch, rng: Random) -> None:
    """A semicircle, a quadrant or any other sector, perhaps with a figure in or around it."""
    sweep = rng.choice((pi, pi, pi / 2, pi / 2, rng.uniform(0.7, 2.4)))
    rim = Circle(0, 1, -sweep, sweep)
    sketch.circles.append(rim)
    ends = sketch.add(rim.at(0)), sketch.add(1)
    centre = [] if sweep == pi and rng.random() < 0.4 else [sketch.add(0)]
    sketch.join(ends[0], *centre, ends[1])
    inner = rim.at(sweep * rng.uniform(0.55, 0.8))
    chance = rng.random()
    if chance < 0.3:
        sketch.join(ends[0], sketch.add(inner), ends[1])
    elif chance < 0.5 and sweep in (pi, pi / 2):
        left = -inner.real if sweep == pi else 0
        sketch.polygon(left, inner.real, inner, complex(left, inner.imag))
    elif chance < 0.7 and sweep == pi / 2:
        sketch.polygon(0, 1, 1 - 1j, -1j)


def _two_circles(sketch: Sketch, rng: Random) -> None:
    """Circles that touch, cross or share their centre."""
    _circle(sketch, rng, rng.randint(0, 1))
    radius = rng.uniform(0.4, 0.9)
    apart = rng.choice((1 + radius, 1 + radius, 1 - radius, rng.uniform(0.9, 0.8 + radius), 0))
    sketch.circles.append(Circle(apart, radius))
    sketch.join(0, sketch.add(apart or radius))
    if apart > 1 and rng.random() < 0.5:  # A common tangent
        normal = rect(1, acos((1 - radius) / apart))
        sketch.join(0, sketch.add(normal), sketch.add(apart + normal * radius), sketch.add(apart))


def _circumscribed(sketch: Sketch, rng: Random) -> None:
    """A polygon whose sides touch a circle."""
    sketch.circles.append(Circle(0, 1))
    turns = rng.choice(([n * pi / 2 for n in range(4)], turns_around(rng, rng.randint(3, 4), 1.1)))
    touching = [rect(1, turn) for turn in turns]
    following = touching[1:] + touching[:1]
    sketch.polygon(*(2 * a * b / (a + b) for a, b in zip(touching, following, strict=True)))
    sketch.crossings.update(map(sketch.add, touching))
    if rng.random() < 0.7:
        sketch.add(0)


# How often each is drawn.
ROUND_SHAPES: dict[Shape, float] = {
    _radii: 5,
    _chords: 3.5,
    _inscribed: 4,
    _secants: 5,
    _diameter_and_chord: 3,
    _sector: 5.5,
    _two_circles: 2,
    _circumscribed: 1.5,
}
