"""Floating-point operations that carry a bound on their own rounding error.

The bound answers the questions on which a graph turns: is this denominator zero, is this argument
of floor a whole number, does this curve touch the axis? A result smaller than its error is taken
to be exactly zero, so tan(pi/2) is undefined and floor(log(1000)) is 3, at any scale and with no
tolerance to tune. Undefined is NaN. Truth is 1 or 0.
"""

from collections.abc import Callable
from fractions import Fraction
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

EPSILON = 2.0**-52


class Inexact(NamedTuple):
    """Values, each with a bound on its rounding error."""

    value: Array
    error: Array


def _rounded(value: Array, error: Array) -> Inexact:
    return Inexact(value, error + EPSILON * abs(value))


def cancelled(value: Array, error: Array) -> Inexact:
    """The value, or exactly zero where it cannot be told from zero."""
    size = abs(value)
    return Inexact(np.where((size <= error) & (error < np.inf), 0.0, value), error + EPSILON * size)


def _add(a: Inexact, b: Inexact) -> Inexact:
    return cancelled(a.value + b.value, a.error + b.error)


def _multiply(a: Inexact, b: Inexact) -> Inexact:
    return _rounded(a.value * b.value, a.error * (abs(b.value) + b.error) + b.error * abs(a.value))


def _divide(a: Inexact, b: Inexact) -> Inexact:
    value = a.value / np.where(b.value == 0, np.nan, b.value)
    return _rounded(value, (a.error + abs(value) * b.error) / abs(b.value))


@lru_cache(maxsize=256)
def _sign_for_negative_base(exponent: float) -> float:
    """Odd roots of negative numbers are real, so the exponent is read as a fraction."""
    if not np.isfinite(exponent):
        return np.nan
    ratio = Fraction(exponent).limit_denominator(999)
    if ratio.denominator % 2 == 0 or abs(ratio - exponent) > 1e-13 * max(1, abs(exponent)):
        return np.nan
    return -1.0 if ratio.numerator % 2 else 1.0


def _power(a: Inexact, b: Inexact) -> Inexact:
    size = abs(a.value)
    value = size**b.value
    if np.ndim(b.value) == 0:
        value = np.where(a.value < 0, _sign_for_negative_base(float(b.value)) * value, value)
    else:
        value = np.where(a.value < 0, a.value**b.value, value)
    # IEEE says that 1^NaN and NaN^0 are 1, which would leak through a restriction.
    undefined = np.isnan(size) | np.isnan(b.value) | ((size == 0) & (b.value < 0))
    value = np.where(undefined, np.nan, value)
    relative = abs(b.value) * a.error / size + EPSILON
    if np.any(b.error):
        relative = relative + abs(np.log(size)) * b.error
    at_zero = np.where(b.value >= 1, a.error ** np.maximum(b.value, 1), 0.0)
    return _rounded(value, np.where(size == 0, at_zero, abs(value) * relative))


def _exp(a: Inexact) -> Inexact:
    value = np.exp(a.value)
    return _rounded(value, value * a.error)


def _ln(a: Inexact) -> Inexact:
    return cancelled(np.log(np.where(a.value > 0, a.value, np.nan)), a.error / abs(a.value))


def _arcsin(a: Inexact) -> Inexact:
    at_end = abs(abs(a.value) - 1) <= a.error
    value = np.arcsin(np.where(at_end, np.sign(a.value), a.value))
    return _rounded(value, np.where(at_end, 0.0, a.error / np.sqrt(1 - a.value**2)))


def _floor(a: Inexact) -> Inexact:
    nearest = np.rint(a.value)
    value = np.where(abs(a.value - nearest) <= a.error, nearest, np.floor(a.value))
    return Inexact(value, np.where(a.error < 0.25, 0.0, a.error + 1))


def _gamma(a: Inexact) -> Inexact:
    from scipy.special import digamma, gamma

    at_pole = (a.value < 0.5) & (abs(a.value - np.rint(a.value)) <= a.error)
    value = np.where(at_pole, np.nan, gamma(a.value))
    return _rounded(value, abs(value) * (abs(digamma(a.value)) * a.error + 8 * EPSILON))


def _polygamma(order: Inexact, a: Inexact) -> Inexact:
    from scipy.special import polygamma

    # SciPy's time grows with the size of a negative argument; gamma has underflowed long before.
    value = polygamma(int(order.value), np.where(a.value > -200, a.value, np.nan))
    return _rounded(value, (1 + value**2) * (a.error + 8 * EPSILON))


def _erf(a: Inexact) -> Inexact:
    from scipy.special import erf

    return _rounded(erf(a.value), 2 * a.error * np.exp(-(a.value**2)))


def _exact(value: Array) -> Inexact:
    return Inexact(np.asarray(value, dtype=float), np.zeros(()))


def _select(condition: Inexact, a: Inexact, b: Inexact) -> Inexact:
    holds = condition.value == 1
    return Inexact(np.where(holds, a.value, b.value), np.where(holds, a.error, b.error))


def _joined_slope(slope: Inexact, value: Inexact, at_join: Inexact, *sides: Inexact) -> Inexact:
    """A derivative, which at a join of two pieces exists only if both sides agree."""
    left_slope, right_slope, left, right = (side.value for side in sides)
    gap, mean = abs(right_slope - left_slope), (left_slope + right_slope) / 2
    tolerance = 1e-6 * (1 + abs(mean) + abs(value.value))
    continuous = abs(left - value.value) + abs(right - value.value) <= tolerance
    smooth = continuous & (gap <= 1e-5 * (1 + abs(mean)))
    # The formula's own value is exact, but at a join it may belong to neither side.
    own = _exact(abs(slope.value - mean) <= 1e-5 * (1 + abs(mean)))
    joined = _select(own, slope, cancelled(mean, gap))
    return _select(at_join, Inexact(np.where(smooth, joined.value, np.nan), joined.error), slope)


OPERATIONS: dict[str, Callable[..., Inexact]] = {
    "add": _add,
    "multiply": _multiply,
    "divide": _divide,
    "power": _power,
    "negate": lambda a: Inexact(-a.value, a.error),
    "abs": lambda a: Inexact(abs(a.value), a.error),
    "sign": lambda a: _exact(np.sign(a.value)),
    "floor": _floor,
    "exp": _exp,
    "ln": _ln,
    "sin": lambda a: cancelled(np.sin(a.value), a.error),
    "cos": lambda a: cancelled(np.cos(a.value), a.error),
    "tanh": lambda a: _rounded(np.tanh(a.value), a.error),
    "arcsin": _arcsin,
    "arctan": lambda a: _rounded(np.arctan(a.value), a.error / (1 + a.value**2)),
    "gamma": _gamma,
    "polygamma": _polygamma,
    "erf": _erf,
    "positive": lambda a: _exact(a.value > 0),
    "nonnegative": lambda a: _exact(a.value >= 0),
    "zero": lambda a: _exact(a.value == 0),
    "nonzero": lambda a: _exact(abs(a.value) > 0),
    "and": lambda a, b: _exact(a.value * b.value),
    "or": lambda a, b: _exact(np.maximum(a.value, b.value)),
    "select": _select,
    "within": lambda a, domain: Inexact(np.where(np.isnan(domain.value), np.nan, a.value), a.error),
    "joined_slope": _joined_slope,
}
