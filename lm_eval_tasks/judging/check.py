"""Try the judge before any money is spent on what it has to mark."""

import logging
from pathlib import Path

from lm_eval_tasks.judging.answers import ask_verdict
from lm_eval_tasks.judging.judge import Judge
from lm_eval_tasks.records import Item
from mathflow_models.chat import Reply
from mathflow_models.engines import ReplyCache
from mathflow_models.errors import UserError
from mathflow_models.images import Image

logger = logging.getLogger(__name__)


def check_judge(judge: Judge, *, images: bool) -> None:
    """One real question, so that a judge that cannot work is found before any money is spent."""
    judge.role.engine.check(images=images)
    item = Item(question="What is half of 14?", gold="7")
    reply = Reply(text="Half of fourteen is seven.")
    job = ask_verdict(judge, item, reply, [_blank_picture()] if images else [])
    # A cached answer would say nothing about the judge as it is today.
    [judgement] = judge.run([job], ReplyCache(Path(":memory:")))
    judge.role.engine.close()
    if judgement.error:
        raise UserError(
            f"The judge {judge.role.spec} failed its check, so nothing was generated. "
            f"{judgement.error}. It said: {judgement.replies[-1].text[:200]!r}. Use a judge that "
            f"can reply in JSON{' and read images' if images else ''}, or fix its options."
        )
    if judgement.answer["verdict"] != "correct":
        logger.warning("The judge %s took seven for something other than 7.", judge.role.spec)


def _blank_picture() -> Image:
    import PIL.Image

    return Image.from_pil(PIL.Image.new("RGB", (64, 64), "white"))
