"""Find a reply's one answer: the value that it declares, or else the one that it ends on."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise, takewhile

from lm_eval_tasks.grading import language
from lm_eval_tasks.grading.comparing.comparison import restates
from lm_eval_tasks.grading.finding.clauses import (
    Claim,
    Force,
    claims,
    clauses,
    first_sentence,
    sentences,
)
from lm_eval_tasks.grading.finding.commitments import Commitment, after_first_sentence
from lm_eval_tasks.grading.finding.conclusions import concluded_value, fits, is_list_item, stated_in
from lm_eval_tasks.grading.finding.findings import Absent, Finding, Found
from lm_eval_tasks.grading.finding.selection import as_answer, differ, for_each_ask, separated
from lm_eval_tasks.grading.language import CONCLUDES, REFUSES, either, has_words, words
from lm_eval_tasks.grading.notation import CACHE_SIZE, compact, flatten, split, trim
from lm_eval_tasks.grading.reading.families import COMPUTED, answers_in, family_of
from lm_eval_tasks.grading.reading.names import topics
from lm_eval_tasks.grading.reading.questions import ParsedQuestion
from lm_eval_tasks.grading.reading.reader import read
from lm_eval_tasks.grading.reading.values import Parts, Value, is_read

_STOPS_SHORT = re.compile(r"(?:[,=+*/(-]|\\times|\\cdot|\b(?:the|of|is|and|to|we|that|by))[ $]*$")
_OPENS_WORKING = re.compile(words("first|let|step|to find|we|given", "首先|由|设"))
_MOVES_ON = re.compile(
    either(
        language.THEREFORE,
        language.DOUBT,
        words("answers?|but|no|sorry|actually|instead|correct(?:ed|ion)?", "答案|但|应为|即"),
    )
)
_NEW_LINE = re.compile(r"\\\\(?:\[\w{1,6}\])?(?! ?&? ?[=≈])")
_OR_ELSE = re.compile(
    rf"[\s.,*(]*(?:也?{either(language.OR, language.HEDGE, words('else|alternatively'))}[ ,]*)+"
    r"(?P<value>(?:[-\d√]|\\frac)[^\n;。]*?)(?:\)?[.,] |\)?[.。]?$|\n)"
)
_OR_BEFORE = re.compile(rf"(?<![\w./^{{])(-?\d[\d.]*),? ?{language.OR}$")
_COMMA = re.compile(", ")
_LONGEST_GAP = 80
_LONGEST_CAPTIONED = 40
_LONGEST_PHRASE = 6


def find_value(
    text: str,
    commitments: Sequence[Commitment],
    question: ParsedQuestion,
    *,
    truncated: bool = False,
) -> Finding:
    """The last declared value, or else the one that the reply ends on."""
    declared = declared_value(text, commitments, question)
    if not declared:
        if truncated:
            return Absent("truncated")
        if stops_short(text):
            return Absent("unfinished")
        return concluded_value(sentences(text), question)
    if isinstance(declared, Absent):
        return declared
    after = text[commitments[-1].end :]
    peers = _offered_beside(text, commitments[-1])
    if doubt := re.search(language.DOUBT, after):
        later = concluded_value(sentences(after[doubt.end() :]), question)
        families = (*COMPUTED, family_of(declared.value))
        if isinstance(later, Found) and family_of(later.value) in families:
            peers.append(later.text)
    return declared._replace(peers=(*declared.peers, *peers))


def _offered_beside(text: str, item: Commitment) -> list[str]:
    r"""The 5 of `\boxed{3} or 5`, of `5 or \boxed{3}` and of "The answer is 3. Or 5."."""
    after = flatten(text[item.end : item.end + _LONGEST_GAP])
    if item.source != "box":
        after = after_first_sentence(after, r"\. |[。\n]+")
    offered = []
    if second := _OR_ELSE.match(after):
        offered += [claim.text for claim in claims(f"is {trim(second['value'])}")[:1]]
    if item.source == "box":
        before = flatten(text[max(item.start - 30, 0) : item.start])
        if first := _OR_BEFORE.search(before):
            offered.append(first[1])
    return offered


def plain_value(item: Commitment) -> Value | None:
    """The value that a declaration consists of. None if it holds words, working or a box."""
    first = flatten(item.text) if item.source == "box" else first_sentence(item.text[:400])
    is_worded = has_words(first) and (len(first) > _LONGEST_CAPTIONED or item.source == "tag")
    value = read(first)
    is_part_heading = item.source == "tag" and re.fullmatch(r"\(\w\)", first)
    if is_worded or is_part_heading or _is_working(first) or not is_read(value):
        return None
    return value


def stops_short(text: str) -> bool:
    """Whether a text ends in the middle of a sentence."""
    return bool(_STOPS_SHORT.search(text[-20:].rstrip()))


def declared_value(
    text: str, commitments: Sequence[Commitment], question: ParsedQuestion
) -> Finding:
    """The answer in the last box, or after the last marker that gives one."""
    boxes = [item for item in commitments if item.source == "box"]
    for item in reversed(commitments):
        if item.source == "box":
            return _boxed(text, boxes, question)
        if item.source == "pick" or (boxes and "\\boxed" in item.text[:20]):
            continue
        found = _marked(item, question)
        if isinstance(found, Found) and (not boxes or _overrules(found, item, boxes[-1])):
            return found._replace(source=item.source)
        if found and not boxes:
            return found
    return None


def _overrules(found: Found, marker: Commitment, box: Commitment) -> bool:
    """Whether a marker corrects the box before it, by giving a whole value of its own."""
    if not is_read(found.value) or not is_read(read(flatten(box.text))):
        return False
    # A closing "The answer is: 12" after \boxed{12\pi} is a clipped copy.
    clipped = re.match(rf"{re.escape(compact(found.text))}(?![\d.])", compact(flatten(box.text)))
    return not clipped and found.text[:1] in flatten(marker.text[:60])[:15]


def _boxed(text: str, boxes: list[Commitment], question: ParsedQuestion) -> Finding:
    """The answer of the last box, with those that stand beside it."""
    if len(boxes) == 1:
        return _in_box(boxes[0].text, question)
    said = [_box_claim(text, box, question) for box in boxes]
    last = _last_answer(text, boxes, said, question)
    found = _in_box(boxes[last].text, question)
    if not isinstance(found, Found):
        return found
    groups = [separated(claim) for claim in said]
    # An earlier box that answers another question is not one that the last corrects.
    rivals = [x.text for group in groups for x in group if differ(x, said[last])]
    rivals += [claim.text for claim in said[last:]]
    fitting = [[claim for claim in group if fits(claim.value, question)] for group in groups]
    if asked := for_each_ask(fitting, question):
        has_subject = said[last].name or topics(said[last].about)
        last_is_not_asked = has_subject and all(differ(claim, said[last]) for claim in asked)
        if question.asks_for_several or last_is_not_asked:
            return as_answer("box", asked, rivals)
    first = last
    while first > 0:
        pair = slice(first - 1, first + 1)
        if not _stand_together(text, boxes[pair], said[pair], question):
            break
        first -= 1
    if first < last:
        return as_answer("box", said[first : last + 1], rivals)
    return found._replace(rivals=(*found.rivals, *rivals), about=said[last].about)


def _last_answer(
    text: str, boxes: list[Commitment], said: list[Claim], question: ParsedQuestion
) -> int:
    """Which box has the last word. Later ones give its circumstances, or lemmas of its proof."""
    main = [n for n, claim in enumerate(said) if claim.force > Force.CIRCUMSTANCE]
    last = main[-1] if main else len(said) - 1
    after = sentences(text[boxes[-1].end :])
    if not after or not CONCLUDES.search(after[-1]):
        return last
    ending = concluded_value(after, question)
    if isinstance(ending, Found) and not restates(ending.value, said[last].value):
        return max((n for n in main if restates(ending.value, said[n].value)), default=last)
    return last


def _stand_together(
    text: str, pair: list[Commitment], said: list[Claim], question: ParsedQuestion
) -> bool:
    """Whether two boxes are parts of one answer, and not a step and what follows from it."""
    gap = flatten(text[pair[0].end : pair[1].start])
    if len(gap) > _LONGEST_GAP or _MOVES_ON.search(gap):
        return False
    contents = [trim(flatten(box.text)) for box in pair]
    if any(CONCLUDES.search(x) or _is_working(x) or not is_read(read(x)) for x in contents):
        return False
    if question.asks_for_several:
        return True
    if differ(said[0], said[1]):
        return not question.asks and said[0].force == said[1].force
    return not has_words(re.sub(language.JOIN, "", gap)) or said[0].subject == said[1].subject


def _box_claim(text: str, box: Commitment, question: ParsedQuestion) -> Claim:
    """A box's value as a claim, whose subject is the clause that leads up to the box."""
    before = flatten(text[max(box.start - 60, 0) : box.start]).rpartition("\n")[2]
    leading = clauses(before.rpartition(". ")[2])
    subject = leading[-1] if leading else ""
    beside = re.match(language.WHEN, subject) and "时" not in subject
    found = _in_box(box.text, question)
    value = found.text if isinstance(found, Found) else trim(flatten(box.text))
    return Claim(subject, value, Force.CIRCUMSTANCE if beside else Force.STATEMENT)


@lru_cache(maxsize=CACHE_SIZE)
def _in_box(content: str, question: ParsedQuestion) -> Finding:
    """The answer in a box, which may hold values, a sentence, or the working towards a value."""
    flat = trim(flatten(content))
    if not _is_working(flat):
        if is_read(read(flat)) or not has_words(flat):
            return _asked_among("box", [flat], question)
        if REFUSES.search(flat):
            return Absent("refusal")
    lines = sentences(content if "cases}" in content else _NEW_LINE.sub("\n", content))
    # Within working, a comma before a calculation parts two steps.
    if lines:
        *steps, result = split(_COMMA, lines[-1])[0]
        if steps and result.count("=") > 1 and not question.asks_for_several:
            lines[-1:] = [", ".join(steps), result]
    inner = concluded_value(lines, question)
    if isinstance(inner, Found):
        return inner._replace(source="box", rivals=(*inner.rivals, flat), sentence=flat)
    return Found("box", flat)


def _is_working(flat: str) -> bool:
    """Whether a text draws a conclusion, or carries one result on into the next step."""
    if CONCLUDES.search(flat, 1) or (_OPENS_WORKING.match(flat) and flat.count("=") > 1):
        return True
    if flat.count("=") < 2:
        return False
    value = read(flat)
    if not isinstance(value, Parts):
        return False
    steps = [item.source.split("=") for item in value.items]
    carries_on = any(
        len(earlier) > 1 and _has_number(earlier[-1].strip(), later[:-1])
        for earlier, later in pairwise(steps)
    )
    return carries_on or not is_read(value)


def _has_number(number: str, sides: list[str]) -> bool:
    """Whether any of some sides of an equation calculates with a number."""
    alone = rf"(?<![\w.{{^]){re.escape(number)}(?![\w.])"
    return any(re.search(alone, side) and re.search("[-+*/]", side) for side in sides)


def _asked_among(source: str, values: list[str], question: ParsedQuestion) -> Found:
    """Declared values as one answer, without those that the question does not ask for."""
    whole = [Claim("", value, Force.STATEMENT) for value in values]
    items = [item for claim in whole for item in separated(claim)]
    asked = for_each_ask([items], question) if len(items) > 1 else []
    if 0 < len(asked) < len(items):
        rivals = [*values, *(item.text for item in items)]
        return as_answer(source, asked, rivals)._replace(sentence=", ".join(values))
    return as_answer(source, whole) if len(values) > 1 else Found(source, values[0])


def _marked(item: Commitment, question: ParsedQuestion) -> Finding:
    """The answer that follows a marker such as "Answer:", or that a tag holds."""
    lines = question.without_copies(sentences(item.text))
    if not lines:
        return None
    first = trim(lines[0])
    if REFUSES.search(first) and not claims(first):
        return Absent("refusal")
    value = read(first)
    is_plain = (
        not has_words(first) or family_of(value) not in COMPUTED or len(answers_in(value)) > 1
    )
    if is_read(value) and is_plain and not _is_working(first):
        more = takewhile(lambda line: _continues_list(first, line), lines[1:])
        values = [first, *more]
        if item.source == "marker" or len(values) == len(lines) or "=" not in first:
            return _asked_among(item.source, values, question)
    encloses_sentences = item.source != "marker" and len(lines) > 1
    if _OPENS_WORKING.match(first) or question.asks_for_several or encloses_sentences:
        return concluded_value(lines, question)
    # The marker is the verb of whatever value follows it.
    if stated_in(f"is {first}", question):
        found = concluded_value([f"is {first}"], question)
        if isinstance(found, Found):
            return found._replace(text=found.text.removeprefix("is "), sentence=first)
        return found
    is_phrase = len(first.split()) <= _LONGEST_PHRASE and not first.endswith("?")
    if len(lines) > 1 and (not is_phrase or question.families & COMPUTED):
        return concluded_value(lines, question)
    return concluded_value(lines[:1], question)


def _continues_list(first: str, line: str) -> bool:
    """Whether a line is another item like the first, and not the start of an explanation."""
    ours, theirs = read(first), read(line)
    if not is_read(theirs) or line.count("=") > first.count("="):
        return False
    if ours.label or ours.name:
        return bool(theirs.label or theirs.name)
    return is_list_item(line) and family_of(ours) == family_of(theirs)
