"""Evaluates formulas on arrays, charging the work to a budget."""

from collections.abc import Mapping
from functools import cache

import numpy as np

from mathflow_models.plotting.arithmetic import EPSILON, OPERATIONS, Array, Inexact, cancelled
from mathflow_models.plotting.formula import Formula
from mathflow_models.plotting.limits import Budget

# The cost of calling NumPy at all, and of its slower functions, in units of one addition.
_OVERHEAD = 1000
_WEIGHTS = {"power": 4, "sin": 2, "cos": 2, "gamma": 10, "erf": 4, "polygamma": 200}
_PANELS = 64
_HALVINGS = 46


class Calculator:
    """Evaluates formulas, and stops with `OutOfWork` when its budget is spent."""

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.crowded = False
        """Set when a search met more detail than its samples resolve."""

    def values(self, formula: Formula, at: Mapping[str, Array]) -> Array:
        """As `evaluate`, without the error bounds."""
        return self.evaluate(formula, at).value

    def evaluate(self, formula: Formula, at: Mapping[str, Array]) -> Inexact:
        """The formula at points that are themselves known only to the last place."""
        inputs = {name: Inexact(v, 2 * EPSILON * abs(v)) for name, v in at.items()}
        shape = np.broadcast_shapes(*(np.shape(v) for v in at.values()))
        with np.errstate(all="ignore"):
            value, error = self._run(formula, inputs)
        return Inexact(np.broadcast_to(value, shape), np.broadcast_to(error, shape))

    def _run(self, formula: Formula, inputs: Mapping[str, Inexact]) -> Inexact:
        last_use = {operand: part for part in formula.steps for operand in part.operands}
        results: dict[Formula, Inexact] = {}
        for part in formula.steps:
            operands = [results[operand] for operand in part.operands]
            if part.is_constant:
                result = Inexact(np.asarray(part.value), np.asarray(part.error))
            elif part.operation == "variable":
                result = inputs[part.name]
            elif part.integrand is not None:
                result = self._integral(part.integrand, part.name, inputs, *operands)
            else:
                result = OPERATIONS[part.operation](*operands)
            self.budget.spend(_OVERHEAD + result.value.size * _WEIGHTS.get(part.operation, 1))
            results[part] = result
            for operand in part.operands:
                if last_use[operand] is part:
                    results.pop(operand, None)
        return results[formula]

    def _integral(
        self, body: Formula, name: str, inputs: Mapping[str, Inexact], low: Inexact, high: Inexact
    ) -> Inexact:
        outer = {other: inputs[other].value for other in sorted(body.free - {name})}
        if not outer and low.value.ndim == 0:
            value, error = self._running_integral(body, name, float(low.value), high.value)
        else:
            starts, ends, *columns = np.broadcast_arrays(low.value, high.value, *outer.values())
            count = 4 if starts.size > 1 else _PANELS
            self.budget.spend(starts.size * count * 8)
            edges = np.linspace(starts.ravel(), ends.ravel(), count + 1, axis=1)
            context = {k: np.repeat(v.ravel(), count) for k, v in zip(outer, columns, strict=True)}
            panels = self._panels(body, name, edges[:, :-1].ravel(), edges[:, 1:].ravel(), context)
            value, error = (p.reshape(-1, count).sum(axis=1).reshape(starts.shape) for p in panels)
        diverges = ~(error <= 1e-5 * (1 + abs(value)))
        return cancelled(np.where(diverges, np.nan, value), error)

    def _running_integral(self, body: Formula, name: str, start: float, ends: Array) -> Inexact:
        """Sums outwards from the fixed limit, so a far, huge tail cannot swamp near values."""
        known = np.isfinite(ends) & np.isfinite(start)
        if not known.any():
            return Inexact(np.full(ends.shape, np.nan), np.zeros(ends.shape))
        edges = np.union1d(ends[known], [start])
        edges = np.union1d(edges, np.linspace(edges[0], edges[-1], _PANELS + 1))
        origin = int(np.searchsorted(edges, start))
        index = np.searchsorted(edges, np.where(known, ends, start))

        def from_start(panels: Array) -> Array:
            before = -np.cumsum(panels[:origin][::-1])[::-1]
            after = np.cumsum(panels[origin:])
            sums: Array = np.concatenate([before, [0], after])[index]
            return sums

        value, error = map(from_start, self._panels(body, name, edges[:-1], edges[1:], {}))
        return Inexact(np.where(known, value, np.nan), abs(error))

    def _panels(
        self, body: Formula, name: str, low: Array, high: Array, context: Mapping[str, Array]
    ) -> Inexact:
        """Adaptive quadrature over many intervals at once.

        The rule includes the ends of each panel, so no jump can hide beside one. An undefined
        point counts as zero, and halving shrinks its share to nothing unless it is a true pole.
        """
        nodes, fine_weights, coarse_weights = _nested_rule()
        total = np.zeros(low.size)
        total_error = np.zeros(low.size)
        owner = np.arange(low.size)
        for halving in range(_HALVINGS + 1):
            self.budget.spend(10 * _OVERHEAD + owner.size * nodes.size * 4)
            width = high - low
            at = {key: column[owner, None] for key, column in context.items()}
            value, error = self.evaluate(body, {**at, name: low[:, None] + width[:, None] * nodes})
            gaps = np.isnan(value)
            value, error = np.where(gaps, 0.0, value), np.where(gaps, 0.0, error)
            fine = (value * fine_weights).sum(axis=1) * width
            doubt = abs(fine - (value * coarse_weights).sum(axis=1) * width)
            noise = ((error + 8 * EPSILON * abs(value)) * fine_weights).sum(axis=1) * abs(width)
            if halving == 0:
                tolerance = 1e-12 * abs(value * width[:, None]).max(axis=1)
            tiny = abs(width) <= 1e-13 * np.maximum(abs(low), abs(high))
            fine[gaps.all(axis=1) & ~tiny & (halving < 24)] = np.nan
            done = ~(doubt > tolerance[owner] + noise) | tiny | (halving == _HALVINGS)
            np.add.at(total, owner[done], fine[done])
            np.add.at(total_error, owner[done], (doubt + noise)[done])
            if done.all():
                break
            middle = (low + width / 2)[~done]
            low, high = low[~done], high[~done]
            low, high = np.concatenate([low, middle]), np.concatenate([middle, high])
            owner = np.tile(owner[~done], 2)
        return Inexact(total, total_error)


@cache
def _nested_rule() -> tuple[Array, Array, Array]:
    """Clenshaw-Curtis on [0, 1]: 13 nodes, their weights, and the weights of every second one."""

    def weights(n: int) -> Array:
        k = np.arange(n + 1)
        j = np.arange(1, n // 2 + 1)[:, None]
        terms = np.where(2 * j == n, 1, 2) / (4 * j**2 - 1) * np.cos(2 * np.pi * j * k / n)
        return np.asarray(np.where(k % n == 0, 0.5, 1.0) * (1 - terms.sum(axis=0)) / n)

    coarse = np.zeros(13)
    coarse[::2] = weights(6)
    return (1 - np.cos(np.pi * np.arange(13) / 12)) / 2, weights(12), coarse
