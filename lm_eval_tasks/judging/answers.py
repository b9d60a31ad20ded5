"""Decide whether a response is right: by the rules first, then by the judge."""

from string import ascii_uppercase
from typing import Literal

from pydantic import BaseModel

from lm_eval_tasks.grading import grade
from lm_eval_tasks.judging.judge import Judge, quoted
from lm_eval_tasks.records import Attempt, Item, Judgement, Mark
from mathflow_models.chat import Part, Reply
from mathflow_models.engines import Job
from mathflow_models.images import Image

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
    "truncated": "The response was cut off at a token limit.",
}


class _AnswerVerdict(BaseModel):
    reason: str
    answer: str | int | float | None
    verdict: Literal["correct", "wrong", "no_answer"]


def mark_by_rules(item: Item, reply: Reply) -> Mark:
    verdict = grade(
        reply.text,
        item.gold,
        item.choices or None,
        item.question,
        gold_indices=item.gold_indices,
        labels=item.labels,
        truncated=reply.truncated,
    )
    return Mark(status=verdict.status, extracted=verdict.extracted, rule=verdict.rule)


def problem_material(item: Item) -> list[Part]:
    """The question, its options and the reference answer, for any question to the judge."""
    names = ascii_uppercase if item.labels == "letters" else range(1, len(item.choices) + 1)
    options = [f"{name}. {choice}" for name, choice in zip(names, item.choices, strict=False)]
    gold = "\n".join(options[i] for i in item.gold_indices) if item.gold_indices else item.gold
    return [quoted("problem", "\n".join([item.question, *options])), quoted("reference", gold)]


def response_material(reply: Reply) -> list[Part]:
    return [quoted("response", reply.spoken), WORDING["truncated"] if reply.truncated else ""]


def judge_answer(judge: Judge, item: Item, attempt: Attempt, scope: str) -> Job[None]:
    if not attempt.reply.spoken or (scope != "all" and attempt.status != "undecided"):
        return
    judgement = yield from ask_verdict(judge, item, attempt.reply)
    attempt.judgements["answer"], attempt.rule_verdict = judgement, attempt.verdict
    if answer := judgement.answer:
        extracted = None if answer["answer"] in (None, "") else str(answer["answer"])
        attempt.verdict = Mark(status=answer["verdict"], extracted=extracted, rule="judge")
    else:
        attempt.verdict = Mark(status="unscored", rule="judge failed")


def ask_verdict(
    judge: Judge, item: Item, reply: Reply, images: list[Image] | None = None
) -> Job[Judgement]:
    material = [*(images or []), *problem_material(item), *response_material(reply)]
    return judge.ask(WORDING["task"], WORDING["form"], material, _AnswerVerdict)
