"""A generated question, and the LaTeX that it is written in."""

from dataclasses import dataclass
from fractions import Fraction


@dataclass(frozen=True)
class Graph:
    """A picture of `y = formula`, which shows neither the formula nor any labelled point."""

    formula: str


@dataclass(frozen=True)
class GraphQuestion:
    """A question with its right option, its wrong ones, and any picture in its stem."""

    topic: str
    english: str
    persian: str
    right: str | Graph
    wrong: tuple[str | Graph, ...]
    stem: Graph | None = None


def number(value: int | Fraction) -> str:
    if value.denominator == 1:
        return str(value.numerator)
    sign = "-" if value < 0 else ""
    return rf"{sign}\frac{{{abs(value.numerator)}}}{{{value.denominator}}}"


def plus(value: int | Fraction) -> str:
    """A constant term with its sign, or nothing for zero."""
    if value == 0:
        return ""
    return f"+{number(value)}" if value > 0 else number(value)


def polynomial(*coefficients: int | Fraction) -> str:
    """The polynomial in x with these coefficients, from the highest power down."""
    *leading, constant = coefficients
    text = ""
    for index, value in enumerate(leading):
        if value == 0:
            continue
        power = len(leading) - index
        sign = "+" if value > 0 else "-"
        text += sign if abs(value) == 1 else plus(value)
        text += "x" if power == 1 else f"x^{{{power}}}"
    return (text + plus(constant)).removeprefix("+") or "0"
