"""Read We-Math from the Hub, or from its repository's JSON and images."""

import re
from dataclasses import dataclass
from functools import partial
from string import ascii_uppercase

from lm_eval_tasks.dataset import DataSet, Note, Notes, Question
from lm_eval_tasks.sources.discovery import split_rows
from lm_eval_tasks.sources.pictures import Pictures
from lm_eval_tasks.sources.rows import Row, RowError

SPLIT = "testmini"
WHOLE = "multi"
_LETTERS = ascii_uppercase[:10]
# From the surest sign of a label to the least. A letter that ends an option's text, as in
# "to get Shape ;C.;", is followed by the semicolon.
_LABELS = (
    r"(?:^|[;；])\s*{}\s*[.．、:](?!\s*(?:[;；]|$))",
    r"(?<![A-Za-z∠△]){}\s*[.．、](?!\s*(?:[;；]|$))",
    r"(?:^|[;；])\s*{}(?:\s*[.．、:]|\s+(?=[^\s;；]))",
)
_OPTION_NOT_FOUND = Note("with an option whose text was not found, which counts only by its letter")


@dataclass(frozen=True)
class WeMathProblem(Question):
    """A whole problem or one step, with an id such as `2steps_8-multi` or `2steps_8-1`."""

    option: str
    number: str
    description: str


def wemath_rows(source: str) -> tuple[list[Row], Pictures]:
    rows, roots = split_rows(source, "wemath_data", SPLIT, ("ID", "key", "option", "answer"))
    return rows, Pictures(roots, (row.get("image_path") for row in rows))


def load_wemath(source: str) -> DataSet[WeMathProblem]:
    rows, pictures = wemath_rows(source)
    data = DataSet[WeMathProblem](source, pictures)
    parse = partial(read_problem, notes=data.notes)
    return data.read(rows, parse, "question", "option", "image_path")


def members(problem_id: str) -> list[str]:
    """The ids in a problem's bundle: its steps, and then the whole problem."""
    if not (found := re.fullmatch(r"(([2-9])steps_.+)-\w+", problem_id)):
        return [problem_id]
    return [f"{found[1]}-{part}" for part in (*range(1, int(found[2]) + 1), WHOLE)]


def problem_id(row: Row) -> str:
    group, key = row.require("ID", "key")
    group = group.replace("stpes_", "steps_")  # As the first release spelt its 660 three-step ids.
    size, _, part = key.partition("_")
    name = f"{group}-{part}"
    if not (group.startswith(f"{size}_") and len(members(name)) > 1 and name in members(name)):
        raise RowError(f"its ID {group} and key {key} do not fit, as 2steps_8 and 2steps_1 do")
    return name


def letter_in(row: Row) -> str:
    answer = row.require("answer")[0].strip("(). ").upper()
    if answer not in list(_LETTERS):
        raise RowError(f"the answer {row.text('answer')!r} is not an option's letter")
    return str(answer)


def read_problem(row: Row, notes: Notes) -> WeMathProblem:
    name, option, answer = problem_id(row), row.text("option"), letter_in(row)
    choices = split_options(option)
    choices += [""] * (max(2, _LETTERS.index(answer) + 1) - len(choices))
    if not all(choices):
        notes[_OPTION_NOT_FOUND].append(name)
    concepts = (concept.strip() for concept in row.text("knowledge concept").split(";"))
    tags = {
        "steps": f"{name[0]} steps",
        "part": "Whole problem" if name.endswith(WHOLE) else "One step",
        "concept": list(dict.fromkeys(filter(None, concepts))),
        "language": "en",
        "question_type": "multi_choice",
    }
    return WeMathProblem(
        id=name,
        question=row.text("question"),
        choices=choices,
        answer=answer,
        gold_indices=(_LETTERS.index(answer),),
        image=row.get("image_path"),
        tags=tags,
        option=option,
        number=row.text("question number"),
        description=row.text("knowledge concept description"),
    )


def split_options(text: str) -> list[str]:
    """Each letter's text, which is empty for a letter that was skipped."""
    labels: dict[str, re.Match[str]] = {}
    position = 0
    for index, letter in enumerate(_LETTERS):
        if index > 1 and not labels.keys() & set(_LETTERS[index - 2 : index]):
            break
        found = (re.compile(label.format(letter)).search(text, position) for label in _LABELS)
        if label := next(filter(None, found), None):
            labels[letter], position = label, label.end()
    ends = [*(label.start() for label in labels.values()), len(text)][1:]
    texts = {
        x: text[label.end() : end] for (x, label), end in zip(labels.items(), ends, strict=True)
    }
    count = _LETTERS.index(max(texts)) + 1 if texts else 0
    return [texts.get(letter, "").strip(" \t\n;；") for letter in _LETTERS[:count]]
