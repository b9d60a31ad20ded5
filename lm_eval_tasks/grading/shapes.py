"""All that the search for an answer may know of the gold and the question. It sees no value."""

import re
from typing import NamedTuple

from lm_eval_tasks.grading import values as kind
from lm_eval_tasks.grading.expressions import is_figure
from lm_eval_tasks.grading.language import words
from lm_eval_tasks.grading.names import title, topics
from lm_eval_tasks.grading.reading import are_named_apart
from lm_eval_tasks.grading.regions import region_of
from lm_eval_tasks.grading.values import Parts, Value, members, variables_of

_ASKS = re.compile(
    words("find|what|which|how|calculate|determine|compute", "求|则|那么|问|计算|当")
)


class Slot(NamedTuple):
    """One of the separate answers that are wanted."""

    #: `number`, `formula`, `range`, `figure`, `words`, or the sort of a statement.
    family: str
    title: str


class Shape(NamedTuple):
    slots: tuple[Slot, ...]
    #: Whether the slots answer different questions, unlike the roots of an equation.
    apart: bool
    question: str
    #: Whether each of several answers holds under a condition of its own.
    by_cases: bool = False

    @property
    def family(self) -> str:
        return self.slots[0].family

    @property
    def request(self) -> str:
        """The part of the question that says what is wanted."""
        last = re.split(r"[。?\n]|\. ", self.question.rstrip(" 。?.;\n"))[-1]
        return last[next((word.start() for word in _ASKS.finditer(last)), 0) :]

    def fits(self, value: Value) -> bool:
        """Words fit any shape, so that what cannot be read is never passed over."""
        return family_of(value) in ("words", *(slot.family for slot in self.slots))


def shape_of(gold: Value, question: str) -> Shape:
    wanted = answers_in(gold)
    slots = tuple(Slot(family_of(item), title(item)) for item in wanted)
    apart = isinstance(gold, Parts) and (gold.joint == "sequence" or are_named_apart(wanted))
    by_cases = sum(isinstance(item.note, kind.Relation) for item in members(gold)) > 1
    return Shape(slots, apart or len({slot.family for slot in slots}) > 1, question, by_cases)


def answers_in(value: Value) -> list[Value]:
    """The members of a value, except that the pieces of one set of reals stay together."""
    if not isinstance(value, Parts) or value.joint in ("tuple", "set"):
        return [value]
    if topics(value.label) or (re.search("[<>≤≥≠∞∪]", value.text) and region_of(value)):
        return [value]
    return [answer for item in value.items for answer in answers_in(item)]


def family_of(value: Value) -> str:
    match first := members(value)[0]:
        case kind.Quantity(tree=tree) if is_figure(tree) or re.fullmatch("[A-Z]'?", first.text):
            return "figure"
        case kind.Quantity() | kind.Ratio():
            return "formula" if variables_of(first) else "number"
        case kind.Relation():
            return "range" if region_of(first) else "formula"
        case kind.Region() | Parts():
            return "range"
    return first.sort if isinstance(first, kind.Statement) else "words"
