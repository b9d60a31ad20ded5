"""The two kinds of curve, and how each is traced into strokes."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from contourpy import LineType, contour_generator

from mathflow_models.plotting.arithmetic import Array
from mathflow_models.plotting.calculator import Calculator
from mathflow_models.plotting.formula import Formula, apply
from mathflow_models.plotting.interval import CutInterval
from mathflow_models.plotting.request import Window

_CELLS = (420, 330)


@dataclass(frozen=True)
class Path:
    """The points (x(t), y(t)). Graphs of functions, lines and polar curves are all paths."""

    x: Formula
    y: Formula
    parameter: str
    low: float
    high: float
    equation: Formula | None = None
    """A formula in x and y that is zero exactly on the path, where one is known."""

    def interval(self, calculator: Calculator, *formulas: Formula) -> CutInterval:
        """The parameter's range, cut wherever one of the formulas may not be smooth."""
        return CutInterval(calculator, self.parameter, self.low, self.high, *formulas)

    def at(self, calculator: Calculator, parameters: Array) -> Array:
        """The points for these values of the parameter, as rows of (x, y)."""
        columns = [calculator.values(f, {self.parameter: parameters}) for f in (self.x, self.y)]
        return np.stack(columns, axis=-1)

    def defined(self, formula: Formula) -> Formula:
        """The formula, but only where the path exists."""
        return apply("within", apply("within", formula, self.x), self.y)


@dataclass(frozen=True)
class Contour:
    """The points at which a formula in x and y is zero."""

    equation: Formula


Curve: TypeAlias = Path | Contour


@dataclass(frozen=True)
class Trace:
    """A curve, with the points through which it is drawn."""

    curve: Curve
    points: Array
    """Rows of (x, y). A row of NaN lifts the pen."""
    parameters: Array
    """For a path, the parameter of each row."""
    strict: bool = False
    """The edge of a strict inequality: dashed, and without points of interest."""

    def is_visible(self, window: Window) -> bool:
        unit = window.unit(self.points)
        low, high = np.minimum(unit[:-1], unit[1:]), np.maximum(unit[:-1], unit[1:])
        return bool(((low <= 1) & (high >= 0)).all(axis=1).any())


def trace(curve: Curve, window: Window, calculator: Calculator, strict: bool = False) -> Trace:
    """Sample a curve for drawing, with the pen lifted at every pole, jump and gap."""
    if isinstance(curve, Contour):
        points = _follow_contour(curve.equation, window, calculator)
        return Trace(curve, points, np.empty(0), strict)
    at, joined = curve.interval(calculator, curve.x, curve.y).strokes()
    points = curve.at(calculator, at)
    points[~np.isfinite(points).all(axis=1)] = np.nan
    lifts = np.flatnonzero(~joined) + 1
    points = np.insert(points, lifts, np.nan, axis=0)
    at = np.insert(at, lifts, np.nan)
    return Trace(curve, points, at, strict)


def grid(window: Window) -> tuple[Array, Array]:
    """Sample lines just beyond the window. The axes are among them, since cusps favour the axes."""

    def lines(low: float, high: float, cells: int) -> Array:
        step = (high - low) / (cells + 0.137)
        return np.arange(np.floor(low / step) - 1, np.ceil(high / step) + 2) * step

    return lines(window.left, window.right, _CELLS[0]), lines(window.bottom, window.top, _CELLS[1])


def on_grid(formula: Formula, window: Window, calculator: Calculator) -> Array:
    """A formula's values at the nodes of `grid`, with a row for each y."""
    xs, ys = grid(window)
    return calculator.values(formula, {"x": xs[None, :], "y": ys[:, None]})


def at_points(formula: Formula, points: Array, calculator: Calculator) -> Array:
    """A formula's values at rows of (x, y)."""
    return calculator.values(formula, {"x": points[..., 0], "y": points[..., 1]})


def _follow_contour(equation: Formula, window: Window, calculator: Calculator) -> Array:
    """The points of a contour.

    Marching squares finds the grid edges that change sign, and bisection checks each one.
    """
    nodes = np.stack(np.meshgrid(*grid(window)), axis=-1)
    values = on_grid(equation, window, calculator).copy()
    _move_onto_domain_edge(equation, nodes, values, calculator)
    signs = np.where(np.isnan(values), np.nan, np.where(values > 0, 1.0, -1.0))
    if not (values > 0).any():
        signs = np.where(values == 0, 1.0, signs)
    generator = contour_generator(z=signs, corner_mask=False, line_type=LineType.Separate)
    lines = [np.asarray(line) for line in generator.lines(0.0)]
    if not lines:
        return np.empty((0, 2))
    midpoints = np.concatenate(lines)
    calculator.crowded |= len(midpoints) > values.size // 5
    # Each midpoint lies on the edge between the nodes (i, j) and (k, m).
    i, j = np.floor(midpoints).astype(int).T
    k, m = np.ceil(midpoints).astype(int).T
    flipped = (values[j, i] > values[m, k])[:, None]
    below = np.where(flipped, nodes[m, k], nodes[j, i])
    above = np.where(flipped, nodes[j, i], nodes[m, k])
    for _ in range(22):
        middle = (below + above) / 2
        is_above = (at_points(equation, middle, calculator) > 0)[:, None]
        below, above = np.where(is_above, below, middle), np.where(is_above, middle, above)
    # Across a zero the gap closes as the bracket does. Across a pole or a jump it does not.
    gap = at_points(equation, above, calculator) - at_points(equation, below, calculator)
    closes = gap <= 0.1 * abs(values[j, i] - values[m, k])
    points = np.where(closes[:, None], (below + above) / 2, np.nan)
    return np.insert(points, np.cumsum([len(line) for line in lines]), np.nan, axis=0)


def _move_onto_domain_edge(
    equation: Formula, nodes: Array, values: Array, calculator: Calculator
) -> None:
    """Slides undefined nodes to the edge of the domain, so that curves run right up to it."""
    defined = ~np.isnan(values)
    waiting = ~defined
    padded = np.pad(defined, 1)
    height, width = defined.shape
    for dj, di in ((0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (1, -1), (-1, 1), (-1, -1)):
        j, i = np.nonzero(waiting & padded[1 + dj : 1 + dj + height, 1 + di : 1 + di + width])
        if not j.size:
            continue
        outside, inside = nodes[j, i], nodes[j + dj, i + di]
        for _ in range(16):
            middle = (outside + inside) / 2
            is_out = np.isnan(at_points(equation, middle, calculator))[:, None]
            outside, inside = np.where(is_out, middle, outside), np.where(is_out, inside, middle)
        nodes[j, i], values[j, i] = inside, at_points(equation, inside, calculator)
        waiting[j, i] = False
