"""`mathflow data`: check a data set, or generate one."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

import typer

from lm_eval_tasks.cli.settings import Metadata, MoreMetadata, read_metadata
from lm_eval_tasks.generated.command import generate_command
from mathflow_models.errors import UserError, counted
from mathflow_models.text.terminal import printable

if TYPE_CHECKING:
    from lm_eval_tasks.benchmark import Benchmark
    from lm_eval_tasks.dataset import DataSet

app = typer.Typer(help="Check a data set, or generate one.", no_args_is_help=True)
app.command("generate")(generate_command)

_BAR_DELAY = 0.5
"""Seconds before a progress bar shows."""


Images = Annotated[str | None, typer.Option(help="The images, if they lie apart from the records.")]
BenchmarkName = Annotated[
    str | None, typer.Option(metavar="NAME", help="Otherwise told by the fields.")
]


@app.command()
def check(
    source: Annotated[str, typer.Argument(help="A file, folder, archive, Hub id or `sample`.")],
    images: Images = None,
    benchmark: BenchmarkName = None,
    metadata: Metadata = None,
    more: MoreMetadata = None,
) -> None:
    """List every fault in a data set at once. Exits with 1 if a run would be refused."""
    from lm_eval_tasks import catalog
    from lm_eval_tasks.sources.discovery import NoRecords
    from mathflow_models.support.settings import unknown_option

    given = read_metadata(metadata, more) if metadata or more else {}
    for name in given.keys() - (known := catalog.task_options().names()):
        raise unknown_option(name, known)
    if "corrections" in given:
        raise UserError("corrections has no effect here. A run checks them before its first call.")
    misses: list[NoRecords] = []
    for kind in [catalog.benchmark(benchmark).name] if benchmark else _kinds(source, images, given):
        options = given | catalog.release(kind).naming(source, images)
        if found := _load_and_pose(kind, options, misses, guessing=not benchmark):
            break
    else:
        raise NoRecords("\n".join(dict.fromkeys(map(str, (misses[0], misses[-1])))))
    for name, data in found.items():
        generated = " (generated)" if data.sample else ""
        problems = counted(len(data.problems), "problem")
        print(f"{name}: {problems}{generated}, {counted(len(data.faults), 'fault')}")
        if data.official:
            print("  This is the official release.")
        for column, role in data.columns.items():
            print(printable(f"  column {column}: {role}"))
        if data.unseen_columns:
            print(printable(f"  the model never sees: {', '.join(data.unseen_columns)}"))
        for note in data.described_notes(most=None):
            print(f"  note: {note}")
        for fault in data.odd:
            print(f"  odd record, which a run leaves out: {fault}")
        for fault in data.faults:
            print(f"  fault: {fault}")
    if any(data.faults for data in found.values()):
        raise typer.Exit(1)


def _kinds(source: str, images: str | None, given: Mapping[str, Any]) -> list[str]:
    """The benchmarks whose data it may be, in the order in which to try them."""
    from lm_eval_tasks import catalog

    kinds = {
        name: kind
        for name, kind in catalog.benchmarks().items()
        if kind.release and kind.release.option
        if (kind.release.images_option or not images) and given.keys() <= kind.options_class.names()
    }
    if not kinds:
        raise UserError("No one benchmark takes all these options. Name one with --benchmark.")
    return [name for name in kinds if catalog.claims(name, source)] or list(kinds)


def _load_and_pose(
    kind: str, options: Mapping[str, Any], misses: list[Any], *, guessing: bool
) -> "dict[str, DataSet[Any]]":
    """Do all that a run does before it generates, for each of the benchmark's tasks."""
    from lm_eval_tasks import catalog
    from lm_eval_tasks.harness.loading import load_tasks

    found: dict[str, DataSet[Any]] = {}
    for benchmark, data in load_tasks(kind, options, misses):
        if data.official or not guessing or catalog.release(kind).recognises(data):
            # Tasks that share a data set go on with what the earlier ones left of it.
            name = benchmark.data_name
            found[name] = _posed(benchmark, found.get(name, data))
    return {name: data.excused() for name, data in found.items()}


def _posed(benchmark: "Benchmark[Any]", data: "DataSet[Any]") -> "DataSet[Any]":
    """Adds the faults and notes that show only when the problems are posed."""
    from tqdm import tqdm

    from lm_eval_tasks.dataset import Note
    from lm_eval_tasks.grading import needs_judge
    from lm_eval_tasks.sources.rows import RowError

    unread_gold = Note("with a gold that the rules cannot read, which needs a judge")
    faults, faulty = [], set()
    title = f"Checking {benchmark.name} {benchmark.variant}"
    for problem in tqdm(data.problems, title, unit=" problems", leave=False, delay=_BAR_DELAY):
        try:
            item = benchmark.check(problem, data)
        except RowError as error:
            faults.append(f"problem {problem.id}: {error}")
            faulty.add(problem.id)
            continue
        unread = item and not item.gold_indices and needs_judge(item.gold)
        if unread and benchmark.uses_judge and problem.id not in data.notes[unread_gold]:
            data.notes[unread_gold].append(problem.id)
    data = replace(data, faults=list(dict.fromkeys(data.faults + faults)))
    if data.official:  # A run goes on without these, and without the rest of their bundles.
        data.problems = [problem for problem in data.problems if problem.id not in faulty]
        data.faults += data.keep_whole(benchmark.bundle)
    return data
