"""One spelling for each equation, whichever way round it was written."""

import re
from fractions import Fraction
from itertools import groupby
from math import gcd, lcm

from lm_eval_tasks.facts import names
from lm_eval_tasks.facts.algebra import UNIT, Monomial, Polynomial, Quotient, multiply, reciprocal

_SUPERSCRIPTS = str.maketrans("2345678", "²³⁴⁵⁶⁷⁸")
_RIGHT_ANGLE = re.compile(rf"∠({names.POINT})({names.POINT})({names.POINT}) = 90°")
_DEGREES = ("∠", "arc(")
_PI = Monomial(("π",))


def is_quantity(symbol: str) -> bool:
    """Whether a symbol measures the figure, as AB and radius do, unlike x, π and sin(x)."""
    return bool(re.search(r"[A-Z∠]|[a-z]{4}", symbol))


def perpendicular(first: str, second: str) -> str:
    """The canonical fact that two lines are perpendicular."""
    return " ⊥ ".join(sorted((names.segment(first), names.segment(second))))


def spell_equation(zero: Polynomial) -> str | None:
    """The canonical form of `zero = 0`, or None if it says nothing about any symbol."""
    if not any(symbol != "π" for monomial in zero for symbol in monomial.symbols):
        return None
    subject = _subject(zero)
    lead = subject or min(zero, key=_order)
    zero = multiply(zero, reciprocal(lead.radicand, zero[lead]))
    if subject:
        left = {Monomial(subject.symbols): Fraction(1)}
    else:
        scale = Fraction(
            lcm(*(value.denominator for value in zero.values())),
            gcd(*(value.numerator for value in zero.values())),
        )
        zero = {monomial: value * scale for monomial, value in zero.items()}
        left = {m: value for m, value in zero.items() if value > 0 and not m.is_constant}
    right = {monomial: -value for monomial, value in zero.items() if monomial not in left}

    angular = all(len(m.symbols) == 1 and m.symbols[0].startswith(_DEGREES) for m in left)
    if angular and right.keys() == {_PI}:
        right = {UNIT: right[_PI] * 180}
    value = spell(right)
    if angular and not any(is_quantity(symbol) for m in right for symbol in m.symbols):
        value = f"({value})°" if len(right) > 1 else f"{value}°"
    equation = f"{spell(left)} = {value}"
    if match := _RIGHT_ANGLE.fullmatch(equation):
        return perpendicular(match[1] + match[2], match[2] + match[3])
    return equation


def _subject(zero: Polynomial) -> Monomial | None:
    """The term to solve for: the only quantity, or else y, or else the only variable."""
    unknown = [m for m in zero if not m.is_constant]
    for candidates in (
        [m for m in unknown if any(map(is_quantity, m.symbols))],
        [m for m in unknown if "y" in m.symbols],
        unknown,
    ):
        if candidates:
            is_one_symbol = len(candidates) == 1 and len(candidates[0].symbols) == 1
            return candidates[0] if is_one_symbol else None
    return None


def _order(monomial: Monomial) -> tuple[bool, int, tuple[str, ...], int]:
    """Terms go from the highest degree to the constants."""
    return monomial.is_constant, -len(monomial.symbols), monomial.symbols, monomial.radicand


def spell(polynomial: Polynomial) -> str:
    """The canonical form of a polynomial."""
    text = ""
    for monomial in sorted(polynomial, key=_order):
        value = polynomial[monomial]
        if text:
            text += " - " if value < 0 else " + "
        elif value < 0:
            text = "-"
        text += _spell_term(abs(value), monomial)
    return text or "0"


def spell_quotient(value: Quotient) -> str:
    """The canonical form of an expression's value."""
    if value.bottom == {UNIT: 1}:
        return spell(value.top)
    return f"({spell(value.top)})/({spell(value.bottom)})"


def _spell_term(value: Fraction, monomial: Monomial) -> str:
    factors = [f"√{monomial.radicand}"] if monomial.radicand > 1 else []
    for symbol, repeats in groupby(monomial.symbols):
        power = len(list(repeats))
        factors.append(symbol + (str(power).translate(_SUPERSCRIPTS) if power > 1 else ""))
    if not factors and value.denominator > 1 and 1000 % value.denominator == 0:
        whole, thousandths = divmod(int(value * 1000), 1000)
        return f"{whole}.{thousandths:03}".rstrip("0")
    text = "·".join(factors)
    if value.numerator != 1 or not factors:
        # The dot keeps 2·m from being read back as two metres.
        dot = "·" if re.match("m(?![a-z])", text) else ""
        text = f"{value.numerator}{dot}{text}"
    return text if value.denominator == 1 else f"{text}/{value.denominator}"
