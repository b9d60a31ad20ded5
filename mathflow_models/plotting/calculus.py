"""Exact derivatives of formulas, and the places where a formula may stop being smooth."""

import math
from collections.abc import Callable, Iterable

from mathflow_models.plotting.formula import (
    ONE,
    PI,
    ZERO,
    Formula,
    any_of,
    apply,
    constant,
    in_order,
    integral,
    restricted,
    substitute,
    variable,
)

_TESTS = ("positive", "nonnegative", "zero", "nonzero")
_STEPS = ("floor", "sign", *_TESTS)


def slope(formula: Formula, name: str) -> Formula:
    """The derivative wherever the formula is smooth. Elsewhere its value means nothing."""
    slopes: dict[Formula, Formula] = {}
    for part in _smooth_parts([formula]):
        if name not in part.free:
            slopes[part] = ZERO
        elif part.operation == "variable":
            slopes[part] = ONE
        else:
            slopes[part] = _chain_rule(part, [slopes.get(o, ZERO) for o in part.operands], name)
    return slopes[formula]


def derivative(formula: Formula, name: str) -> Formula:
    """The derivative as a user means it: undefined outside the domain, at corners and at jumps."""
    result = apply("within", slope(formula, name), formula)
    joins = [
        apply("zero", switch)
        for part in _smooth_parts([formula])
        if part.operation in ("abs", *_STEPS) and name in part.free
        for switch in _switches_of(part)
    ]
    if not joins:
        return result
    at = variable(name)
    step = (apply("abs", at) + 1) * 1e-9
    sides = [
        substitute(f, {at: near}) for f in (result, formula) for near in (at - step, at + step)
    ]
    return apply("joined_slope", result, formula, any_of(joins), *sides)


def switches(formulas: Iterable[Formula]) -> list[Formula]:
    """Formulas whose zeros include every pole, hole, jump, corner and end of the domain.

    Inner ones come first, so each is smooth between the zeros of those before it.
    """
    found = (switch for part in _smooth_parts(formulas) for switch in _switches_of(part))
    return list(dict.fromkeys(switch for switch in found if switch.free))


def branch_markers(formulas: Iterable[Formula]) -> list[Formula]:
    """Step functions that differ between two points whenever a jump or a sign pole is between."""
    markers = []
    for part in _smooth_parts(formulas):
        if part.operation in _STEPS:
            markers.append(part)
        elif part.operation == "divide":
            markers.append(apply("sign", part.operands[1]))
        elif part.operation == "power" and part.operands[1].value < 0:
            markers.append(apply("sign", part.operands[0]))
    return [marker for marker in markers if marker.free]


def _smooth_parts(formulas: Iterable[Formula]) -> list[Formula]:
    # The other operands of a joined slope only probe the two sides of a join.
    return in_order(
        formulas, lambda p: p.operands[:1] if p.operation == "joined_slope" else p.operands
    )


def _switches_of(part: Formula) -> list[Formula]:
    match part.operation, part.operands:
        case "divide", (_, denominator):
            return [denominator]
        case "power", (base, exponent):
            return [] if exponent.value >= 0 and exponent.value.is_integer() else [base]
        case "floor", (u,):
            return [apply("sin", PI * u)]
        case "gamma", (u,):
            return [restricted(apply("sin", PI * u), apply("positive", -u + 0.5))]
        case "arcsin", (u,):
            return [u - 1, u + 1]
        case operation, (u,) if operation in ("ln", "abs", "sign", *_TESTS):
            return [u]
    return []


def _plus(a: Formula, b: Formula) -> Formula:
    if a is ZERO:
        return b
    return a if b is ZERO else a + b


def _times(a: Formula, b: Formula) -> Formula:
    if a is ZERO or b is ZERO:
        return ZERO
    if a is ONE:
        return b
    return a if b is ONE else a * b


def _one_power_lower(base: Formula, exponent: Formula) -> Formula:
    if exponent is constant(2):
        return base
    return ONE if exponent is ONE else base ** (exponent - 1)


def _chain_rule(part: Formula, slopes: list[Formula], name: str) -> Formula:
    """The slope of one operation, given the slopes of its operands."""
    if part.integrand is not None:
        low, high = part.operands
        bound = variable(part.name)
        at_low, at_high = (substitute(part.integrand, {bound: end}) for end in (low, high))
        inner = slope(part.integrand, name)
        inside = ZERO if inner is ZERO else integral(inner, part.name, low, high)
        return _plus(_plus(_times(at_high, slopes[1]), -_times(at_low, slopes[0])), inside)
    u, du = part.operands[0], slopes[0]
    v, dv = part.operands[-1], slopes[-1]
    match part.operation:
        case "add":
            return _plus(du, dv)
        case "multiply":
            return _plus(_times(du, v), _times(u, dv))
        case "divide":
            numerator = _plus(du, -_times(part, dv))
            return ZERO if numerator is ZERO else numerator / v
        case "power":
            lowered = _one_power_lower(u, v)
            return _plus(_times(_times(v, lowered), du), _times(part * apply("ln", u), dv))
        case "negate":
            return -du
        case "select":
            _, if_true, if_false = slopes
            if if_true is ZERO and if_false is ZERO:
                return ZERO
            return apply("select", u, if_true, if_false)
        case "within" | "joined_slope":
            return du
        case "polygamma":
            return _times(apply("polygamma", u + 1, v), dv)
        case operation if operation in (*_STEPS, "and", "or"):
            return ZERO
    return _times(_OUTER_SLOPES[part.operation](u), du)


_OUTER_SLOPES: dict[str, Callable[[Formula], Formula]] = {
    "abs": lambda u: apply("sign", u),
    "exp": lambda u: apply("exp", u),
    "ln": lambda u: ONE / u,
    "sin": lambda u: apply("cos", u),
    "cos": lambda u: -apply("sin", u),
    "tanh": lambda u: ONE - apply("tanh", u) ** 2,
    "arcsin": lambda u: (ONE - u**2) ** -0.5,
    "arctan": lambda u: ONE / (u**2 + 1),
    "gamma": lambda u: apply("gamma", u) * apply("polygamma", 0, u),
    "erf": lambda u: apply("exp", -(u**2)) * (2 / math.sqrt(math.pi)),
}
