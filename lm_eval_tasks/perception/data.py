"""Diagrams with known facts: generated problems, or a FormalGeo folder."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lm_eval_tasks.core.drawn import Drawn
from lm_eval_tasks.core.formalgeo import formalgeo_folder, read_formalgeo
from lm_eval_tasks.dataset import DataSet, Note
from lm_eval_tasks.generated.cached import sample_problems
from lm_eval_tasks.sources.discovery import find_rows
from lm_eval_tasks.sources.locations import locate
from lm_eval_tasks.sources.pictures import Pictures
from lm_eval_tasks.sources.rows import Row, RowError

SAMPLE_SIZE = 120
_NO_FACTS = Note("left out for having no fact in the diagram", leaves_out=True)


@dataclass(frozen=True)
class Diagram:
    """A picture and its question, with the facts that a good description states."""

    id: str
    image: Any
    question: str
    facts: dict[str, list[str]]
    tags: dict[str, Any]
    drawn: Drawn | None


def load_diagrams(source: str) -> DataSet[Diagram]:
    place = sample_problems(SAMPLE_SIZE) if source == "sample" else locate(source, "facts_data")
    if folder := formalgeo_folder(place):
        return _formalgeo(source, folder)
    rows, folder = find_rows(place, ("facts", "only_question", "img_5"))
    data = DataSet[Diagram](source, Pictures([folder], (row.get("img_5") for row in rows)))
    data.sample = any(row.get("generated") for row in rows)
    return data.read(rows, _generated)


def _generated(row: Row) -> Diagram:
    """Vision Centric's picture shows the EI and not the RP, which the model has to derive."""
    facts = row.part("facts")
    if not (name := row.text("id") or row.key) or not facts.texts("ei"):
        raise RowError("it needs an id, and facts with an ei list")
    return Diagram(
        id=name,
        image=row.get("img_5"),
        question=row.text("only_question"),
        facts={"ei": facts.texts("ei"), "rp": facts.texts("rp"), "given": facts.texts("neutral")},
        tags={key: row.text(key) for key in ("language", "subject", "subfield") if row.get(key)},
        drawn=Drawn.in_row(row.get),
    )


def _formalgeo(source: str, folder: Path) -> DataSet[Diagram]:
    data = DataSet[Diagram](source, Pictures([folder], []))
    for problem in read_formalgeo(folder, data.faults):
        if problem.skipped:
            data.notes[Note("with annotations that are not scored")].append(problem.id)
        if not problem.ei:
            data.notes[_NO_FACTS].append(problem.id)
            continue
        facts = {"ei": list(problem.ei), "rp": [], "given": list(problem.given)}
        image = problem.image.relative_to(folder).as_posix()
        data.problems.append(
            Diagram(problem.id, image, problem.question, facts, {"language": "en"}, problem.drawn)
        )
    return data
