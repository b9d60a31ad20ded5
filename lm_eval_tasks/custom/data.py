"""Read the problems in a user's table. docs/own-tasks.md describes its columns."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial
from itertools import count
from string import ascii_uppercase
from typing import Any

from lm_eval_tasks.custom import columns as naming
from lm_eval_tasks.custom.columns import FIRST_OPTION, IMAGE_FILE, USUAL, Columns
from lm_eval_tasks.dataset import DataSet
from lm_eval_tasks.grading import resolve_gold, split_choices
from lm_eval_tasks.kit.choices import read_choices, without_letters
from lm_eval_tasks.sources.discovery import NoRecords, read_table
from lm_eval_tasks.sources.locations import locate
from lm_eval_tasks.sources.pictures import Pictures
from lm_eval_tasks.sources.rows import Row, RowError, field_name, is_absent, whole_latex

MAX_STEPS = 100
MAX_TAG_VALUES, _MAX_TAG_CHARACTERS = 60, 100
# A placeholder, HTML, LaTeX or Markdown. The last needs an address, as `5![x](2)` is a factorial.
_PICTURE_MARKUP = re.compile(
    r"<image[ _]?\d*>|<img\s[^<>]{0,200}src\s*=[^<>]{0,60}|\\includegraphics\S{0,60}"
    r"|!\[[^\]]{0,200}\]\((?:https?:|data:|[^\n]{0,200}?\.(?:png|jpe?g|webp|gif|bmp|tiff?|svg))",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class CustomProblem:
    id: str
    question: str
    images: list[Any]
    choices: list[str]
    answer: str
    gold_indices: tuple[int, ...] | None
    steps: list[str]
    tags: dict[str, str]
    row: Row
    """For a user's templates."""


def load_table(source: str, given: Columns, images: str | None = None) -> DataSet[CustomProblem]:
    answer = next((role for role in FIRST_OPTION if role in given), "answer")
    keys = [name for role in ("question", answer) for name in given.get(role, [role])]
    known = [name for names in (*USUAL.values(), *given.values()) for name in names]
    rows, roots = read_table(source, "custom_data", keys, known)
    if not rows:
        raise NoRecords(f"{source} has no rows under its header.")
    columns = naming.find_columns(source, rows, given)
    pictures = Pictures(
        [locate(images, "custom_images")] if images else roots,
        (image for row in rows for image in _images(row, columns["image"])),
        "Name the images' folder or archive with custom_images=PATH.",
    )
    data = DataSet[CustomProblem](source, pictures)
    others = naming.others(rows, columns)
    tags = [name for name in others if _is_tag(name, rows)]
    parse = partial(_problem, columns, tags, data, count(1))
    blind = given.get("image") == []
    data.read(rows, parse if blind else lambda row: _all_shown(parse(row), columns))
    data.sample = any(isinstance(row.part("generated").get("generator"), int) for row in rows)
    return data


def _is_tag(name: str, rows: Sequence[Row]) -> bool:
    """Prose, lists and columns with hundreds of values make no breakdown."""
    values = [value for row in rows if (value := row.get(name)) is not None]
    if not all(isinstance(v, str | int | float | date) for v in values):
        return False
    texts = set(map(str, values))
    fits = all(len(text) <= _MAX_TAG_CHARACTERS and not naming.holds_image(text) for text in texts)
    return fits and 0 < len(texts) <= MAX_TAG_VALUES


def _problem(
    columns: Columns, tags: Sequence[str], data: DataSet[Any], numbers: Iterator[int], row: Row
) -> CustomProblem:
    number = next(numbers)
    name = "".join(map(row.label, columns["id"])) or row.key or str(number)
    whole_latex(row, *(n for role, named in columns.items() if role != "image" for n in named))
    # `<image>` marks the picture's place in many data sets, and is a special token to some models.
    question = re.sub(r"<image>\s*", "", row.text(*columns["question"])).strip()
    images, choices = _images(row, columns["image"]), _choices(row, columns["choices"])
    if not (question or images):
        raise RowError("it has neither a question nor an image")
    # Options inside the question count only if the answer names one of them.
    offered = choices or split_choices(question)[1]
    answer = _answer(row, columns, offered)
    gold_indices = resolve_gold(answer, offered) if offered else None
    choices = offered if gold_indices else choices
    if choices and not gold_indices:
        # Positions that happen to equal an option's value would be misread in the other rows.
        is_position = answer.isdecimal() and int(answer[:9]) <= len(choices)
        data.unusable |= is_position
        raise RowError(
            f"the answer {answer[:80]!r} is neither the letter nor the text of an option"
            + ". If answers are positions, add custom_columns=answer_index:COLUMN (from 0) or "
            "answer_number:COLUMN (from 1)" * is_position
        )
    steps = _steps(row, columns["solution"])
    oddities = {
        "without an image": columns["image"] and not images,
        "without solution steps, whose cot_e is their accuracy": columns["solution"] and not steps,
        "whose answer is a letter, but that have no options": not choices
        and re.fullmatch("[A-H]", answer),
    }
    for note in (note for note, applies in oddities.items() if applies):
        data.notes[note].append(name)
    labels = {"question_type": "multi_choice" if choices else "free_form"}
    labels |= {field_name(tag): label for tag in tags if (label := row.label(tag))}
    return CustomProblem(name, question, images, choices, answer, gold_indices, steps, labels, row)


def _all_shown(problem: CustomProblem, columns: Columns) -> CustomProblem:
    text = "\n".join([problem.row.text(*columns["question"]), *problem.choices])
    if not problem.images and (markup := _PICTURE_MARKUP.search(text)):
        raise RowError(
            f"its text has a picture that would not be sent ({markup[0][:60]}). Name the file in "
            "an image column, or add custom_columns=image:none"
        )
    return problem


def _images(row: Row, names: Sequence[str]) -> list[Any]:
    images = []
    for value in (v for name in names for v in _listed(row, name) if not is_absent(v)):
        parts = re.split(r"\s*[;,|\n；，]\s*", value.strip()) if type(value) is str else []
        images += parts if len(parts) > 1 and all(map(IMAGE_FILE.search, parts)) else [value]
    return images


def _listed(row: Row, name: str) -> list[Any]:
    """An object with `bytes` or `path` is one image, and not a list of two."""
    return [value] if isinstance(value := row.get(name), dict) else row.entries(name)


def _choices(row: Row, names: Sequence[str]) -> list[str]:
    if len(names) > 1:
        choices = [row.literal(name) for name in names]
        while choices and not choices[-1]:
            choices.pop()
        if len(choices) == 1 or not all(choices):
            raise RowError(f"its options in {', '.join(names)} have a gap, or are only one")
        choices = without_letters(choices)
    else:
        choices = read_choices(row, names[0], may_start_with_none=True) if names else []
    if any(map(IMAGE_FILE.search, choices)):
        raise RowError(
            "its options are image files. List those with its images, in order, and give the "
            'options as ["A", "B", ...]'
        )
    return choices


def _answer(row: Row, columns: Columns, choices: Sequence[str]) -> str:
    [(role, [name])] = ((role, columns[role]) for role in naming.ANSWERS if role in columns)
    is_list = isinstance(row.get(name), list)
    if not (answer := ", ".join(row.texts(name)) if is_list else row.literal(name)):
        raise RowError(f"its {name} is empty. Fill it in, or remove the row")
    if role == "answer" or not choices:
        return answer
    first = FIRST_OPTION[role]
    letters = {str(first + index): ascii_uppercase[index] for index in range(len(choices))}
    if not set(positions := re.split(r"[\s,;]+", answer)) <= letters.keys():
        raise RowError(f"its {name} is {answer[:80]!r}, but {role} runs over {', '.join(letters)}")
    return ", ".join(letters[position] for position in positions)


def _steps(row: Row, names: Sequence[str]) -> list[str]:
    steps = [step for name in names for step in row.texts(name)]
    if len(names) == len(steps) == 1 and isinstance(row.get(names[0]), str):
        steps = _lines(steps[0])
    if len(steps := [step for step in steps if not is_absent(step)]) > MAX_STEPS:
        raise RowError(f"it has more than {MAX_STEPS} solution steps, and each costs a call")
    return steps


def _lines(solution: str) -> list[str]:
    """A step for each line, except that a displayed formula stays with the words before it."""
    steps: list[str] = []
    for line in filter(None, map(str.strip, solution.split("\n"))):
        last = steps[-1] if steps else ""
        inside = last.count("$$") % 2 or any(
            last.count(start) > last.count(end)
            for start, end in (("\\[", "\\]"), ("\\begin", "\\end"))
        )
        if steps and (inside or line.startswith(("$$", "\\[", "\\begin"))):
            steps[-1] += f"\n{line}"
        else:
            steps.append(line)
    return steps
