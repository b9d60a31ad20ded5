"""Try the judge before any money is spent on what it has to mark."""

import logging
from collections.abc import Sequence
from pathlib import Path

from lm_eval_tasks.judging.judge import Judge
from lm_eval_tasks.marking import Marker
from lm_eval_tasks.options import CommonOptions
from lm_eval_tasks.records import Attempt, Item, Mark
from mathflow_models.chat import Reply
from mathflow_models.engines import ReplyCache
from mathflow_models.errors import UserError
from mathflow_models.images import Image

logger = logging.getLogger(__name__)

_RIGHT = "I take half of 14, which is seven."
_WRONG = "I take half of 14 by subtracting 2, which gives 12."


def check_judge(judge: Judge, *, images: bool, markers: Sequence[Marker] = ()) -> None:
    """Ask about a tiny problem in each form that `markers` will use, or for a plain verdict."""
    judge.role.engine.check(images=images)
    trials = []
    for marker in markers or [Marker(CommonOptions(judge_errors=images))]:
        trials.append((marker, _attempt(_RIGHT, Mark(status="undecided", rule="check"))))
        if marker.options.judge_errors:
            trials.append((marker, _attempt(_WRONG, Mark(status="wrong", rule="check"))))
    jobs = (marker.consult(judge, _item(marker), attempt) for marker, attempt in trials)
    # A cached answer would say nothing about the judge as it is today.
    judge.run(jobs, ReplyCache(Path(":memory:")))
    judge.role.engine.close()
    for _, attempt in trials:
        for form, judgement in attempt.judgements.items():
            if judgement.error:
                raise UserError(
                    f"The judge {judge.role.spec} failed its check on the {form} form, so nothing "
                    f"was generated. {judgement.error}. It said: "
                    f"{judgement.replies[-1].text[:200]!r}. Use a judge that can reply in JSON"
                    f"{' and read images' if images else ''}, or fix its options."
                )
    if any(attempt.reply.text == _RIGHT and not attempt.correct for _, attempt in trials):
        logger.warning("The judge %s took seven for something other than 7.", judge.role.spec)


def _attempt(text: str, verdict: Mark) -> Attempt:
    return Attempt(reply=Reply(text=text), verdict=verdict)


def _item(marker: Marker) -> Item:
    pictures = [Image.blank().digest] if marker.judge_sees_images else []
    return Item(
        question="What is half of 14?",
        gold="7",
        choices=["5", "12", "7", "28"],
        gold_indices=[2],
        labels="numbers",
        images=pictures,
        image_labels=["figure"] * len(pictures),
    )
