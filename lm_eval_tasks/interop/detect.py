"""Tell which tool wrote a result file, and for which benchmark."""

from collections.abc import Mapping
from pathlib import Path

from lm_eval_tasks import catalog
from lm_eval_tasks.core.parts import Part
from lm_eval_tasks.interop import response_table
from lm_eval_tasks.interop.formats import ExternalFile, Format, Imported
from lm_eval_tasks.interop.result_files import LMMS_EVAL, VLMEVALKIT
from lm_eval_tasks.sources.discovery import read_table
from mathflow_models.errors import UserError

_COLUMNS = ("answer", "response", "gt", "index", "question", "prediction")


def read_external(
    path: Path, task: str | None, flags: Mapping[str, str]
) -> tuple[str, list[Imported]]:
    """Read another tool's result file, and return the tool's name and the file's tasks.

    `task` is what the user named, which may also be a group or a benchmark.
    """
    wanted = catalog.tasks_named(task)
    variant = catalog.tasks()[task].variant if task in catalog.tasks() else None
    rows, _ = read_table(str(path), "FILE", ["id"], _COLUMNS)
    if not rows:
        raise UserError(f"{path} holds no records.")
    file = ExternalFile(path, rows, flags, variant)
    format_ = _format_of(file, wanted, task_was_named=bool(task))
    if stray := flags.keys() - set(format_.flags):
        raise UserError(f"--{min(stray)} does not apply to a file like {path}. Leave it out.")
    parts = format_.read(file)
    kept = [part for part in parts if part.task in wanted]
    if not kept:
        raise UserError(f"{path} holds {', '.join(part.task for part in parts)}, and not {task}.")
    return format_.tool, kept


def _format_of(file: ExternalFile, tasks: list[str], *, task_was_named: bool) -> Format:
    benchmarks = dict.fromkeys(catalog.tasks()[name].benchmark.name for name in tasks)
    formats = {name: catalog.benchmark(name).part(Part.IMPORTER) or () for name in benchmarks}
    candidates: list[tuple[str, Format]] = [
        (name, format_)
        for name in benchmarks
        for format_ in formats[name]
        if format_.fits(file) and (task_was_named or format_.tells(file))
    ]
    taking_the_flags = [
        (name, format_) for name, format_ in candidates if file.flags.keys() <= set(format_.flags)
    ]
    candidates = taking_the_flags or candidates
    if len(candidates) == 1:
        [(_, format_)] = candidates
        return format_
    if candidates:
        kinds = " or ".join(f"{name} by {format_.tool}" for name, format_ in candidates)
        raise UserError(f"{file.path} could be {kinds}. Say which with --task.")
    if task_was_named and response_table.fits(file):
        return _table_format(file, tasks)
    found = _describe_fields(file)
    if task_was_named:
        raise UserError(f"{file.path} is in no layout that we read for that task. {found}")
    known = ", ".join(name for name in benchmarks if formats[name])
    raise UserError(
        f"Cannot tell the benchmark of {file.path} from its fields or its name. {found} Give "
        f"--task with a task or one of {known}; or --version for one of several versions."
    )


def _describe_fields(file: ExternalFile) -> str:
    fields = ", ".join(map(str, list(file.rows[0].fields)[:30]))
    for tool in (VLMEVALKIT, LMMS_EVAL):
        if file.has(*tool.fields):
            return f"It looks like a file of {tool.name}, with the fields {fields}."
    return f"Its records have the fields {fields}."


def _table_format(file: ExternalFile, tasks: list[str]) -> Format:
    if len(tasks) > 1:
        raise UserError(
            f"The ids in {file.path} do not tell its task. Give --task one of {', '.join(tasks)}."
        )
    if catalog.tasks()[tasks[0]].benchmark.marks_facts:
        raise UserError(f"{tasks[0]} scores descriptions, which cannot be imported.")
    return Format(
        response_table.NAME,
        fits=response_table.fits,
        tells=lambda _: False,
        read=lambda file: [response_table.read(file, tasks[0])],
    )
