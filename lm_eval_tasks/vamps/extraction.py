"""Find the option that a VAMPS response selects, leniently or strictly."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from mathflow_models.text import objects_in, read_json

_KEYS = ("answer", "final_answer", "choice", "option", "selected_option")
_MOST_CANDIDATES = 200
_LABEL = r"[1-4۱-۴١-٤]|[A-D]"
# A label stands alone: not the 1 of 12 or 1/2, nor the A of "A function".
_ALONE = rf"""[\s*"'(`]{{0,8}}({_LABEL}|N/A)(?![\w/^\\√°%]|[.,:]\d|\s?[-+*/=^]\s?\w|(?<=A) [a-z])"""
_HEDGE = rf"(?!\W{{0,4}}(?:or|and|,)\s+(?:option\s+)?(?:{_LABEL})\b)"
_REJECTED = r"(?!\W{0,4}(?:is|was)\s+(?:not|wrong|incorrect|false))"
_QUOTED_KEYS = [
    re.compile(rf"""["']{key}["']\s*:\s*(?:["']([^"'\n]{{0,80}})["']|({_LABEL})\b)""", re.I)
    for key in ("selected_option", "answer")
]
_PROSE = [
    re.compile(rf"(?i:{lead}){_ALONE}{_HEDGE}{_REJECTED}")
    for lead in (
        r"\bfinal answer\**\s*(?:is\s*:?|[:=])?(?:\s*option)?",
        r"\bselected[ _]option\**\s*(?:is\s*:?|[:=])",
        r"\banswer\**\s*(?:is\s*:?|[:=])(?:\s*option)?",
    )
]
_MENTION = re.compile(rf"(?<!not )(?<!or )(?<!and )(?i:\boption\b){_ALONE}{_HEDGE}{_REJECTED}")


@dataclass(frozen=True)
class Selection:
    """The option that a response selects, and the method by which it was found."""

    value: str | None
    """None if the response's object names no answer."""
    method: str


def option_number(value: str) -> int | None:
    """1 to 4, from a digit in any script, a letter, or either with ordinary decoration."""
    found = re.fullmatch(rf"(?:option|گزینه)?[\s(]*({_LABEL})(?:\.0)?[\s).]*", value, re.I)
    if not found:
        return None
    return int(found[1]) if found[1].isdigit() else "ABCD".index(found[1].upper()) + 1


def lenient(text: str, *, truncated: bool = False) -> Selection | None:
    """The option in the last JSON object, or failing that in the prose."""
    if (found := _last_object(_segments(text))) is not None:
        return Selection(_answer(found), "json")
    mentions = {*_KEYS, "errors", "category"}
    for candidate in reversed(list(objects_in(text))[-_MOST_CANDIDATES:]):
        found = _last_object([candidate])
        if found and mentions & {key.lower() for key in found}:
            return Selection(_answer(found), "json")
    # In working that was cut off, "option 2" is a mention and not a choice.
    patterns = [*_QUOTED_KEYS, *_PROSE] if truncated else [*_QUOTED_KEYS, *_PROSE, _MENTION]
    for pattern in patterns:
        if matches := list(pattern.finditer(text)):
            last = matches[-1]
            return Selection(last[last.lastindex or 1].strip(), "regex")
    return None


def strict(text: str) -> Selection | None:
    """The option in the object after `<<FINAL>>`, or in a fenced one. Prose does not count."""
    segments = _segments(text)
    if (found := _last_object(segments)) is not None and (answer := _answer(found)):
        return Selection(answer, "json")
    if segments:
        relaxed = r"""selected_option["']?\s*[:=]\s*["']?([1-4]|N/A)(?![\w.])"""
        values = re.findall(relaxed, segments[-1], re.I)
        return Selection(values[-1], "strict_final_relaxed") if values else None
    for block in text.split("```")[1::2][:_MOST_CANDIDATES]:
        if (found := _last_object([block])) and (answer := _answer(found)):
            return Selection(answer, "strict_final_fenced_json")
    return None


def _segments(text: str) -> list[str]:
    return re.split("<<FINAL>>", text, flags=re.I)[1:][-_MOST_CANDIDATES:]


def _last_object(segments: Iterable[str]) -> dict[str, Any] | None:
    for segment in reversed(list(segments)):
        try:
            value = read_json(next(objects_in(segment), ""))
        except ValueError:
            continue
        if isinstance(value, dict):
            return value
    return None


def _answer(found: dict[str, Any]) -> str | None:
    values = {key.lower(): value for key, value in found.items() if value is not None}
    return next((str(values[key]).strip(" \t\n`") for key in _KEYS if key in values), None)
