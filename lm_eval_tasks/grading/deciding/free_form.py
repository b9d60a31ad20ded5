"""Turn the answer that was found into a verdict. `wrong` needs every reading of it to be wrong."""

import re
from collections.abc import Sequence

from lm_eval_tasks.grading.comparing.comparison import compare, same_phrase
from lm_eval_tasks.grading.comparing.forms import has_wrong_form, is_copied
from lm_eval_tasks.grading.comparing.quantities import Context
from lm_eval_tasks.grading.finding.clauses import sentences
from lm_eval_tasks.grading.finding.findings import Absent, Finding, Found, unanswered
from lm_eval_tasks.grading.language import LINK, REFUSES, UNSURE, has_words
from lm_eval_tasks.grading.reading.families import answers_in, family_of
from lm_eval_tasks.grading.reading.numerals import with_digits
from lm_eval_tasks.grading.reading.reader import read
from lm_eval_tasks.grading.reading.values import Quantity, Value, is_read, variables_of
from lm_eval_tasks.grading.verdict import STATUS, Match, Verdict, best

_LEADS_IN = re.compile(rf"(?:(?!{LINK})\D)*{LINK}[ :]*")
_UNSURE = re.compile(UNSURE)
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
        found = found._replace(peers=tuple(x for x in found.peers if x not in found.sentence))
    if match.same is None and found.times > 1:
        each_time = read(", ".join([found.text] * found.times))
        match = best([match, *(compare(each_time, gold, context) for gold in golds)])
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
    if found.sentence == gold.source or ends_by_stating(found.sentence, gold):
        return True
    return not is_read(gold) and same_phrase(found.sentence, gold.source)


def ends_by_stating(text: str, gold: Value) -> bool:
    """Whether a flattened text ends on words such as "the result is" and the gold as written."""
    if not text.endswith(gold.source):
        return False
    lead = text.removesuffix(gold.source).rpartition("\n")[2]
    return bool(_LEADS_IN.fullmatch(lead)) and not _UNSURE.search(lead)


def _may_be_misread(found: Found, match: Match, gold: Value, context: Context) -> bool:
    """Whether what was passed over may hold the gold, or the part of it that the answer lacks."""
    declared_in_words = found.source != "conclusion" and has_words(found.sentence)
    if declared_in_words and family_of(found.value) != family_of(gold):
        return True
    # Of an answer that runs over several sentences, only the first may have been taken.
    if found.source == "marker" and found.text in gold.source and len(sentences(gold.source)) > 1:
        return True
    # The gold "y = (x + 2)³ = f(x + 2)" gives its answer twice.
    if any(compare(found.value, read(side), context).same for side in gold.source.split("=")[1:-1]):
        return True
    if _DIGITS.fullmatch(gold.text):
        # Only a sentence that has a whole number's digits can come to it.
        nearby = (line for line in found.nearby if gold.text in with_digits(line).replace(",", ""))
        found = found._replace(nearby=tuple(nearby))
    passed_over = set(found.other_readings) - {found.text}
    if not passed_over and not context.question.asks_for_several:
        return False
    if isinstance(gold, Quantity) and family_of(gold) == "number":
        return any(_ends_on(text, gold, context) for text in passed_over)
    letters = {*gold.source, "x", "y"}
    wanted = answers_in(gold)
    others = [x for x in map(read, passed_over) if {name[0] for name in variables_of(x)} <= letters]
    if len(wanted) > 1:
        is_short = len(answers_in(found.value)) < len(wanted)
        if is_short and any(part.status == "correct" for part in match.parts):
            return True
        others = [item for other in (*others, found.value) for item in answers_in(other)]
    return all(any(compare(other, item, context).same for other in others) for item in wanted)


def _ends_on(text: str, number: Value, context: Context) -> bool:
    """Whether a calculation comes to a number. Only its last side need be read for that."""
    result = read(text.rpartition("=")[2])
    return not variables_of(result) and bool(compare(result, number, context).same)
