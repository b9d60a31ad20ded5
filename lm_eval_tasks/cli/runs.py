"""`mathflow rescore`, `mathflow import` and `mathflow export`."""

from enum import StrEnum
from itertools import chain, count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lm_eval_tasks.cli.settings import JudgeOption, Metadata, MoreMetadata, read_metadata
from mathflow_models.errors import UserError
from mathflow_models.text import printable

if TYPE_CHECKING:
    from lm_eval_tasks.runs.files import Run

RUN_HELP = "A results file, a folder that holds one, or a pack."
_Out = Annotated[Path | None, typer.Option(help="A new folder for the run.")]


class HintProtocol(StrEnum):
    """How solution steps were given as hints: as by the authors' scripts, or as in their paper."""

    script = "script"
    paper = "paper"


def rescore(
    run: Annotated[Path, typer.Argument(help=RUN_HELP)],
    more: MoreMetadata = None,
    metadata: Metadata = None,
    judge: JudgeOption = None,
    alpha: Annotated[float | None, typer.Option(help="Short for cot_alpha=VALUE.")] = None,
    out: _Out = None,
    max_cost: Annotated[float | None, typer.Option(help="The most dollars for the judge.")] = None,
) -> None:
    """Grade a finished run again, with today's grader or another judge or alpha."""
    from lm_eval_tasks.runs import files, rescoring

    changes = read_metadata(metadata, more, judge=judge, cot_alpha=alpha, max_cost=max_cost)
    before = files.read_run(run, brief=True)
    source = before.path
    # Beside what the user named, never inside it, which would leave that folder with two runs.
    named = (source.parent if run == source else run).resolve()
    name = named.name if named.is_dir() else named.stem
    folder = _new_folder(out, named.with_name(f"{name}-rescored"))
    rescored = rescoring.rescore(before, changes)
    rescored.results["rescored_from"] = source.name
    _save(rescored, folder)
    print(rescoring.describe_changes(before, rescored))


def import_results(
    file: Annotated[
        Path,
        typer.Argument(
            help="A file of VLMEvalKit, lmms-eval or a benchmark's own scripts. Several files of "
            "one model make one run."
        ),
    ],
    more: MoreMetadata = None,
    metadata: Metadata = None,
    split: Annotated[str | None, typer.Option(help="Its split, such as konkour_en.")] = None,
    version: Annotated[str | None, typer.Option(help="Its version, such as vision_dense.")] = None,
    data: Annotated[
        str | None, typer.Option(help="The data set, for its answers and images.")
    ] = None,
    protocol: Annotated[
        HintProtocol | None, typer.Option(help="How any hints were given.", show_default="script")
    ] = None,
    out: _Out = None,
    task: Annotated[
        str | None, typer.Option(help="Its task or benchmark, if the file does not tell.")
    ] = None,
    model: Annotated[str | None, typer.Option(help="What reports call the model.")] = None,
) -> None:
    """Grade another tool's result file, and turn it into a run."""
    from lm_eval_tasks.interop.auditing import describe_audit
    from lm_eval_tasks.interop.detect import read_external
    from lm_eval_tasks.interop.importing import as_run

    words = more or []
    files = [file, *(Path(word) for word in words if _names_a_file(word))]
    changes = read_metadata(metadata, [word for word in words if not _names_a_file(word)])
    folder = _new_folder(out, Path(f"{file.stem}-imported"))
    given = {"split": split, "version": version, "data": data, "protocol": protocol}
    flags = {name: str(value) for name, value in given.items() if value}
    parts = []
    for path in files:
        tool, own = read_external(path, task, flags)
        for part in own:
            print(f"{path.name}: {part.task} by {tool}, problems: {len(part.records):,}")
            for note, ids in part.notes.items():
                print(f"  {len(ids):,} {note.words}")
            part.model = model or part.model
        parts += own
    run = as_run(parts, ", ".join(path.name for path in files), changes)
    _save(run, folder)
    for line in describe_audit(run):
        print(line)


def export(
    run: Annotated[Path, typer.Argument(help=RUN_HELP)],
    data: Annotated[
        str | None, typer.Option(help="The run's data set, if it is no longer where it was.")
    ] = None,
    task: Annotated[str | None, typer.Option(help="Only this task, group or benchmark.")] = None,
    out: Annotated[Path | None, typer.Option(help="A new folder for the files.")] = None,
) -> None:
    """Write a run in the layouts that the benchmarks' own scripts and leaderboards read."""
    from lm_eval_tasks.interop import exporting
    from lm_eval_tasks.runs.files import read_run

    folder = _new_folder(out, Path(f"{run.resolve().stem}-exported"))
    for line in exporting.export_run(read_run(run, brief=True), folder, task, data):
        print(printable(line))


def _names_a_file(word: str) -> bool:
    """Whether an argument is a further file. The rest of --metadata arrives in the same list."""
    path = Path(word)
    if word.startswith("{") or not path.suffix:
        return False
    return "=" not in word or path.is_file()


def _new_folder(chosen: Path | None, default: Path) -> Path:
    """The folder that the user chose, if it is empty, or else the default with a free number."""
    if chosen is None:
        numbered = (default.with_name(f"{default.name}-{number}") for number in count(2))
        return next(folder for folder in chain([default], numbered) if not folder.exists())
    if chosen.exists() and (not chosen.is_dir() or any(chosen.iterdir())):
        raise UserError(f"{chosen} already holds something. Give --out a new folder.")
    return chosen


def _save(run: "Run", folder: Path) -> None:
    from lm_eval.utils import make_table

    from lm_eval_tasks.runs.files import write_run

    path = write_run(run, folder)
    print(make_table(run.results))
    print(f"Written to {path}")
