"""Real-valued formulas over a few primitive operations.

Equal formulas are the same object, so f(f(f(x))) and its derivatives are small graphs rather than
huge trees. Nothing is simplified except constants: x/x keeps its hole.
"""

from __future__ import annotations

import math
import threading
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from weakref import WeakValueDictionary

import numpy as np

from mathflow_models.plotting.arithmetic import EPSILON, OPERATIONS, Inexact
from mathflow_models.plotting.limits import MAX_OPERATIONS, PlotError


@dataclass(frozen=True, eq=False, repr=False)
class Formula:
    """A constant, a variable, an integral or one of `arithmetic.OPERATIONS`."""

    operation: str
    operands: tuple[Formula, ...]
    free: frozenset[str]
    """The names of the variables that it depends on."""
    value: float = math.nan
    error: float = 0.0
    name: str = ""
    """The name of a variable, or of the variable that an integral binds."""
    integrand: Formula | None = None

    @property
    def is_constant(self) -> bool:
        return self.operation == "constant"

    @cached_property
    def steps(self) -> list[Formula]:
        """Every part once, operands before their results."""
        return in_order([self])

    def __add__(self, other: Formula | float) -> Formula:
        return apply("add", self, other)

    def __sub__(self, other: Formula | float) -> Formula:
        return apply("add", self, -other)

    def __mul__(self, other: Formula | float) -> Formula:
        return apply("multiply", self, other)

    def __truediv__(self, other: Formula | float) -> Formula:
        return apply("divide", self, other)

    def __pow__(self, other: Formula | float) -> Formula:
        return apply("exp", other) if self is E else apply("power", self, other)

    def __neg__(self) -> Formula:
        return apply("negate", self)


_known: WeakValueDictionary[object, Formula] = WeakValueDictionary()
_known_lock = threading.Lock()


def _shared(new: Formula) -> Formula:
    """The one object for formulas that equal this one."""
    parts = tuple(map(id, (*new.operands, new.integrand)))
    key = (new.operation, parts, new.value.hex(), new.error.hex(), new.name)
    with _known_lock:
        return _known.setdefault(key, new)


def constant(value: float, error: float | None = None) -> Formula:
    """A number. Unless an error is given, only a whole number is taken to be exact."""
    value = float(value) + 0.0
    if not math.isfinite(value):
        error = 0.0
    elif error is None:
        error = 0.0 if _is_exact_integer(value) else EPSILON * abs(value)
    return _shared(Formula("constant", (), frozenset(), value, float(error)))


def _is_exact_integer(value: float) -> bool:
    return value.is_integer() and abs(value) < 2**53


def variable(name: str) -> Formula:
    return _shared(Formula("variable", (), frozenset({name}), name=name))


def apply(operation: str, *arguments: Formula | float) -> Formula:
    """One of `arithmetic.OPERATIONS` on formulas. On constants it is computed at once."""
    operands = tuple(a if isinstance(a, Formula) else constant(a) for a in arguments)
    if not all(operand.is_constant for operand in operands):
        free = frozenset[str]().union(*(operand.free for operand in operands))
        return _shared(Formula(operation, operands, free))
    with np.errstate(all="ignore"):
        numbers = (Inexact(np.asarray(o.value), np.asarray(o.error)) for o in operands)
        value, error = map(float, OPERATIONS[operation](*numbers))
    exact = (
        operation in ("add", "multiply", "power")
        and _is_exact_integer(value)
        and not any(operand.error for operand in operands)
    )
    return constant(value, 0.0 if exact else error)


def integral(integrand: Formula, name: str, low: Formula, high: Formula) -> Formula:
    """The integral over the variable `name`, from `low` to `high`."""
    free = (integrand.free - {name}) | low.free | high.free
    return _shared(Formula("integral", (low, high), free, name=name, integrand=integrand))


ZERO = constant(0)
ONE = constant(1)
UNDEFINED = constant(math.nan)
PI = constant(math.pi)
E = constant(math.e)
X = variable("x")
Y = variable("y")


def all_of(conditions: Iterable[Formula]) -> Formula:
    """The condition that all of these hold."""
    joint = ONE
    for condition in conditions:
        joint = condition if joint is ONE else apply("and", joint, condition)
    return joint


def any_of(conditions: Iterable[Formula]) -> Formula:
    """The condition that at least one of these holds."""
    either = ZERO
    for condition in conditions:
        either = condition if either is ZERO else apply("or", either, condition)
    return either


def restricted(formula: Formula, condition: Formula) -> Formula:
    """The formula, undefined wherever the condition does not hold."""
    return formula if condition is ONE else apply("select", condition, formula, UNDEFINED)


def in_order(
    formulas: Iterable[Formula],
    follow: Callable[[Formula], Iterable[Formula]] = lambda part: part.operands,
) -> list[Formula]:
    """The parts that `follow` reaches, operands first. A long sum is too deep to recurse over."""
    ordered: list[Formula] = []
    seen: set[Formula] = set()
    pending = [(formula, False) for formula in formulas]
    while pending:
        part, finished = pending.pop()
        if finished:
            ordered.append(part)
        elif part not in seen:
            seen.add(part)
            pending.append((part, True))
            pending.extend((operand, False) for operand in follow(part))
            if len(seen) > MAX_OPERATIONS:
                raise PlotError(f"Written out, this has more than {MAX_OPERATIONS} operations.")
    return ordered


def substitute(formula: Formula, replacements: Mapping[Formula, Formula]) -> Formula:
    """The formula with some parts replaced, all at once."""
    new = dict(replacements)
    for part in formula.steps:
        if part in new:
            continue
        operands = [new[operand] for operand in part.operands]
        if part.integrand is not None:
            outer = {old: to for old, to in replacements.items() if part.name not in old.free}
            new[part] = integral(substitute(part.integrand, outer), part.name, *operands)
        else:
            new[part] = apply(part.operation, *operands) if operands else part
    return new[formula]


def split_restrictions(formula: Formula) -> tuple[Formula, Formula]:
    """The formula without the restrictions that bind all of it, and their joint condition."""
    always_computed = in_order(
        [formula],
        lambda part: () if part.operation in ("select", "joined_slope") else part.operands,
    )
    gates = [
        part
        for part in always_computed
        if part.operation == "select" and part.operands[1:] == (ONE, UNDEFINED)
    ]
    condition = all_of(gate.operands[0] for gate in gates)
    return substitute(formula, dict.fromkeys(gates, ONE)), condition
