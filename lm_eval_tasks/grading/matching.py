"""Turn the answer that was found into a verdict. `wrong` needs every reading of it to be wrong."""

import re
from collections.abc import Sequence

from lm_eval_tasks.grading.comparison import compare, same_phrase
from lm_eval_tasks.grading.families import answers_in, family_of
from lm_eval_tasks.grading.findings import Absent, Finding, Found, unanswered
from lm_eval_tasks.grading.forms import has_wrong_form, is_copied
from lm_eval_tasks.grading.language import LINK, REFUSES, UNSURE, has_words
from lm_eval_tasks.grading.quantities import Context
from lm_eval_tasks.grading.reading import read
from lm_eval_tasks.grading.values import Value, is_read
from lm_eval_tasks.grading.verdict import STATUS, Match, Verdict, best

_LEADS_IN = re.compile(rf"(?:(?!{LINK})\D)*{LINK}[ :]*")
_DIGITS = re.compile(r"\d+")


def grade_found(found: Finding, golds: Sequence[Value], context: Context) -> Verdict:
    """Compare an answer with the accepted forms of a gold."""
    if not isinstance(found, Found):
        return unanswered(found)
    answer = found.value
    match = best(compare(answer, gold, context) for gold in golds)
    if match.same and match.rule != "exact":
        if all(is_copied(answer, gold, context.question) for gold in golds):
            return Verdict("no_answer", found.text, f"{found.source}/copied")
        if all(has_wrong_form(answer, gold, context.question) for gold in golds):
            return Verdict("wrong", found.text, f"{found.source}/form")
    if not match.same and any(_is_said_in_full(gold, found) for gold in golds):
        match = Match(True, "text")
    if match.same is None and is_read(golds[0]) and REFUSES.search(found.text):
        return unanswered(Absent("refusal"))
    quick = context._replace(thorough=False)
    if match.same:
        peers = (read(text) for text in found.peers)
        certain = all(any(compare(x, gold, quick).same for gold in golds) for x in peers)
    else:
        certain = match.same is None or not _may_be_misread(found, match, golds[0], quick)
    if not certain:
        return Verdict("undecided", found.text, f"{found.source}/ambiguous")
    return Verdict(STATUS[match.same], found.text, f"{found.source}/{match.rule}", match.parts)


def _is_said_in_full(gold: Value, found: Found) -> bool:
    """Whether the gold is the answer together with the words that it stands among."""
    holds_the_answer = set(_DIGITS.findall(found.text)) <= set(_DIGITS.findall(gold.source))
    if not found.sentence or not gold.source or not holds_the_answer:
        return False
    if found.sentence.endswith(gold.source):
        lead = found.sentence.removesuffix(gold.source)
        if not lead or (_LEADS_IN.fullmatch(lead) and not re.search(UNSURE, lead)):
            return True
    return not is_read(gold) and same_phrase(found.sentence, gold.source)


def _may_be_misread(found: Found, match: Match, gold: Value, context: Context) -> bool:
    """Whether what was passed over may hold the gold, or the part of it that the answer lacks."""
    declared_in_words = found.source != "conclusion" and has_words(found.sentence)
    if declared_in_words and family_of(found.value) != family_of(gold):
        return True
    others = [read(text) for text in {*found.rivals, *found.peers} - {found.text}]
    if not others and not context.question.asks[1:]:
        return False
    wanted = answers_in(gold)
    if wanted[1:]:
        is_short = len(answers_in(found.value)) < len(wanted)
        if is_short and any(part.status == "correct" for part in match.parts):
            return True
        others = [item for other in (*others, found.value) for item in answers_in(other)]
    return all(any(compare(other, item, context).same for other in others) for item in wanted)
