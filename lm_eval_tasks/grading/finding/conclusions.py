"""Find the answer that plain sentences end on, where nothing marks it."""

import re
from functools import lru_cache
from itertools import takewhile

from lm_eval_tasks.grading import language
from lm_eval_tasks.grading.finding.clauses import Claim, Force, claims
from lm_eval_tasks.grading.finding.findings import Absent, Finding, Found
from lm_eval_tasks.grading.finding.selection import (
    as_answer,
    differ,
    for_each_ask,
    relevance,
    separated,
)
from lm_eval_tasks.grading.language import CONCLUDES, REFUSES, has_words, words
from lm_eval_tasks.grading.notation import CACHE_SIZE, trim
from lm_eval_tasks.grading.reading.families import COMPUTED, answers_in, family_of, things_in
from lm_eval_tasks.grading.reading.names import stem, topics, topics_clash
from lm_eval_tasks.grading.reading.questions import (
    SAME_NOUN,
    SAME_SYMBOL,
    SHARED_WORDS,
    ParsedQuestion,
)
from lm_eval_tasks.grading.reading.reader import read
from lm_eval_tasks.grading.reading.statements import (
    asserted,
    chosen_marks,
    opening_truth,
    read_statement,
)
from lm_eval_tasks.grading.reading.values import Relation, Value, is_read, variables_of

_RECENT = 8
_CASE = re.compile(rf"{words('when|if', '当|若')}[^,;]*[<>≤≥]|[<>≤≥][^,;]*时")
_UP_TO_CASES = re.compile(rf"^[^=<>≤≥]*?(?={words('when|if', '当|若')})")
_SIGN_OF_SLOPE = re.compile(
    r"(?<=, )(?:则 ?)?\w'\(x\) ?[<>≤≥] ?0(?:恒成立)?, ?"
    r"|(?<=, )[令由] ?\w'\(x\)[^,;]*, ?|(?<=, )则 ?"
)
_UP_TO_CUE = re.compile(rf"^.*{language.THEREFORE}(?:所述|可[知得])?[,: ]*")
_MATHEMATICAL = re.compile(r"[\dπ∞∅=<>≤≥]")
_ANNOUNCES_SEVERAL = re.compile(words("are|solutions|roots|values", "分别|[两三]个|[两三]组"))


def concluded_value(lines: list[str], question: ParsedQuestion) -> Finding:
    """The answer that some sentences conclude with."""
    lines = question.without_copies(lines)
    if not lines:
        return Absent("empty")
    first, last = lines[0], lines[-1]
    is_headline = not has_words(first) and is_read(read(first))
    if is_headline and len(lines) == 1 and not CONCLUDES.search(first, 1):
        return Found("conclusion", trim(first))
    nearby = (*lines[-_RECENT:], first)
    truth = opening_truth(first)
    if truth and question.may_be_yes_or_no and not question.asks_for_several:
        return Found("conclusion", truth, sentence=first, nearby=nearby)
    ending = [last] if claims(last) else lines[-2:]
    if any(map(REFUSES.search, ending)):
        # "So x = 6, but the problem may be wrong" is not plainly a refusal.
        firm = (claim.value for claim in claims(last) if claim.force >= Force.FORMULA)
        return None if any(is_read(x) and fits(x, question) for x in firm) else Absent("refusal")
    window = _RECENT * max(len(question.asks), 1)
    recent = _without_remarks(lines)[-window:]
    found = _in_words(recent, question) or _in_values(recent, question)
    # A first line that is nothing but a value is the headline, and the rest explains it.
    if is_headline and not re.search("[=<>≤≥:]", first):
        is_explained = any(map(has_words, lines[1:])) or "=" in last
        if is_explained and fits(read(first), question):
            peers = (found.text,) if CONCLUDES.match(last) else ()
            return Found("conclusion", trim(first), peers=peers)
    return found._replace(nearby=nearby) if len(lines) > 1 else found


def fits(value: Value, question: ParsedQuestion) -> bool:
    """Whether a value is of a family that is asked for. What cannot be read always is."""
    family = family_of(value)
    if family == "words" or family in question.families:
        return True
    if "number" in question.families and not question.option_families:
        return family == "formula" and not isinstance(value, Relation)
    return not question.families & COMPUTED and family in COMPUTED - {"figure"}


@lru_cache(maxsize=CACHE_SIZE)
def stated_in(line: str, question: ParsedQuestion) -> list[Claim]:
    """The claims of a sentence, other than those that only name something."""
    return [
        part
        for claim in claims(line)
        if _MATHEMATICAL.search(claim.text) or fits(claim.value, question)
        for part in separated(claim)
    ]


def _after_cue(line: str) -> str:
    return _UP_TO_CUE.sub("", line)


def _without_remarks(lines: list[str]) -> list[str]:
    """Leave out checks, notes and examples, which run on until something more is concluded."""
    kept: list[str] = []
    in_remark = False
    for line in lines:
        if kept and re.match(language.REMARK, line):
            in_remark = True
        elif in_remark and (CONCLUDES.search(line) or re.match("答|即", line)):
            in_remark = False
        if not in_remark:
            kept.append(line)
        elif re.match("(?i)th[ei]se? |that |这|此时", line):
            in_remark = False  # "This is the minimum" is a remark of one sentence.
    return kept


def _in_words(lines: list[str], question: ParsedQuestion) -> Found | None:
    """The statement or phrase that is the answer, or None if the answer is a value."""
    wants_value = bool(question.families & COMPUTED)
    if not wants_value and (marks := chosen_marks(lines, question.request)):
        return Found("conclusion", marks)
    cued = [line for line in lines[-4:] if CONCLUDES.search(line) and not line.endswith("?")]
    last = (cued or lines)[-1]
    ending = _after_cue(last)
    is_among_phrases = question.option_families and not wants_value
    if is_among_phrases or not any(stated_in(line, question) for line in reversed(lines)):
        earlier = dict.fromkeys([*map(_after_cue, reversed(cued)), last, *lines[:1]])
        statements = filter(None, map(asserted, earlier))
        stated = next(statements, None) or _last_name(ending, question)
        return Found("conclusion", trim(stated or ending), sentence=last)
    closes = lines[-1] in cued
    has_value = any(
        claim.force > Force.CIRCUMSTANCE and _MATHEMATICAL.search(claim.text)
        for claim in claims(ending)
    )
    if closes and not has_value and re.search(language.NO_SUCH, ending):
        return Found("conclusion", trim(asserted(ending) or ending), sentence=last)
    if "words" not in question.families and (wants_value or not closes):
        return None
    stated = asserted(ending)
    if not stated and not has_value and "words" in question.families:
        # "They are tangent, for these reasons" answers first.
        stated = asserted(lines[0])
    if not has_value:
        stated = stated or _last_name(ending, question)
    elif stated:
        # A bearing is a statement with a number in it.
        outweighs_the_value = "words" in question.families or _MATHEMATICAL.search(stated)
        if not outweighs_the_value or not read_statement(stated):
            return None
    return Found("conclusion", trim(stated), sentence=last) if stated else None


def _last_name(sentence: str, question: ParsedQuestion) -> str | None:
    """The `P` of "the highest one is point P"."""
    named = [claim.text for claim in claims(sentence) if claim.force == Force.STATEMENT]
    return named[-1] if named and not question.option_families else None


def _in_values(lines: list[str], question: ParsedQuestion) -> Found:
    """The answer of sentences that end on values: its cases, a closing list, or the best claim."""
    last = _closing(lines, question)
    said = stated_in(lines[last], question)
    sentence = _after_cue(lines[last])
    rivals = [claim.text for claim in said if claim.force != Force.MENTION]
    if _CASE.search(sentence) and "increasing" in topics(question.request):
        cases = takewhile(_CASE.search, reversed(lines[: last + 1]))
        sentence = "; ".join(trim(_after_cue(case)) for case in reversed(list(cases)))
    if len(_CASE.findall(sentence)) > 1:
        # Each case needs its condition, so the sentence cannot be taken apart.
        cases_only = _SIGN_OF_SLOPE.sub("", _UP_TO_CASES.sub("", sentence))
        return Found("conclusion", cases_only, tuple(rivals), sentence=sentence)
    end = last + 1 + len(list(takewhile(is_list_item, lines[last + 1 :])))
    chosen = _listed(lines[:end], question)
    if not chosen and question.asks_for_several:
        if things_in(said[-1].value) >= len(question.asks):
            chosen = said[-1:]
        else:
            chosen = for_each_ask([stated_in(line, question) for line in lines], question)
        # One value that fits two things does not displace a sentence with a value for each.
        firm = [claim for claim in said if claim.force >= Force.FORMULA]
        if len(chosen) < len(question.asks) and len(firm) == len(question.asks):
            chosen = []
    peers: list[Claim] = []
    if not chosen:
        chosen, peers = _foremost(said, question)
    found = as_answer("conclusion", chosen, rivals)
    return found._replace(peers=tuple(claim.text for claim in peers), sentence=lines[last])


def _closing(lines: list[str], question: ParsedQuestion) -> int:
    """Which sentence gives the answer: the last that can, unless one before it is plainly it."""

    def said(n: int) -> list[Claim]:
        return stated_in(lines[n], question)

    def concludes(n: int) -> bool:
        return bool(CONCLUDES.search(lines[n]) and said(n))

    def likeness(n: int) -> int:
        return max((relevance(x, question) for x in said(n) if fits(x.value, question)), default=0)

    def can_close(n: int) -> bool:
        firm = (claim for claim in said(n) if claim.force >= Force.FORMULA)
        return concludes(n) or any(fits(x.value, question) for x in firm) or likeness(n) > 0

    # Reading a sentence is slow, so each search runs from the end and stops early.
    backwards = range(len(lines))[::-1]
    last = next(filter(said, backwards))
    if concludes(last) and relevance(said(last)[-1], question):
        return last
    is_summed_up = any(re.match("综上|答:", lines[n]) and said(n) for n in backwards)
    if is_summed_up and any(map(concludes, backwards)):
        last = next(filter(concludes, backwards))
    else:
        last = next(filter(can_close, backwards), last)
    if question.asks_for_several or likeness(last):
        return last
    final = said(last)[-1]
    least = _likeness_to_displace(final)
    conclusions = list(filter(concludes, backwards)) or [0]
    earlier = next((n for n in conclusions if likeness(n) >= least), None)
    if earlier is None or variables_of(said(earlier)[-1].value) > variables_of(final.value):
        return last
    elsewhere = all(differ(ours, said(earlier)[-1]) for ours in said(last))
    renamed = elsewhere and all(claim.name or topics(claim.about) for claim in said(last))
    return earlier if renamed or not concludes(last) else last


def _likeness_to_displace(final: Claim) -> int:
    """How like the thing asked for an earlier conclusion must be, to displace a final claim."""
    if final.name:
        return SAME_SYMBOL
    return SAME_NOUN if final.force == Force.STATEMENT else SHARED_WORDS


def _foremost(said: list[Claim], question: ParsedQuestion) -> tuple[list[Claim], list[Claim]]:
    """The claims of one sentence that are its answer, and those that might as well be."""
    if question.asks_for_several:
        late = [claim for claim in said if claim.step == said[-1].step]
        firm = [claim for claim in late if claim.force != Force.MENTION and not _is_bound(claim)]
        if len(firm) > 1:
            return firm, []
    candidates = _candidates(said, question)
    if len(candidates) <= 1:
        return candidates, []
    ranks = [_rank(claim, question) for claim in candidates]
    highest = max(ranks)
    *others, chosen = [x for x, rank in zip(candidates, ranks, strict=True) if rank == highest]
    if chosen.force == Force.MENTION:
        are_apart = all(topics_clash(other.about, chosen.about) for other in others)
        if not are_apart:
            return [chosen], others
    # Of several formulas the last is the result. Several statements stand side by side.
    if chosen.force == Force.FORMULA and not chosen.listed:
        return [chosen], []
    return [*others, chosen], []


def _is_bound(claim: Claim) -> bool:
    """Whether a value is only a bound or an operand, as in "at least 3" or "half of 8"."""
    return bool(re.match(language.MODIFIES, claim.text))


def _candidates(said: list[Claim], question: ParsedQuestion) -> list[Claim]:
    """The claims of a sentence that may be its answer.

    What comes before its last "so" is working, unless it is what was asked for by name.
    """
    main = [claim for claim in said if claim.force > Force.CIRCUMSTANCE] or said
    last_step = main[-1].step
    late = [claim for claim in main if claim.step == last_step]
    named = [x for x in said if x.step >= last_step - 1 and relevance(x, question) == SAME_SYMBOL]
    found = [x for x in said if x in late or (x in named and all(differ(x, y) for y in late))]
    return found + [x for x in named if x.force == Force.CIRCUMSTANCE and x not in found]


def _rank(claim: Claim, question: ParsedQuestion) -> tuple[int, ...]:
    """The signs that a claim is the answer, from the weightiest to the lightest."""
    follows_a_marker = claim.subject.strip() == "is" and not claim.listed
    can_answer = fits(claim.value, question) and not _is_bound(claim)
    likeness = relevance(claim, question)
    sure_likeness = likeness if likeness >= SAME_NOUN else 0
    is_quoted = len(claim.subject) > 3 and claim.subject[-4:] + claim.text in question.text
    is_new = claim.force > Force.MENTION or not _has_only_given_numbers(claim, question)
    return follows_a_marker, can_answer, sure_likeness, not is_quoted, claim.force, likeness, is_new


def _has_only_given_numbers(claim: Claim, question: ParsedQuestion) -> bool:
    given = set(re.findall(r"\d+(?:\.\d+)?", question.text))
    return set(re.findall(r"[\d.]+", claim.text)) <= given


def _listed(lines: list[str], question: ParsedQuestion) -> list[Claim]:
    """The values of a closing list that has a line for each, or none if there is no such list."""
    items: list[Claim] = []
    heading = ""
    for line in reversed(lines):
        head, _, rest = line.rpartition(":")
        is_labelled = head and topics(head) and not CONCLUDES.search(head)
        own = [claim for claim in stated_in(line, question) if claim.text in rest]
        if not own or not is_list_item(rest):
            break
        items = own + items
        if head and not is_labelled:
            heading = head
            break
    if len(items) < 2 or not _stand_together(items, heading, question):
        return []
    asked = [claim for claim in items if relevance(claim, question) >= SAME_NOUN]
    return asked if asked and len(question.asks) == 1 else items


def is_list_item(line: str) -> bool:
    """Whether a line gives values and does nothing else."""
    if has_words(re.sub(language.JOIN, "", line)):
        return False
    value = read(line)
    return is_read(value) and not any(map(variables_of, answers_in(value)))


def _stand_together(items: list[Claim], heading: str, question: ParsedQuestion) -> bool:
    """Whether lines of values are all answers, and not steps towards the last."""
    if _ANNOUNCES_SEVERAL.search(heading[-30:]) or (heading and question.asks_for_several):
        return True
    if all(topics(claim.about) for claim in items):
        is_asked = all(topics(claim.about) <= topics(question.request) for claim in items)
        return is_asked or not question.asks
    are_plain = all(claim.text.count("=") == (1 if claim.name else 0) for claim in items)
    return are_plain and len({stem(claim.name) for claim in items}) == 1
