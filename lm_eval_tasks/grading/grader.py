"""Grade a response in three steps: find its answer, read it and the gold, and compare the two."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from lm_eval_tasks.grading import commitments as declared
from lm_eval_tasks.grading import language as say
from lm_eval_tasks.grading.commitments import Commitment, find_commitments
from lm_eval_tasks.grading.comparison import compare
from lm_eval_tasks.grading.finding import Absent, Finding, Found, find_value, unanswered
from lm_eval_tasks.grading.golds import Gold, written
from lm_eval_tasks.grading.keys import read_keyed
from lm_eval_tasks.grading.multiple_choice import grade_choice
from lm_eval_tasks.grading.notation import flatten
from lm_eval_tasks.grading.numbering import passages, sections
from lm_eval_tasks.grading.options import (
    Options,
    options_named_in,
    read_options,
    resolve_gold,
    split_choices,
)
from lm_eval_tasks.grading.precision import Precision
from lm_eval_tasks.grading.quantities import Context
from lm_eval_tasks.grading.reading import gold_texts, read
from lm_eval_tasks.grading.replies import plain_reply
from lm_eval_tasks.grading.shapes import answers_in, shape_of
from lm_eval_tasks.grading.values import Parts, Proof, Value, is_read
from lm_eval_tasks.grading.verdict import STATUS, Labels, PartVerdict, Verdict, all_true, best
from lm_eval_tasks.grading.worked import attempts_proof, find_part, laid_out, part_name
from mathflow_models.errors import UserError
from mathflow_models.reasoning import part_reasoning
from mathflow_models.spellings import plain_characters

_UNSEEN_OPTIONS = [""] * 10
_QUESTION_LENGTH = 3000


class Key(NamedTuple):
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
    gold, keyed = written(gold), None
    if isinstance(choices, Mapping):
        keyed = read_keyed(choices)
        choices, gold_indices = keyed.choices, gold_indices or keyed.resolve(gold, labels)
    options = None if choices is None else [written(choice, "An option") for choice in choices]
    key = read_key(gold, options, gold_indices, labels, question)
    parted = part_reasoning(response)
    if parted.unfinished and not parted.answer:
        return Verdict("no_answer", None, "unfinished_reasoning")
    asked = plain_characters((question or "")[-_QUESTION_LENGTH:])
    context = Context(asked) if key.indices else Context(flatten(asked), precision=precision)
    verdict = grade_reply(plain_reply(parted.answer), key, context, truncated=truncated)
    return keyed.graded_by_key(verdict, gold, labels) if keyed else verdict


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
    if gold_indices or (letters and re.fullmatch("A?B?C?D?E?F?G?H?I?J?", letters)):
        choices = choices or split_choices(question or "")[1] or _UNSEEN_OPTIONS
    elif not choices and (inside := options_named_in(question or "", gold)):
        choices, labels = inside, "letters"
    if not choices:
        return Key(values)
    options = read_options(tuple(choices), labels)
    if gold_indices is None:
        return Key(values, options, resolve_gold(gold, choices, labels))
    if not gold_indices or not all(0 <= index < len(choices) for index in gold_indices):
        raise UserError(f"gold_indices {list(gold_indices)} do not fit {len(choices)} options.")
    return Key(values, options, tuple(sorted(set(gold_indices))))


def grade_reply(whole: str, key: Key, context: Context, *, truncated: bool = False) -> Verdict:
    whole = declared.before_invented_question(whole)
    truncated = truncated or declared.ends_inside_box(whole)
    text, commitments, open_ended = answering_part(whole, truncated)
    if truncated and not commitments:
        return Verdict("no_answer", None, "truncated")
    gold = key.values[0]
    if key.options and key.indices:
        verdict = grade_choice(text, commitments, key.options, key.indices, context, truncated)
    else:
        shape = shape_of(_computed(gold), context.question)
        found = find_value(text, commitments, shape, truncated=truncated)
        if isinstance(gold, Parts) and (numbered := _numbered(gold, whole)):
            verdict = _grade_parts(laid_out(whole), found, numbered, context, truncated)
        else:
            verdict = _grade_found(found, key.values, context)
    # A reply with no digit, sign or label in it has nothing that could be a value.
    barren = verdict.rule == "nothing_found" and not re.search(r"[\d=<>π∞]|.\b[A-J]\b", text)
    if barren and not key.options:
        return replace(verdict, status="no_answer")
    if key.options and not key.indices and verdict.status == "wrong":
        return Verdict("undecided", verdict.extracted, "unresolved_gold")
    if open_ended and verdict.correct:
        return replace(verdict, status="undecided", rule="truncated")
    return verdict


def answering_part(text: str, truncated: bool) -> tuple[str, list[Commitment], bool]:
    """What is left of a reply by its answer tag or a retraction, and whether more was to come."""
    if field := declared.find_field(text):
        open_ended = truncated and field.end < 0 and "\\boxed" not in field.text
        inner = find_commitments(field.text) or [field._replace(start=0, end=0)]
        return field.text, inner, open_ended
    commitments = find_commitments(text, tentative=not truncated)
    after = text[commitments[-1].end :] if commitments else ""
    if retraction := declared.retraction_in(after):
        return after[retraction.end() :], [], False
    if not truncated or not commitments:
        return text, commitments, False
    # At a cut, "The answer is 1" may be the start of "The answer is 12".
    last = commitments[-1]
    closed = last.source == "box" or re.search(r"[.。,](?!\d)|\n|[)$]$", last.text)
    return text, commitments, not closed or bool(re.search(say.DOUBT, after))


def _grade_found(found: Finding, golds: Sequence[Value], context: Context) -> Verdict:
    if not isinstance(found, Found):
        return unanswered(found)
    answer, quick = read(found.text), context._replace(thorough=False)
    match = best(compare(answer, gold, context) for gold in golds)
    if match.same is None and say.REFUSES.search(found.text) and is_read(golds[0]):
        return unanswered(Absent("refusal"))
    ambiguous = False
    if match.same:
        ambiguous = not all(
            any(compare(read(x), y, quick).same for y in golds) for x in found.peers
        )
    elif match.same is False:
        # What was passed over may hold the gold, or the part of it that the answer lacks.
        others = [read(text) for text in {*found.rivals, *found.peers} - {found.text}]
        wanted = answers_in(golds[0])
        if others and wanted[1:]:
            others = [item for other in (*others, answer) for item in answers_in(other)]
        ambiguous = all(any(compare(x, item, quick).same for x in others) for item in wanted)
        # So may the rest of a text from which some right parts were pieced together.
        ambiguous |= not found.whole and any(part.status == "correct" for part in match.parts)
    if ambiguous:
        return Verdict("undecided", found.text, f"{found.source}/ambiguous")
    return Verdict(STATUS[match.same], found.text, f"{found.source}/{match.rule}", match.parts)


def _computed(gold: Value) -> Value:
    """The gold without the parts that ask for a proof."""
    if not isinstance(gold, Parts) or gold.joint != "sequence":
        return gold
    items = tuple(item for item in gold.items if not isinstance(item, Proof))
    return replace(gold, items=items) if items[1:] else (*items, gold)[0]


def _numbered(gold: Parts, text: str) -> Parts | None:
    """A gold with its numbers, or with the response's if it has a numbered part for each item."""
    if gold.numbers or gold.joint not in ("sequence", "list"):
        return gold if gold.numbers else None
    numbers = [(number,) for number in sections(text)]
    fits = numbers == [(n + 1,) for n in range(len(gold.items))]
    return replace(gold, numbers=tuple(numbers)) if fits else None


def _grade_parts(text: str, found: Finding, gold: Parts, context: Context, cut: bool) -> Verdict:
    """Grade each part by its own passage, unless one list of all the answers has the last word."""
    computed, pairs = _computed(gold), list(zip(gold.numbers, gold.items, strict=True))
    proofs = [number for number, item in pairs if isinstance(item, Proof)]
    proved = {n: attempts_proof(text, n) and not (cut and n == gold.numbers[-1]) for n in proofs}
    if len(proofs) == len(pairs):
        return Verdict("undecided", None, "parts/proof")
    verdict = _grade_found(found, [computed], context)
    # A last box or sentence is a list of all the answers only if it has some of them in place.
    listed = (
        isinstance(found, Found) and found.whole and not getattr(read(found.text), "numbers", ())
    )
    in_place = verdict.correct or (
        verdict.rule.startswith(("box", "marker"))
        and any(x.status == "correct" and x.extracted for x in verdict.parts)
    )
    if (listed and in_place and len(pairs) - len(proofs) > 1) or not sections(text):
        unproved = verdict.correct and not all(proved.values())
        return replace(verdict, status="undecided", rule="parts/proof") if unproved else verdict
    parts, shown = [], []
    for number, item in pairs:
        verdict = Verdict("correct" if proved.get(number) else "undecided", None, "proof")
        if number not in proofs:
            asked = (passages(context.question, number) or [context.question])[-1]
            own = passages(text, number, most=gold.numbers[-1][0])
            last = cut and number == gold.numbers[-1]
            part = find_part(own, shape_of(item, asked), truncated=last)
            verdict = _grade_found(part, [item], context._replace(question=asked))
        parts.append(
            PartVerdict(f"{part_name(number)} {item.source}", verdict.status, verdict.extracted)
        )
        shown += [f"{part_name(number)} {verdict.extracted}"] if verdict.extracted else []
    same = all_true({"correct": True, "undecided": None}.get(part.status, False) for part in parts)
    return Verdict(STATUS[same], "; ".join(shown) or None, "numbered/parts", tuple(parts))
