"""Grade a response: find its answer, read it and the gold, compare the two, and decide."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from lm_eval_tasks.grading import language
from lm_eval_tasks.grading.comparing.precision import Precision
from lm_eval_tasks.grading.comparing.quantities import Context
from lm_eval_tasks.grading.deciding.free_form import ends_by_stating, grade_found
from lm_eval_tasks.grading.deciding.multiple_choice import grade_choice
from lm_eval_tasks.grading.deciding.numbered_parts import (
    answers_several_parts,
    grade_parts,
    parts_of,
)
from lm_eval_tasks.grading.finding.clauses import sentences
from lm_eval_tasks.grading.finding.commitments import (
    Commitment,
    before_invented_question,
    ends_inside_box,
    find_commitments,
    find_field,
    retraction_in,
    since_last_retraction,
)
from lm_eval_tasks.grading.finding.declarations import find_value
from lm_eval_tasks.grading.finding.findings import Finding, Found
from lm_eval_tasks.grading.finding.replies import plain_reply
from lm_eval_tasks.grading.golds import Gold, written
from lm_eval_tasks.grading.keyed_options import read_keyed
from lm_eval_tasks.grading.notation import flatten, trim
from lm_eval_tasks.grading.options import (
    Options,
    options_named_in,
    read_options,
    resolve_gold,
    split_choices,
)
from lm_eval_tasks.grading.reading.families import family_of, things_in
from lm_eval_tasks.grading.reading.numerals import with_digits
from lm_eval_tasks.grading.reading.questions import ParsedQuestion, read_question
from lm_eval_tasks.grading.reading.reader import gold_texts, read
from lm_eval_tasks.grading.reading.values import Value, is_read
from lm_eval_tasks.grading.verdict import Labels, Verdict
from mathflow_models.errors import UserError
from mathflow_models.reasoning import part_reasoning

_UNSEEN_OPTIONS = [""] * 10
_MAY_BE_A_VALUE = re.compile(r"[\d=<>π∞]|.\b[A-J]\b|(?i:\b(?:half|twice|once)\b)")


class AnswerKey(NamedTuple):
    """What counts as right: options if the gold names some, and otherwise any of its values."""

    values: Sequence[Value]
    options: Options | None = None
    indices: tuple[int, ...] | None = None


def grade(
    response: str,
    gold: Gold,
    choices: Sequence[Gold] | Mapping[Any, Gold | None] | None = None,
    question: str | None = None,
    *,
    gold_indices: Sequence[int] | None = None,
    labels: Labels = "letters",
    truncated: bool = False,
    precision: Precision | None = None,
) -> Verdict:
    """Grade the final answer of a response. The reasoning is not judged.

    Args:
        response: The model's whole reply.
        gold: The right answer, as text or a number; with choices, its label(s) or its text.
        choices: The text of each option, in a list or by key. The gold may then be a key.
        question: Helps to tell a result from the givens, and whether order or rounding is asked.
        gold_indices: The right options, zero-based. Without it, `resolve_gold` reads `gold`.
        labels: How the options were labelled for the model.
        truncated: The reply hit the token limit, so only a declared answer counts.
        precision: How near a number must come. It does not apply to a choice among options.

    Raises:
        UserError: If `gold`, `labels` or `gold_indices` is invalid. No response raises.
    """
    gold = written(gold)
    keyed = None
    if isinstance(choices, Mapping):
        keyed = read_keyed(choices)
        choices = keyed.choices
        gold_indices = gold_indices or keyed.resolve(gold, labels)
    options = None if choices is None else [written(choice, "An option") for choice in choices]
    key = read_answer_key(gold, options, gold_indices, labels, question)
    parted = part_reasoning(response)
    answer = parted.answer if truncated else parted.final_answer
    if parted.unfinished and not answer:
        return Verdict("no_answer", None, "unfinished_reasoning")
    context = Context(read_question(question or ""), precision=None if key.indices else precision)
    verdict = grade_reply(plain_reply(answer), key, context, truncated=truncated)
    return keyed.graded_by_key(verdict, gold, labels) if keyed else verdict


def read_answer_key(
    gold: str,
    choices: Sequence[str] | None,
    gold_indices: Sequence[int] | None,
    labels: Labels = "letters",
    question: str | None = None,
) -> AnswerKey:
    """Read a gold into the values that it accepts, and the options that it names."""
    if labels not in ("letters", "numbers"):
        raise UserError(f"labels must be 'letters' or 'numbers', not {labels!r}.")
    texts = gold_texts(gold)
    values = [read(text) for text in texts]
    if question and not is_read(values[0]):
        values += _without_instruction(texts[0], read_question(question))
    letters = re.sub(r"[\s,、()]", "", texts[0])
    if gold_indices or (letters and re.fullmatch("A?B?C?D?E?F?G?H?I?J?", letters)):
        choices = choices or split_choices(question or "")[1] or _UNSEEN_OPTIONS
    elif not choices and (inside := options_named_in(question or "", gold)):
        choices = inside
        labels = "letters"
    if not choices:
        return AnswerKey(values)
    options = read_options(tuple(choices), labels)
    if gold_indices is None:
        return AnswerKey(values, options, resolve_gold(gold, choices, labels))
    if not gold_indices or not all(0 <= index < len(choices) for index in gold_indices):
        raise UserError(f"gold_indices {list(gold_indices)} do not fit {len(choices)} options.")
    return AnswerKey(values, options, tuple(sorted(set(gold_indices))))


def _without_instruction(gold: str, question: ParsedQuestion) -> list[Value]:
    """The gold's value after an opening such as "Complete the statement.", if it has one."""
    opening, _, rest = gold.partition(".")
    return [read(rest.strip())] if rest and not question.without_copies([opening]) else []


def grade_reply(
    whole: str, key: AnswerKey, context: Context, *, truncated: bool = False
) -> Verdict:
    """Grade a reply that has lost its reasoning and been through `plain_reply`."""
    whole = before_invented_question(whole)
    truncated = truncated or ends_inside_box(whole)
    text, commitments, open_ended = _answering_part(whole, truncated)
    if truncated and not commitments:
        return Verdict("no_answer", None, "truncated")
    if key.options and key.indices:
        verdict = grade_choice(text, commitments, key.options, key.indices, context, truncated)
    else:
        found = find_value(text, commitments, context.question, truncated=truncated)
        verdict = _grade_against_values(whole, found, key.values, context, truncated)
        if verdict.status == "undecided":
            if not truncated and _says_back(text, key.values[0]):
                return Verdict("correct", key.values[0].source, "conclusion/exact")
            if not key.options and _has_no_value(text, verdict, key):
                return Verdict("no_answer", None, "nothing_found")
    if key.options and not key.indices and verdict.status == "wrong":
        return Verdict("undecided", verdict.extracted, "unresolved_gold")
    if open_ended and verdict.correct:
        return replace(verdict, status="undecided", rule="truncated")
    return verdict


def _grade_against_values(
    reply: str, found: Finding, golds: Sequence[Value], context: Context, truncated: bool
) -> Verdict:
    """Grade part by part if the gold has parts, and otherwise the one answer that was found."""
    if parts := parts_of(golds[0], context.question, reply):
        return grade_parts(reply, found, parts, context, truncated)
    verdict = grade_found(found, golds, context)
    # Nothing shows which of several parts a single gold belongs to.
    is_single = verdict.correct and isinstance(found, Found) and things_in(found.value) == 1
    if is_single and answers_several_parts(reply, context.question):
        return replace(verdict, status="undecided", rule="parts/several")
    return verdict


def _answering_part(text: str, truncated: bool) -> tuple[str, list[Commitment], bool]:
    """The part of a reply that holds its answer, its commitments, and whether more was to come.

    An answer tag leaves only its content, and a retraction only what follows it.
    """
    if field := find_field(text):
        after = text[field.end :] if field.source == "tag" and field.end > 0 else ""
        if retraction := retraction_in(after):
            return _answering_part(after[retraction.end() :], truncated)
        open_ended = truncated and field.end < 0 and "\\boxed" not in field.text
        inner = find_commitments(field.text) or [field._replace(start=0, end=0)]
        return field.text, inner, open_ended
    commitments = find_commitments(text, tentative=not truncated)
    commitments = since_last_retraction(text, commitments)
    after = text[commitments[-1].end :] if commitments else ""
    if retraction := retraction_in(after):
        return after[retraction.end() :], [], False
    if not truncated or not commitments:
        return text, commitments, False
    # At a cut, "The answer is 1" may be the start of "The answer is 12".
    last = commitments[-1]
    closed = last.source == "box" or re.search(r"[.。,](?!\d)|\n|[)$]$", last.text)
    return text, commitments, not closed or bool(re.search(language.DOUBT, after))


def _says_back(text: str, gold: Value) -> bool:
    """Whether a reply ends on a gold of several sentences, word for word.

    The search for an answer takes one sentence, so it cannot find such a gold.
    """
    return len(sentences(gold.source)) > 1 and ends_by_stating(trim(flatten(text)), gold)


def _has_no_value(text: str, verdict: Verdict, key: AnswerKey) -> bool:
    """Whether the gold is a number, and a reply has no digit, sign or label that could give one."""
    gold = key.values[0]
    if not verdict.rule.startswith(("nothing_found", "conclusion")) or family_of(gold) != "number":
        return False
    if gold.text == "0" and re.search(r"(?i)\b(?:no|none|nothing)\b|没有|无", text):
        return False
    return not _MAY_BE_A_VALUE.search(text) and not re.search(r"\d", with_digits(text[-1000:]))
