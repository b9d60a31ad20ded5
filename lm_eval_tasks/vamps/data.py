"""Read one split of VAMPS from the Hub, or from the authors' local layout."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from lm_eval_tasks.dataset import DataSet
from lm_eval_tasks.samples import sample_graph_questions
from lm_eval_tasks.sources.discovery import NoRecords, find_rows, named
from lm_eval_tasks.sources.locations import hub_rows, is_hub_id, locate
from lm_eval_tasks.sources.pictures import Pictures
from lm_eval_tasks.sources.rows import Row, RowError
from lm_eval_tasks.vamps.extraction import option_number

SPLITS = {
    "konkour_en": "Konkour_EN",
    "konkour_fa": "Konkour_FA",
    "synth_en": "Synth_EN",
    "synth_fa": "Synth_FA",
}
SAMPLE_SIZE = 12
_FIELDS = ("question_text", "answer")


@dataclass(frozen=True)
class VampsProblem:
    id: str
    question: str
    question_image: Any
    """The Hub's `question_image`, which the authors' code never sends."""
    stem_images: list[Any]
    visualizations: list[Any]
    options: list[tuple[str, Any]]
    """Each option's text and image."""
    answer: int
    """From 1 to 4."""

    @property
    def all_images(self) -> list[Any]:
        options = (image for _, image in self.options)
        images = [self.question_image, *self.stem_images, *self.visualizations, *options]
        return [image for image in images if image is not None]


def split_named_in(path: str) -> str | None:
    """The split that a path mentions last."""
    text = path.lower().replace("-", "_")
    return max((split for split in SPLITS if split in text), key=text.rfind, default=None)


def load_vamps(source: str, split: str) -> DataSet[VampsProblem]:
    rows, roots = _rows(source, split)
    data = DataSet[VampsProblem](source, Pictures([], []))
    data.sample = any(row.get("generated") for row in rows)
    data.read(rows, partial(_problem, split=split))
    data.pictures = Pictures(roots, (i for problem in data.problems for i in problem.all_images))
    return data


def _rows(source: str, split: str) -> tuple[list[Row], list[Path]]:
    if source == "sample":
        seed = int(split.startswith("synth"))
        place = sample_graph_questions(SAMPLE_SIZE, seed, "fa" if split.endswith("fa") else "en")
        return find_rows(place, _FIELDS)[0], [place]
    if is_hub_id(source):
        return hub_rows(source, "vamps_data", SPLITS[split]), []
    place = locate(source, "vamps_data")
    if place.is_file() or (place / "data.json").is_file():
        last = "/".join(place.resolve().parts[-2 if place.is_file() else -1 :])
        if (other := split_named_in(last)) not in (None, split):
            raise NoRecords(
                f"{place} is the split {other}, not {split}. Name the folder that holds all the "
                f"splits, or run only the {other} tasks."
            )
        rows, folder = find_rows(place, _FIELDS)
    else:
        rows, folder = find_rows(place, _FIELDS, named(split))
    return rows, [folder]


def _problem(row: Row, split: str) -> VampsProblem:
    number = row.text("sample_id", "qnum")
    if not (name := row.text("id", "source_id") or (number and f"{SPLITS[split]}-{number}")):
        raise RowError("it has none of id, source_id, sample_id and qnum")
    if (answer := option_number(row.text("answer"))) is None:
        raise RowError(f"the answer should be 1, 2, 3 or 4, not {row.text('answer')!r}")
    options = _options(row)
    if blank := [n for n, (text, image) in enumerate(options, 1) if not text and image is None]:
        raise RowError(f"option {blank[0]} has neither text nor an image")
    problem = VampsProblem(
        id=name,
        question=row.text("question_text"),
        question_image=row.get("question_image", "original_image"),
        stem_images=_listed(row.get("question_images")),
        visualizations=_listed(row.get("visualization_images")),
        options=options,
        answer=answer,
    )
    if not (problem.question or problem.question_image or problem.stem_images):
        raise RowError("it has no question")
    return problem


def _options(row: Row) -> list[tuple[str, Any]]:
    if (listed := row.get("options")) is None:
        return [(row.literal(f"option_{n}_text"), row.get(f"option_{n}_image")) for n in "1234"]
    if not isinstance(listed, list) or not all(isinstance(entry, dict) for entry in listed):
        raise RowError("options should be a list of {label, text, image}")
    entries = [Row(entry, row.where) for entry in listed]
    by_label = {option_number(e.text("label") or str(n)): e for n, e in enumerate(entries, 1)}
    if len(entries) != 4 or by_label.keys() != {1, 2, 3, 4}:
        raise RowError("it needs exactly four options, labelled 1 to 4")
    return [(by_label[n].literal("text"), by_label[n].get("image")) for n in (1, 2, 3, 4)]


def _listed(value: Any) -> list[Any]:
    return [] if value is None else value if isinstance(value, list) else [value]
