"""A question's options: read from a record, and written into a prompt."""

import re
from collections.abc import Mapping
from string import ascii_uppercase

from lm_eval_tasks.definition import View
from lm_eval_tasks.grading import split_choices
from lm_eval_tasks.sources.rows import Row, RowError, is_absent
from lm_eval_tasks.wording import ANSWER_FORMATS, fill, lettered

WORDING = {
    "options": "Options:",
    "options_in_image": "The options {letters} are shown in the image.",
    **ANSWER_FORMATS,
}


def read_choices(row: Row, name: str, *, may_start_with_none: bool = False) -> list[str]:
    """Some data sets mark a free-form problem by a "None" in the first place."""
    choices = by_key(row, name) if isinstance(row.get(name), dict) else row.texts(name)
    while choices and not choices[-1]:
        choices.pop()
    if all(map(is_absent, choices if may_start_with_none else choices[:1])):
        return []
    if len(choices) == 1:
        choices = split_choices(f"\n{choices[0]}")[1] or re.split(r"\s*\n\s*", choices[0])
    if not 2 <= len(choices) <= len(ascii_uppercase):
        raise RowError(f'{name} should be a list of 2 to 26 options, such as ["3", "4"], or None')
    return without_letters(choices)


def by_key(row: Row, name: str) -> list[str]:
    """An object's options, lettered by its keys in whatever order they came."""
    keys = [str(key).upper() for key in row.get(name)]
    return [choice for _, choice in sorted(zip(keys, row.texts(name), strict=True))]


def without_letters(choices: list[str]) -> list[str]:
    """Options may carry their own letters, as in `A. 3` or `(B) 4`."""
    labelled = [
        re.match(rf"(?:[(（]{letter}[)）]|{letter}\s*[.．、:：)）])\s*(.+)", choice, re.DOTALL)
        for letter, choice in zip(ascii_uppercase, choices, strict=False)
    ]
    return [found[1] for found in labelled if found] if all(labelled) else choices


def options_text(view: View, wording: Mapping[str, str]) -> str:
    """What follows the question; nothing if it lists the options itself."""
    inside = view.choices and split_choices(view.text)[1] == view.choices
    return "" if inside else listed(view.choices, wording)


def listed(choices: list[str], wording: Mapping[str, str]) -> str:
    if not choices:
        return ""
    if "options_in_image" in wording and choices == list(ascii_uppercase[: len(choices)]):
        return fill(wording["options_in_image"], letters=", ".join(choices))
    return f"{wording['options']}\n{lettered(choices)}"
