"""Grade a choice among options: by its label, or else by the option that its value equals."""

import re
from collections.abc import Sequence
from functools import cache

from lm_eval_tasks.grading.choice import (
    Pick,
    declared_labels,
    implied_labels,
    named_by_phrase,
    without_option_list,
)
from lm_eval_tasks.grading.claims import sentences
from lm_eval_tasks.grading.commitments import Commitment
from lm_eval_tasks.grading.comparison import compare
from lm_eval_tasks.grading.finding import Absent, Found, concluded_value, declared_value, unanswered
from lm_eval_tasks.grading.language import REFUSES, has_words
from lm_eval_tasks.grading.notation import flatten
from lm_eval_tasks.grading.options import Options
from lm_eval_tasks.grading.quantities import Context
from lm_eval_tasks.grading.reading import read
from lm_eval_tasks.grading.shapes import Shape, shape_of
from lm_eval_tasks.grading.verdict import STATUS, Verdict

_EQUATES = re.compile(r"(?i)\b(?:option|choice|correct|is \([A-J]\))(?!s)|选|\([A-J]\)$|گزینه")


def grade_choice(
    reply: str,
    commitments: Sequence[Commitment],
    options: Options,
    gold: tuple[int, ...],
    context: Context,
    truncated: bool,
) -> Verdict:
    @cache
    def shape() -> Shape:
        return shape_of(read(options.texts[gold[0]]), context.question)

    for position, item in reversed(list(enumerate(commitments))):
        own_text = options.with_text(flatten(item.text[:400]).partition("\n")[0])
        if pick := declared_labels(item, options):
            rest = commitments[position + 1 :]
            later = declared_value(reply, rest, shape()) if rest else None
            if isinstance(later, Absent):
                return unanswered(later)
            other = options.equal_to(later.text) if later else []
            other = other or _number_as_value(item, reply, options)
            if (
                other
                and not set(other) & set(pick.indices)
                and gold in (pick.indices, tuple(other))
            ):
                return Verdict("undecided", options.name(pick.indices), f"{item.source}/conflict")
            return _grade_pick(pick, options, gold)
        if own_text and REFUSES.search(options.texts[own_text[0]]):
            return _grade_pick(Pick((own_text[0],), item.source), options, gold)
    found = declared_value(reply, commitments, shape()) if commitments else None
    # Only a label beside or after a declared value can overrule it.
    start = reply.rfind("\n", 0, commitments[-1].start) + 1 if found else 0
    lines = [] if truncated else sentences(reply[start:])
    asks = bool(lines) and lines[0].endswith("?")
    if (not found or asks or any(map(_EQUATES.search, lines))) and (
        pick := implied_labels("" if found else reply, lines, options)
    ):
        return _grade_pick(pick, options, gold)
    lines = without_option_list(lines)
    if not found and not truncated:
        found = concluded_value(lines, shape()) if lines else None
    if isinstance(found, Found):
        return _grade_value(found, options, gold, has_words(options.texts[gold[0]]), context)
    # An option may itself be a refusal, such as "cannot be determined".
    if found == Absent("refusal") and any(map(REFUSES.search, options.texts)):
        named = named_by_phrase(lines[-1], options) if lines else []
        return Verdict(STATUS[tuple(named) == gold if named else None], None, "conclusion/phrase")
    return unanswered(found or (Absent("truncated") if truncated else None))


def _grade_pick(pick: Pick, options: Options, gold: tuple[int, ...]) -> Verdict:
    unsure = pick.inferred and set(gold) < set(pick.indices)
    same = None if unsure else pick.indices == gold
    return Verdict(STATUS[same], options.name(pick.indices), f"{pick.source}/label")


def _number_as_value(item: Commitment, reply: str, options: Options) -> list[int]:
    """With numbered options, the option that reads "3" if a declared 3 was just computed."""
    number = re.match(r"\$?(\d)\b", item.text)
    if options.labels != "numbers" or item.source not in ("box", "marker") or not number:
        return []
    computed = re.search(rf"= ?{number[1]}(?!\.?\d)|= ?$", reply[: item.start][-120:])
    return options.with_text(number[1]) if computed else []


def _grade_value(
    found: Found, options: Options, gold: tuple[int, ...], verbal: bool, context: Context
) -> Verdict:
    def verdict(same: bool | None, rule: str) -> Verdict:
        return Verdict(STATUS[same], found.text, f"{found.source}/{rule}")

    right, equal = options.texts[gold[0]], options.equal_to(found.text)
    if len(gold) > 1:
        return verdict(False if equal and not found.rivals[1:] else None, "option_value")
    if gold[0] in equal:
        # A bare 5 fits both "5 cm" and "5 m".
        alike = all(compare(read(options.texts[n]), read(right), context).same for n in equal)
        agreed = all(gold[0] in options.equal_to(peer) for peer in found.peers)
        return verdict((alike and agreed) or None, "option_value")
    if not equal and verbal:
        if len(named := named_by_phrase(found.text, options)) == 1:
            return verdict(tuple(named) == gold, "phrase")
        if REFUSES.search(found.text) and not REFUSES.search(right):
            return unanswered(Absent("refusal"))
    # An option that is only a letter stands for something in the picture.
    if not equal and re.fullmatch(r"(?:\(?[A-J]\)?)?", right):
        return verdict(None, "unseen_option")
    quick = context._replace(thorough=False)
    if any(compare(read(x), read(right), quick).same for x in (*found.rivals, *found.peers)):
        return verdict(None, "ambiguous")
    same = False if equal else compare(read(found.text), read(right), context).same
    return verdict(same, "option_value")
