"""Reduce a response to plain text: no Markdown, no special tokens, one line for each formula."""

import re

from lm_eval_tasks.grading.notation import with_distributions
from mathflow_models.text import plain_characters

_KEPT_AT_EACH_END = 30_000
_BOX_TOKEN = re.compile(r"<\|?(begin|end)_of_box\|?>")
_DEBRIS = re.compile(
    r"</?s>|<eo[aes]>|<\|\w{1,30}\|>|<end_of_turn>|<<FINAL>>|<br>|TL;DR:"
    r"|</?(?:details|summary|span|p|div)(?: [^<>]{1,80})?>|```[a-z]*"
)
_STRUCK_OUT = re.compile(r"(?<![^\s*])~~[^\s~][^~\n]{0,200}(?<!\s)~~(?![^\s.,*])")
_BOLD = re.compile(r"\*\*(?<![A-Za-z\d]..)\*?([^*\n]{1,300})\*{2,3}")
# A whole line or its heading. Elsewhere, two stars may be two products.
_ITALIC = re.compile(r"(?m)^\*([^*\s][^*\n]*)\*(?=$|:|(?<=:\*))")
_GAP = re.compile(r"\s\s+(?<!\S\n\n)")
_DISPLAY = re.compile(r"\$\$([^$]{1,2000})\$\$|\\\[(?<!\\..)((?:[^\\]|\\[^\[\]]){1,2000}+)\\\]")
_LINE_MARKUP = re.compile(r"(?m)\n(?: |[*>] |#{1,6} (?![-\d][\d,./]*$)|[-=_]{3,}$)+")
_TABLE_ROW = re.compile(r"(?m)^\|(.+\|.+)\|$")


def _as_sentence(row: re.Match[str]) -> str:
    """A row of two cells gives a value its label. Longer rows are data, and assert nothing."""
    cells = row[1].strip().split(" | ")
    if len(cells) < 2:
        return row[0]
    return ": ".join(cells) if len(cells) == 2 else "(table)"


def _as_script(tag: re.Match[str]) -> str:
    return ("^" if tag[1] == "p" else "_") + "{" + tag[2] + "}"


def plain_reply(text: str) -> str:
    """A response as the rules read it. Of a very long one, only the two ends are kept."""
    # Unescaped in JSON, the \b and \f of these commands become control characters.
    text = text.replace("\x08oxed", r"\boxed").replace("\x0crac", r"\frac")
    text = text.replace("\u2028", "\n").replace("\u2029", "\n")
    text = re.sub("\r(?![a-z\n])", "\n", text)
    text = _GAP.sub(_as_one_gap, text)
    if len(text) > 2 * _KEPT_AT_EACH_END:
        text = text[:_KEPT_AT_EACH_END] + "\n" + text[-_KEPT_AT_EACH_END:]
    text = _BOX_TOKEN.sub(lambda token: r"\boxed{" if token[1] == "begin" else "}", text)
    text = _DEBRIS.sub("\n", plain_characters(text))
    if ": <<" in text:
        text = re.sub(r"<<([^<>]{1,300})>>", r" \1", text)
    text = re.sub(r"\[asy\](?:[^\[]|\[(?!/?asy\]))*+(?:\[/asy\])?", "\n", text)
    return _without_block_markup(_without_inline_markup(text)).strip()


def _as_one_gap(gap: re.Match[str]) -> str:
    line_breaks = min(gap[0].count("\n"), 2)
    return "\n" * line_breaks if line_breaks else " "


def _without_inline_markup(text: str) -> str:
    # `in` is far quicker than a pattern. Each test must change with the pattern that it guards.
    if "**" in text:
        text = _BOLD.sub(r"\1", text)
        text = re.sub(r"\*\*(?<=[a-z\d)]..)(?=[\d(])", "^", text)  # Python's power.
        text = text.replace("**", "")
    if "*" in text:
        text = _ITALIC.sub(r"\1", text)
    if "<su" in text:
        text = re.sub(r"<su([pb])>([^<>]{1,20})</su\1>", _as_script, text)
    if "~~" in text:
        text = _STRUCK_OUT.sub(" ", text)
    if "t's " in text:
        text = re.sub(r"\b([Ii]t|[Tt]hat)'s ", r"\1 is ", text)
    if "__" in text:
        text = re.sub(r"(?<!\w)__([^_\n]{1,100})__(?!\w)", r"\1", text)
    return text


def _without_block_markup(text: str) -> str:
    """Write tables, lists, headings and displayed formulas as plain lines."""
    if "P" in text and ("|\n" in text or "&" in text):
        text = with_distributions(text)
    if " | " in text:
        text = _TABLE_ROW.sub(_as_sentence, text)
    if "- " in text:
        # Before a number, a dash is a bullet in a list and a minus sign on its own.
        is_a_list = len(re.findall(r"(?m)^- ", text)) > 1
        bullet = r"- " if is_a_list else r"- (?![\d\\√])"
        text = re.sub(rf"(?m)^ ?{bullet}", "", text)
    text = _LINE_MARKUP.sub("\n", "\n" + text)
    if "$$" in text or "\\[" in text:
        text = _DISPLAY.sub(lambda math: "$" + " ".join((math[1] or math[2]).split()) + "$", text)
    return text
