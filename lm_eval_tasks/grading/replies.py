"""Reduce a raw response to the text that speaks to the reader."""

import re
from typing import NamedTuple

from lm_eval_tasks.grading.characters import normalise
from mathflow_models.reasoning import part_reasoning

_KEPT_AT_EACH_END = 30_000
_DEBRIS = re.compile(r"</?s>|<eo[aes]>|<\|\w{1,30}\|>|<end_of_turn>|<<FINAL>>|```[a-z]*")
_BOLD = re.compile(r"(?<![A-Za-z\d)])\*\*([^*\n]{1,300})\*\*")
_DISPLAY = re.compile(r"\$\$([^$]{1,2000})\$\$|(?<!\\)\\\[((?:[^\\]|\\[^\[\]]){1,2000}+)\\\]")


class Reply(NamedTuple):
    text: str
    #: What the response set in bold, which is how Markdown points at an answer.
    emphasised: tuple[str, ...] = ()


def visible(response: str) -> str | None:
    """The response without its reasoning, or None if it never stopped reasoning."""
    parted = part_reasoning(response)
    return None if parted.unfinished and not parted.answer else parted.answer


def read_reply(text: str) -> Reply:
    """Normalise characters and Markdown, and put each displayed formula on one line."""
    text = re.sub(r"\s{2,}", lambda gap: "\n" * min(gap[0].count("\n"), 2) or " ", text)
    if len(text) > 2 * _KEPT_AT_EACH_END:
        text = text[:_KEPT_AT_EACH_END] + "\n" + text[-_KEPT_AT_EACH_END:]
    text = text.replace("\x08oxed", r"\boxed").replace("\x0crac", r"\frac")
    text = text.replace("<|begin_of_box|>", r"\boxed{").replace("<|end_of_box|>", "}")
    text = _DEBRIS.sub("\n", normalise(text))
    text = re.sub(r"\[asy\](?:[^\[]|\[(?!/?asy\]))*+(?:\[/asy\])?", "\n", text)
    emphasised: tuple[str, ...] = ()
    # `in` is far quicker than a pattern that opens by looking behind.
    if "**" in text:
        emphasised = tuple(dict.fromkeys(_BOLD.findall(text)))
        emphasised = emphasised[:1] + emphasised[1:][-5:]
        text = re.sub(r"(?<=[a-z\d)])\*\*(?=[\d(])", "^", _BOLD.sub(r"\1", text)).replace("**", "")
    if "__" in text:
        text = re.sub(r"(?<!\w)__([^_\n]{1,100})__(?!\w)", r"\1", text)
    # Before a number, a dash is a bullet in a list and a minus sign on its own.
    if "- " in text:
        bullet = r"- " if len(re.findall(r"(?m)^- ", text)) > 1 else r"- (?![\d\\√])"
        text = re.sub(rf"(?m)^ ?{bullet}", "", text)
    text = re.sub(r"(?m)^(?: |[*>] |#{1,6} (?![-\d][\d,./]*$)|[-=_]{3,}$)+", "", text)
    if "$$" in text or "\\[" in text:
        text = _DISPLAY.sub(lambda math: "$" + " ".join((math[1] or math[2]).split()) + "$", text)
    return Reply(text.strip(), emphasised)
