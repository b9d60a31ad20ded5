"""Sets of real numbers, whether written as intervals, inequalities or in set-builder form."""

import math
import re
from typing import NamedTuple

from lm_eval_tasks.grading.evaluation import real_value
from lm_eval_tasks.grading.expressions import parse
from lm_eval_tasks.grading.notation import enclosed, split


class Interval(NamedTuple):
    low: float
    high: float
    has_low: bool = False
    has_high: bool = False


Region = list[Interval]

_EVERYTHING = re.compile(r"R|(?i:(?:all )?real(?: number)?s|all real [a-z])|全体实数|一切实数")
_NOTHING = re.compile(r"∅|(?i:(?:the )?empty set|no (?:real )?solutions?)|空集|无解|تهی")
_VARIABLE = r"(?:[A-Za-zα-ορ-ω](?:_\{?\w\}?)?|[fg]\(x\)|[A-Z]{2})"
_OR = re.compile(r"∪|,? ?(?:\bor\b|或者?|\bیا\b)")
_AND = re.compile(r"∩|,? ?(?:\band\b|且|和|\bو\b)|[,;、]")
_EXCEPT = re.compile(r"∖|(?<=R) ?[-\\] ?(?=[{(\[])")
_COMPARISON = re.compile("[<>≤≥≠=]")
_COMMA = re.compile("[,;]")
_LINE = Interval(-math.inf, math.inf)


def read_region(text: str) -> Region | None:
    """Sorted, disjoint intervals, or None if the text is not a set of reals."""
    text = re.sub(rf"^\{{ ?{_VARIABLE} ?(?:∈ ?R ?)?[|:](.*)\}}$", r"\1", text)
    # Conditions on two variables are not a set of numbers.
    if len(set(re.findall(r"(?<![\\A-Za-z])[a-df-zα-ορ-ω](?![A-Za-z(])", text))) > 1:
        return None
    union: Region = []
    for alternative in split(_OR, text)[0]:
        region: Region | None = None
        for condition in split(_AND, alternative)[0]:
            piece = _condition(condition)
            if piece is None:
                return None
            # "x < 1, x > 3" can only be meant as a union.
            common = piece if region is None else _intersection(region, piece)
            region = common if common or "∩" in text else [*(region or []), *piece]
        union += region or []
    return _merged(union)


def _condition(text: str) -> Region | None:
    text = re.sub(rf"^{_VARIABLE} ?∈ ?", "", text)
    if _EVERYTHING.fullmatch(text):
        return [_LINE]
    if _NOTHING.fullmatch(text):
        return []
    pieces = split(_EXCEPT, text)[0]
    if len(pieces) == 2:
        whole, removed = map(_condition, pieces)
        return None if whole is None or removed is None else _without(whole, removed)
    if not enclosed(text):
        return _inequality(text)
    ends = [_bound(end) for end in split(_COMMA, text[1:-1])[0]]
    values = [end for end in ends if end is not None]
    if len(values) < len(ends):
        return None
    if text[0] == "{":
        return [Interval(value, value, True, True) for value in values]
    if len(values) != 2 or values[0] >= values[1]:
        return None
    low, high = values
    return [
        Interval(low, high, text[0] == "[" and low > -math.inf, text[-1] == "]" and high < math.inf)
    ]


def _bound(text: str) -> float | None:
    value = real_value(parse(text))
    # Rounded, so that two spellings of one end point compare and merge as equal.
    return None if value is None else float(f"{value:.12g}")


def _inequality(text: str) -> Region | None:
    sides, signs = split(_COMPARISON, text)
    region = [_LINE]
    for left, sign, right in zip(sides, signs, sides[1:], strict=False):
        if _bound(left) is not None:
            left, right, sign = right, left, sign.translate(str.maketrans("<>≤≥", "><≥≤"))
        bound = _bound(right)
        if bound is None or not re.fullmatch(_VARIABLE, left):
            return None
        point = [Interval(bound, bound, True, True)]
        if sign in "=≠":
            region = _intersection(region, point) if sign == "=" else _without(region, point)
        elif sign in "<≤":
            region = _intersection(region, [Interval(-math.inf, bound, False, sign == "≤")])
        else:
            region = _intersection(region, [Interval(bound, math.inf, sign == "≥", False)])
    return region if signs else None


def _intersection(first: Region, second: Region) -> Region:
    result = []
    for a in first:
        for b in second:
            low, open_low = max((a.low, not a.has_low), (b.low, not b.has_low))
            high, has_high = min((a.high, a.has_high), (b.high, b.has_high))
            if low < high or (low == high and has_high and not open_low):
                result.append(Interval(low, high, not open_low, has_high))
    return _merged(result)


def _without(region: Region, removed: Region) -> Region:
    for gap in removed:
        below = Interval(-math.inf, gap.low, False, not gap.has_low)
        region = _intersection(region, [below, Interval(gap.high, math.inf, not gap.has_high)])
    return region


def _merged(region: Region) -> Region:
    result: Region = []
    for piece in sorted(region, key=lambda piece: (piece.low, not piece.has_low)):
        last = result[-1] if result else None
        if last and (piece.low, not (piece.has_low or last.has_high)) <= (last.high, False):
            high, has_high = max((last.high, last.has_high), (piece.high, piece.has_high))
            result[-1] = last._replace(high=high, has_high=has_high)
        else:
            result.append(piece)
    return result
