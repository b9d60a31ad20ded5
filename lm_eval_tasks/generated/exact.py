"""Exact answers: rational numbers, and rational multiples of a square root or of π."""

from dataclasses import dataclass, replace
from fractions import Fraction
from math import pi, sqrt

from lm_eval_tasks.facts import square_root


@dataclass(frozen=True)
class Exact:
    """The number `factor · √radicand`, times π if `has_pi`."""

    factor: Fraction
    radicand: int = 1
    has_pi: bool = False

    def __float__(self) -> float:
        return float(self.factor) * sqrt(self.radicand) * (pi if self.has_pi else 1)

    def __mul__(self, other: Fraction | int) -> "Exact":
        return replace(self, factor=self.factor * other)

    def __str__(self) -> str:
        numerator, denominator = self.factor.as_integer_ratio()
        irrational = f"√{self.radicand}" if self.radicand > 1 else ""
        if self.has_pi:
            irrational += "π"
        text = coefficient(numerator) + irrational if irrational and numerator else str(numerator)
        return text if denominator == 1 else f"{text}/{denominator}"


Number = Exact | Fraction | int
PI = Exact(Fraction(1), has_pi=True)


def exact(value: Number) -> Exact:
    return value if isinstance(value, Exact) else Exact(Fraction(value))


def root(value: Fraction | int) -> Exact:
    """The square root of a positive number, simplified."""
    ((monomial, factor),) = square_root(Fraction(value)).top.items()
    return Exact(factor, monomial.radicand)


def coefficient(value: int) -> str:
    """A factor as it is written before a variable, where 1 is left out."""
    return {1: "", -1: "-"}.get(value, str(value))


def signed(value: Fraction | int) -> str:
    """A term to append to a sum: " + 3", " - 3" or nothing."""
    return f" {'+' if value > 0 else '-'} {abs(value)}" if value else ""


def linear(slope: int, constant: int) -> str:
    """An expression in x, such as "2x - 3"."""
    return f"{coefficient(slope)}x{signed(constant)}"


def bracketed(value: Fraction | int) -> str:
    """A number that can follow an operator."""
    return f"({value})" if value < 0 or value.denominator > 1 else str(value)
