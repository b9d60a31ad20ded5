"""Read FlowVerse records. The layout is inferred from the authors' scripts: see docs/data.md."""

import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from lm_eval_tasks.dataset import DataSet
from lm_eval_tasks.flowverse import release
from lm_eval_tasks.grading import resolve_gold
from lm_eval_tasks.kit.choices import read_choices
from lm_eval_tasks.samples import sample_problems
from lm_eval_tasks.sources.discovery import find_rows
from lm_eval_tasks.sources.locations import locate
from lm_eval_tasks.sources.pictures import Pictures
from lm_eval_tasks.sources.rows import Row, RowError, as_text, is_absent
from mathflow_models.errors import UserError

SAMPLE_SIZE = 30
TEXT_FIELDS = ("DI", "IP", "EC1", "EC2", "only_question", "question", "fully_question")
IMAGE_FIELDS = ("img_1", "img_5", "img_6")
_RAW_IMAGE_FIELDS = ("img_raw", "raw_image", "raw_img", "img_0", "img", "image")
_KEY_FIELDS = ("only_question", "answer")
_READ = {*TEXT_FIELDS, *IMAGE_FIELDS, "choices", "answer", "solution", "analyse"}


@dataclass(frozen=True)
class FlowVerseProblem:
    id: str
    texts: dict[str, str]
    """By field name; empty where absent."""
    images: dict[str, Any]
    """Unread image fields, with `raw` for the unmodified problem's."""
    choices: list[str]
    answer: str
    gold_indices: tuple[int, ...] | None
    steps: list[str]
    analysis: str
    generated: bool
    tags: dict[str, Any]
    more: dict[str, Any]
    """The record's other fields, for a user's templates."""


def flowverse_rows(source: str) -> tuple[list[Row], list[Path]]:
    """The records as they are, and the folders in which to look for their images."""
    return _find(source)[:2]


class _Found(NamedTuple):
    rows: list[Row]
    roots: list[Path]
    address: str | None = None
    advice: str = ""


def _find(source: str) -> _Found:
    if source == release.HUB_ID:
        return _official()
    place = sample_problems(SAMPLE_SIZE) if source == "sample" else locate(source, "flowverse_data")
    rows, folder = find_rows(place, _KEY_FIELDS)
    return _Found(rows, [folder, place] if place.is_dir() else [folder])


def _official() -> _Found:
    try:
        place = locate(release.HUB_ID, "flowverse_data")
    except UserError as error:
        raise UserError(
            f"{error} The records are at {release.RECORDS_URL}; name them and their images "
            "with flowverse_data=FILE flowverse_images=PATH."
        ) from error
    try:
        rows, folder = find_rows(place, _KEY_FIELDS)
    except UserError:  # Its layout is unknown: there may be no records, or several sets.
        rows, folder = [], place
    if len(rows) >= release.SIZE:
        return _Found(rows, [folder, place])
    held = f"only {len(rows):,} of the {release.SIZE:,}" if rows else "no single set of"
    records = find_rows(
        release.authors_records(f"{release.HUB_ID} holds {held} records"), _KEY_FIELDS
    )[0]
    advice = f" flowverse_data={place} runs only the release's own records." if rows else ""
    return _Found(records, [folder, place], release.RECORDS_URL, advice)


def load_flowverse(source: str, images: str | None = None) -> DataSet[FlowVerseProblem]:
    found = _find(source)
    rows = found.rows
    pictures = Pictures(
        [locate(images, "flowverse_images")] if images else found.roots,
        (row.get(name) for row in rows for name in (*IMAGE_FIELDS, *_RAW_IMAGE_FIELDS)),
        f"Name the images' folder or archive with flowverse_images=PATH.{found.advice}",
    )
    data = DataSet[FlowVerseProblem](source, pictures, records_from=found.address)
    # A field that no record has means another layout, and would empty a version without a word.
    expected = (*TEXT_FIELDS, *IMAGE_FIELDS, "choices", "solution")
    if missing := [name for name in expected if not any(name in row for row in rows)]:
        data.unusable, first = True, ", ".join(map(str, rows[0].fields))
        data.faults.append(
            f"no record has {', '.join(missing)} (the first has {first}). Rename the fields, or "
            'add them with the value "None"'
        )
    data.read(rows, partial(read_problem, notes=data.notes))
    data.sample = any(problem.generated for problem in data.problems)
    return data


def read_problem(row: Row, notes: dict[str, list[str]]) -> FlowVerseProblem | None:
    name = row.text("id") or row.key
    if not name:
        raise RowError("it has no id")
    if (answer := answer_in(row)) is None:
        notes["left out for having no answer"].append(name)
        return None
    texts = {field: "" if row.get(field) is None else row.text(field) for field in TEXT_FIELDS}
    images = {field: row.get(field) for field in IMAGE_FIELDS}
    images["raw"] = row.get(*_RAW_IMAGE_FIELDS, "img_1")
    if not any(texts.values()):
        raise RowError("it has no text at all")
    choices = read_choices(row, "choices")
    gold_indices = resolve_gold(answer, choices) if choices else None
    first, *others = solutions(row, "solution")
    steps = [step for step in first if not is_absent(step)]
    multiple_choice = re.sub("[^a-z]", "", row.text("question_type").lower()).startswith("multi")
    oddities = {
        "whose answer names no option, graded against its text": choices and not gold_indices,
        "marked as multiple choice but without options": multiple_choice and not choices,
        "that lack a text field, read as None": not all(field in row for field in TEXT_FIELDS),
        "without only_question": not texts["only_question"],
        "without question, given DI, EI and OQ in flowverse_raw": not texts["question"],
        "without fully_question, given Text Centric's text in Text Plus": not texts[
            "fully_question"
        ],
        "with several solutions, of which the first is used": others,
        "without solution steps, whose cot_e is their accuracy": not steps,
    } | {f"without {field}, asked with no image": images[field] is None for field in IMAGE_FIELDS}
    for note in (note for note, applies in oddities.items() if applies):
        notes[note].append(name)
    chinese = re.search(r"[\u4e00-\u9fff]", "".join(texts.values()))
    tags = {key: row.text(key) for key in ("subject", "subfield") if row.get(key)} | {
        "language": "zh" if chinese else "en",
        "question_type": "multi_choice" if choices else "free_form",
    }
    return FlowVerseProblem(
        id=name,
        texts=texts,
        images=images,
        choices=choices,
        answer=answer,
        gold_indices=gold_indices,
        steps=steps,
        analysis="\n".join(solutions(row, "analyse")[0]),
        generated=row.get("generated") is not None,
        tags=tags,
        more={str(k): None if is_absent(v) else v for k, v in row.fields.items() if k not in _READ},
    )


def solutions(row: Row, name: str) -> list[list[str]]:
    """A field holds one solution's steps, or a list of solutions. The result is never empty."""
    entries = [entry for entry in row.entries(name) if not is_absent(entry)]
    if not entries or not all(isinstance(entry, list) for entry in entries):
        return [row.texts(name)]
    each = [[as_text(step, name) for step in entry] for entry in entries]
    return [steps for steps in each if not all(map(is_absent, steps))] or [[]]


def answer_in(row: Row) -> str | None:
    if "answer" not in row:
        raise RowError('it has no answer field. Write "None" to leave the problem out')
    value = row.get("answer")
    if isinstance(value, list):
        return ", ".join(part for part in row.texts("answer") if not is_absent(part)) or None
    return None if value is None else row.text("answer")
