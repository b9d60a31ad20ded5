"""Grade a response in three steps: find its answer, read it and the gold, and compare the two."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from lm_eval_tasks.grading import language as say
from lm_eval_tasks.grading.commitments import (
    Commitment,
    before_invented_question,
    ends_inside_box,
    find_commitments,
    find_field,
)
from lm_eval_tasks.grading.comparison import compare
from lm_eval_tasks.grading.finding import Absent, Found, declared_value, find_value
from lm_eval_tasks.grading.matches import STATUS, Context, all_true, best
from lm_eval_tasks.grading.multiple_choice import grade_choice
from lm_eval_tasks.grading.notation import flatten
from lm_eval_tasks.grading.numbering import passages, sections
from lm_eval_tasks.grading.options import Options, read_options, resolve_gold, split_choices
from lm_eval_tasks.grading.reading import gold_texts, read
from lm_eval_tasks.grading.replies import Reply, read_reply
from lm_eval_tasks.grading.shapes import shape_of
from lm_eval_tasks.grading.values import Numbered, Parts, Proof, Value, members
from lm_eval_tasks.grading.verdict import Labels, PartVerdict, Verdict
from lm_eval_tasks.grading.worked import attempts_proof, find_part, unboxed_numbers
from mathflow_models.errors import UserError
from mathflow_models.reasoning import part_reasoning
from mathflow_models.spellings import plain_characters

_UNSEEN_OPTIONS = [""] * 10
_QUESTION_LENGTH = 3000


@dataclass(frozen=True, slots=True)
class Key:
    """What counts as right: options if the gold names some, and otherwise any of its values."""

    values: Sequence[Value]
    options: Options | None = None
    indices: tuple[int, ...] | None = None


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
    parted = part_reasoning(response)
    if parted.unfinished and not parted.answer:
        return Verdict("no_answer", None, "unfinished_reasoning")
    asked = plain_characters((question or "")[-_QUESTION_LENGTH:])
    context = Context(asked if key.indices else flatten(asked))
    return grade_reply(read_reply(parted.answer), key, context, truncated=truncated)


def read_key(
    gold: str,
    choices: Sequence[str] | None,
    gold_indices: Sequence[int] | None,
    labels: Labels = "letters",
    question: str | None = None,
) -> Key:
    if labels not in ("letters", "numbers"):
        raise UserError(f"labels must be 'letters' or 'numbers', not {labels!r}.")
    texts = gold_texts(gold)
    values = [read(text) for text in texts]
    letters = re.sub(r"[\s,、()]", "", texts[0])
    if not choices and (
        gold_indices or (letters and re.fullmatch("A?B?C?D?E?F?G?H?I?J?", letters))
    ):
        choices = split_choices(question or "")[1] or _UNSEEN_OPTIONS
    if not choices:
        return Key(values)
    options = read_options(tuple(choices), labels)
    if gold_indices is None:
        return Key(values, options, resolve_gold(gold, choices, labels))
    if not gold_indices or not all(0 <= index < len(choices) for index in gold_indices):
        raise UserError(f"gold_indices {list(gold_indices)} do not fit {len(choices)} options.")
    return Key(values, options, tuple(sorted(set(gold_indices))))


def grade_reply(reply: Reply, key: Key, context: Context, *, truncated: bool = False) -> Verdict:
    reply = whole = reply._replace(text=before_invented_question(reply.text))
    truncated = truncated or ends_inside_box(reply.text)
    reply, commitments, open_ended = _answering_part(reply, truncated)
    if truncated and not commitments:
        return Verdict("no_answer", None, "truncated")
    gold = key.values[0]
    if key.options and key.indices:
        outcome = grade_choice(reply, commitments, key.options, key.indices, context, truncated)
    elif not (outcome := _grade_parts(whole, reply, commitments, gold, context, truncated)):
        found = find_value(
            reply, commitments, shape_of(gold, context.question), truncated=truncated
        )
        outcome = _grade_found(found, key.values, context) if isinstance(found, Found) else found
    if isinstance(outcome, Absent):
        return Verdict("no_answer", None, outcome.reason)
    if outcome is None:
        # A reply with no digit, sign or label in it has nothing that could be a value.
        barren = not re.search(r"[\d=<>π∞]|(?<=.)\b[A-J]\b", reply.text) and not key.options
        return Verdict("no_answer" if barren else "undecided", None, "nothing_found")
    if key.options and not key.indices and not outcome.correct:
        return Verdict("undecided", outcome.extracted, "unresolved_gold")
    if open_ended and outcome.correct:
        return replace(outcome, status="undecided", rule="truncated")
    return outcome


def _answering_part(reply: Reply, truncated: bool) -> tuple[Reply, list[Commitment], bool]:
    """What is left of a reply by its answer tag or a retraction, and whether more was to come."""
    if field := find_field(reply.text):
        inner = find_commitments(field.text)
        open_ended = truncated and field.end < 0 and "\\boxed" not in field.text
        return (
            reply._replace(text=field.text),
            inner or [field._replace(start=0, end=0)],
            open_ended,
        )
    commitments = find_commitments(reply.text, tentative=not truncated)
    after = reply.text[commitments[-1].end :] if commitments else ""
    if retraction := re.search(say.RETRACTS, after):
        return reply._replace(text=after[retraction.end() :]), [], False
    if not truncated or not commitments:
        return reply, commitments, False
    # At a cut, "The answer is 1" may be the start of "The answer is 12".
    closed = commitments[-1].source == "box" or re.search(
        r"[.。,](?!\d)|\n|[)$]$", commitments[-1].text
    )
    return reply, commitments, not closed or bool(re.search(say.DOUBT, after))


def _grade_found(found: Found, golds: Sequence[Value], context: Context) -> Verdict | Absent:
    match = best(compare(read(found.text), gold, context) for gold in golds)
    quick = context._replace(thorough=False)

    def fits(text: str) -> bool:
        return any(compare(read(text), gold, quick).same for gold in golds)

    if (
        match.same is None
        and say.REFUSES.search(found.text)
        and not say.REFUSES.search(golds[0].text)
    ):
        return Absent("refusal")
    if (
        not all(map(fits, found.peers))
        if match.same
        else (match.same is False and any(map(fits, {*found.rivals, *found.peers} - {found.text})))
    ):
        return Verdict("undecided", found.text, f"{found.source}/ambiguous")
    return Verdict(STATUS[match.same], found.text, f"{found.source}/{match.rule}", match.parts)


def _grade_parts(
    whole: Reply,
    reply: Reply,
    commitments: Sequence[Commitment],
    gold: Value,
    context: Context,
    truncated: bool,
) -> Verdict | Absent | None:
    """Grade each part by its own passage. None if the gold or the reply is not in parts."""
    if not isinstance(gold, Numbered | Parts) or members(gold) == [gold]:
        return None
    worked = unboxed_numbers(whole)
    written = {number for number, _ in sections(worked.text)}
    if isinstance(gold, Numbered):
        numbers = gold.numbers
    elif gold.joint in ("sequence", "list") and written == set(range(1, len(gold.items) + 1)):
        numbers = tuple((number,) for number in sorted(written))
    else:
        return None
    computed = tuple(item for item in gold.items if not isinstance(item, Proof))
    values = Parts("", computed, "sequence") if computed[1:] else (*computed, gold)[0]
    shape = shape_of(values, context.question)
    # One list of all the answers, without their numbers, has the last word.
    summary = declared_value(reply, commitments[-1:], shape)
    listed = (
        isinstance(summary, Found)
        and not isinstance(value := read(summary.text), Numbered)
        and (len(members(value)) == len(members(values)) > 1)
    )
    if listed or not written:
        found = summary if listed else find_value(reply, commitments, shape, truncated=truncated)
        outcome = _grade_found(found, [values], context) if isinstance(found, Found) else found
        proofs = [n for n, item in zip(numbers, gold.items, strict=True) if isinstance(item, Proof)]
        if (
            isinstance(outcome, Verdict)
            and outcome.correct
            and not all(attempts_proof(worked, n) for n in proofs)
        ):
            return replace(outcome, status="undecided", rule="parts/proof")
        return outcome or Verdict("undecided", None, "nothing_found")
    parts = []
    for number, item in zip(numbers, gold.items, strict=True):
        cut = truncated and number == numbers[-1]
        name = "".join(f"({n})" for n in number) + " " + item.text
        if isinstance(item, Proof):
            done = computed and attempts_proof(worked, number) and not cut
            parts.append(PartVerdict(name, "correct" if done else "undecided"))
            continue
        asked = context._replace(
            question=(passages(context.question, number) or [context.question])[-1]
        )
        found = find_part(worked, number, shape_of(item, asked.question), truncated=cut)
        outcome = _grade_found(found, [item], asked) if isinstance(found, Found) else found
        if isinstance(outcome, Verdict):
            parts.append(PartVerdict(name, outcome.status, outcome.extracted))
        else:
            parts.append(PartVerdict(name, "no_answer" if outcome else "undecided"))
    same = all_true({"correct": True, "undecided": None}.get(part.status, False) for part in parts)
    shown = "; ".join(
        f"{part.gold.split()[0]} {part.extracted}" for part in parts if part.extracted
    )
    return Verdict(STATUS[same], shown or None, "numbered/parts", tuple(parts))
