"""Fit each kind of figure to the picture, and draw what it shows before any marks."""

import cmath
from collections.abc import Callable, Sequence
from itertools import combinations, groupby
from math import pi
from random import Random

from lm_eval_tasks.generated.drawing.scene import SIZE, Crowded, Layer, Scene, arc, unit
from lm_eval_tasks.generated.figure import Figure
from lm_eval_tasks.generated.language import Language

Paths = dict[str, list[complex]]
_BORDER = 46
_NEAREST_POINTS = 34


def draw_frame(scene: Scene, figure: Figure, bottom: int, language: Language, rng: Random) -> Paths:
    """Draw the bare figure above `bottom`, without letters. Returns each curve's path."""
    paths: Paths = {}
    if figure.is_chart:
        _chart(scene, figure, bottom, language)
    elif figure.kind in ("graph", "wave"):
        paths = _graph(scene, figure, bottom)
    else:
        _plane(scene, figure, bottom, rng)
    at = scene.points
    if any(abs(a - b) < _NEAREST_POINTS for a, b in combinations(at.values(), 2)):
        raise Crowded("two points are too close to tell apart")
    for line in figure.lines.split():
        scene.draw([at[line[0]], at[line[-1]]])
    for line in figure.dashed.split():
        scene.dash(at[line[0]], at[line[-1]])
    scene.fills += [[at[name] for name in polygon] for polygon in figure.shaded.split()]
    if figure.kind != "bars" and (scene.style.dots or _needs_dots(figure)):
        scene.dots += at.values()
    return paths


def _needs_dots(figure: Figure) -> bool:
    """Without a dot, a point shows only where lines end or cross."""
    if figure.kind not in ("plane", "upright"):
        return True
    on_lines = "".join(figure.straight_lines)
    inner = [name for line in figure.straight_lines for name in line[1:-1]]
    return any(on_lines.count(name) == 1 and name not in figure.circle for name in inner)


def _corners(points: Sequence[complex]) -> tuple[complex, complex]:
    """The lowest and the highest corner of the box around the points."""
    xs, ys = [point.real for point in points], [point.imag for point in points]
    return complex(min(xs), min(ys)), complex(max(xs), max(ys))


def _fit(
    points: Sequence[complex], bottom: int, border: float, stretch: bool = False
) -> Callable[[complex], complex]:
    """The map from a figure's coordinates to pixels that centres the points above `bottom`."""
    low, high = _corners(points)
    across = (SIZE - 2 * border) / (high - low).real
    up = (bottom - 2 * border) / max((high - low).imag, 1e-9)
    if stretch:
        up *= 0.7
    else:
        across = up = min(across, up)
    middle = (low + high) / 2
    return lambda z: complex(
        SIZE / 2 + (z - middle).real * across, bottom / 2 - (z - middle).imag * up
    )


def _plane(scene: Scene, figure: Figure, bottom: int, rng: Random) -> None:
    turn = 0.0
    if figure.kind == "plane":
        turn = rng.choice((0, 0, 0, pi, pi / 2, rng.uniform(-0.4, 0.4), rng.uniform(0, 2 * pi)))
    mirrored = figure.kind != "number_line" and rng.random() < 0.5
    posed = {
        name: cmath.rect(1, turn) * (-point.conjugate() if mirrored else point)
        for name, point in figure.points.items()
    }
    extent = list(posed.values())
    if figure.circle:
        centre, rim = (posed[name] for name in figure.circle[:2])
        extent += [centre + abs(rim - centre) * corner for corner in (1 + 1j, -1 - 1j)]
    border = 70 if figure.kind == "number_line" else _BORDER + rng.uniform(0, 14)
    to_pixels = _fit(extent, bottom, border)
    at = scene.points = {name: to_pixels(point) for name, point in posed.items()}
    if figure.circle:
        centre, rim = (at[name] for name in figure.circle[:2])
        scene.draw(arc(centre, abs(rim - centre), 0, 2 * pi))
        scene.dots.append(centre)
    for one, vertex, other in map(list, figure.sectors.split()):
        start, end = at[one] - at[vertex], at[other] - at[vertex]
        rim_path = arc(at[vertex], abs(start), cmath.phase(start), cmath.phase(end / start))
        scene.fills.append([at[vertex], *rim_path])
    if figure.kind == "number_line":
        _axis(scene, complex(20, bottom / 2), complex(SIZE - 20, bottom / 2))


def _axis(scene: Scene, start: complex, end: complex, name: str = "") -> None:
    ahead = unit(end - start)
    scene.draw([start, end], thin=True)
    scene.draw([end - ahead * (11 + 4.5j), end, end - ahead * (11 - 4.5j)], thin=True)
    if name:
        offsets = (-6 + 21j, -6 - 21j, 14, -6 + 24j, -6 - 24j)
        scene.place(name, (end + ahead * offset for offset in offsets), Layer.BARE)


def _graph(scene: Scene, figure: Figure, bottom: int) -> Paths:
    low, high = _corners([0, *figure.points.values()])
    span = high - low
    is_wave = figure.kind == "wave"
    pad = span * 0.25 if is_wave else max(span.real, span.imag) * 0.2 * (1 + 1j)
    low, high = low - pad, high + pad
    if not is_wave:
        spare = ((high - low).imag - (high - low).real) / 2
        widen = spare * 0.8 if spare > 0 else -spare * 0.3j
        low, high = low - widen, high + widen
    to_pixels = _fit([low, high], bottom, 26, is_wave)
    scene.points = {name: to_pixels(point) for name, point in figure.points.items()}
    paths: Paths = {}
    inner_low, inner_high = low + pad * 0.25, high - pad * 0.25
    # An odd offset keeps the samples off a pole at zero.
    xs = [inner_low.real + (inner_high - inner_low).real * (i + 0.137) / 300 for i in range(300)]
    for curve in figure.curves:
        samples = [complex(x, curve.function(x)) for x in xs]
        for inside, part in groupby(samples, lambda z: inner_low.imag <= z.imag <= inner_high.imag):
            path = [to_pixels(z) for z in part]
            if inside and len(path) > 12:
                scene.draw(path)
                paths.setdefault(curve.equation, []).extend(path)
    _axis(scene, to_pixels(low.real), to_pixels(high.real), "x")
    _axis(scene, to_pixels(low.imag * 1j), to_pixels(high.imag * 1j), "y")
    return paths


def _chart(scene: Scene, figure: Figure, bottom: int, language: Language) -> None:
    """Draw bars or a trend. The vertical axis has no scale, which would give values away."""
    floor = bottom - 50
    left = 44
    step = (SIZE - left - 36) / len(figure.points)
    scale = (floor - 100) / max(point.imag for point in figure.points.values())
    for index, (name, point) in enumerate(figure.points.items()):
        base = complex(left + step * (index + 0.55), floor)
        top = scene.points[name] = base - 1j * scale * point.imag
        if figure.kind == "bars":
            half = step * 0.3
            bar = [base - half, top - half, top + half, base + half]
            scene.fills.append(bar)
            scene.draw(bar)
        else:
            scene.dash(base, top)
    if figure.kind == "trend":
        scene.draw(list(scene.points.values()))
    _axis(scene, complex(left, floor), complex(SIZE - 16, floor))
    _axis(scene, complex(left, floor), complex(left, 24))
    if figure.title:
        title = figure.title[language]
        scene.place(title, [left + 16 + scene.half_size(title).real + 32j], Layer.BARE)
