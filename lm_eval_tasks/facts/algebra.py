"""Exact arithmetic on quotients of polynomials, small enough to be safe on any input.

SymPy would do, but it takes a second to import and has no bound on its running time.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fractions import Fraction
from math import gcd, isqrt, prod, sqrt
from typing import NamedTuple

MAX_TERMS = 24
MAX_DEGREE = 8
MAX_BITS = 96
MAX_RADICAND = 10**6


class UnreadableExpression(ValueError):
    """The text is no expression, is undefined, or is larger than any fact in a diagram."""


class Monomial(NamedTuple):
    """The square root of a square-free number, times symbols in sorted order."""

    symbols: tuple[str, ...] = ()
    radicand: int = 1

    @property
    def is_constant(self) -> bool:
        """Whether it has no symbol, or only π."""
        return self.symbols in ((), ("π",))


Polynomial = dict[Monomial, Fraction]
UNIT = Monomial()


def collect(terms: Iterable[tuple[Monomial, Fraction]]) -> Polynomial:
    """The sum of some terms, without those that cancel."""
    total: Polynomial = {}
    for monomial, coefficient in terms:
        total[monomial] = total.get(monomial, 0) + coefficient
    return {monomial: value for monomial, value in total.items() if value}


def multiply(left: Polynomial, right: Polynomial) -> Polynomial:
    """The product of two polynomials. It is refused if it is too large."""
    terms = []
    for one, a in left.items():
        for other, b in right.items():
            square = gcd(one.radicand, other.radicand)
            symbols = tuple(sorted(one.symbols + other.symbols))
            radicand = one.radicand * other.radicand // square**2
            terms.append((Monomial(symbols, radicand), a * b * square))
    return _bounded(collect(terms))


def reciprocal(radicand: int, coefficient: Fraction) -> Polynomial:
    """1 / (coefficient × √radicand), with the root moved out of the denominator."""
    return {Monomial((), radicand): 1 / (coefficient * radicand)}


def _bounded(polynomial: Polynomial) -> Polynomial:
    if len(polynomial) > MAX_TERMS or any(
        len(monomial.symbols) > MAX_DEGREE
        or monomial.radicand > MAX_RADICAND
        or max(value.numerator.bit_length(), value.denominator.bit_length()) > MAX_BITS
        for monomial, value in polynomial.items()
    ):
        raise UnreadableExpression("too large")
    return polynomial


@dataclass(frozen=True)
class Quotient:
    """One polynomial divided by another: the exact value of an expression."""

    top: Polynomial
    bottom: Polynomial

    @staticmethod
    def number(value: Fraction | int, radicand: int = 1) -> "Quotient":
        return Quotient(collect([(Monomial((), radicand), Fraction(value))]), {UNIT: Fraction(1)})

    @staticmethod
    def symbol(name: str) -> "Quotient":
        return Quotient({Monomial((name,)): Fraction(1)}, {UNIT: Fraction(1)})

    def __add__(self, other: "Quotient") -> "Quotient":
        if self.bottom == other.bottom:
            return Quotient(_bounded(collect([*self.top.items(), *other.top.items()])), self.bottom)
        left, right = multiply(self.top, other.bottom), multiply(other.top, self.bottom)
        top = _bounded(collect([*left.items(), *right.items()]))
        return Quotient(top, multiply(self.bottom, other.bottom))

    def __neg__(self) -> "Quotient":
        return Quotient({monomial: -value for monomial, value in self.top.items()}, self.bottom)

    def __sub__(self, other: "Quotient") -> "Quotient":
        return self + -other

    def __mul__(self, other: "Quotient") -> "Quotient":
        return Quotient(multiply(self.top, other.top), multiply(self.bottom, other.bottom))

    def __truediv__(self, other: "Quotient") -> "Quotient":
        if not other.top:
            raise UnreadableExpression("division by zero")
        (monomial, value), *rest = other.top.items()
        if rest or monomial.symbols:
            return self * Quotient(other.bottom, other.top)
        inverse = multiply(other.bottom, reciprocal(monomial.radicand, value))
        return Quotient(multiply(self.top, inverse), self.bottom)

    def __pow__(self, exponent: int) -> "Quotient":
        if abs(exponent) > MAX_DEGREE:
            raise UnreadableExpression("too large")
        one = Quotient.number(1)
        power = prod([self] * abs(exponent), start=one)
        return power if exponent >= 0 else one / power

    @property
    def symbols(self) -> set[str]:
        return {name for monomial in (*self.top, *self.bottom) for name in monomial.symbols}

    @property
    def rational(self) -> Fraction | None:
        """The value, if it is a rational number."""
        if self.top.keys() <= {UNIT} and self.bottom.keys() == {UNIT}:
            return self.top.get(UNIT, Fraction(0)) / self.bottom[UNIT]
        return None

    def evaluate(self, value_of: Callable[[str], float]) -> float:
        """The value in floating point, given that of each symbol."""
        top, bottom = (
            sum(
                float(value) * sqrt(monomial.radicand) * prod(map(value_of, monomial.symbols))
                for monomial, value in polynomial.items()
            )
            for polynomial in (self.top, self.bottom)
        )
        return top / bottom


def square_root(value: Fraction) -> Quotient:
    """The exact root of a rational number, with every square taken out from under the sign."""
    whole = value.numerator * value.denominator
    if not 0 <= whole <= MAX_RADICAND:
        raise UnreadableExpression("no square root")
    if whole == 0:
        return Quotient.number(0)
    outside = next(n for n in range(isqrt(whole), 0, -1) if whole % (n * n) == 0)
    return Quotient.number(Fraction(outside, value.denominator), whole // outside**2)
