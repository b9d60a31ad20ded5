"""Function graphs, figures on coordinate grids, and number lines."""

from cmath import rect
from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby
from math import cosh, exp, sin, sinh, tau

from lm_eval_tasks.generated.other_pictures.pen import Pen, circle, mix, rectangle, regular

# Each is given t between -1 and 1, and is then stretched and moved.
_CURVES: list[Callable[[float], complex]] = [
    lambda t: complex(3 * t, 3 * t),
    lambda t: complex(2 * t, 6 * t * t - 0.7),
    lambda t: complex(2 * t, 6 * t * t - 0.7),
    lambda t: complex(2 * t, 14 * t**3 - 3 * t),
    lambda t: complex(2 * t, 40 * t**4 - 9 * t * t + t / 2),
    lambda t: complex(2 * t, 3 * abs(t) - 0.6),
    lambda t: complex(2 * t, 0.7 * sin(9 * t)),
    lambda t: complex(1.5 * t, 0.7 * sin(17 * t)),
    lambda t: complex(2 * t, exp(4 * t) / 3),
    lambda t: complex(exp(4 * t) / 3, 1.5 * t),
    lambda t: complex(2 * t, 0.1 / t if t else 9),
    lambda t: complex(
        cosh(4 * abs(t) - 2) * (0.3 if t > 0 else -0.3) if t else 9, sinh(4 * abs(t) - 2) / 3
    ),
    lambda t: rect(0.7, t * tau / 2),
]


@dataclass(frozen=True)
class _Axes:
    """A window of whole numbers, with the origin at the page's 0."""

    xs: range
    ys: range
    step: float

    def place(self, point: complex) -> complex:
        return point.conjugate() * self.step

    def shows(self, point: complex) -> bool:
        return self.xs[0] <= point.real <= self.xs[-1] and self.ys[0] <= point.imag <= self.ys[-1]


def function_graph(pen: Pen) -> None:
    rng, axes = pen.rng, _draw_axes(pen, 0.55)
    middle = complex(axes.xs[0] + axes.xs[-1], axes.ys[0] + axes.ys[-1]) / 2
    reach, marked = len(axes.xs) / 2, []
    for number in range(rng.choice((1, 1, 1, 2, 2))):
        curve, colour = rng.choice(_CURVES), pen.hue()
        wide, tall = rng.uniform(0.6, 1.1), rng.uniform(0.6, 1.1) * rng.choice((1, 1, -1))
        shift = middle + complex(rng.gauss(0, 0.12), rng.gauss(0, 0.12)) * reach * pen.chance(0.6)
        course = [curve(n / 50) for n in range(-50, 51)]
        points = [shift + reach * complex(z.real * wide, z.imag * tall) for z in course]
        for shown, run in groupby(points, axes.shows):
            places = [axes.place(point) for point in run]
            if shown and len(places) > 1:
                pen.line(places, colour, 1.3, number > 0 and pen.chance(0.3))
                marked += places
        if marked and pen.chance(0.45):
            name = rng.choice(("y = f(x)", "y = g(x)", "f", "g", "y = 2x + 1", "y = 4 − x"))
            pen.label(name, rng.choice(marked), 1)
    if len(marked) > 5 and pen.chance(0.45):
        places = rng.sample(marked, rng.randint(1, 4))
        if pen.chance(0.5):
            pen.line([0, *places, 0], dashed=pen.chance(0.3))
        _mark_points(pen, axes, places)


def figure_on_axes(pen: Pen) -> None:
    """A polygon, a circle or loose points, on axes."""
    rng, axes = pen.rng, _draw_axes(pen, 0.7)
    middle = complex(axes.xs[0] + axes.xs[-1], axes.ys[0] + axes.ys[-1]) / 2
    reach = min(len(axes.xs), len(axes.ys)) / 2 - 0.5
    corners = regular(rng.choice((2, 3, 3, 3, 4, 4, 5)), rng.uniform(0, tau))
    if pen.chance(0.25):
        centre, radius = axes.place(middle), reach * axes.step * rng.uniform(0.6, 0.95)
        pen.line(circle(centre, radius), pen.hue(), 1.3)
        places = [centre + radius * z for z in corners[: rng.randint(1, 3)]]
        pen.line([centre, places[0]])
        if pen.chance(0.4):
            pen.angle(centre, centre + 1, places[0])
    else:
        points = [middle + z * reach * rng.uniform(0.5, 1) for z in corners]
        places = [axes.place(complex(round(z.real), round(z.imag))) for z in points]
        places = list(dict.fromkeys(places))
        if len(places) > 2 and pen.chance(0.1):
            pen.right_angle(*places[:3])
        if len(places) > 2 and pen.chance(0.25):
            pen.page.shade(places, pen.tint())
        if len(places) > 1 and pen.chance(0.8):
            pen.line([*places, places[0]], pen.hue(), 1.3)
    if pen.chance(0.85):
        _mark_points(pen, axes, places)


def number_line(pen: Pen) -> None:
    rng, count = pen.rng, pen.rng.randint(5, 11)
    first, step = rng.randint(-6, 1), 420 / count
    pen.arrow(-step * 0.7, step * (count - 0.2), both=pen.chance(0.5))
    for n in range(count):
        pen.line([n * step - 6j, n * step + 4j], pen.style.ink)
        pen.write(str(first + n), n * step + 4j, 1j)
    places = [n * step for n in rng.sample(range(count), rng.randint(2, 4))]
    if pen.chance(0.4):
        pen.line(places[:2], pen.hue(), 2.5)
    for name, place in zip(pen.names(4), places, strict=False):
        pen.dot(place)
        pen.write(name, place - 4j, -1j)


def _draw_axes(pen: Pen, chance_of_a_grid: float) -> _Axes:
    rng, ink = pen.rng, pen.style.ink
    columns = rng.randint(4, 16)
    rows = max(4, round(columns * rng.uniform(0.7, 1.2)))
    share = rng.choice((0.5, 0.5, 0.5, 0, 0, 0.25))
    left, bottom = -round(columns * share), -round(rows * share)
    xs, ys = range(left, left + columns + 1), range(bottom, bottom + rows + 1)
    axes = _Axes(xs, ys, rng.uniform(280, 380) / columns)
    low, high = axes.place(complex(left, bottom)), axes.place(complex(xs[-1], ys[-1]))
    grid = pen.chance(chance_of_a_grid)
    if grid:
        colour = mix(ink, pen.style.paper, rng.choice((0, 0.4, 0.6, 0.7, 0.8)))
        dashed = columns < 10 and pen.chance(0.35)
        for x in xs:
            pen.line([complex(x * axes.step, z.imag) for z in (low, high)], colour, 0.6, dashed)
        for y in ys:
            pen.line([complex(z.real, -y * axes.step) for z in (low, high)], colour, 0.6, dashed)
        if pen.chance(0.15):
            pen.shape(rectangle(low, high - low))
    # With neither arrows nor numbers, a faint grid would leave a plane figure.
    arrows = not grid or share > 0 or pen.chance(0.6)
    if arrows:
        both = share > 0 and pen.chance(0.5)
        pen.arrow(low.real - 12, high.real + 20, both)
        pen.arrow((low.imag + 12) * 1j, (high.imag - 20) * 1j, both)
        pen.label("x", high.real + 18, rng.choice((1, 1j)))
        pen.label("y", (high.imag - 18) * 1j, rng.choice((-1j, -1, 1)))
        pen.write(rng.choice("OO0"), 0, -0.7 + 0.7j)
    if not arrows or pen.chance(0.9 if grid else 0.45):
        every, scale = 1 + (columns > 10) + (columns > 14), rng.choice((1, 1, 1, 1, 2, 5, 10))
        height = min(pen.style.text, axes.step * every * rng.uniform(0.25, 0.4))
        for values, along, side in ((xs, 1, 1j), (ys, -1j, -1)):
            for value in filter(None, values):
                place = value * axes.step * along
                pen.line([place - 3 * side, place + 3 * side], ink, 0.8)
                if value % every == 0:
                    pen.write(str(value * scale), place, side, height)
    return axes


def _mark_points(pen: Pen, axes: _Axes, places: list[complex]) -> None:
    dotted, located, colour = pen.chance(0.6), pen.chance(0.25), pen.hue()
    for name, place in zip(pen.names(len(places)), places, strict=True):
        if dotted:
            pen.dot(place, colour)
        pair = f"({round(place.real / axes.step)}, {round(-place.imag / axes.step)})"
        pen.label(name + pair * located, place, place - sum(places) / len(places))
