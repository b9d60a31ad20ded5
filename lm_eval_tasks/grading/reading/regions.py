"""See a value as a set of real numbers: intervals, inequalities, or lists of them."""

import math
from collections.abc import Sequence
from dataclasses import replace

from lm_eval_tasks.grading.reading.evaluation import real_value
from lm_eval_tasks.grading.reading.expressions import Expression
from lm_eval_tasks.grading.reading.names import topics
from lm_eval_tasks.grading.reading.values import Interval, Parts, Quantity, Region, Relation, Value

LINE = Interval(-math.inf, math.inf)
MIRRORED = str.maketrans("<>≤≥", "><≥≤")

Intervals = tuple[Interval, ...]


def region_of(value: Value) -> Region | None:
    """The reals that a value describes, or None if it is not a set of reals."""
    if value.note:
        return _combined(Parts(value.text, (replace(value, note=None), value.note), "and"))
    match value:
        case Region():
            return value
        case Quantity() if value.name:
            return _points(value.text, [value], value.name)
        case Relation():
            return _solved(value)
        case Parts(text, items, "set"):
            return _points(text, items)
        case Parts(text, (Quantity() as first, Quantity() as last), "tuple"):
            low, high = _bound(first), _bound(last)
            if low is None or high is None or low >= high:
                return None
            closed = text[0] == "[" and low > -math.inf, text[-1] == "]" and high < math.inf
            return Region(text, (Interval(low, high, *closed),))
        case Parts(joint="or" | "and" | "list"):
            return _combined(value)
    return None


def _combined(parts: Parts) -> Region | None:
    regions = [region for item in parts.items if (region := region_of(item))]
    names = {region.name for region in regions} - {""}
    subjects = {topics(item.label) for item in parts.items if item.label}
    if len(regions) < len(parts.items) or len(names) > 1 or len(subjects) > 1:
        return None
    result = regions[0].intervals
    for region in regions[1:]:
        common = intersection(result, region.intervals)
        # "x < 1, x > 3" can only be meant as a union.
        if parts.joint == "or" or (parts.joint == "list" and not common):
            result = merged([*result, *region.intervals])
        elif parts.joint == "list" and (not names or common in (result, region.intervals)):
            return None  # Two answers, since as one set it would say something twice.
        else:
            result = common
    return Region(parts.text, result, name=min(names, default=""), label=parts.items[0].label)


def _bound(end: Quantity | Expression) -> float | None:
    if isinstance(end, Quantity):
        value = real_value(end.tree)
        if value and end.text.endswith("°"):
            value *= math.pi / 180
    else:
        value = real_value(end)
    # Rounded, so that two spellings of one end point compare and merge as equal.
    return None if value is None else float(f"{value:.12g}")


def _points(text: str, items: Sequence[Value], name: str = "") -> Region | None:
    bounds = [_bound(item) if isinstance(item, Quantity) else None for item in items]
    points = [Interval(x, x, True, True) for x in bounds if x is not None]
    return Region(text, merged(points), name=name) if len(points) == len(items) else None


def _solved(relation: Relation) -> Region | None:
    """The reals that a chain allows, if it only bounds one variable by constants."""
    region: Intervals = (LINE,)
    names = set()
    for left, sign, right in zip(relation.sides, relation.signs, relation.sides[1:], strict=False):
        if _bound(left) is not None:
            left, right = right, left
            sign = sign.translate(MIRRORED)
        bound = _bound(right)
        if bound is None or not isinstance(left, str) or sign == "=":
            return None
        names.add(left)
        if sign == "≠":
            region = without(region, (Interval(bound, bound, True, True),))
        elif sign in "<≤":
            region = intersection(region, (Interval(-math.inf, bound, False, sign == "≤"),))
        else:
            region = intersection(region, (Interval(bound, math.inf, sign == "≥", False),))
    return Region(relation.text, region, name=names.pop()) if len(names) == 1 else None


def intersection(first: Intervals, second: Intervals) -> Intervals:
    """The reals that are in both sets."""
    result = []
    for a in first:
        for b in second:
            low, open_low = max((a.low, not a.has_low), (b.low, not b.has_low))
            high, has_high = min((a.high, a.has_high), (b.high, b.has_high))
            if low < high or (low == high and has_high and not open_low):
                result.append(Interval(low, high, not open_low, has_high))
    return merged(result)


def without(region: Intervals, removed: Intervals) -> Intervals:
    """The reals that are in `region` and not in `removed`."""
    for gap in removed:
        below = Interval(-math.inf, gap.low, False, not gap.has_low)
        region = intersection(region, (below, Interval(gap.high, math.inf, not gap.has_high)))
    return region


def _reaches(first: Interval, second: Interval) -> bool:
    """Whether no gap, not even of one point, lies between an interval and one that starts later."""
    if second.low == first.high:
        return first.has_high or second.has_low
    return second.low < first.high


def merged(pieces: Sequence[Interval]) -> Intervals:
    """The union of some intervals, as sorted and disjoint ones."""
    result: list[Interval] = []
    for piece in sorted(pieces, key=lambda piece: (piece.low, not piece.has_low)):
        last = result[-1] if result else None
        if last and _reaches(last, piece):
            high, has_high = max((last.high, last.has_high), (piece.high, piece.has_high))
            result[-1] = last._replace(high=high, has_high=has_high)
        else:
            result.append(piece)
    return tuple(result)
