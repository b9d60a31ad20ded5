"""Decides what an equation, an inequality, a point or a number looks like in the window."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from mathflow_models.plotting.arithmetic import Array
from mathflow_models.plotting.calculator import Calculator
from mathflow_models.plotting.calculus import slope
from mathflow_models.plotting.curves import Contour, Curve, Path, Trace, on_grid, trace
from mathflow_models.plotting.formula import (
    ONE,
    ZERO,
    Formula,
    X,
    Y,
    all_of,
    apply,
    constant,
    in_order,
    restricted,
    split_restrictions,
    substitute,
    variable,
)
from mathflow_models.plotting.interval import CutInterval
from mathflow_models.plotting.limits import MAX_LINES, PlotError
from mathflow_models.plotting.meaning import Point, comparison
from mathflow_models.plotting.request import Window

_NAMED_LIKE_FUNCTIONS = frozenset("fgh")


@dataclass
class Shapes:
    """Everything that one expression puts in the picture."""

    traces: list[Trace] = field(default_factory=list)
    regions: list[Array] = field(default_factory=list)
    """Masks over `curves.grid`."""
    dots: list[tuple[float, float]] = field(default_factory=list)
    numbers: list[tuple[float, float]] = field(default_factory=list)
    """Values with their error bounds."""
    is_graph: bool = False
    """Whether it is meant to be drawn, even if nothing of it falls in the window."""

    def is_visible(self, window: Window) -> bool:
        return (
            any(part.is_visible(window) for part in self.traces)
            or any(region[2:-2, 2:-2].any() for region in self.regions)
            or bool(window.contains(np.reshape(self.dots, (-1, 2))).any())
        )


def require_defined(formulas: Sequence[Formula], allowed: set[str]) -> None:
    """Raise PlotError if the formulas have a variable that is not allowed."""
    names = sorted({name for formula in formulas for name in formula.free} - allowed)
    if not names:
        return
    first = next((name for name in names if name in _NAMED_LIKE_FUNCTIONS), names[0])
    if first in ("x", "y"):
        raise PlotError(f"{first} cannot be used here. Write an equation such as y=x^2 or x=y^2.")
    example = f"{first}(x)=x^2" if first in _NAMED_LIKE_FUNCTIONS else f"{first}=1"
    raise PlotError(
        f"Undefined: {', '.join(names[:6])}. Define each in its own expression, "
        f"such as {example}, or use only x and y."
    )


class Drafter:
    """Collects the shapes of one expression."""

    def __init__(self, window: Window, calculator: Calculator) -> None:
        self.shapes = Shapes()
        self.warnings: list[str] = []
        self._window = window
        self._calculator = calculator

    def number(self, formula: Formula) -> None:
        """Add a value to show in the panel."""
        value, error = map(float, self._calculator.evaluate(formula, {}))
        if math.isfinite(value) and error > 1e-5 * max(1, abs(value)):
            raise PlotError("The numbers are too large for this to be computed accurately.")
        self.shapes.numbers.append((value, error))

    def point(self, point: Point) -> None:
        """Add a dot, or a parametric curve if the point depends on t."""
        variables = point.x.free | point.y.free
        if variables:
            if variables & {"x", "y"}:
                raise PlotError("A point cannot use x or y. For a curve use t, as in (t,t^2).")
            require_defined(point, {"t"})
            self._parametric(point, "t", (0, 1))
        else:
            x, y = (float(self._calculator.values(part, {})) for part in point)
            self.shapes.dots.append((x, y))
            self.shapes.is_graph = True

    def polar(self, radius: Formula) -> None:
        """Add a polar curve: one turn if it then repeats, and otherwise six."""
        require_defined([radius], {"theta"})
        angle = variable("theta")
        turn = np.linspace(0.1, 6.2, 50)
        first, second = (
            self._calculator.values(radius, {"theta": turn + k}) for k in (0, math.tau)
        )
        turns = 1 if np.allclose(first, second, equal_nan=True) else 6
        point = Point(radius * apply("cos", angle), radius * apply("sin", angle))
        self._parametric(point, "theta", (0, turns * math.tau))

    def relation(self, symbols: Sequence[str], sides: Sequence[Formula]) -> None:
        """Add the curves of an equation, or the region and the edges of an inequality."""
        require_defined(sides, {"x", "y"})
        if not any(side.free for side in sides):
            raise PlotError("There is no x or y to plot. For a value, give just one side.")
        if "!=" in symbols:
            raise PlotError(r"\ne can only be used in a restriction, as in y=x\{x\ne1\}.")
        if "=" in symbols and len(symbols) > 1:
            raise PlotError("Use one = per expression. Give each equation separately.")
        self.shapes.is_graph = True
        bare, conditions = zip(*map(split_restrictions, sides), strict=True)
        domain = all_of(condition for condition in conditions if condition is not ONE)
        if symbols[0] == "=":
            self._equation(bare[0], bare[1], domain)
            return
        links = list(zip(symbols, bare, bare[1:], strict=False))
        region = all_of([domain, *(comparison(*link) for link in links)])
        self.shapes.regions.append(on_grid(region, self._window, self._calculator) == 1)
        for index, (symbol, left, right) in enumerate(links):
            others = [comparison(*link) for link in links[:index] + links[index + 1 :]]
            edges, _ = self._solve(left, right, all_of([domain, *others]))
            for curve in edges:
                self._add(curve, strict="=" not in symbol)

    def _add(self, curve: Curve, strict: bool = False) -> None:
        self.shapes.is_graph = True
        self.shapes.traces.append(trace(curve, self._window, self._calculator, strict))

    def _equation(self, left: Formula, right: Formula, domain: Formula) -> None:
        curves, may_fill = self._solve(left, right, domain)
        for curve in curves:
            self._add(curve)
        if may_fill:
            # floor(x)=2 holds on a whole band. Rows and columns that merely lie on a curve do not.
            holds = on_grid(restricted(left - right, domain), self._window, self._calculator) == 0
            whole_cells = holds[:-1, :-1] & holds[1:, :-1] & holds[:-1, 1:] & holds[1:, 1:]
            if whole_cells.sum() > 8:
                self.shapes.regions.append(holds)
                self.warnings.append("The equation holds on a whole region, which is shaded.")

    def _solve(self, left: Formula, right: Formula, domain: Formula) -> tuple[list[Curve], bool]:
        """The curves on which two sides are equal, and whether they may be equal on an area."""
        difference = left - right
        for unknown in (Y, X):
            for alone, other in ((left, right), (right, left)):
                if alone is unknown and unknown.name not in other.free:
                    return [self._graph(unknown, other, domain)], False
        for unknown in (Y, X):
            solution = _solve_linear(difference, unknown)
            if solution is not None:
                return [self._graph(unknown, solution, domain)], False
        if len(difference.free) == 1:
            return self._lines(difference, domain)
        if right is ZERO:
            # An even power touches zero without the change of sign that tracing looks for.
            while _is_abs_or_even_power(left):
                left = left.operands[0]
                difference = left
        return [Contour(restricted(difference, domain))], True

    def _range(self, axis: Formula) -> tuple[float, float]:
        window = self._window
        return (window.left, window.right) if axis is X else (window.bottom, window.top)

    def _graph(self, unknown: Formula, solution: Formula, domain: Formula) -> Path:
        equation = restricted(unknown - solution, domain)
        solution = restricted(solution, substitute(domain, {unknown: solution}))
        if unknown is Y:
            return Path(X, solution, "x", *self._range(X), equation)
        return Path(solution, Y, "y", *self._range(Y), equation)

    def _lines(self, difference: Formula, domain: Formula) -> tuple[list[Curve], bool]:
        """As `_solve`, for an equation in only x or only y: a straight line for each solution."""
        unknown = X if "x" in difference.free else Y
        if domain.free <= difference.free:
            difference, domain = restricted(difference, domain), ONE
        low, high = self._range(unknown)
        zeros = CutInterval(self._calculator, unknown.name, low, high, difference).zeros(difference)
        if zeros.isolated.size > MAX_LINES:
            raise PlotError(f"It has more than {MAX_LINES} solutions in the window. Zoom in.")
        lines: list[Curve] = [
            self._graph(unknown, constant(root, 1e-14 * abs(root)), domain)
            for root in zeros.isolated
        ]
        return lines, bool(zeros.stretches)

    def _parametric(self, point: Point, name: str, default: tuple[float, float]) -> None:
        _, condition = split_restrictions(point.x + point.y)
        low, high = _stated_range(condition, name)
        if name == "t" and (low is None or high is None):
            self.warnings.append(
                r"t runs from 0 to 1 unless both ends are given, as in (t,t^2)\{-2\le t\le2\}."
            )
        low = default[0] if low is None else low
        high = default[1] if high is None else high
        if not 1e-9 * max(1, abs(low)) < high - low < 1e12:
            raise PlotError(rf"Give {name} a range such as \{{0\le {name}\le2\}}.")
        t = variable(name)
        inside = all_of([comparison("<=", constant(low), t), comparison("<=", t, constant(high))])
        self._add(Path(restricted(point.x, inside), restricted(point.y, inside), name, low, high))


def _is_abs_or_even_power(formula: Formula) -> bool:
    if formula.operation == "power":
        exponent = formula.operands[1].value
        return exponent > 0 and exponent % 2 == 0
    return formula.operation == "abs"


def _solve_linear(difference: Formula, unknown: Formula) -> Formula | None:
    """The unknown, if it appears only as a constant multiple of itself."""
    affine = all(
        part.operation in ("variable", "add", "negate", "multiply", "divide")
        for part in difference.steps
        if unknown.name in part.free
    )
    rate = slope(difference, unknown.name) if affine else ZERO
    if not rate.is_constant or not abs(rate.value) > 0:
        return None
    return -substitute(difference, {unknown: ZERO}) / rate


def _stated_range(condition: Formula, name: str) -> tuple[float | None, float | None]:
    """The lower and upper bounds that a condition puts on a variable, where it puts any."""
    lows: list[float] = []
    highs: list[float] = []
    tests = in_order([condition], lambda part: part.operands if part.operation == "and" else ())
    for test in tests:
        if test.operation not in ("positive", "nonnegative"):
            continue
        [difference] = test.operands
        edge = _solve_linear(difference, variable(name))
        if edge is None or not math.isfinite(edge.value):
            continue
        if slope(difference, name).value > 0:
            lows.append(edge.value)
        else:
            highs.append(edge.value)
    return max(lows, default=None), min(highs, default=None)
