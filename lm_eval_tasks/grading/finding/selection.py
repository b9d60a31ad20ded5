"""Choose, among the values that a reply states side by side, those that the question asks for."""

import re
from collections.abc import Sequence
from dataclasses import replace

from lm_eval_tasks.grading import language
from lm_eval_tasks.grading.comparing.comparison import restates
from lm_eval_tasks.grading.finding.clauses import Claim, Force
from lm_eval_tasks.grading.finding.findings import Found
from lm_eval_tasks.grading.reading.families import answers_in, family_of
from lm_eval_tasks.grading.reading.names import stem, topics, topics_clash
from lm_eval_tasks.grading.reading.questions import SAME_NOUN, AskedValue, ParsedQuestion
from lm_eval_tasks.grading.reading.reader import are_named_apart
from lm_eval_tasks.grading.reading.regions import region_of
from lm_eval_tasks.grading.reading.values import Parts, left_side, members

_MOST_VALUES = 24
_MAY_PART = re.compile(rf"[,;。、\n]|{language.AND}|\(\w\)|[a-z}}\d] ?= ?[a-z]_?\{{?\d?\}}? ?=")


def likeness(claim: Claim, ask: AskedValue) -> int:
    """How surely a claim gives one thing that is asked for. See `AskedValue.likeness`."""
    name = claim.name or left_side(claim.value)
    if not name and ask.family == "range" and (region := region_of(claim.value)):
        name = region.name
    return ask.likeness(name, claim.about)


def relevance(claim: Claim, question: ParsedQuestion) -> int:
    """The claim's likeness to the nearest of the things that the question asks for."""
    return max((likeness(claim, ask) for ask in question.asks), default=0)


def differ(first: Claim, second: Claim) -> bool:
    """Whether two claims are plainly about different things."""
    named = first.name and second.name and stem(first.name) != stem(second.name)
    unlike = family_of(first.value) != family_of(second.value)
    return bool(named) or unlike or topics_clash(first.about, second.about)


def separated(claim: Claim) -> list[Claim]:
    """A claim for each named value in a claim: two for `a = 1, b = 2`, one for `x = 1, x = 2`."""
    # Reading a value is slow, and most have nothing in them that could part two.
    items = answers_in(claim.value) if _MAY_PART.search(claim.text) else []
    if len(items) < 2 or re.search(language.OR, claim.text):
        return [claim]
    if not are_named_apart([replace(x, name=x.name or left_side(x)) for x in items]):
        return [claim]
    return [claim._replace(text=item.source, listed=True) for item in items]


def for_each_ask(groups: Sequence[Sequence[Claim]], question: ParsedQuestion) -> list[Claim]:
    """The latest values of each thing that is asked for, or none unless all are there.

    Args:
        groups: The claims of each sentence or box, in the reply's order.
    """
    chosen: list[Claim] = []
    for ask in question.asks:
        for group in reversed(groups):
            if latest := _answering(group, ask):
                chosen += latest
                break
        else:
            return []
    return [claim for group in groups for claim in group if any(claim is x for x in chosen)]


def _answering(group: Sequence[Claim], ask: AskedValue) -> list[Claim]:
    """The claims most like the thing asked for: the firmest of those, and then the latest."""
    scores = [likeness(claim, ask) for claim in group]
    highest = max(scores, default=0)
    if highest < SAME_NOUN:
        return []
    alike = [claim for claim, score in zip(group, scores, strict=True) if score == highest]
    force = max(claim.force for claim in alike)
    firmest = [claim for claim in alike if claim.force == force]
    if force == Force.MENTION and family_of(firmest[0].value) == "number":
        return []
    return [claim for claim in firmest if claim.step == firmest[-1].step]


def as_answer(source: str, claims: Sequence[Claim], rivals: Sequence[str] = ()) -> Found:
    """Claims that stand side by side, as one answer. A value that is said again counts once."""
    distinct: list[Claim] = []
    for claim in claims[-_MOST_VALUES:]:
        if not any(not differ(x, claim) and restates(x.value, claim.value) for x in distinct):
            distinct.append(claim)
    if len(distinct) == 1:
        [only] = distinct
        return Found(source, only.text, tuple(rivals), about=only.about, times=len(claims))
    nested = any(isinstance(x.value, Parts) and len(members(x.value)) > 1 for x in distinct)
    apart = any(differ(claim, distinct[0]) for claim in distinct[1:])
    joint = "; " if nested and apart else ", "
    return Found(source, joint.join(map(_labelled, distinct)), (*rivals, *(x.text for x in claims)))


def _labelled(claim: Claim) -> str:
    """A claim's text, under the topic that keeps it apart from the others."""
    named = sorted(topics(claim.about))
    has_title = claim.value.label or topics(claim.value.name) or len(claim.value.name) == 1
    return f"{' '.join(named)}: {claim.text}" if named and not has_title else claim.text
