"""A question's options: read from a record, and written into a prompt."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from string import ascii_uppercase
from typing import Any

from lm_eval_tasks.core.prompts import ANSWER_FORMATS, fill
from lm_eval_tasks.core.templates import Rendered
from lm_eval_tasks.grading import split_choices
from lm_eval_tasks.grading.golds import MISSING_VALUES
from lm_eval_tasks.grading.keyed_options import (
    LIST_COLUMNS,
    KeyedOptions,
    keyed_columns,
    read_keyed,
)
from lm_eval_tasks.sources.rows import Row, RowError, as_text, is_absent, is_blank, unpacked
from mathflow_models.errors import UserError

WORDING = {
    "options": "Options:",
    "options_in_image": "The options {letters} are shown in the image.",
    **ANSWER_FORMATS,
}
NO_OPTIONS = KeyedOptions([], {})
_SINGULAR_COLUMNS = ("option", "choice")
_LONGEST_LABEL = len("(A).")


@dataclass(frozen=True)
class Offer:
    """The options as a prompt lists them, and the gold among them."""

    choices: list[str | None]
    """None stands for a letter that the list skips."""
    gold: str
    gold_indices: tuple[int, ...] | None
    has_gap: bool = False
    """Whether an option before the last was absent."""


def option_columns(rows: Sequence[Row], names: Collection[str]) -> list[str]:
    """Those of `names` that hold a table's options: one with all of them, or one for each."""
    # A column called `choice` may as well hold the letter that was chosen.
    singular = [
        name
        for name in _SINGULAR_COLUMNS
        if any(len(str(row.get(name) or "")) > _LONGEST_LABEL for row in rows)
    ]
    whole = [name for name in (*LIST_COLUMNS, *singular) if name in names]
    filled = [name for name in whole if any(row.get(name) not in (None, [], "[]") for row in rows)]
    return filled[:1] or keyed_columns(names) or whole[:1]


def options_in(row: Row, names: Sequence[str]) -> KeyedOptions:
    """Read a row's options from the one column that holds them all, or from a column for each."""
    where = ", ".join(names)
    given: Any
    if len(names) > 1:
        given = {name: None if is_blank(row.raw(name)) else row.raw(name) for name in names}
    else:
        given = _in_one_cell(row, where) if names else []
    try:
        options = read_keyed(given, partial(as_text, name="an option"))
    except UserError as error:
        raise RowError(f"in {where}, {error}") from error
    if all(map(is_absent, options.texts)):
        return NO_OPTIONS
    if sum(text is not None for text in options.texts) < 2:
        raise RowError(
            f'there is only one option in {where}. Give 2 to 26, such as ["3", "4"], or none'
        )
    return options


def _in_one_cell(row: Row, name: str) -> Any:
    """The list or object in a cell. It may have been saved as text, or typed as one."""
    cell = row.get(name)
    if cell is None:
        return []
    if not isinstance(cell, list | dict):
        cell = unpacked(as_text(cell, name))
    if isinstance(cell, list) and len(cell) == 1 and isinstance(cell[0], str):
        cell = as_text(cell[0], name)
    if not isinstance(cell, str):
        return cell
    inline, lines = split_choices(f"\n{cell}")[1], re.split(r"\s*\n\s*", cell)
    # Inline options end where a letter is skipped, and the lines then give more.
    are_labelled = all(re.match(r"\(?[A-Z][.)]", line) for line in lines)
    return lines if not inline or (are_labelled and len(lines) > len(inline)) else inline


def gold_in(row: Row, name: str) -> str:
    """A row's gold as it is written, with the entries of a list joined."""
    gold = ", ".join(row.texts(name)) if isinstance(row.get(name), list) else row.literal(name)
    if not gold or gold in MISSING_VALUES:
        raise RowError(f"its {name} is {gold or 'empty'}. Fill it in, or remove the row")
    return gold


def offer(
    options: KeyedOptions, gold: str, indices: Sequence[int] | None, beside: Iterable[str]
) -> Offer:
    """Letter the options for a prompt. The gold, whose options are `indices`, moves with them.

    Absent options are left out and later ones move up, unless an option or a text `beside` them
    holds a letter that would move, as in "Both A and D". Then the list skips the absent letters.
    """
    texts, indices = list(options.texts), tuple(indices or ())
    if any(texts[index] is None for index in indices):
        raise RowError(f"the answer {gold!r:.40} names an option that is absent. Fill it in")
    # An empty option that is the gold stands for something in the picture, and is no padding.
    is_padded = all(texts[index] for index in indices)
    while texts and (texts[-1] is None or (is_padded and not texts[-1])):
        texts.pop()
    kept = [index for index, text in enumerate(texts) if text is not None]
    if len(kept) == 1:
        raise RowError("it has only one option. Give 2 to 26, or none")
    moved = "".join(ascii_uppercase[index] for place, index in enumerate(kept) if index != place)
    said = "\n".join([*beside, *filter(None, texts)])
    is_cited = moved and options.is_lettered and re.search(rf"(?a)\b[{moved}]\b", said)
    if not is_cited:
        texts, indices = [texts[index] for index in kept], tuple(map(kept.index, indices))
    lettered_gold = KeyedOptions(texts, {}).gold_for(gold, indices)
    return Offer(texts, lettered_gold, indices or None, has_gap=bool(moved))


def options_text(view: Rendered, wording: Mapping[str, str]) -> str:
    """What follows the question; nothing if it lists the options itself."""
    inside = view.choices and split_choices(view.text)[1] == view.choices
    return "" if inside else listed(view.choices, wording, view.skipped)


def listed(choices: list[str], wording: Mapping[str, str], skipped: Collection[int] = ()) -> str:
    """The options under their letters, without those whose index is `skipped`."""
    if not choices:
        return ""
    if "options_in_image" in wording and choices == list(ascii_uppercase[: len(choices)]):
        return fill(wording["options_in_image"], letters=", ".join(choices))
    lines = [f"{ascii_uppercase[n]}. {text}" for n, text in enumerate(choices) if n not in skipped]
    return "\n".join([wording["options"], *lines])
