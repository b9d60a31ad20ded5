"""The built-in functions, written in the primitive operations.

With tan as sin/cos and mod in terms of floor, poles and jumps have only a handful of sources.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce
from operator import add

from mathflow_models.plotting.formula import ONE, PI, Formula, apply, constant
from mathflow_models.plotting.limits import PlotError

_sin, _cos, _exp, _ln, _floor, _arcsin, _arctan = (
    partial(apply, name) for name in ("sin", "cos", "exp", "ln", "floor", "arcsin", "arctan")
)


def _sinh(u: Formula) -> Formula:
    return (_exp(u) - _exp(-u)) / 2


def _cosh(u: Formula) -> Formula:
    return (_exp(u) + _exp(-u)) / 2


def factorial(u: Formula) -> Formula:
    return apply("gamma", u + 1)


def logarithm(u: Formula, base: Formula) -> Formula:
    return _ln(u) / _ln(base)


def _arrangements(n: Formula, k: Formula) -> Formula:
    return apply("select", apply("positive", k - n), 0, factorial(n) / factorial(n - k))


def _larger(a: Formula, b: Formula) -> Formula:
    return apply("within", apply("select", apply("positive", a - b), a, b), a)


def _on_integers(operation: Callable[..., int], items: Sequence[Formula]) -> Formula:
    if not all(item.value.is_integer() and item.error < 0.25 for item in items):
        raise PlotError("gcd and lcm take whole numbers.")
    result = operation(*(int(item.value) for item in items))
    return constant(result if result < 1e308 else math.inf)


UNARY: dict[str, Callable[[Formula], Formula]] = {
    **{
        name: partial(apply, name)
        for name in ("sin", "cos", "tanh", "arcsin", "arctan", "exp", "ln", "abs", "sign", "erf")
    },
    "tan": lambda u: _sin(u) / _cos(u),
    "cot": lambda u: _cos(u) / _sin(u),
    "sec": lambda u: ONE / _cos(u),
    "csc": lambda u: ONE / _sin(u),
    "arccos": lambda u: PI / 2 - _arcsin(u),
    "arccot": lambda u: PI / 2 - _arctan(u),
    "arcsec": lambda u: PI / 2 - _arcsin(ONE / u),
    "arccsc": lambda u: _arcsin(ONE / u),
    "sinh": _sinh,
    "cosh": _cosh,
    "coth": lambda u: ONE / apply("tanh", u),
    "sech": lambda u: ONE / _cosh(u),
    "csch": lambda u: ONE / _sinh(u),
    "arcsinh": lambda u: _ln(u + (u**2 + 1) ** 0.5),
    "arccosh": lambda u: _ln(u + (u - 1) ** 0.5 * (u + 1) ** 0.5),
    "arctanh": lambda u: _ln((ONE + u) / (ONE - u)) / 2,
    "log": lambda u: logarithm(u, constant(10)),
    "cbrt": lambda u: u ** (1 / 3),
    "floor": _floor,
    "ceil": lambda u: -_floor(-u),
    "round": lambda u: _floor(u + 0.5),
}
BINARY: dict[str, Callable[[Formula, Formula], Formula]] = {
    "mod": lambda a, b: a - b * _floor(a / b),
    "nPr": _arrangements,
    "nCr": lambda n, k: _arrangements(n, k) / factorial(k),
}
AGGREGATES: dict[str, Callable[[Sequence[Formula]], Formula]] = {
    "max": lambda items: reduce(_larger, items),
    "min": lambda items: -reduce(_larger, [-item for item in items]),
    "total": lambda items: reduce(add, items),
    "mean": lambda items: reduce(add, items) / len(items),
    "length": lambda items: constant(len(items)),
    "gcd": partial(_on_integers, math.gcd),
    "lcm": partial(_on_integers, math.lcm),
}
ALIASES = {
    "sgn": "sign", "cosec": "csc", "cotg": "cot", "tg": "tan",
    "asin": "arcsin", "acos": "arccos", "atan": "arctan",
}  # fmt: skip
FUNCTION_NAMES = frozenset({*UNARY, *BINARY, *AGGREGATES, *ALIASES})
