"""Compare answers in words. A paraphrase is left to the judge."""

import re

from lm_eval_tasks.grading.language import BECAUSE, HEDGE, JOIN, LINK, NOT, either, words

_SYNONYMS = {
    **dict.fromkeys(["true", "是", "是的", "对", "正确", "能", "存在", "بله", "درست"], "yes"),
    **dict.fromkeys(["false", "否", "不是", "错", "错误", "不能", "不存在", "خیر", "نادرست"], "no"),
    "gray": "grey",
}
# The members of each family exclude one another.
_FAMILIES = [
    set(family.split())
    for family in (
        "yes no",
        "odd even neither",
        "increasing decreasing constant",
        "monday tuesday wednesday thursday friday saturday sunday",
        "red green blue yellow black white grey orange purple brown pink",
        "第一象限 第二象限 第三象限 第四象限",
        "相交 相切 相离 平行",
        "锐角三角形 直角三角形 钝角三角形",
    )
]
_UNSURE = re.compile(either(NOT, HEDGE, BECAUSE, JOIN, words("whether|none|no", "是否|可能")))
_PREDICATE = re.compile(either(LINK, "在"))


def same_phrase(answer: str, gold: str) -> bool | None:
    """Whether the answer is the gold, or a plain sentence that ends by asserting it."""
    wanted, readings = _plain(gold), {_plain(answer)}
    for link in _PREDICATE.finditer(answer):
        if not _UNSURE.search(answer[: link.end()]):
            readings.add(_plain(answer[link.end() :]))
    if (
        is_known_phrase(gold)
        and not _PREDICATE.search(answer)
        and not _UNSURE.search(answer.replace("与", ""))
    ):
        readings.add(_plain(answer[-len(gold) :]))
    if wanted in readings:
        return True
    return False if any(wanted in family and readings & family for family in _FAMILIES) else None


def is_known_phrase(text: str) -> bool:
    return any(_plain(text) in family for family in _FAMILIES)


def _plain(text: str) -> str:
    """Without case, articles and stops. Spaces and stops between digits stay."""
    text = re.sub(r"\b(?:the|an?(?= [a-z]{3})|is|are) ", "", text.strip().casefold())
    phrase = re.sub(r"(?<!\d)[\s.,;!?'\"。、]|[\s.,;!?'\"。、](?!\d)", "", text)
    return _SYNONYMS.get(phrase, phrase or text)
