"""Read one split of VAMPS from the Hub, or from the authors' local layout."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lm_eval_tasks.dataset import DataSet, Note, Notes
from lm_eval_tasks.generated.cached import sample_graph_questions
from lm_eval_tasks.sources.discovery import NoRecords, find_rows, named
from lm_eval_tasks.sources.locations import hub_rows, is_hub_id, locate
from lm_eval_tasks.sources.pictures import IN_BASE64, Pictures, unwrapped
from lm_eval_tasks.sources.rows import Row, RowError, is_absent
from lm_eval_tasks.vamps.extraction import option_number

SPLITS = {
    "konkour_en": "Konkour_EN",
    "konkour_fa": "Konkour_FA",
    "synth_en": "Synth_EN",
    "synth_fa": "Synth_FA",
}
SAMPLE_SIZE = 12
_FIELDS = ("question_text", "answer")
_LOST_STEM_IMAGES = Note("with mere paths in question_images, which question_image stands for")


@dataclass(frozen=True)
class VampsProblem:
    """One VAMPS question with its four options, any of which may be a picture."""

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
    names = dict(zip(rows, _names(rows, split, data.notes), strict=True))
    data.read(rows, lambda row: _problem(row, names[row], data.notes, has_files=bool(roots)))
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


def _names(rows: Sequence[Row], split: str, notes: Notes) -> Iterator[str]:
    """Each row's id. The authors' scripts need none, so one may have to be made up."""
    seen: Counter[str] = Counter()
    for place, row in enumerate(rows, 1):
        number = _label(row, "sample_id", "qnum") or f"row{place}"
        name = _label(row, "id", "source_id") or f"{SPLITS[split]}-{number}"
        yield unique_id(name, seen, notes)


def unique_id(name: str, seen: Counter[str], notes: Notes) -> str:
    """Count an id in `seen`, and number it if it is a repeat: a question's variants share one."""
    seen[name] += 1
    if seen[name] == 1:
        return name
    numbered = f"{name}~{seen[name]}"
    notes[Note("with the id of an earlier one, and so numbered")].append(numbered)
    return numbered


def _label(row: Row, *names: str) -> str:
    """The first of these fields that holds text or a number."""
    usable = (name for name in names if isinstance(row.get(name), str | int | float))
    return next(map(row.label, usable), "")


def _problem(row: Row, name: str, notes: Notes, has_files: bool) -> VampsProblem:
    """`has_files` says whether there is a folder in which a picture's path could be followed."""
    if (answer := option_number(row.text("answer"))) is None:
        raise RowError(f"the answer should be 1, 2, 3 or 4, not {row.text('answer')!r}")
    question_image = _image(row.get("question_image", "original_image"))
    stem_images, lost_stems = _images(row, "question_images", has_files)
    visualizations, lost_plots = _images(row, "visualization_images", has_files)
    if lost_stems and question_image is None:
        raise RowError(f"question_images has only the path {lost_stems[0]!r:.80}, and no picture")
    problem = VampsProblem(
        id=name,
        question=row.text("question_text"),
        question_image=question_image,
        stem_images=stem_images,
        visualizations=visualizations,
        options=[(text, _image(image)) for text, image in _options(row)],
        answer=answer,
    )
    if not (problem.question or problem.question_image or problem.stem_images):
        raise RowError("it has no question")
    blank = [n for n, (text, image) in enumerate(problem.options, 1) if not text and image is None]
    if answer in blank and not problem.all_images:
        raise RowError(f"option {answer}, the right one, has neither text nor an image")
    if blank:  # One picture may show all four options.
        notes[Note("with an option that has neither text nor an image of its own")].append(name)
    if lost_stems:
        notes[_LOST_STEM_IMAGES].append(name)
    if lost_plots:
        notes[Note("with mere paths in visualization_images, which are not shown")].append(name)
    return problem


def _options(row: Row) -> list[tuple[str, Any]]:
    """From the Hub's columns, or else from the local layout's list."""
    in_columns = any(row.get(f"option_{n}_text", f"option_{n}_image") is not None for n in "1234")
    if in_columns or (listed := row.get("options")) is None:
        return [(row.literal(f"option_{n}_text"), row.get(f"option_{n}_image")) for n in "1234"]
    if not isinstance(listed, list) or not all(isinstance(entry, dict) for entry in listed):
        raise RowError("options should be a list of {label, text, image}")
    entries = [Row(entry, row.where) for entry in listed]
    by_label = {option_number(e.text("label") or str(n)): e for n, e in enumerate(entries, 1)}
    if len(entries) != 4 or by_label.keys() != {1, 2, 3, 4}:
        raise RowError("it needs exactly four options, labelled 1 to 4")
    return [(by_label[n].literal("text"), by_label[n].get("image")) for n in (1, 2, 3, 4)]


def _image(value: Any) -> Any:
    """A table may mark an absent picture by a cell that has neither bytes nor a path."""
    content = unwrapped(value)
    return None if is_absent(content) or content == b"" else value


def _images(row: Row, name: str, has_files: bool) -> tuple[list[Any], list[str]]:
    """A list's pictures, and its paths that lead nowhere, as any does in data from the Hub."""

    def is_lost(image: Any) -> bool:
        content = unwrapped(image)
        return not has_files and isinstance(content, str) and not IN_BASE64.match(content)

    listed = [value] if isinstance(value := row.get(name), dict) else row.entries(name)
    images = [image for image in map(_image, listed) if image is not None]
    lost = [unwrapped(image) for image in images if is_lost(image)]
    return [image for image in images if not is_lost(image)], lost
