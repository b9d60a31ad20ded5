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
    """The tool's name, and the file's tasks. `task` may also name a group or a benchmark."""
    wanted, variant = (
        catalog.tasks_named(task),
        catalog.tasks()[task].variant if task in catalog.tasks() else None,
    )
    if not (rows := read_table(str(path), "FILE", ["id"], _COLUMNS)[0]):
        raise UserError(f"{path} holds no records.")
    file = ExternalFile(path, rows, flags, variant)
    format_ = _format_of(file, wanted, told=bool(task))
    for flag in sorted(flags.keys() - set(format_.flags)):
        raise UserError(f"--{flag} does not apply to a file like {path}. Leave it out.")
    parts = format_.read(file)
    if not (kept := [part for part in parts if part.task in wanted]):
        raise UserError(f"{path} holds {', '.join(part.task for part in parts)}, and not {task}.")
    return format_.tool, kept


def _format_of(file: ExternalFile, tasks: list[str], *, told: bool) -> Format:
    benchmarks = dict.fromkeys(catalog.tasks()[name].benchmark.name for name in tasks)
    fitting: list[tuple[str, Format]] = [
        (name, format_)
        for name in benchmarks
        for format_ in catalog.benchmark(name).part(Part.IMPORTER) or ()
        if format_.fits(file)
    ]
    sure = [entry for entry in fitting if told or entry[1].tells(file)]
    sure = [entry for entry in sure if file.flags.keys() <= set(entry[1].flags)] or sure
    if len(sure) == 1:
        return sure[0][1]
    if sure:
        kinds = " or ".join(f"{name} by {format_.tool}" for name, format_ in sure)
        raise UserError(f"{file.path} could be {kinds}. Say which with --task.")
    if told and response_table.fits(file):
        return _table_format(file, tasks)
    tool = next((t.name for t in (VLMEVALKIT, LMMS_EVAL) if file.has(*t.fields)), None)
    found = f"It looks like a file of {tool}, with" if tool else "Its records have"
    found += f" the fields {', '.join(map(str, list(file.rows[0].fields)[:30]))}."
    if told:
        raise UserError(f"{file.path} is in no layout that we read for that task. {found}")
    known = ", ".join(name for name in benchmarks if catalog.benchmark(name).part(Part.IMPORTER))
    raise UserError(
        f"Cannot tell the benchmark of {file.path} from its fields or its name. {found} Give "
        f"--task with a task or one of {known}; or --version for one of several versions."
    )


def _table_format(file: ExternalFile, tasks: list[str]) -> Format:
    if len(tasks) > 1:
        raise UserError(
            f"The ids in {file.path} do not tell its task. Give --task one of {', '.join(tasks)}."
        )
    if catalog.tasks()[tasks[0]].benchmark.marks_facts:
        raise UserError(f"{tasks[0]} scores descriptions, which cannot be imported.")
    return Format(
        response_table.NAME,
        response_table.fits,
        lambda _: False,
        lambda file: [response_table.read(file, tasks[0])],
    )
