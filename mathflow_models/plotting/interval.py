"""Zeros and extrema of a formula in one variable.

The interval is first cut at every point where the formula may not be smooth. Inside a piece a
change of sign is then a real zero, and each cut is judged by the value at the cut itself. This is
why a pole, a hole or a jump is never mistaken for a zero, and a closed end is never missed.
"""

from dataclasses import dataclass

import numpy as np

from mathflow_models.plotting.arithmetic import EPSILON, Array
from mathflow_models.plotting.calculator import Calculator
from mathflow_models.plotting.calculus import branch_markers, slope, switches
from mathflow_models.plotting.formula import Formula, apply

SAMPLES = 2400
_MAX_CUTS = 1500
_SYMBOLIC_WORK = 5000
_SECTIONS = np.linspace(0, 1, 49)
_APPROACH = 10.0 ** -np.array([3.5, 4, 4.5, 5, 6, 7, 8, 10, 12])
# A wide window must not hide what happens near the origin, where most problems are set.
_NEAR_ORIGIN = np.geomspace(1e-7, 1e-2, 120)


@dataclass(frozen=True)
class Zeros:
    """Where a formula is zero: at single points, and along whole stretches."""

    isolated: Array
    stretches: list[tuple[float, float]]
    """Intervals on which the formula is zero throughout. Their ends are not in `isolated`."""


class CutInterval:
    """A range of one variable, cut into pieces on which the given formulas are smooth."""

    def __init__(
        self, calculator: Calculator, name: str, low: float, high: float, *formulas: Formula
    ) -> None:
        self._calculator = calculator
        self._name = name
        self._formulas = formulas
        self._span = high - low
        # The margin makes a point on the edge an interior point.
        low, high = low - 0.00371 * self._span, high + 0.00293 * self._span
        near_origin = self._span * np.concatenate([-_NEAR_ORIGIN, [0], _NEAR_ORIGIN])
        self._grid = np.union1d(np.linspace(low, high, SAMPLES), near_origin)
        self.cuts = np.array([low, high])
        self.samples = self._sample()
        # The slope of an integral shows the corners that the integral itself hides.
        integrals = [p for f in formulas for p in f.steps if p.integrand is not None]
        for switch in switches([*formulas, *(slope(part, name) for part in integrals)]):
            found = self._smooth_zeros(switch)
            if self.cuts.size + found.size > _MAX_CUTS:
                calculator.crowded = True
            elif found.size:
                self.cuts = np.union1d(self.cuts, found)
                self.samples = self._sample()

    def values(self, formula: Formula, at: Array) -> Array:
        return self._calculator.values(formula, {self._name: at})

    def zeros(self, formula: Formula) -> Zeros:
        """Where the formula is zero, inside the pieces and at the cuts."""
        values = self.values(formula, self.samples)
        piece = self._piece(self.samples)
        count = self.cuts.size + 1
        has_zero = np.bincount(piece[values == 0], minlength=count) > 0
        has_nonzero = np.bincount(piece[abs(values) > 0], minlength=count) > 0
        flat = has_zero & ~has_nonzero
        inner = self.cuts[1:-1]
        at_cuts = inner[(self.values(formula, inner) == 0) & ~flat[1:-2] & ~flat[2:-1]]
        stretches = [(float(self.cuts[i - 1]), float(self.cuts[i])) for i in np.flatnonzero(flat)]
        return Zeros(np.union1d(self._smooth_zeros(formula), at_cuts), stretches)

    def extrema(self, formula: Formula) -> Array:
        """Strict local extrema with the formula defined on both sides."""
        inner = self.cuts[1:-1]
        left, right = (self._rise_beside_cuts(formula, side) for side in (-1, 1))
        return np.union1d(self._turns(formula), inner[left * right > 0])

    def strokes(self) -> tuple[Array, Array]:
        """Where to sample for drawing, and whether each sample joins the next."""
        at = np.unique(np.concatenate([self.samples, *map(self._turns, self._formulas)]))
        joined = np.diff(self._piece(at)) == 0
        # Jumps too dense to locate, as in floor(1/x) near zero, still must not be bridged.
        for marker in branch_markers(self._formulas):
            joined &= np.diff(self.values(marker, at)) == 0
        return at, joined

    def _piece(self, at: Array) -> Array:
        return np.searchsorted(self.cuts, at)

    def _sample(self) -> Array:
        """The grid, and points closing in on each cut from both sides, but never on a cut."""
        offsets = self._span * np.concatenate([-_APPROACH, _APPROACH])
        at = np.union1d(self._grid, self.cuts[1:-1, None] + offsets)
        at = at[(at > self.cuts[0]) & (at < self.cuts[-1])]
        self._calculator.budget.spend(4 * at.size)
        piece = self._piece(at)
        clearance = np.minimum(at - self.cuts[piece - 1], self.cuts[piece] - at)
        kept: Array = at[clearance > np.maximum(5e-13 * self._span, 64 * EPSILON * abs(at))]
        return kept

    def _turns(self, formula: Formula) -> Array:
        """Where the formula's slope changes sign inside a piece."""
        self._calculator.budget.spend(_SYMBOLIC_WORK * len(formula.steps))
        rate = slope(formula, self._name)
        if not rate.free:
            return np.empty(0)
        return self._crossings(apply("within", rate, formula), self.samples)

    def _smooth_zeros(self, formula: Formula) -> Array:
        """The zeros inside the pieces.

        Turning points reveal tangencies, and separate two zeros that share a grid cell.
        """
        turns = self._turns(formula)
        touches = turns[self.values(formula, turns) == 0]
        return np.union1d(touches, self._crossings(formula, np.union1d(self.samples, turns)))

    def _crossings(self, formula: Formula, at: Array) -> Array:
        """Where the formula changes sign between two of the points `at`."""
        values = self.values(formula, at)
        at, values = at[values != 0], values[values != 0]
        signs = np.sign(values)
        changes = (signs[:-1] * signs[1:] < 0) & (np.diff(self._piece(at)) == 0)
        index = np.flatnonzero(changes)
        if not index.size:
            return np.empty(0)
        # Five changes within nine samples are more than the samples resolve.
        if (index[4:] - index[:-4] <= 8).any():
            self._calculator.crowded = True
        found = self._narrow(formula, at[index], at[index + 1], signs[index])
        # A jump or pole that was too dense to cut at changes sign too, but does not get small.
        value, error = self._calculator.evaluate(formula, {self._name: found})
        scale = np.maximum(abs(values[index]), abs(values[index + 1]))
        kept: Array = found[(abs(value) <= 1e-6 * scale) & ~(error > 1e3 * scale)]
        return kept

    def _narrow(self, formula: Formula, low: Array, high: Array, low_sign: Array) -> Array:
        """Closes in on many sign changes at once, as far as rounding error allows."""
        rows = np.arange(low.size)
        for _ in range(14):
            at = low[:, None] + (high - low)[:, None] * _SECTIONS
            at[:, -1] = high
            signs = np.sign(self.values(formula, at)) * low_sign[:, None]
            signs[:, 0], signs[:, -1] = 1, -1
            after = np.argmax(signs < 0, axis=1)
            order = np.arange(_SECTIONS.size)
            before = np.where((signs > 0) & (order < after[:, None]), order, 0).max(axis=1)
            width = high - low
            low, high = at[rows, before], at[rows, after]
            if ((high - low > width / 2) | (high - low < 1e-20 * self._span)).all():
                break
        # Every point left is as good as any other, so take the one with the fewest digits.
        best = middle = (low + high) / 2
        for digits in (9, 6, 3, 0):
            short = np.round(middle, digits)
            best = np.where(abs(short - middle) <= (high - low) * 0.5, short, best)
        return np.asarray(best + 0.0)

    def _rise_beside_cuts(self, formula: Formula, side: int) -> Array:
        """1 where the formula is higher just beside a cut than on it, -1 lower, else 0 or NaN."""
        inner = self.cuts[1:-1]
        room = np.diff(self.cuts)[1:] if side > 0 else np.diff(self.cuts)[:-1]
        on = self._calculator.evaluate(formula, {self._name: inner})
        rise = np.zeros(inner.size)
        # The nearest distance at which the difference stands out from rounding error decides.
        for distance in (1e-2, 1e-3, 1e-5, 1e-7):
            near = inner + side * np.minimum(distance * self._span, room / 2)
            beside = self._calculator.evaluate(formula, {self._name: near})
            change = beside.value - on.value
            rise = np.where(abs(change) <= 4 * (beside.error + on.error), rise, np.sign(change))
        return rise
