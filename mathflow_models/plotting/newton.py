"""Solves two equations in two unknowns from nearby starting points."""

import numpy as np

from mathflow_models.plotting.arithmetic import Array
from mathflow_models.plotting.calculator import Calculator
from mathflow_models.plotting.calculus import slope
from mathflow_models.plotting.formula import Formula

# At a tangency each step only halves the distance.
_STEPS = 50
_MAX_STEP = 0.01


def common_zeros(
    equations: tuple[Formula, Formula],
    names: tuple[str, str],
    seeds: Array,
    scale: Array,
    calculator: Calculator,
) -> Array:
    """The points to which the seeds converge. Seeds that do not are dropped."""
    slopes = [slope(equation, name) for equation in equations for name in names]

    def evaluate(formulas: list[Formula], points: Array) -> list[Array]:
        at = dict(zip(names, points.T, strict=True))
        return [calculator.values(formula, at) for formula in formulas]

    points = seeds
    for _ in range(_STEPS):
        f, g, f_u, f_v, g_u, g_v = evaluate([*equations, *slopes], points)
        step = np.stack([f * g_v - g * f_v, g * f_u - f * g_u], axis=-1)
        step = np.nan_to_num(step / (f_u * g_v - f_v * g_u)[:, None], posinf=0, neginf=0) / scale
        length = abs(step).max(axis=1, keepdims=True, initial=0)
        if not (length > 1e-15).any():
            break
        step *= scale * _MAX_STEP / np.maximum(length, _MAX_STEP)
        # A solution may lie on the edge of the domain, so a step that leaves it is shortened.
        for _ in range(4):
            outside = np.isnan(sum(evaluate([*equations], points - step)))
            if not outside.any():
                break
            step[outside] /= 2
        points = points - step

    # A tangency is found to only half the digits. A rounder point that also fits is preferred,
    # which makes the points found from its two sides the same.
    best = np.full(points.shape, np.nan)
    for digits in (17, 9, 6, 4):
        quantum = 10.0 ** (np.floor(np.log10(scale)) - digits)
        candidate = points if digits == 17 else np.round(points / quantum) * quantum
        f, g, f_u, f_v, g_u, g_v = evaluate([*equations, *slopes], candidate)
        fits = np.ones(len(points), dtype=bool)
        for value, by_u, by_v in ((f, f_u, f_v), (g, g_u, g_v)):
            steepness = np.hypot(by_u * scale[0], by_v * scale[1])
            fits &= (value == 0) | ((digits == 17) & (abs(value) <= 1e-12 * steepness))
        best[fits] = candidate[fits]
    found: Array = best[~np.isnan(best[:, 0])]
    return found
