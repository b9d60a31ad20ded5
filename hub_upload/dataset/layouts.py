"""Each benchmark's records as a table, with the columns and splits that its loader expects."""

import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from string import ascii_uppercase
from typing import Any

import datasets

from lm_eval_tasks.dataset import DataSet, refuse
from lm_eval_tasks.flowverse import data as flowverse
from lm_eval_tasks.mathverse import data as mathverse
from lm_eval_tasks.mathvision import data as mathvision
from lm_eval_tasks.perception.data import load_diagrams
from lm_eval_tasks.sources.discovery import NoRecords
from lm_eval_tasks.sources.rows import Row, RowError, field_name
from lm_eval_tasks.vamps import data as vamps
from mathflow_models.images import Image

_TEXT, _INTEGER, _FLAG = map(datasets.Value, ("string", "int64", "bool"))
_IMAGE = datasets.Image()
_FACTS = {name: [_TEXT] for name in ("ei", "rp", "neutral")}
_STATEMENTS = {name: [_TEXT] for name in ("ei", "rp")}
_TAGS = ("language", "subject", "subfield")
_MATHVERSE_DETAILS = ("split", "source", "subject", "subfield")


@dataclass
class Table:
    rows: list[dict[str, Any]]
    """Images are `Image`s, so rows compare by content and stay small."""
    problems: list[dict[str, Any]]
    """What the loader made of the rows, images aside."""
    generated: int
    """How many of the problems are generated ones."""
    notes: list[str]


@dataclass(frozen=True)
class Layout:
    read: Callable[[str, str, str | None], Table]
    """Takes the source, the split and FlowVerse's images."""
    columns: Mapping[str, Any]
    splits: Mapping[str, str]
    """The config of each split."""
    optional: tuple[str, ...] = ()
    """Columns that are left out if no row has a value."""


def _flowverse(source: str, _: str, images: str | None) -> Table:
    data = _checked(flowverse.load_flowverse(source, images))
    problems = {problem.id: problem for problem in data.problems}

    def convert(row: Row) -> dict[str, Any]:
        name = row.text("id") or row.key
        texts = (*flowverse.TEXT_FIELDS, "question_type", *_TAGS)
        record: dict[str, Any] = {"id": name} | {key: row.text(key) or None for key in texts}
        record["analyse"] = "\n".join(flowverse.solutions(row, "analyse")[0])
        record["solution"] = flowverse.solutions(row, "solution")[0]
        if (problem := problems.get(str(name))) is None:
            # It has no answer, so no run asks it, and nothing vouches for its images.
            for key in flowverse.IMAGE_FIELDS:
                with suppress(RowError):
                    record[key] = _picture(data, row.get(key))
            return record | {"choices": row.texts("choices")}
        record |= {key: _picture(data, problem.images[key]) for key in flowverse.IMAGE_FIELDS}
        raw = _picture(data, problem.images["raw"])
        return record | {
            "choices": _unambiguous(problem.choices),
            "answer": problem.answer,
            "img_raw": None if raw == record["img_1"] else raw,
            "facts": _lists(_part(row, "facts"), _FACTS),
            "statements": _lists(_part(row, "statements"), _STATEMENTS),
            "generated": _origin(_part(row, "generated")) if problem.generated else None,
        }

    rows = flowverse.flowverse_rows(source)[0]
    table = _table(data, map(_naming(convert, lambda row: row.where), rows), "images")
    return replace(table, generated=sum(problem.generated for problem in data.problems))


def _lists(part: Row, names: Iterable[str]) -> dict[str, list[str]] | None:
    return {name: part.texts(name) for name in names} if part.fields else None


def _origin(part: Row) -> dict[str, Any]:
    kinds = {name: int if kind == _INTEGER else str for name, kind in _ORIGIN.items()}
    return {name: part.get(name) if type(part.get(name)) is kinds[name] else None for name in kinds}


def _unambiguous(choices: list[str]) -> list[str]:
    """The loader strips labels and takes a leading None for no options, so guard such texts."""
    if choices and re.match(r"None$|[(（]A[)）]|A\s*[.．、:：)）]", choices[0]):
        return [f"{letter}. {text}" for letter, text in zip(ascii_uppercase, choices, strict=False)]
    return choices


def _mathverse(source: str, split: str, _: str | None) -> Table:
    text_only = split.endswith("text_only")
    rows = mathverse.mathverse_rows(source, text_only=text_only)[0]
    rows = [row for row in rows if (version_of(row) == "text_only") == text_only]
    if not rows:
        raise NoRecords(f"{source} has no {split} problems.")
    versions = {
        version: _checked(mathverse.load_mathverse(source, version))
        for version in dict.fromkeys(map(version_of, rows))
    }

    def convert(row: Row) -> dict[str, Any]:
        image = None if text_only else _picture(versions[version_of(row)], row.get("image"))
        for_graders = row.text("question_for_eval") or None
        return mathverse_record(row) | {"image": image, "question_for_eval": for_graders}

    first = next(iter(versions.values()))
    joined = replace(first, problems=[p for data in versions.values() for p in data.problems])
    return _table(joined, map(_naming(convert, lambda row: row.where), rows), "image")


def version_of(row: Row) -> str:
    return field_name(row.get("problem_version"))


def mathverse_record(row: Row) -> dict[str, Any]:
    """A record as the authors' JSON has it, without its image."""
    texts = ("sample_index", "problem_index", "problem_version", "question", "question_type")
    return {
        **{key: row.text(key) for key in texts},
        "answer": row.literal("answer"),
        **{key: row.text(key) for key in ("query_wo", "query_cot")},
        "metadata": {key: _part(row, "metadata").text(key) for key in _MATHVERSE_DETAILS},
    }


def _mathvision(source: str, split: str, _: str | None) -> Table:
    data = _checked(mathvision.load_mathvision(source, split))

    def convert(problem: mathvision.MathVisionProblem) -> dict[str, Any]:
        return {
            "id": problem.id,
            "question": problem.question,
            "options": problem.choices,
            "answer": problem.answer,
            "solution": problem.solution,
            "level": problem.tags["level"],
            "subject": problem.tags["subject"],
            "decoded_image": _picture(data, problem.image),
        }

    return _table(data, map(_naming(convert), data.problems), "image")


def _vamps(source: str, split: str, _: str | None) -> Table:
    data = _checked(vamps.load_vamps(source, split.lower()))

    def convert(problem: vamps.VampsProblem) -> dict[str, Any]:
        record = {
            "id": problem.id,
            "question_text": problem.question,
            "question_image": _picture(data, problem.question_image),
            "question_images": [_picture(data, image) for image in problem.stem_images],
            "visualization_images": [_picture(data, image) for image in problem.visualizations],
            "answer": str(problem.answer),
            "generated": data.sample,
        }
        for number, (text, image) in enumerate(problem.options, 1):
            record[f"option_{number}_text"] = text
            record[f"option_{number}_image"] = _picture(data, image)
        return record

    images = ("question_image", "stem_images", "visualizations", "options")
    return _table(data, map(_naming(convert), data.problems), *images)


def _perception(source: str, _: str, __: str | None) -> Table:
    data = _checked(load_diagrams(source))

    def convert(problem: Any) -> dict[str, Any]:
        facts = problem.facts
        return {
            "id": problem.id,
            "only_question": problem.question,
            "img_5": _picture(data, problem.image),
            "facts": {"ei": facts["ei"], "rp": facts["rp"], "neutral": facts["given"]},
            "generated": data.sample,
            **problem.tags,
        }

    return _table(data, map(_naming(convert), data.problems), "image")


def _checked(data: DataSet[Any]) -> DataSet[Any]:
    refuse(data.source, data.faults)
    return data


def _table(data: DataSet[Any], rows: Iterable[dict[str, Any] | str], *images: str) -> Table:
    converted = list(rows)
    refuse(data.source, [row for row in converted if isinstance(row, str)])
    return Table(
        [row for row in converted if isinstance(row, dict)],
        [{k: v for k, v in vars(problem).items() if k not in images} for problem in data.problems],
        len(data.problems) if data.sample else 0,
        data.described_notes(),
    )


def _naming(
    convert: Callable[[Any], dict[str, Any]],
    where: Callable[[Any], str] = lambda problem: f"problem {problem.id}",
) -> Callable[[Any], dict[str, Any] | str]:
    """Gives a fault as text in place of its row, so that all are listed at once."""

    def attempt(entry: Any) -> dict[str, Any] | str:
        try:
            return convert(entry)
        except RowError as error:
            return f"{where(entry)}: {error}"

    return attempt


def _picture(data: DataSet[Any], value: Any) -> Image | None:
    return None if value is None else data.pictures.load(value)


def _part(row: Row, name: str) -> Row:
    value = row.get(name)
    return Row(value if isinstance(value, dict) else {}, row.where)


def _texts(*names: str) -> dict[str, Any]:
    return dict.fromkeys(names, _TEXT)


_ORIGIN = dict.fromkeys(("format", "generator", "seed"), _INTEGER) | _texts("family", "split")

LAYOUTS = {
    "flowverse": Layout(
        _flowverse,
        {
            **_texts("id", *flowverse.TEXT_FIELDS, "question_type"),
            "choices": [_TEXT],
            **_texts("answer", "analyse"),
            "solution": [_TEXT],
            **dict.fromkeys((*flowverse.IMAGE_FIELDS, "img_raw"), _IMAGE),
            **_texts(*_TAGS),
            "facts": _FACTS,
            "statements": _STATEMENTS,
            "generated": _ORIGIN,
        },
        {"test": "default"},
        ("img_raw", *_TAGS, "facts", "statements", "generated"),
    ),
    "mathvision": Layout(
        _mathvision,
        {
            **_texts("id", "question"),
            "options": [_TEXT],
            "decoded_image": _IMAGE,
            **_texts("answer", "solution", "level", "subject"),
        },
        dict.fromkeys(mathvision.SPLITS, "default"),
    ),
    "mathverse": Layout(
        _mathverse,
        {
            **_texts("sample_index", "problem_index", "problem_version", "question"),
            "image": _IMAGE,
            **_texts("question_type", "answer", "query_wo", "query_cot", "question_for_eval"),
            "metadata": _texts(*_MATHVERSE_DETAILS),
        },
        {name: name for name in ("testmini", "testmini_text_only")},
        ("question_for_eval",),
    ),
    "vamps": Layout(
        _vamps,
        {
            **_texts("id", "question_text"),
            "question_image": _IMAGE,
            **{
                f"option_{number}_{part}": kind
                for number in "1234"
                for part, kind in (("text", _TEXT), ("image", _IMAGE))
            },
            "answer": _TEXT,
            "question_images": [_IMAGE],
            "visualization_images": [_IMAGE],
            "generated": _FLAG,
        },
        dict.fromkeys(vamps.SPLITS.values(), "default"),
        ("question_images", "visualization_images", "generated"),
    ),
    "perception": Layout(
        _perception,
        {
            **_texts("id", "only_question"),
            "img_5": _IMAGE,
            "facts": _FACTS,
            **_texts(*_TAGS),
            "generated": _FLAG,
        },
        {"test": "default"},
        (*_TAGS, "generated"),
    ),
}
