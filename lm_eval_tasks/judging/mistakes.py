"""Why a wrong answer went wrong, as labelled by the judge."""

from typing import Literal

from pydantic import BaseModel

from lm_eval_tasks.judging.answers import problem_material, response_material
from lm_eval_tasks.judging.judge import Judge, quoted
from lm_eval_tasks.metrics import Metric, Share
from lm_eval_tasks.records import Attempt, Item
from mathflow_models.engines import Job
from mathflow_models.images import Image

CATEGORIES = ("perception", "reasoning", "knowledge")
METRICS = tuple(
    Metric(f"err_{name}", name.title(), "share", None, switch="judge_errors") for name in CATEGORIES
)
WORDING = {
    "task": (
        "A response to a maths problem reached a wrong answer. Compare it with the diagram, if "
        "there is one, and the reference solution. Find its first real mistake and name the kind:\n"
        "- perception: it misread, missed or invented something in the diagram.\n"
        "- knowledge: it used a false theorem, formula or definition.\n"
        "- reasoning: its facts and theorems were right, but a deduction or calculation was not."
    ),
    "form": (
        '{"reason": "the first mistake, in one sentence", '
        '"category": "perception" or "reasoning" or "knowledge"}'
    ),
}


class _Category(BaseModel):
    reason: str
    category: Literal["perception", "reasoning", "knowledge"]


def label_error(judge: Judge, item: Item, attempt: Attempt) -> Job[None]:
    if attempt.status != "wrong":
        return
    material = [
        *map(Image, item.images),
        *problem_material(item),
        quoted("solution", item.solution) if item.solution else "",
        *response_material(attempt.reply),
    ]
    attempt.judgements["error"] = yield from judge.ask(
        WORDING["task"], WORDING["form"], material, _Category
    )


def error_shares(attempt: Attempt) -> dict[str, float]:
    """Shares of the wrong answers. They add up to less than 1 if some could not be labelled."""
    label = attempt.judged("error").get("category")
    return {
        f"err_{name}": Share.of([label == name] if attempt.status == "wrong" else [])
        for name in CATEGORIES
    }
