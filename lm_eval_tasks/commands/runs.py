"""`mathflow rescore` and `mathflow import`."""

from enum import StrEnum
from itertools import count
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Annotated

import typer

from lm_eval_tasks.commands.settings import JudgeOption, Metadata, MoreMetadata, read_metadata
from mathflow_models.errors import UserError

if TYPE_CHECKING:
    from lm_eval_tasks.runs.files import Run

RUN_HELP = "A results file, a folder that holds one, or a pack."
_Out = Annotated[Path | None, typer.Option(help="A new folder for the run.")]


class Protocol(StrEnum):
    script = "script"
    paper = "paper"


def rescore(
    run: Annotated[Path, typer.Argument(help=RUN_HELP)],
    more: MoreMetadata = None,
    metadata: Metadata = None,
    judge: JudgeOption = None,
    alpha: Annotated[float | None, typer.Option(help="Short for cot_alpha=VALUE.")] = None,
    out: _Out = None,
) -> None:
    """Grade a finished run again, with today's grader or another judge or alpha."""
    from lm_eval_tasks.runs import files, rescoring
    from lm_eval_tasks.runs.changes import describe_changes

    changes = read_metadata(metadata, more, judge=judge, cot_alpha=alpha)
    source = files.find_results(run)
    # Beside what the user named, never inside it, which would leave that folder with two runs.
    named = (source.parent if run == source else run).resolve()
    name = named.name if named.is_dir() else named.stem
    folder = _new_folder(out, named.with_name(f"{name}-rescored"))
    before = files.read_run(source)
    rescored = rescoring.rescore(before, changes)
    rescored.results["rescored_from"] = source.name
    _save(rescored, folder)
    print(describe_changes(before, rescored))


def import_results(
    file: Annotated[Path, typer.Argument(help="A file that a benchmark's own scripts wrote.")],
    more: MoreMetadata = None,
    metadata: Metadata = None,
    split: Annotated[str | None, typer.Option(help="Its split, such as konkour_en.")] = None,
    version: Annotated[str | None, typer.Option(help="Its version, such as vision_dense.")] = None,
    data: Annotated[
        str | None, typer.Option(help="The data set, for its answers and images.")
    ] = None,
    protocol: Annotated[
        Protocol | None, typer.Option(help="How any hints were given.", show_default="script")
    ] = None,
    out: _Out = None,
) -> None:
    """Turn the benchmark authors' result files into a run."""
    from lm_eval_tasks import catalog
    from lm_eval_tasks.imported import Foreign
    from lm_eval_tasks.runs.importing import as_run
    from lm_eval_tasks.sources.discovery import read_table

    folder = _new_folder(out, Path(f"{file.stem}-imported"))
    if not (rows := read_table(str(file), "FILE", ["id"], ["answer", "response", "gt"])[0]):
        raise UserError(f"{file} holds no records.")
    flags = {"split": split, "version": version, "data": data, "protocol": protocol}
    foreign = Foreign(file, rows, {name: str(value) for name, value in flags.items() if value})
    # The first benchmark is asked last, and says what the file lacks if no other takes it.
    importers = filter(None, (kind.importer for kind in reversed(catalog.benchmarks().values())))
    parts = next(filter(None, (resolve_name(importer)(foreign) for importer in importers)))
    for part in parts:
        for note, ids in part.notes.items():
            print(f"{part.task}: {len(ids)} {note}")
    _save(as_run(parts, file.name, read_metadata(metadata, more)), folder)


def _new_folder(chosen: Path | None, default: Path) -> Path:
    if chosen is None:
        names = (default.with_name(f"{default.name}-{n}") if n > 1 else default for n in count(1))
        return next(name for name in names if not name.exists())
    if chosen.exists() and (not chosen.is_dir() or any(chosen.iterdir())):
        raise UserError(f"{chosen} already holds something. Give --out a new folder.")
    return chosen


def _save(run: "Run", folder: Path) -> None:
    from lm_eval.utils import make_table

    from lm_eval_tasks.runs.files import write_run

    path = write_run(run, folder)
    print(make_table(run.results))
    print(f"Written to {path}")
