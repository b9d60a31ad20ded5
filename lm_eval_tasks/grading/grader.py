"""Grade a response: choose the answer that it commits to, then compare that one answer."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from lm_eval_tasks.grading.characters import normalise
from lm_eval_tasks.grading.choice import (
    Pick,
    declared_labels,
    implied_labels,
    named_by_phrase,
    without_option_list,
)
from lm_eval_tasks.grading.commitments import (
    RETRACTION,
    Commitment,
    before_invented_question,
    ends_inside_box,
    find_commitments,
)
from lm_eval_tasks.grading.comparison import compare, gold_spellings
from lm_eval_tasks.grading.free_form import (
    Answer,
    Shape,
    committed_value,
    concluded_value,
    shape_of,
)
from lm_eval_tasks.grading.options import Options, read_options, resolve_gold, split_choices
from lm_eval_tasks.grading.prose import REFUSES, conclusions, sentences
from lm_eval_tasks.grading.replies import Reply, read_reply, visible
from lm_eval_tasks.grading.values import Context, Match, any_of
from lm_eval_tasks.grading.verdict import Labels, Status, Verdict
from mathflow_models.errors import UserError

_STATUS: dict[bool | None, Status] = {True: "correct", False: "wrong", None: "undecided"}
_UNSEEN_OPTIONS = [""] * 10
_EQUATES = re.compile(r"(?i)\b(?:option|choice|correct|is \([A-J]\))(?!s)|选|\([A-J]\)$|گزینه")
_PROSE_WINDOW = 3000


@dataclass(frozen=True, slots=True)
class Key:
    """What counts as right: options if the gold names some, and otherwise a value."""

    spellings: Sequence[str]
    options: Options | None
    indices: tuple[int, ...] | None


def grade(
    response: str,
    gold: str,
    choices: Sequence[str] | None = None,
    question: str | None = None,
    *,
    gold_indices: Sequence[int] | None = None,
    labels: Labels = "letters",
    truncated: bool = False,
) -> Verdict:
    """Grade the final answer of a response. The reasoning is not judged.

    Args:
        response: The model's whole reply.
        gold: The right answer; with choices, its label(s) or its text.
        choices: The text of each option.
        question: Helps to tell a result from the givens, and whether order or rounding is asked.
        gold_indices: The right options, zero-based. Without it, `resolve_gold` reads `gold`.
        labels: How the options were labelled for the model.
        truncated: The reply hit the token limit, so only a declared answer counts.

    Raises:
        UserError: If `labels` or `gold_indices` is invalid. No response raises.
    """
    key = read_key(gold, choices, gold_indices, labels, question)
    text = visible(response)
    if text is None:
        return Verdict("no_answer", None, "unfinished_reasoning")
    context = Context(normalise((question or "")[:_PROSE_WINDOW]))
    return grade_reply(read_reply(text), key, context, truncated=truncated)


def read_key(
    gold: str,
    choices: Sequence[str] | None,
    gold_indices: Sequence[int] | None,
    labels: Labels = "letters",
    question: str | None = None,
) -> Key:
    if labels not in ("letters", "numbers"):
        raise UserError(f"labels must be 'letters' or 'numbers', not {labels!r}.")
    spellings = gold_spellings(gold)
    letters = re.sub(r"[\s,、()]", "", spellings[0])
    lettered = re.fullmatch("A?B?C?D?E?F?G?H?I?J?", letters) and letters
    if not choices and (lettered or gold_indices):
        choices = split_choices(question or "")[1] or _UNSEEN_OPTIONS
    if not choices:
        return Key(spellings, None, None)
    if gold_indices is None:
        return Key(
            spellings, read_options(tuple(choices), labels), resolve_gold(gold, choices, labels)
        )
    if not gold_indices or not all(0 <= index < len(choices) for index in gold_indices):
        raise UserError(f"gold_indices {list(gold_indices)} do not fit {len(choices)} options.")
    return Key(spellings, read_options(tuple(choices), labels), tuple(sorted(set(gold_indices))))


def grade_reply(reply: Reply, key: Key, context: Context, *, truncated: bool = False) -> Verdict:
    reply = reply._replace(text=before_invented_question(reply.text))
    truncated = truncated or ends_inside_box(reply.text)
    commitments = find_commitments(reply.text, tentative=not truncated)
    open_ended = bool(commitments) and _may_continue(commitments[-1], reply.text)
    if commitments and commitments[-1].source in ("tag", "json"):
        # The field is the whole answer, and may hold a box or a marker of its own.
        reply = reply._replace(text=normalise(commitments[-1].text))
        commitments = find_commitments(reply.text) or [
            commitments[-1]._replace(text=reply.text, start=0)
        ]
    elif commitments and (retraction := RETRACTION.search(reply.text, commitments[-1].end)):
        reply, commitments = reply._replace(text=reply.text[retraction.end() :]), []
    if truncated and not commitments:
        return Verdict("no_answer", None, "truncated")
    if key.options and key.indices:
        verdict = _grade_choice(reply, commitments, key.options, key.indices, context, truncated)
    else:
        verdict = _grade_value(reply, commitments, key, context, truncated)
    if truncated and open_ended and verdict.correct:
        return Verdict("undecided", verdict.extracted, "truncated")
    if verdict.rule == "nothing_found" and not truncated and _may_hold_answer(reply, context):
        return Verdict("undecided", None, "nothing_found")
    return verdict


def _may_continue(item: Commitment, text: str) -> bool:
    """At a cut, "The answer is 1" may be the start of "The answer is 12"."""
    if item.source == "tag":
        return not text[: item.end].endswith(">") and "\\boxed" not in item.text
    return item.source in ("marker", "pick") and not re.search(r"[.。,](?!\d)|\n|[)$]$", item.text)


def _may_hold_answer(reply: Reply, context: Context) -> bool:
    """Whether a response ends on something that a judge might read as an answer."""
    lines = _lines(reply)
    if not conclusions(lines, context.question) or any(map(REFUSES.search, lines[-2:])):
        return False
    return bool(re.search(r"\d|(?<=.)\b[A-H]\b", lines[-1]))


def _lines(reply: Reply) -> list[str]:
    text = reply.text
    if len(text) > 2 * _PROSE_WINDOW:
        text = text[:_PROSE_WINDOW] + "\n" + text[-_PROSE_WINDOW:]
    return sentences(text)


def _grade_value(
    reply: Reply, commitments: list[Commitment], key: Key, context: Context, truncated: bool
) -> Verdict:
    shape = shape_of(key.spellings[0])
    answer = committed_value(commitments, reply, shape, context.question)
    if answer is None and not truncated:
        answer = concluded_value(_lines(reply), reply, shape, context.question)
    if answer is None or not (answer.text or answer.rivals):
        return Verdict("undecided", None, "unresolved_gold") if key.options else _no_answer(answer)

    def against_gold(text: str, context: Context) -> Match:
        return any_of([compare(text, spelling, context) for spelling in key.spellings])

    match = against_gold(answer.text, context) if answer.text else Match(False, "ambiguous")
    quick = context._replace(thorough=False)
    # "12!" is a factorial or an exclamation.
    rivals = [*answer.rivals, *re.findall(r"^(\d+)!$", answer.text or "")]
    if match.same is False and any(against_gold(rival, quick).same for rival in rivals):
        match = Match(None, "ambiguous")
    if key.options and not match.same:
        return Verdict("undecided", answer.text, "unresolved_gold")
    if match.same is None and shape.verbal and REFUSES.search(answer.text or ""):
        return Verdict(
            "undecided" if REFUSES.search(key.spellings[0]) else "no_answer", None, "refusal"
        )
    return Verdict(_STATUS[match.same], answer.text, f"{answer.source}/{match.rule}")


def _no_answer(answer: Answer | None) -> Verdict:
    return Verdict("no_answer", None, "refusal" if answer else "nothing_found")


def _grade_choice(
    reply: Reply,
    commitments: list[Commitment],
    options: Options,
    gold: tuple[int, ...],
    context: Context,
    truncated: bool,
) -> Verdict:
    shape = shape_of(options.texts[gold[0]])
    for position, item in reversed(list(enumerate(commitments))):
        if indices := declared_labels(item, options):
            verdict = _grade_pick(Pick(indices, item.source), options, gold)
            later = commitments[position + 1 :]
            rival = committed_value(later, reply, shape, context.question) if later else None
            if rival and rival.text is None and not rival.rivals:
                return _no_answer(rival)
            other = (
                _options_equal_to(rival.text, options, context)[0] if rival and rival.text else []
            )
            other = other or _number_as_value(item, reply, options)
            if other and not set(other) & set(indices) and gold in (indices, tuple(other)):
                return Verdict("undecided", verdict.extracted, f"{item.source}/conflict")
            return verdict
    answer = committed_value(commitments, reply, shape, context.question)
    valued = answer and (answer.text or answer.rivals)
    lines = [] if truncated or valued else _lines(reply)
    if answer:
        # Only a label beside or after the declared value can overrule it.
        start = reply.text.rfind("\n", 0, commitments[-1].start) + 1
        nearby = [] if truncated else _lines(Reply(reply.text[start:]))
        pick = implied_labels("", nearby, options) if any(map(_EQUATES.search, nearby)) else None
    else:
        pick = implied_labels(reply.text, lines, options)
    if pick:
        return _grade_pick(pick, options, gold)
    lines = without_option_list(lines)
    answer = answer or concluded_value(lines, reply, shape, context.question)
    if answer and (answer.text or answer.rivals):
        return _grade_option_value(answer, options, gold, shape, context)
    # An option may itself be a refusal, such as "cannot be determined".
    for line in conclusions(lines, context.question)[:1]:
        if len(named := named_by_phrase(line, options)) == 1 and not line.endswith("?"):
            return Verdict(_STATUS[tuple(named) == gold], line, "conclusion/phrase")
    if lines and REFUSES.search(options.texts[gold[0]]):
        return Verdict("undecided", None, "refusal")
    return _no_answer(answer)


def _grade_pick(pick: Pick, options: Options, gold: tuple[int, ...]) -> Verdict:
    unsure = pick.inferred and set(gold) < set(pick.indices)
    same = None if unsure else pick.indices == gold
    return Verdict(_STATUS[same], options.name(pick.indices), f"{pick.source}/label")


def _number_as_value(item: Commitment, reply: Reply, options: Options) -> list[int]:
    """With numbered options, the option that reads "3" if a declared 3 was just computed."""
    number = re.match(r"\$?(\d)\b", item.text)
    if options.labels != "numbers" or item.source not in ("box", "marker") or not number:
        return []
    computed = re.search(rf"= ?{number[1]}(?!\.?\d)|= ?$", reply.text[: item.start][-120:])
    return options.with_text(number[1]) if computed else []


def _options_equal_to(
    text: str, options: Options, context: Context
) -> tuple[list[int], list[Match]]:
    quick = context._replace(thorough=False)
    matches = [
        compare(text, option, quick) if option else Match(None, "unseen")
        for option in options.texts
    ]
    equal = [index for index, match in enumerate(matches) if match.same]
    for rules in (("exact",), ("number", "parts", "expression", "text")):
        if best := [index for index in equal if matches[index].rule in rules]:
            return best, matches
    return equal, matches


def _grade_option_value(
    answer: Answer, options: Options, gold: tuple[int, ...], shape: Shape, context: Context
) -> Verdict:
    def verdict(same: bool | None, rule: str) -> Verdict:
        return Verdict(_STATUS[same], answer.text, f"{answer.source}/{rule}")

    text, right = answer.text or "", options.texts[gold[0]]
    equal, matches = _options_equal_to(text, options, context) if text else ([], [])
    if len(gold) > 1:
        return verdict(False if equal else None, "option_value")
    if gold[0] in equal:
        # A bare 5 fits both "5 cm" and "5 m".
        alike = all(compare(options.texts[index], right, context).same for index in equal)
        return verdict(alike or None, "option_value")
    if not equal and shape.verbal:
        if len(named := named_by_phrase(text, options)) == 1:
            return verdict(tuple(named) == gold, "phrase")
        if REFUSES.search(text) and not REFUSES.search(right):
            return _no_answer(answer)
    if any(
        right and compare(rival, right, context._replace(thorough=False)).same
        for rival in answer.rivals
    ):
        return verdict(None, "ambiguous")
    if equal or not text:
        return verdict(False, "option_value")
    # An option that is only a letter stands for something in the picture.
    if not right or re.fullmatch(r"\(?[A-J]\)?", right):
        return verdict(None, "unseen_option")
    undecided = matches[gold[0]].same is None
    return verdict(compare(text, right, context).same if undecided else False, "option_value")
