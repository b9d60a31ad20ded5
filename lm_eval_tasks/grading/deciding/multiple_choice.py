"""Grade a choice among options: by its label, or else by the option that its value equals."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from lm_eval_tasks.grading.comparing.comparison import compare
from lm_eval_tasks.grading.comparing.quantities import Context
from lm_eval_tasks.grading.finding.clauses import sentences
from lm_eval_tasks.grading.finding.commitments import Commitment
from lm_eval_tasks.grading.finding.conclusions import concluded_value
from lm_eval_tasks.grading.finding.declarations import declared_value, stops_short
from lm_eval_tasks.grading.finding.findings import Absent, Finding, Found, unanswered
from lm_eval_tasks.grading.finding.labels import (
    Pick,
    declared_labels,
    implied_labels,
    named_by_phrase,
    without_copied_options,
    without_option_list,
)
from lm_eval_tasks.grading.language import NO_OPTION, REFUSES, has_words
from lm_eval_tasks.grading.notation import flatten
from lm_eval_tasks.grading.options import Options, leading_labels
from lm_eval_tasks.grading.reading.questions import ParsedQuestion
from lm_eval_tasks.grading.reading.reader import read
from lm_eval_tasks.grading.reading.values import is_read
from lm_eval_tasks.grading.verdict import STATUS, Verdict

_ENDS_IN_LABEL = re.compile("(?:^|[a-z] )[A-J]$")
_EQUATES = re.compile(r"(?i)\b(?:option|choice|correct|is \([A-J]\))(?!s)|选|\([A-J]\)$|گزینه")


def grade_choice(
    reply: str,
    commitments: Sequence[Commitment],
    options: Options,
    gold: tuple[int, ...],
    context: Context,
    truncated: bool,
) -> Verdict:
    """Grade a reply against the options in `gold`.

    A declared label counts first, then a label that the prose implies, and last a value.
    """

    @cache
    def question() -> ParsedQuestion:
        return replace(context.question, option_families=options.families)

    gold = options.first_like(gold)
    for position, item in reversed(list(enumerate(commitments))):
        if pick := declared_labels(item, options):
            rest = commitments[position + 1 :]
            later = declared_value(reply, rest, question()) if rest else None
            return _grade_declared(pick, item, later, reply, options, gold)
        own_text = options.with_text(flatten(item.text[:400]).partition("\n")[0])
        if own_text and REFUSES.search(options.texts[own_text[0]]):
            return _grade_pick(Pick((own_text[0],), item.source), options, gold)
    found = declared_value(reply, commitments, question()) if commitments else None
    # Only a label beside or after a declared value can overrule it.
    start = reply.rfind("\n", 0, commitments[-1].start) + 1 if found else 0
    said = without_copied_options(reply[start:], options)
    lines = [] if truncated else sentences(said)
    is_a_question = bool(lines) and lines[0].endswith("?")
    if not found or is_a_question or any(map(_EQUATES.search, lines)):
        pick = implied_labels("" if found else said, lines, options)
        if pick:
            return _grade_pick(pick, options, gold)
    unlisted = without_option_list(lines)
    if not found and not truncated:
        if stops_short(said) and not options.with_text(said):
            return unanswered(Absent("unfinished"))
        found = concluded_value(unlisted, question()) if unlisted or not lines else None
    if isinstance(found, Found):
        # Options that are only in the picture have no value, but the answer may be a bare label.
        labels = None if any(options.texts) else leading_labels(found.text, options)
        if labels and not labels.rest:
            return _grade_pick(Pick(labels.indices, found.source), options, gold)
        return _grade_value(found, options, gold, context)
    # An option may itself be a refusal, such as "cannot be determined".
    if found == Absent("refusal") and any(map(REFUSES.search, options.texts)):
        named = named_by_phrase(unlisted[-1], options) if unlisted else []
        if named:
            return _grade_pick(Pick(tuple(named), "conclusion"), options, gold)
        return Verdict("undecided", None, "conclusion/phrase")
    if found is None and truncated:
        return unanswered(Absent("truncated"))
    return unanswered(found)


def _grade_declared(
    pick: Pick,
    item: Commitment,
    later: Finding,
    reply: str,
    options: Options,
    gold: tuple[int, ...],
) -> Verdict:
    """Grade a declared label, unless an answer that is declared after it says otherwise."""
    if isinstance(later, Absent):
        return unanswered(later)
    other = options.equal_to(later.text) if later else []
    if later and not other and re.search(NO_OPTION, reply[item.end :]):
        return Verdict("no_answer", later.text, f"{item.source}/withdrawn")
    other = other or _number_as_value(item, reply, options)
    is_another_option = other and not set(other) & set(pick.indices)
    # "The closest option is C" gives way to a final answer that is none of the options.
    is_a_marked_value = later is not None and later.source != "box" and is_read(later.value)
    gives_way = item.source == "pick" and not other and is_a_marked_value
    if (is_another_option or gives_way) and gold in (pick.indices, tuple(other)):
        return Verdict("undecided", options.name(pick.indices), f"{item.source}/conflict")
    return _grade_pick(pick, options, gold)


def _grade_pick(pick: Pick, options: Options, gold: tuple[int, ...]) -> Verdict:
    chosen = options.first_like(pick.indices)
    unsure = pick.inferred and set(gold) < set(chosen)
    same = None if unsure else chosen == gold
    return Verdict(STATUS[same], options.name(pick.indices), f"{pick.source}/label")


def _number_as_value(item: Commitment, reply: str, options: Options) -> list[int]:
    """With numbered options, the option that reads "3" if a declared 3 was just computed."""
    number = re.match(r"\$?(\d)\b", item.text)
    if options.labels != "numbers" or item.source not in ("box", "marker") or not number:
        return []
    computed = re.search(rf"= ?{number[1]}(?!\.?\d)|= ?$", reply[: item.start][-120:])
    return options.with_text(number[1]) if computed else []


def _grade_value(
    found: Found, options: Options, gold: tuple[int, ...], context: Context
) -> Verdict:
    """Grade an answer that has no label, by the option whose value or wording it has."""

    def verdict(same: bool | None, rule: str) -> Verdict:
        return Verdict(STATUS[same], found.text, f"{found.source}/{rule}")

    right = options.texts[gold[0]]
    equal = options.with_text(found.sentence) or options.equal_to(found.text)
    if len(gold) > 1:
        is_one_option = equal and len(found.other_readings) <= 1
        return verdict(False if is_one_option else None, "option_value")
    if gold[0] in equal:
        # A bare 5 fits both "5 cm" and "5 m".
        alike = all(compare(read(options.texts[n]), read(right), context).same for n in equal)
        agreed = all(gold[0] in options.equal_to(peer) for peer in found.peers)
        return verdict(True if alike and agreed else None, "option_value")
    if not equal and any(map(has_words, options.texts)):
        named = named_by_phrase(found.sentence or found.text, options)
        if len(named) == 1 and has_words(options.texts[named[0]]):
            return Verdict(
                STATUS[tuple(named) == gold], options.texts[named[0]], f"{found.source}/phrase"
            )
        if REFUSES.search(found.text) and not REFUSES.search(right):
            return unanswered(Absent("refusal"))
    # An option that is only a letter stands for something in the picture.
    is_in_picture = re.fullmatch(r"(?:\(?[A-J]\)?)?", right)
    if not equal and (is_in_picture or _ENDS_IN_LABEL.search(found.text)):
        return verdict(None, "unseen_option")
    quick = context._replace(thorough=False)
    if any(compare(read(x), read(right), quick).same for x in found.other_readings):
        return verdict(None, "ambiguous")
    same = False if equal else compare(read(found.text), read(right), context).same
    return verdict(same, "option_value")
