"""Turns syntax into formulas: names are looked up, calls and sums written out, lists spread."""

import math
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from itertools import count, pairwise
from typing import NamedTuple, TypeAlias

from lark import Token, Tree

from mathflow_models.plotting import functions
from mathflow_models.plotting.calculus import derivative
from mathflow_models.plotting.formula import (
    ONE,
    PI,
    UNDEFINED,
    ZERO,
    E,
    Formula,
    all_of,
    apply,
    constant,
    integral,
    substitute,
    variable,
)
from mathflow_models.plotting.grammar import Syntax, branches
from mathflow_models.plotting.limits import (
    MAX_DERIVATIVE_ORDER,
    MAX_LIST,
    MAX_TERMS,
    Budget,
    PlotError,
)


class Point(NamedTuple):
    """A pair of coordinates."""

    x: Formula
    y: Formula


Item: TypeAlias = Formula | Point
Value: TypeAlias = Item | list[Item]
Scope: TypeAlias = Mapping[str, Value]

CONSTANTS = {"pi": PI, "tau": PI * 2, "e": E, "infty": constant(math.inf)}
_TESTS = {
    "=": "zero", "!=": "nonzero",
    "<": "positive", ">": "positive",
    "<=": "nonnegative", ">=": "nonnegative",
}  # fmt: skip
_MAX_DEPTH = 100
_STEP_WORK = 2000


@dataclass(frozen=True)
class Definition:
    """The right side of `a=...` or of `f(x)=...`, with any parameters."""

    parameters: tuple[str, ...]
    body: Syntax


@dataclass
class Definitions:
    """What the expressions of one call define, in any order."""

    usable: dict[str, Definition] = field(default_factory=dict)
    broken: set[str] = field(default_factory=set)
    """The names whose definitions were rejected."""


def spread(operation: Callable[..., Item], *values: Value, points: bool = False) -> Value:
    """Applies an operation to numbers, element by element where some are lists.

    With `points`, it is also applied to each coordinate of a point.
    """
    lengths = {len(value) for value in values if isinstance(value, list)}
    if len(lengths) > 1:
        raise PlotError("Lists that are combined must have the same length.")
    results = []
    for index in range(max(lengths, default=1)):
        items = [value[index] if isinstance(value, list) else value for value in values]
        if not any(isinstance(item, Point) for item in items):
            results.append(operation(*items))
        elif points:
            xs = [item.x if isinstance(item, Point) else item for item in items]
            ys = [item.y if isinstance(item, Point) else item for item in items]
            results.append(Point(_number(operation(*xs)), _number(operation(*ys))))
        else:
            raise PlotError("A point is used where a number is needed.")
    return results if lengths else results[0]


def comparison(symbol: str, left: Formula, right: Formula) -> Formula:
    """A test on a difference, which is positive on the side where an inequality holds."""
    difference = right - left if "<" in symbol else left - right
    return apply(_TESTS[symbol], difference)


def _number(value: Value) -> Formula:
    if not isinstance(value, Formula):
        raise PlotError("A list or a point is used where one number is needed.")
    return value


def _whole_number(value: Value, role: str) -> int:
    number = _number(value)
    if not math.isfinite(number.value) or abs(number.value - round(number.value)) > 1e-9:
        raise PlotError(f"{role} must be a fixed, finite whole number.")
    return round(number.value)


class Reader:
    """Gives the value of syntax. A name that nothing defines becomes a free variable."""

    def __init__(self, definitions: Definitions, budget: Budget) -> None:
        self.warnings: list[str] = []
        self._definitions = definitions
        self._budget = budget
        self._expanding: list[str] = []
        self._depth = 0
        self._serial = count()

    def read(self, tree: Syntax, scope: Scope) -> Value:
        """The value of an expression, in which `scope` binds parameters and indices."""
        self._depth += 1
        if self._depth > _MAX_DEPTH:
            raise PlotError("The expression and the definitions it uses are nested too deeply.")
        value = self._dispatch(tree, scope)
        self._budget.spend(_STEP_WORK * (len(value) if isinstance(value, list) else 1))
        self._depth -= 1
        return value

    def condition(self, relation: Syntax, scope: Scope) -> Value:
        """The truth of a comparison, or of a chain of them such as `0<x<1`."""
        symbols = [str(child) for child in relation.children[1::2]]
        if not symbols:
            raise PlotError(r"A condition needs a comparison, as in \{x<0:-x,x\}.")

        def chain(*sides: Formula) -> Formula:
            pairs = zip(symbols, pairwise(sides), strict=True)
            return all_of(comparison(symbol, *pair) for symbol, pair in pairs)

        return spread(chain, *(self.read(side, scope) for side in branches(relation)))

    def _dispatch(self, tree: Syntax, scope: Scope) -> Value:
        first = tree.children[0]
        match tree.data:
            case "number":
                return constant(float(str(first)))
            case "name":
                return self._name(str(first), scope)
            case "sum" | "term":
                return self._chain(tree, scope)
            case "call":
                return self._call(tree, scope)
            case "cases":
                return self._cases(tree, scope)
            case "series":
                return self._series(tree, scope)
            case "integral":
                return self._integral(tree, scope)
            case "derivative":
                # The token is the variable's letter, once for each order.
                name = str(first)[:1]
                order = len(str(first))
                body = branches(tree)[0]
                at = self._name(name, scope)
                return self._derive(lambda u: self.read(body, {**scope, name: u}), order, at)
        parts = [self.read(part, scope) for part in branches(tree)]
        match tree.data:
            case "sign":
                return spread(operator.neg, *parts, points=True) if first == "-" else parts[0]
            case "round_brackets":
                if len(parts) > 2:
                    raise PlotError("A point has two coordinates. A list is written [1,2,3].")
                return spread(Point, *parts) if len(parts) == 2 else parts[0]
            case "list":
                return self._list(parts)
            case "range":
                return _range([_number(part).value for part in parts])
        return spread(_OPERATORS[tree.data], *parts)

    def _name(self, name: str, scope: Scope) -> Value:
        if name in scope:
            return scope[name]
        if name in self._definitions.usable or name in self._definitions.broken:
            return self._expand(name, [])
        return CONSTANTS.get(name) or variable(name)

    def _expand(self, name: str, arguments: Sequence[Value]) -> Value:
        """The value of a defined name, with the arguments in place of its parameters."""
        if name not in self._definitions.usable:
            raise PlotError(f"It uses {name}, whose definition was rejected.")
        if name in self._expanding:
            raise PlotError(f"{name} is defined in terms of itself.")
        definition = self._definitions.usable[name]
        if len(arguments) != len(definition.parameters):
            raise PlotError(f"{name} takes {len(definition.parameters)} argument(s).")
        self._expanding.append(name)
        value = self.read(definition.body, dict(zip(definition.parameters, arguments, strict=True)))
        self._expanding.pop()
        return value

    def _chain(self, tree: Syntax, scope: Scope) -> Value:
        """A sum or a product, from left to right. No symbol stands between adjacent factors."""
        result: Value | None = None
        symbol = ""
        previous = tree
        for child in tree.children:
            if isinstance(child, Token):
                symbol = str(child) if child.type == "SIGN" else child.type
                continue
            value = self.read(child, scope)
            if result is None:
                result = value
            elif not symbol and previous.data == "name" and _is_index(result, child):
                result = _element(result, value)
            elif not symbol and _is_mixed_number(previous, child):
                raise PlotError(r"A mixed number is ambiguous. Put + or \cdot before the fraction.")
            else:
                result = _combine(symbol, result, value)
            symbol = ""
            previous = child
        assert result is not None
        return result

    def _list(self, parts: list[Value]) -> Value:
        items = [part for part in parts if not isinstance(part, list)]
        if len(items) < len(parts):
            if len(parts) == 1:
                return parts[0]
            raise PlotError("A list cannot hold another list.")
        if len(items) > MAX_LIST:
            raise PlotError(f"A list may have at most {MAX_LIST} elements.")
        if len(items) == 1 and isinstance(items[0], Formula) and items[0].free:
            self.warnings.append("Square brackets do not round down. For that, write floor(x).")
            return items[0]
        return items

    def _cases(self, tree: Syntax, scope: Scope) -> Value:
        tests: list[tuple[Value, Value]] = []
        result: Value = UNDEFINED
        for branch in branches(tree):
            relation, *value = branches(branch)
            is_otherwise = not value and len(relation.children) == 1 and branch is tree.children[-1]
            if is_otherwise:
                result = self.read(branches(relation)[0], scope)
            else:
                holds = self.condition(relation, scope)
                tests.append((holds, self.read(value[0], scope) if value else ONE))
        if result is UNDEFINED and all(value is ONE for _, value in tests):
            # Several alternatives in one restriction stay one restriction.
            either = reduce(lambda a, b: spread(_or, a, b), (holds for holds, _ in tests))
            tests = [(either, ONE)]
        for holds, chosen in reversed(tests):
            result = spread(lambda *f: apply("select", *f), holds, chosen, result, points=True)
        return result

    def _series(self, tree: Syntax, scope: Scope) -> Value:
        symbol, index, relation = map(str, tree.children[:3])
        *limits, body = branches(tree)
        if relation != "=":
            raise PlotError(rf"Give the first index with =, as in {symbol}_{{n=1}}^{{5}}n.")
        low, high = (_whole_number(self.read(e, scope), f"Each limit of {symbol}") for e in limits)
        if high - low >= MAX_TERMS:
            raise PlotError(f"{symbol} may have at most {MAX_TERMS} terms.")
        is_sum = symbol == r"\sum"
        result: Value = ZERO if is_sum else ONE
        for n in range(low, high + 1):
            term = self.read(body, {**scope, index: constant(n)})
            result = _combine("+" if is_sum else "TIMES", result, term)
        return result

    def _fresh(self) -> Formula:
        """A variable that no expression can name."""
        return variable(f"#{next(self._serial)}")

    def _integral(self, tree: Syntax, scope: Scope) -> Value:
        low, high, body = branches(tree)
        u = self._fresh()

        def build(integrand: Formula, start: Formula, end: Formula) -> Formula:
            if math.isinf(start.value) or math.isinf(end.value):
                # t = tan(u) maps an infinite range onto a finite one.
                tangent = functions.UNARY["tan"](u)
                integrand = substitute(integrand, {u: tangent}) * (tangent**2 + 1)
                start, end = apply("arctan", start), apply("arctan", end)
            if start.free and not end.free:
                return -integral(integrand, u.name, end, start)
            return integral(integrand, u.name, start, end)

        inside = self.read(body, {**scope, str(tree.children[-1]): u})
        return spread(build, inside, self.read(low, scope), self.read(high, scope))

    def _derive(self, function: Callable[[Formula], Value], order: int, at: Value) -> Value:
        if not 1 <= order <= MAX_DERIVATIVE_ORDER:
            raise PlotError(f"The order of a derivative must be from 1 to {MAX_DERIVATIVE_ORDER}.")
        u = self._fresh()

        def build(formula: Formula, point: Formula) -> Formula:
            for _ in range(order):
                formula = derivative(formula, u.name)
                self._budget.spend(2 * _STEP_WORK * len(formula.steps))
            return substitute(formula, {u: point})

        return spread(build, function(u), at)

    def _call(self, tree: Syntax, scope: Scope) -> Value:
        head, argument = branches(tree)
        name = str(head.children[0])
        order = len(branches(head)[0].children)  # The number of primes.
        base, exponent = (
            self.read(part, scope) if isinstance(part, Tree) else None for part in head.children[2:]
        )
        given = branches(argument) if argument.data == "round_brackets" else [argument]
        arguments = [self.read(part, scope) for part in given]
        factor: Value = ONE
        if name in ("asin", "acos", "atan") and ("a" in scope or "a" in self._definitions.usable):
            # Where a is defined, asin(x) is a times sin(x).
            name = name.removeprefix("a")
            factor = self._name("a", scope)
        name = functions.ALIASES.get(name, name)
        if exponent is constant(-1):
            if f"arc{name}" not in functions.UNARY:
                raise PlotError(f"{name}^{{-1}} is not supported. Plot the inverse as x={name}(y).")
            name = f"arc{name}"
            exponent = None
        if base is not None and name != "log":
            raise PlotError(f"Only log takes a base, not {name}.")

        def call(*values: Value) -> Value:
            if base is not None and len(values) == 1:
                return spread(functions.logarithm, values[0], base)
            if name in functions.FUNCTION_NAMES:
                return _built_in(name, values)
            return self._expand(name, values)

        if order and len(arguments) != 1:
            raise PlotError("A prime needs a function of one variable.")
        result = self._derive(call, order, arguments[0]) if order else call(*arguments)
        if exponent is not None:
            result = spread(operator.pow, result, exponent)
        return result if factor is ONE else _combine("TIMES", factor, result)


def _root(*parts: Formula) -> Formula:
    """The root of the last part. Any part before it is the index."""
    index = parts[0] if len(parts) == 2 else constant(2)
    return parts[-1] ** (ONE / index)


_OPERATORS: dict[str, Callable[..., Formula]] = {
    "raised": operator.pow,
    "fraction": operator.truediv,
    "root": _root,
    "factorial": functions.factorial,
    "degrees": lambda u: u * PI / 180,
    "percent": lambda u: u / 100,
    **{name: functions.UNARY[name] for name in ("abs", "floor", "ceil")},
}


def _or(a: Formula, b: Formula) -> Formula:
    return apply("or", a, b)


def _holds_points(value: Value) -> bool:
    return isinstance(value[0] if isinstance(value, list) else value, Point)


def _combine(symbol: str, left: Value, right: Value) -> Value:
    """Add, subtract, divide or multiply. Points add to points, and scale by numbers."""
    left_is_point, right_is_point = _holds_points(left), _holds_points(right)
    if symbol in ("+", "-"):
        operation = operator.add if symbol == "+" else operator.sub
        return spread(operation, left, right, points=left_is_point and right_is_point)
    if symbol == "OVER":
        return spread(operator.truediv, left, right, points=not right_is_point)
    return spread(operator.mul, left, right, points=left_is_point != right_is_point)


def _built_in(name: str, values: Sequence[Value]) -> Value:
    if name in functions.AGGREGATES:
        aggregate = functions.AGGREGATES[name]
        if len(values) == 1 and isinstance(values[0], list):
            return aggregate([_number(item) for item in values[0]])
        return spread(lambda *items: aggregate(items), *values)
    wanted = 1 if name in functions.UNARY else 2
    if len(values) != wanted:
        advice = r" Give a base as \log_{2}(x)." if name == "log" else ""
        raise PlotError(f"{name} takes {wanted} argument(s), not {len(values)}.{advice}")
    return spread(functions.UNARY.get(name) or functions.BINARY[name], *values)


def _range(given: list[float]) -> Value:
    """The list for [1...5] or [1,3,...,9], from the numbers that are written."""
    start, end = given[0], given[-1]
    step = given[1] - start if len(given) > 2 else math.copysign(1, end - start)
    steps = (end - start) / step if step else math.nan
    uneven = any(abs(b - a - step) > 1e-9 * abs(step) for a, b in pairwise(given[:-1]))
    if uneven or not 0 <= steps < MAX_LIST:
        raise PlotError(f"A range needs fixed, evenly spaced numbers, at most {MAX_LIST} of them.")
    return [constant(start) + constant(step) * n for n in range(int(steps + 1e-9) + 1)]


def _is_index(left: Value, right: Syntax) -> bool:
    return isinstance(left, list) and right.data == "list" and len(right.children) == 1


def _element(items: Value, position: Value) -> Value:
    assert isinstance(items, list)
    index = _whole_number(position[0] if isinstance(position, list) else position, "An index")
    return items[index - 1] if 1 <= index <= len(items) else UNDEFINED


def _is_mixed_number(left: Syntax, right: Syntax) -> bool:
    if left.data == "sign":
        left = branches(left)[0]
    parts = [left, *branches(right)]
    return right.data == "fraction" and all(
        part.data == "number" and str(part.children[0]).isdigit() for part in parts
    )
