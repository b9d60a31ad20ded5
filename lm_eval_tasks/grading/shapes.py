"""All that the search for an answer may know of the gold and the question. It sees no value."""

import re
from typing import Literal, NamedTuple

from lm_eval_tasks.grading import values
from lm_eval_tasks.grading.expressions import is_figure
from lm_eval_tasks.grading.language import words
from lm_eval_tasks.grading.names import topic
from lm_eval_tasks.grading.regions import region_of
from lm_eval_tasks.grading.values import Value, core, members, name_of, variables_of
from mathflow_models.spellings import HAN

Family = Literal["number", "formula", "range", "figure", "circled", "sign", "words"]

_REQUEST = re.compile(
    words("find|what|which|how|calculate|determine|compute", "求|则|那么|问|计算")
)
_COMMON = {"what", "which", "this", "that", "with", "value", "therefore", "所以", "因此", "的值"}


class Shape(NamedTuple):
    family: Family
    #: The name of each separate answer that is wanted, or "" if it has none.
    names: tuple[str, ...]
    question: str

    @property
    def request(self) -> str:
        """The part of the question that says what is wanted."""
        last = re.split(r"[。?\n]|\. ", self.question.rstrip(" 。?.\n"))[-1]
        return last[next((word.start() for word in _REQUEST.finditer(last)), 0) :]

    def fits(self, value: Value) -> bool:
        return family_of(value) in (self.family, "words")

    def echo(self, subject: str) -> int:
        """How many words and symbols of the request a subject repeats."""
        return len(_terms(subject) & _terms(self.request))


def shape_of(gold: Value, question: str) -> Shape:
    wanted = [gold] if family_of(gold) == "range" and region_of(gold) else members(gold)
    labelled = [name_of(item) or "" for item in members(gold)]
    names = labelled if all(map(topic, labelled)) else [name_of(item) or "" for item in wanted]
    return Shape(family_of(gold), tuple(names), question)


def family_of(value: Value) -> Family:
    first = core(members(core(value))[0])
    match first:
        case values.Quantity(tree=tree) if is_figure(tree) or re.fullmatch("[A-Z]'?", first.text):
            return "figure"
        case values.Statement():
            return "figure"
        case values.Quantity() | values.Ratio():
            return "formula" if variables_of(first) else "number"
        case values.Relation():
            return "range" if region_of(first) else "formula"
        case values.Region() | values.Parts():
            return "range"
        case values.Circled():
            return "circled"
    return "sign" if isinstance(first, values.Sign) else "words"


def _terms(text: str) -> set[str]:
    symbols = re.findall(r"(?<![\\A-Za-z])(?:[A-Z]{1,4}|[b-zα-ω])(?![A-Za-z])", text)
    pairs = re.findall(rf"(?=([{HAN}]{{2}}))", text)
    return {*symbols, *pairs, *re.findall(r"[a-z]{4,}", text.lower())} - _COMMON
