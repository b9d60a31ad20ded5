"""Measure every claim of a draft on its coordinates, so that no false problem is ever written."""

import cmath
import math
import re
from collections.abc import Iterator
from itertools import pairwise

from lm_eval_tasks.facts import parse
from lm_eval_tasks.generated.draft import Draft
from lm_eval_tasks.generated.figure import Figure, cross
from lm_eval_tasks.generated.language import statement

_TRIGONOMETRY = {"sin": math.sin, "cos": math.cos, "tan": math.tan}
# Not the comma within a point's coordinates.
_COMMA_BETWEEN_CLAIMS = re.compile(r", (?![^(]*\))")


class FalseProblem(AssertionError):
    """A family states something that its own figure contradicts. This is a bug in the family."""


def verify(draft: Draft) -> None:
    """Raise `FalseProblem` unless the draft's facts, steps and answer are true of its figure."""
    figure, goal = draft.figure, draft.goal.measure
    claims = [statement(item).fact for item in (*draft.given, *draft.derived)]
    claims += [part for step in draft.steps for part in _COMMA_BETWEEN_CLAIMS.split(step.result)]
    for claim in (*figure.structure(), *claims):
        if not all(_close(*pair) for pair in _comparisons(claim, figure)):
            raise FalseProblem(f"{claim} does not hold in {figure}")
    for curve in figure.curves:
        for name in curve.through:
            point = figure.points[name]
            if not _close(curve.function(point.real), point.imag):
                raise FalseProblem(f"{name} is not on {curve.equation} in {figure}")
    measured = measure(goal, figure) if isinstance(goal, str) else goal(figure)
    if not _close(measured, float(draft.answer)):
        raise FalseProblem(f"the answer is {draft.answer}, but the figure gives {measured}")


def _close(one: float, other: float) -> bool:
    return math.isclose(one, other, rel_tol=1e-7, abs_tol=1e-7)


def _comparisons(claim: str, figure: Figure) -> Iterator[tuple[float, float]]:
    """Pairs of numbers that are equal if the claim is true."""
    if claim.startswith("y = "):
        for x in (0.7, 1.9, -3.1):
            y = measure(claim.removeprefix("y = "), figure, x)
            heights = [curve.function(x) for curve in figure.curves]
            yield min(heights, key=lambda height: abs(height - y)), y
    elif " = " in claim:
        yield from pairwise(measure(side, figure) for side in claim.split(" = "))
    elif match := re.fullmatch(r"([A-Z])\((.+), (.+)\)", claim):
        point = figure.points[match[1]]
        yield point.real, measure(match[2], figure)
        yield point.imag, measure(match[3], figure)
    else:
        yield from _relation_comparisons(claim, figure)


def _relation_comparisons(claim: str, figure: Figure) -> Iterator[tuple[float, float]]:
    """The same for a claim that is no equation, such as `AB ∥ CD`."""
    at = _places(claim, figure)
    if "∥" in claim or "⊥" in claim:
        turn = (at[1] - at[0]) / (at[3] - at[2])
        yield (turn.imag if "∥" in claim else turn.real), 0
    elif "∽" in claim or "≌" in claim:
        one, other = at[:3], at[3:]
        sides = ((0, 1), (1, 2), (2, 0))
        ratios = [abs((one[i] - one[j]) / (other[i] - other[j])) for i, j in sides]
        if "≌" in claim:
            ratios.append(1)
        yield from pairwise(ratios)
    elif "∈" in claim:
        yield abs(at[0] - at[1]), measure("radius", figure)
    elif claim.startswith("collinear"):
        yield sum(abs(b - a) for a, b in pairwise(at)), abs(at[-1] - at[0])
    else:
        raise FalseProblem(f"{claim} is of no kind that can be checked")


def _places(text: str, figure: Figure) -> list[complex]:
    return [figure.points[name] for name in re.findall("[A-Z]", text)]


def measure(expression: str, figure: Figure, x: float | None = None) -> float:
    """The value of an expression such as `AB + 2x` or `area(ABC)`. Angles are in degrees."""

    def value_of(symbol: str) -> float:
        if symbol == "x" and x is not None:
            return x
        if symbol in figure.unknowns:
            return figure.unknowns[symbol]
        function, _, argument = symbol.removesuffix(")").partition("(")
        if function == "√":
            return math.sqrt(measure(argument, figure, x))
        if function in _TRIGONOMETRY:
            angle = measure(argument, figure, x)
            return _TRIGONOMETRY[function](math.radians(angle) if "∠" in argument else angle)
        return _quantity(symbol, figure)

    return parse(expression).evaluate(value_of)


def _quantity(symbol: str, figure: Figure) -> float:
    """The value of a symbol such as `AB`, `∠ABC` or `mean`, or of a chart's or line's point."""
    if symbol == "π":
        return math.pi
    if symbol in ("total", "mean"):
        total = sum(point.imag for point in figure.points.values())
        return total if symbol == "total" else total / len(figure.points)
    at = _places(figure.circle[:2] if symbol == "radius" else symbol, figure)
    sides = list(pairwise([*at, at[0]]))
    if symbol.startswith("∠"):
        return abs(math.degrees(cmath.phase((at[0] - at[1]) / (at[2] - at[1]))))
    if symbol.startswith("area"):
        return abs(sum(cross(a, b) for a, b in sides)) / 2
    if symbol.startswith("perimeter"):
        return sum(abs(b - a) for a, b in sides)
    if len(at) == 1:
        return at[0].imag if figure.is_chart else at[0].real
    start, end = at
    return abs(end - start)
