"""Decide whether a response is right: by the rules first, then by the judge."""

from functools import partial
from typing import Any, Literal

from pydantic import BaseModel

from lm_eval_tasks.core.prompts import fill
from lm_eval_tasks.core.records import Attempt, Item, Judgement, StoredVerdict
from lm_eval_tasks.grading import (
    UNCHECKED_PROOF,
    PartVerdict,
    Precision,
    asks_for_proof,
    gold_parts,
    grade,
)
from lm_eval_tasks.scoring.judge import evidence
from lm_eval_tasks.scoring.judge.judge import Judge, quoted
from mathflow_models.chat import Reply
from mathflow_models.scheduler import Job

WORDING = {
    "task": (
        "You mark a response to a maths problem against the reference answer. Do not solve the "
        "problem, and do not judge the reasoning. Find the final answer that the response commits "
        "to, and decide whether it means the same as the reference.\n"
        "- Another form of the same value, equation, set or statement is correct, and so is an "
        "added unit. A different value is wrong.\n"
        "- A stated option wins over the working. With no option stated, the right option's value "
        "is correct.\n"
        "- Several parts, or several right options, need every one and nothing extra. A hedge "
        "between answers is wrong.\n"
        "- A response that refuses, or stops before it commits, has no answer."
    ),
    "form": (
        '{"reason": "one sentence", "answer": "the final answer of the response, or empty", '
        '"verdict": "correct" or "wrong" or "no_answer"}'
    ),
    "parts": (
        "The reference has {count} parts, which are quoted one by one. Find the response's answer "
        "to each, wherever in the response it stands, and mark each in that order. A part that "
        "asks for a proof or a drawing only has to be attempted. The verdict is correct only if "
        "every part is."
    ),
    "proofs": (
        "The reference has {count} parts, which are quoted one by one. Find the response's answer "
        "to each, wherever in the response it stands, and mark each in that order. Where a part "
        "asks for a proof, judge the reasoning after all: that part is correct only if the proof "
        "is given and sound, apart from routine steps. A drawing only has to be described. The "
        "verdict is correct only if every part is."
    ),
    "parts_form": (
        '{"reason": "one sentence", "parts": [{"answer": "the answer to this part, or empty", '
        '"verdict": "correct" or "wrong" or "no_answer"}, ...], '
        '"answer": "all the final answers of the response, or empty", '
        '"verdict": "correct" or "wrong" or "no_answer"}'
    ),
    "truncated": evidence.TRUNCATED,
}
PRECISION_WORDING = {
    "within": "Here a number is correct exactly if it is within {tolerance} of the reference.",
    "decimals": (
        "Here a number is correct exactly if it equals the reference once it is rounded to "
        "{places} decimal places."
    ),
}


class _AnswerVerdict(BaseModel):
    reason: str
    answer: str | int | float | None
    verdict: Literal["correct", "wrong", "no_answer"]


class _PartVerdict(BaseModel):
    answer: str | int | float | None
    verdict: Literal["correct", "wrong", "no_answer"]


class _PartsVerdict(_AnswerVerdict):
    # A verdict on the whole is still a verdict, and asking again would cost another call.
    parts: list[_PartVerdict] = []


def mark_by_rules(item: Item, reply: Reply, precision: Precision | None = None) -> StoredVerdict:
    """The grader's verdict on a reply."""
    verdict = grade(
        reply.text if reply.truncated else reply.spoken,
        item.gold,
        item.choices or None,
        item.question,
        gold_indices=item.gold_indices,
        labels=item.labels,
        truncated=reply.truncated,
        precision=precision,
    )
    return StoredVerdict(
        status=verdict.status,
        extracted=verdict.extracted,
        rule=verdict.rule,
        parts=list(verdict.parts),
    )


def judge_answer(
    judge: Judge, item: Item, attempt: Attempt, scope: str, precision: Precision | None = None
) -> Job[None]:
    """Let the judge overrule the rules: where they left it open, or always if `scope` is all."""
    has_proof = attempt.verdict is not None and attempt.verdict.rule == UNCHECKED_PROOF
    is_open = scope == "all" or attempt.status == "undecided" or has_proof
    if not attempt.concluded or not is_open:
        return
    judgement = yield from ask_verdict(judge, item, attempt.reply, precision)
    attempt.judgements["answer"], attempt.rule_verdict = judgement, attempt.verdict
    if answer := judgement.answer:
        parts = [
            PartVerdict(gold, part["verdict"], _extracted(part))
            for gold, part in zip(_parts(item), answer.get("parts", []), strict=False)
        ]
        attempt.verdict = StoredVerdict(
            status=answer["verdict"], extracted=_extracted(answer), rule="judge", parts=parts
        )
    else:
        attempt.verdict = StoredVerdict(status="unscored", rule="judge failed")


def ask_verdict(
    judge: Judge, item: Item, reply: Reply, precision: Precision | None = None
) -> Job[Judgement]:
    """Ask whether a reply's final answer is the gold. That needs no pictures or reasoning."""
    problem, response = evidence.problem_and_reference(item), evidence.conclusion(reply)
    task = WORDING["task"]
    if precision:
        rule = PRECISION_WORDING["within" if precision.places is None else "decimals"]
        task += f"\n- {fill(rule, tolerance=float(precision.tolerance), places=precision.places)}"
    if not (parts := _parts(item)):
        return judge.ask(task, WORDING["form"], [*problem, *response], _AnswerVerdict)
    rule = WORDING["proofs" if asks_for_proof(item.gold, item.question) else "parts"]
    task += f"\n{fill(rule, count=str(len(parts)))}"
    each = [quoted(f"part{number}", part) for number, part in enumerate(parts, 1)]
    fault_in = partial(_fault_in_parts, len(parts))
    material = [*problem, *each, *response]
    return judge.ask(task, WORDING["parts_form"], material, _PartsVerdict, fault_in)


def _parts(item: Item) -> list[str]:
    return [] if item.choices else gold_parts(item.gold)


def _fault_in_parts(count: int, answer: _PartsVerdict) -> str | None:
    if answer.parts and len(answer.parts) != count:
        return f"it marks {len(answer.parts)} parts, but the reference has {count}"
    if answer.verdict == "correct" and any(part.verdict != "correct" for part in answer.parts):
        return "its verdict is correct although one of its parts is not"
    return None


def _extracted(judged: dict[str, Any]) -> str | None:
    return None if judged["answer"] in (None, "") else str(judged["answer"])
