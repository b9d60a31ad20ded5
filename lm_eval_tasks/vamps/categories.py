"""The VAMPS judge: how a response reached its answer, and which option that is."""

from typing import Literal

from pydantic import BaseModel

from lm_eval_tasks.core.records import Attempt, Item, Judgement
from lm_eval_tasks.scoring.judge import Judge, evidence, quoted
from mathflow_models.chat import Part
from mathflow_models.images import Image
from mathflow_models.prompt import Perception
from mathflow_models.scheduler import Job

VISUAL = "visual_evidence_based"
METRICS = {
    "cat_analytic": "solved_analytically",
    "cat_visual": VISUAL,
    "cat_no_answer": "no_definitive_answer",
    "cat_other": "other",
}
WORDING = {
    "category_task": (
        "Below are a maths question with four options and a model's attempt at it. Do not solve "
        "or check the question. Report two things.\n"
        "1. The option that the model chose: its last explicit label; failing that, the option "
        "that a value it states belongs to; otherwise N/A. If the evidence conflicts or is "
        "incomplete, give N/A, normally with no_definitive_answer.\n"
        "2. How it got there:\n"
        "- solved_analytically: chiefly by symbolic work or heavy calculation.\n"
        "- visual_evidence_based: by reading plots or images, with at most light arithmetic.\n"
        "- no_definitive_answer: it made no clear choice.\n"
        "- other: none of these."
    ),
    "category_form": (
        '{"rationale": "a short quotation that supports your report", "category": "one of the '
        'four names", "selected_option": "1" or "2" or "3" or "4" or "N/A"}'
    ),
}


class _Report(BaseModel):
    rationale: str
    category: Literal[
        "solved_analytically", "visual_evidence_based", "no_definitive_answer", "other"
    ]
    selected_option: Literal["1", "2", "3", "4", "N/A", 1, 2, 3, 4]


def categorise(
    judge: Judge, item: Item, attempt: Attempt, perception: Perception | None, *, images: bool
) -> Job[Judgement]:
    """Ask how a response was reached. The judge sees neither the gold nor our reminders."""
    options = (f"{n}. {choice}" for n, choice in enumerate(item.choices, 1))
    material: list[Part] = [quoted("question", "\n".join([item.question, *options]))]
    if images:
        for label, image in zip(item.image_labels, item.images, strict=True):
            material += [f"[{label}]", Image(image)]
    material += evidence.description(perception)
    if attempt.tool and attempt.tool.turns:
        material += evidence.conversation(attempt.tool.turns, images=images)
    else:
        material += evidence.message("response", attempt.reply)
    return judge.ask(WORDING["category_task"], WORDING["category_form"], material, _Report)
