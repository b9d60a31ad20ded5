"""The options of a row in a user's table, and the one that its answer names."""

import re
from collections.abc import Mapping, Sequence
from string import ascii_uppercase

from lm_eval_tasks.core.choices import Offer, gold_in, offer, options_in
from lm_eval_tasks.core.templates import is_shuffled_in
from lm_eval_tasks.custom.columns import ANSWERS, FIRST_OPTION, IMAGE_FILE, Columns
from lm_eval_tasks.grading import split_choices
from lm_eval_tasks.grading.keyed_options import AmbiguousGold, KeyedOptions
from lm_eval_tasks.grading.options import options_named_in, read_options
from lm_eval_tasks.sources.rows import Row, RowError

_POSITIONS = "custom_columns=answer_index:COLUMN (from 0) or answer_number:COLUMN (from 1)"


class UnreadPosition(RowError):
    """An answer that names no option, and would if it were read as a position."""


def read_answer(row: Row, columns: Columns, question: str, beside: Sequence[str]) -> Offer:
    """A row's options and gold. `beside` are its other texts, which may cite an option's letter."""
    [(role, [name])] = ((role, columns[role]) for role in ANSWERS if role in columns)
    options, answer = options_in(row, columns["choices"]), gold_in(row, name)
    if any(map(IMAGE_FILE.search, options.choices)):
        raise RowError(
            "its options are image files. List those with its images, in order, and give the "
            'options as ["A", "B", ...]'
        )
    if not options.texts:
        is_position = role in FIRST_OPTION
        inline = split_choices(question)[1] if is_position else options_named_in(question, answer)
        if not inline:
            return Offer([], answer, None)
        options = KeyedOptions(list(inline), {})
    elif is_shuffled_in(question, options.choices):
        raise RowError("its question lists its options in another order. Remove one of the lists")
    if role in FIRST_OPTION:
        indices = _at_positions(options, answer, role, name)
        answer = ", ".join(ascii_uppercase[index] for index in indices)
    else:
        indices = _with_text(options, answer) if role == "answer_text" else _named(options, answer)
    return offer(options, answer, indices, [question, *beside])


def texts_read_as_letters(golds: Mapping[str, tuple[str, Sequence[str | None]]]) -> list[str]:
    """The problems whose answer, such as B, is one option's letter and another option's text.

    A letter wins, unless the table's other answers are all texts. `golds` has each problem's
    answer as written, and its options, by its id.
    """
    doubtful, are_texts = [], []
    for name, (answer, choices) in golds.items():
        letters = list(ascii_uppercase[: len(choices)])
        if answer in letters and answer in choices:
            if letters.index(answer) != choices.index(answer):
                doubtful.append(name)
        elif answer in letters or answer in choices:
            are_texts.append(answer in choices)
    return doubtful if are_texts and all(are_texts) else []


def _named(options: KeyedOptions, answer: str) -> Sequence[int]:
    try:
        indices = options.resolve(answer)
    except AmbiguousGold as error:
        raise RowError(
            f"{error}. If answers are the options' texts, add custom_columns=answer_text:COLUMN. "
            f"If they are positions, add {_POSITIONS}"
        ) from error
    if indices:
        return indices
    fault = f"the answer {answer[:80]!r} is neither the letter, the key nor the text of an option"
    if answer.isdecimal() and int(answer[:9]) <= len(options.texts):
        raise UnreadPosition(f"{fault}. If answers are positions, add {_POSITIONS}")
    raise RowError(fault)


def _with_text(options: KeyedOptions, answer: str) -> Sequence[int]:
    if answer in options.texts:
        return [options.texts.index(answer)]
    if len(equal := read_options(tuple(options.choices), "letters").equal_to(answer)) != 1:
        raise RowError(f"the answer {answer[:80]!r} is not the text of one option")
    return equal


def _at_positions(options: KeyedOptions, answer: str, role: str, name: str) -> Sequence[int]:
    places = {str(FIRST_OPTION[role] + index): index for index in range(len(options.texts))}
    if not set(positions := re.split(r"[\s,;]+", answer)) <= places.keys():
        raise RowError(f"its {name} is {answer[:80]!r}, but {role} runs over {', '.join(places)}")
    return sorted({places[position] for position in positions})
