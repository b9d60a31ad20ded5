"""Sort values into broad families, and count the separate answers in one."""

import re

from lm_eval_tasks.grading.reading.expressions import is_figure
from lm_eval_tasks.grading.reading.names import topics
from lm_eval_tasks.grading.reading.regions import region_of
from lm_eval_tasks.grading.reading.values import (
    Parts,
    Quantity,
    Ratio,
    Region,
    Relation,
    Statement,
    Value,
    members,
    variables_of,
)

#: The families that are written as mathematics. The others are words or statements.
COMPUTED = frozenset({"number", "formula", "range", "figure"})


def answers_in(value: Value) -> list[Value]:
    """The members of a value, except that the pieces of one set of reals stay together."""
    if not isinstance(value, Parts) or value.joint in ("tuple", "set"):
        return [value]
    if topics(value.label) or (re.search("[<>≤≥≠∞∪]", value.text) and region_of(value)):
        return [value]
    return [answer for item in value.items for answer in answers_in(item)]


def things_in(value: Value) -> int:
    """How many things a value gives. Alternatives are all for the same ones."""
    if isinstance(value, Parts) and value.joint == "or":
        first = value.items[0]
        return len(first.items) if isinstance(first, Parts) else 1
    return len(answers_in(value))


def family_of(value: Value) -> str:
    """One of `COMPUTED`, `words`, or the sort of a statement. A point counts as a range."""
    first = members(value)[0]
    match first:
        case Quantity(tree=tree) if is_figure(tree) or re.fullmatch("[A-Z]'?", first.text):
            return "figure"
        case Quantity() | Ratio():
            return "formula" if variables_of(first) else "number"
        case Relation():
            return "range" if region_of(first) else "formula"
        case Region() | Parts():
            return "range"
    return first.sort if isinstance(first, Statement) else "words"
