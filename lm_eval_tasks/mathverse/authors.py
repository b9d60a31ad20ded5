"""MathVerse's own submission format: its records, each with a `model_answer`."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from lm_eval_tasks.catalog import members_of
from lm_eval_tasks.caveats import why_unofficial
from lm_eval_tasks.mathverse.data import mathverse_rows
from lm_eval_tasks.mathverse.layout import mathverse_record, version_of
from lm_eval_tasks.runs.files import Run
from mathflow_models.errors import UserError

_IMAGE_FOLDERS = {"vision_dominant": "5", "vision_only": "6"}
_QUERIES = {"cot": "query_cot", "direct": "query_wo"}


def files(runs: Sequence[Run], source: str) -> Iterator[tuple[Path, object, list[str]]]:
    origins = {task: run.origin(task) for run in runs for task in run.samples}
    splits = {"testmini": members_of("mathverse"), "testmini_text_only": ["mathverse_text_only"]}
    for split, tasks in splits.items():
        if not origins.keys() & set(tasks):
            continue
        for task in tasks:
            if task not in origins:
                raise UserError(f"MathVerse's format needs {task} too. Add a run of it.")
            if why := why_unofficial(origins[task]):
                raise UserError(f"MathVerse's format has no place for the caveat of {task}: {why}.")
        query = _QUERIES[origins[tasks[0]].options["mathverse_query"]]
        path = Path("mathverse", f"{split}_{query}.json")
        notes = [f"{path} is for MathVerse's authors, who take it by email. It is not uploaded."]
        if query != "query_wo":
            notes.append("  Their main metric needs a run with mathverse_query=direct.")
        yield path, _records(runs, tasks, source, query), notes


def _records(
    runs: Sequence[Run], tasks: Sequence[str], source: str, query: str
) -> list[dict[str, Any]]:
    answered = {
        (task.removeprefix("mathverse_"), record.id): (record, row["arguments"]["gen_args_0"])
        for run in runs
        for task in run.samples.keys() & set(tasks)
        for record, row in zip(run.records(task), run.samples[task], strict=True)
    }
    records = []
    for row in mathverse_rows(source, text_only=len(tasks) == 1)[0]:
        version, record = version_of(row), mathverse_record(row)
        if (key := (version, number := record["problem_index"])) not in answered:
            continue
        logged, request = answered.pop(key)
        if (
            logged.item.gold != record["answer"]
            or not record[query]
            or (record[query] not in request["arg_0"])
        ):
            raise UserError(
                f"{row.where}: the run had another answer or prompt for this problem. Name the "
                f"data that it used, and run with that data's own {query}."
            )
        image = f"images_version_{_IMAGE_FOLDERS.get(version, '1-4')}/image_{number}.png"
        record["image"] = "" if version == "text_only" else image
        records.append(record | {"model_answer": logged.attempts[0].reply.spoken})
    for version, number in answered:
        raise UserError(f"{source} lacks problem {number} in {version}. Name the run's own data.")
    return records
