"""MathVerse's own submission format: its records, each with a `model_answer`."""

from collections.abc import Iterator
from typing import Any

from lm_eval_tasks.catalog import members_of
from lm_eval_tasks.interop.exporting import BenchmarkExport, ExportFile, response_text
from lm_eval_tasks.mathverse.data import mathverse_rows, version_of
from lm_eval_tasks.mathverse.hub_layout import mathverse_record
from lm_eval_tasks.sources.rows import Row
from mathflow_models.errors import UserError

_IMAGE_FOLDERS = {"vision_dominant": "5", "vision_only": "6"}
_QUERIES = {"cot": "query_cot", "direct": "query_wo"}


def files(export: BenchmarkExport) -> Iterator[ExportFile]:
    """A file for each of the authors' two splits that the run has tasks of."""
    splits = {"testmini": members_of("mathverse"), "testmini_text_only": ["mathverse_text_only"]}
    for split, members in splits.items():
        tasks = [task for task in members if task in export.runs]
        if not tasks:
            continue
        query = _QUERIES[export.provenance(tasks[0]).options.get("mathverse_query", "cot")]
        text_only = split == "testmini_text_only"
        rows = mathverse_rows(export.source(tasks[0]), text_only=text_only)[0]
        found = {
            row: record for task in tasks for row, record in _records(export, task, rows, query)
        }
        notes = ["MathVerse's authors take it by email."]
        if query != "query_wo":
            notes.append("Their main metric needs a run with mathverse_query=direct.")
        if lacking := [task for task in members if task not in tasks]:
            notes.append(f"Their leaderboard also needs {', '.join(lacking)}.")
        yield ExportFile.json(
            f"{split}_{query}.json", [found[row] for row in rows if row in found], *notes
        )


def _records(
    export: BenchmarkExport, task: str, rows: list[Row], query: str
) -> Iterator[tuple[Row, dict[str, Any]]]:
    """The authors' record for each of a task's rows. It holds the prompt, so that must be ours."""
    version = export.provenance(task).variant
    requests = {row["doc"]["id"]: row["arguments"] for row in export.runs[task].samples[task]}
    own = (row for row in rows if version_of(row) == version)
    pairs = export.joined(
        task,
        own,
        id_of=lambda row: row.text("problem_index"),
        gold_of=lambda row: row.literal("answer"),
    )
    for row, logged in pairs:
        record = mathverse_record(row)
        for request in requests[logged.id].values():
            if not record[query] or record[query] not in request["arg_0"]:
                raise UserError(
                    f"{row.where}: the run had another prompt for this problem. Name the data that "
                    f"it used, and run with that data's own {query}."
                )
        image = f"images_version_{_IMAGE_FOLDERS.get(version, '1-4')}/image_{logged.id}.png"
        record["image"] = "" if version == "text_only" else image
        yield row, record | {"model_answer": response_text(logged.attempts[0])}
