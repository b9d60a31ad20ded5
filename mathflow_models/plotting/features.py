"""Points of interest: zeros, extrema, intersections and intercepts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np

from mathflow_models.plotting.arithmetic import Array
from mathflow_models.plotting.calculator import Calculator
from mathflow_models.plotting.calculus import slope
from mathflow_models.plotting.curves import Contour, Curve, Path, Trace, at_points
from mathflow_models.plotting.formula import ZERO, Formula, X, Y, substitute, variable
from mathflow_models.plotting.limits import CATEGORY_WORK, LABEL_WORK, Budget, PlotError
from mathflow_models.plotting.newton import common_zeros
from mathflow_models.plotting.request import CATEGORIES, Window

_NONE = np.empty((0, 2))
_LONG_RUN = 24


@dataclass(frozen=True)
class Feature:
    """A point to mark, such as a zero or a probe."""

    category: str
    x: float
    y: float


@dataclass
class FoundFeatures:
    """What the search for points of interest found, and what it may have missed."""

    features: list[Feature] = field(default_factory=list)
    """In the order of the curves, without repeats in a category."""
    warnings: list[str] = field(default_factory=list)
    incomplete: set[str] = field(default_factory=set)
    """The categories in which points may have been missed."""


def find_features(
    traces: Sequence[Trace], window: Window, categories: Sequence[str]
) -> FoundFeatures:
    """The points of the given categories that lie in the window."""
    findings = FoundFeatures()
    visible = [trace for trace in traces if not trace.strict and trace.is_visible(window)]
    ranked: list[tuple[int, Feature]] = []
    budget = Budget(LABEL_WORK)
    # Intersections go last, because their cost grows with the square of the number of curves.
    for category in sorted(categories, key=lambda name: name == "intersections"):
        search = _Search(window, Calculator(Budget(CATEGORY_WORK, budget)))
        try:
            # One at a time, so that those found before the budget ran out are kept.
            for rank, feature in search.features(category, visible):
                ranked.append((rank, feature))
            incomplete = search.calculator.crowded
        except PlotError:
            incomplete = True
        if incomplete:
            findings.incomplete.add(category)
            findings.warnings.append(
                f"Some {category} may be missing among so much detail. Zoom in or plot less."
            )
        if search.overlaps:
            subject = (
                "Two curves coincide" if category == "intersections" else "A curve lies on the axis"
            )
            findings.warnings.append(
                f"{subject} along a stretch, where no {category} are labelled."
            )
    ranked.sort(key=lambda pair: (pair[0], CATEGORIES.index(pair[1].category)))
    findings.features = [feature for _, feature in ranked]
    return findings


class _Search:
    """The search for one category of point."""

    def __init__(self, window: Window, calculator: Calculator) -> None:
        self.window = window
        self.calculator = calculator
        self.overlaps = False
        """Set when the points sought fill a whole stretch of a curve."""

    def features(self, category: str, traces: Sequence[Trace]) -> Iterator[tuple[int, Feature]]:
        """Each distinct point in the window, with the position of the curve that it belongs to."""
        known = _NONE
        for rank, points in self._batches(category, traces):
            points = points[self.window.contains(points)]
            for point in points[np.lexsort(points.T[::-1])]:
                self.calculator.budget.spend(1000 + len(known))
                place = self.window.unit(point)
                is_repeat = (abs(known - place).max(axis=1) < 2e-7).any()
                if not is_repeat:
                    known = np.vstack([known, place])
                    x, y = map(float, point + 0.0)  # Adding zero turns -0.0 into 0.0.
                    yield rank, Feature(category, x, y)

    def _batches(self, category: str, traces: Sequence[Trace]) -> Iterator[tuple[int, Array]]:
        if category == "intersections":
            for (rank, first), (_, second) in combinations(enumerate(traces), 2):
                yield rank, self._intersections(first, second)
            return
        for rank, trace in enumerate(traces):
            if category == "extrema":
                yield rank, self._extrema(trace)
            else:
                yield rank, self._on_axis(trace.curve, Y if category == "zeros" else X)

    def _along(self, path: Path, equation: Formula) -> Array:
        """The points of a path that satisfy an equation."""
        formula = path.defined(substitute(equation, {X: path.x, Y: path.y}))
        zeros = path.interval(self.calculator, formula).zeros(formula)
        for low, high in zeros.stretches:
            stretch = path.at(self.calculator, np.linspace(low, high, 50))
            self.overlaps |= bool(self.window.contains(stretch).any())
        return path.at(self.calculator, zeros.isolated)

    def _on_axis(self, curve: Curve, vanishing: Formula) -> Array:
        window = self.window
        if isinstance(curve, Path):
            points = self._along(curve, vanishing)
        elif vanishing is Y:
            points = self._along(Path(X, ZERO, "x", window.left, window.right), curve.equation)
        else:
            points = self._along(Path(ZERO, Y, "y", window.bottom, window.top), curve.equation)
        column = 1 if vanishing is Y else 0
        points[:, column] = 0.0
        return points

    def _extrema(self, trace: Trace) -> Array:
        curve = trace.curve
        if isinstance(curve, Path):
            height = curve.defined(curve.y)
            return curve.at(
                self.calculator, curve.interval(self.calculator, height).extrema(height)
            )
        # The top or bottom of a contour is where the slope in x changes sign along it.
        across = slope(curve.equation, "x")
        points = self._along_contour(trace, across, report=False)
        sideways = np.array([1e-4 * self.window.width, 0])
        upwards = np.array([0, 1e-4 * self.window.height])
        left, right, below, above = (
            np.sign(at_points(curve.equation, points + offset, self.calculator))
            for offset in (-sideways, sideways, -upwards, upwards)
        )
        kept: Array = points[(left * right > 0) & (below * above < 0)]
        return kept

    def _intersections(self, first: Trace, second: Trace) -> Array:
        for walked, other in ((first.curve, second.curve), (second.curve, first.curve)):
            if isinstance(walked, Path) and other.equation is not None:
                return self._along(walked, other.equation)
        if isinstance(second.curve, Contour):
            return self._along_contour(first, second.curve.equation, report=True)
        return self._between_paths(first, second)

    def _along_contour(self, trace: Trace, other: Formula, report: bool) -> Array:
        """Polishes the vertices of a contour at which another formula is nearest to zero."""
        assert isinstance(trace.curve, Contour)
        scale = np.array([self.window.width, self.window.height])
        size, by_x, by_y = (
            abs(at_points(formula, trace.points, self.calculator))
            for formula in (other, slope(other, "x"), slope(other, "y"))
        )
        padded = np.pad(np.nan_to_num(size, nan=np.inf), 1, constant_values=np.inf)
        dips = (size <= padded[:-2]) & (size <= padded[2:])
        shared = _in_long_run(size <= 1e-8 * np.hypot(by_x * scale[0], by_y * scale[1]))
        if report and shared.any():
            self.overlaps = True
        seeds = trace.points[dips & ~shared]
        return common_zeros(
            (trace.curve.equation, other), ("x", "y"), seeds, scale, self.calculator
        )

    def _between_paths(self, first: Trace, second: Trace) -> Array:
        from scipy.spatial import KDTree

        a, b = first.curve, second.curve
        assert isinstance(a, Path) and isinstance(b, Path)
        here, there = (np.flatnonzero(self.window.contains(t.points)) for t in (first, second))
        if not here.size or not there.size:
            return _NONE
        self.calculator.budget.spend(200 * (here.size + there.size))
        tree = KDTree(self.window.unit(second.points[there]))
        distance, nearest = tree.query(self.window.unit(first.points[here]))
        padded = np.pad(distance, 1, constant_values=np.inf)
        dips = (distance <= padded[:-2]) & (distance <= padded[2:]) & (distance < 0.05)
        seeds = np.stack([first.parameters[here], second.parameters[there[nearest]]], axis=-1)[dips]
        renamed = {variable(b.parameter): variable("#other")}
        gaps = (a.x - substitute(b.x, renamed), a.y - substitute(b.y, renamed))
        scale = np.array([a.high - a.low, b.high - b.low])
        found = common_zeros(gaps, (a.parameter, "#other"), seeds, scale, self.calculator)
        # Paths that coincide run parallel wherever they meet, and meet at seed after seed.
        u, v, du, dv = (
            self.calculator.values(slope(part, path.parameter), {path.parameter: column})
            for path, column in zip((a, b), found.T, strict=True)
            for part in (path.x, path.y)
        )
        parallel = abs(u * dv - v * du) <= 1e-6 * np.hypot(u, v) * np.hypot(du, dv)
        if len(seeds) > _LONG_RUN and np.mean(distance < 2e-3) > 0.25 and parallel.all():
            self.overlaps = True
            return _NONE
        return a.at(self.calculator, found[:, 0])


def _in_long_run(flags: Array) -> Array:
    """The flags that belong to an unbroken run too long for a mere tangency."""
    run = np.cumsum(~flags)
    return np.asarray(flags & (np.bincount(run)[run] > _LONG_RUN))
