"""Compute with expressions: exactly while they are rational, in floating point after that."""

import cmath
import math
import random
from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction
from functools import lru_cache, reduce
from itertools import cycle, islice

from lm_eval_tasks.grading.reading.expressions import Expression, Operation, variables

Number = Fraction | complex
Point = Mapping[str, Number]

_MAX_BITS = 20_000
_MAX_TERMS = 200
#: The key under which a point counts the terms of the series around it. No variable is so named.
_TERMS = "terms so far"
_NOISE = 1e-13
_TOLERANCE = 1e-11
# For each sample point, the signs that its variables take in turn, and the bound on their size.
# Three lie between 0 and 1, where alone inverse sines and their like are real.
_SAMPLES = [("+", 3), ("-", 3), ("+-", 3), ("-+", 3), ("+", 40), ("-", 40), *[("+", 1)] * 3]
_CONSTANTS: Point = {"π": complex(math.pi), "e": complex(math.e), "i": 1j, "∞": complex(math.inf)}
_FUNCTIONS: dict[str, Callable[[complex], complex]] = {
    "sin": cmath.sin, "cos": cmath.cos, "tan": cmath.tan, "tg": cmath.tan,
    "cot": lambda z: 1 / cmath.tan(z), "ctg": lambda z: 1 / cmath.tan(z),
    "sec": lambda z: 1 / cmath.cos(z), "csc": lambda z: 1 / cmath.sin(z),
    "arcsin": cmath.asin, "arccos": cmath.acos, "arctan": cmath.atan,
    "sinh": cmath.sinh, "cosh": cmath.cosh, "tanh": cmath.tanh,
    "ln": cmath.log, "log": cmath.log10, "lg": cmath.log10, "exp": cmath.exp,
}  # fmt: skip


def evaluate(expression: Expression, point: Point | None = None) -> Number | None:
    """The value, or None if it is undefined, too large, or beyond floating-point precision."""
    try:
        value = _value(expression, point or {})
    except (ArithmeticError, ValueError):
        return None
    return None if isinstance(value, complex) and cmath.isnan(value) else value


def overflows(expression: Expression) -> bool:
    """Whether a constant is astronomically large, like a tower of powers."""
    try:
        _value(expression, {})
    except (ArithmeticError, ValueError) as error:
        return isinstance(error, OverflowError)
    return False


def real_value(expression: Expression | None) -> float | None:
    """The value of a real constant."""
    value = None if expression is None else evaluate(expression)
    try:
        return None if value is None or value.imag else float(value.real)
    except OverflowError:
        return None


def close(a: Number, b: Number) -> bool:
    """Whether two numbers are equal: exactly if both are rational, or else but for noise."""
    if isinstance(a, Fraction) and isinstance(b, Fraction):
        return a == b
    try:
        return cmath.isclose(a, b, rel_tol=_TOLERANCE)
    except OverflowError:
        return False


def sample_points(*expressions: Expression) -> Iterator[dict[str, Number]]:
    """Fixed, irregular values for the variables. Signs vary, to tell `|x|` from `x`."""
    names = sorted(frozenset().union(*map(variables, expressions)))
    return (dict(zip(names, values, strict=True)) for values in _samples(len(names)))


@lru_cache(maxsize=64)
def _samples(count: int) -> list[list[Fraction]]:
    if not count:
        return [[]]
    generator = random.Random(0)

    def drawn(sign: str, bound: int) -> Fraction:
        size = Fraction(generator.randrange(101, bound * 1009), 1009)
        return size if sign == "+" else -size

    irregular = [
        [drawn(sign, bound) for sign in islice(cycle(signs), count)] for signs, bound in _SAMPLES
    ]
    # Whole numbers, for (-1)^n and n!, which have no real value elsewhere.
    whole = [[Fraction(start + 2 * index) for index in range(count)] for start in (3, 4, 7)]
    # In one order alone, any two binomials could both be 0.
    if count > 1:
        whole += [values[::-1] for values in whole]
    return irregular + whole


def identical(a: Expression | None, b: Expression | None) -> bool | None:
    """Whether two expressions have the same value wherever both are defined."""
    if a is None or b is None:
        return None
    if a == b:
        return True
    agreements = disagreements = 0
    needed = 3 if variables(a) or variables(b) else 1
    for point in sample_points(a, b):
        first, second = evaluate(a, point), evaluate(b, point)
        if first is None or second is None:
            continue
        if close(first, second):
            agreements += 1
        elif first.imag or second.imag:
            # Outside the real domain, 2 ln x and ln x² differ only by a choice of branch.
            disagreements += 1
        else:
            return False
    if agreements >= needed:
        return True
    return False if disagreements >= needed else None


def constant_ratio(a: Expression, b: Expression) -> complex | None:
    """The non-zero number k for which a = k b everywhere, if there is one."""
    ratios = []
    for point in sample_points(a, b):
        first, second = evaluate(a, point), evaluate(b, point)
        if first is None or second is None or not (first or second):
            continue
        try:
            ratios.append(complex(first / second))
        except ArithmeticError:
            return None
        if not ratios[0] or not close(ratios[-1], ratios[0]):
            return None
    return ratios[0] if len(ratios) >= 3 else None


def _value(expression: Expression, point: Point) -> Number:
    if isinstance(expression, str):
        value = point.get(expression, _CONSTANTS.get(expression))
        if value is None:
            raise ValueError(expression)
        return value
    if not isinstance(expression, Operation):
        return expression
    if expression.name in ("sum", "product"):
        return _series(expression, point)
    operands = [_value(operand, point) for operand in expression.operands]
    match expression.name, operands:
        case "+", _:
            return reduce(_add, operands)
        case "*", _:
            return reduce(_multiply, operands)
        case "^", [base, exponent]:
            return _power(base, exponent)
        case "negate", [x]:
            return -x
        case "reciprocal", [x]:
            return 1 / x
        case "abs", [x]:
            return abs(x) if isinstance(x, Fraction) else complex(abs(x))
        case "floor", [x]:
            return Fraction(math.floor(x.real))
        case "ceil", [x]:
            return Fraction(math.ceil(x.real))
        case "factorial", [x]:
            return Fraction(math.factorial(_small_integer(x)))
        case "binomial", [n, k]:
            return Fraction(math.comb(_small_integer(n), _small_integer(k)))
    argument = complex(operands[0]) + 0j
    result = _FUNCTIONS[expression.name](argument)
    # sin π must be 0, since tolerances are relative.
    if expression.name != "exp" and abs(result) < _NOISE < 1e-6 * abs(argument):
        return Fraction(0)
    return result


def _series(series: Operation, point: Point) -> Number:
    index, first, last, term = series.operands
    low, high = (_small_integer(_value(end, point)) for end in (first, last))
    values = range(low, high + 1)
    # The terms of series within series multiply, so each outer one counts against the limit.
    outer = point.get(_TERMS, Fraction(1))
    if len(values) * outer.real > _MAX_TERMS:
        raise ValueError(series)
    inner = {**point, _TERMS: len(values) * outer}
    terms = (_value(term, {**inner, str(index): Fraction(value)}) for value in values)
    if series.name == "sum":
        return reduce(_add, [Fraction(0), *terms])
    return reduce(_multiply, [Fraction(1), *terms])


def _small_integer(x: Number) -> int:
    if not isinstance(x, Fraction) or x.denominator != 1 or x > 2100:
        raise ValueError(x)
    return x.numerator


def _bits(x: Fraction) -> int:
    return x.numerator.bit_length() + x.denominator.bit_length()


def _bounded(x: Number) -> Number:
    if not isinstance(x, complex) and _bits(x) > _MAX_BITS:
        raise OverflowError
    return x


def _add(a: Number, b: Number) -> Number:
    total = a + b
    if isinstance(total, Fraction) or cmath.isinf(total):
        return _bounded(total)
    smaller, larger = sorted((abs(complex(a)), abs(complex(b))))
    if 0 < smaller < 100 * _TOLERANCE * larger:
        raise FloatingPointError  # The smaller term would vanish within the tolerance.
    return Fraction(0) if abs(total) < _NOISE * larger else total


def _multiply(a: Number, b: Number) -> Number:
    product = a * b
    if isinstance(product, complex) and (cmath.isinf(product) or (a and b and not product)):
        raise OverflowError
    return _bounded(product)


def _power(base: Number, exponent: Number) -> Number:
    if isinstance(exponent, Fraction):
        if isinstance(base, Fraction) and exponent.denominator == 1:
            if (_bits(base) - 2) * abs(exponent.numerator) > _MAX_BITS:
                raise OverflowError
            return base**exponent.numerator
        if exponent.denominator in (3, 5, 7, 9) and not base.imag and base.real < 0:
            # At school the cube root of -8 is -2.
            return _power(-base, exponent) * (-1 if exponent.numerator % 2 else 1)
    # Adding 0j clears a negative zero, which would put a root on the other branch.
    result = (complex(base) + 0j) ** complex(exponent)
    if base and not result:
        raise OverflowError
    return complex(result.real) if abs(result.imag) < _NOISE * abs(result) else result
