"""A generated question, and the LaTeX that it is written in."""

from dataclasses import dataclass
from fractions import Fraction


@dataclass(frozen=True)
class Graph:
    """A picture of `y = formula`, which shows neither the formula nor any labelled point."""

    formula: str


@dataclass(frozen=True)
class GraphQuestion:
    topic: str
    english: str
    persian: str
    right: str | Graph
    wrong: tuple[str | Graph, ...]
    stem: Graph | None = None


def number(value: int | Fraction) -> str:
    if value.denominator == 1:
        return str(value.numerator)
    return rf"{'-' if value < 0 else ''}\frac{{{abs(value.numerator)}}}{{{value.denominator}}}"


def plus(value: int | Fraction) -> str:
    """A constant term with its sign, or nothing for zero."""
    return "" if value == 0 else ("+" if value > 0 else "") + number(value)


def polynomial(*coefficients: int | Fraction) -> str:
    """From the highest power down."""
    text = ""
    for power, value in reversed(list(enumerate(reversed(coefficients)))):
        if value and power:
            factor = plus(value)[0] if abs(value) == 1 else plus(value)
            text += factor + ("x" if power == 1 else f"x^{{{power}}}")
    return (text + plus(coefficients[-1])).removeprefix("+") or "0"
