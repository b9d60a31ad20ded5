"""`mathflow data`: check a data set, or generate one."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any

import typer

from lm_eval_tasks.commands.settings import Metadata, MoreMetadata, read_metadata
from lm_eval_tasks.generated.command import generate_command
from mathflow_models.errors import UserError, counted

if TYPE_CHECKING:
    from lm_eval_tasks.dataset import DataSet

app = typer.Typer(help="Check a data set, or generate one.", no_args_is_help=True)
app.command("generate")(generate_command)

_UNREAD_GOLD = "with a gold that the rules cannot read, which needs a judge"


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
    from mathflow_models.settings import unknown_option

    given = read_metadata(metadata, more) if metadata or more else {}
    for name in given.keys() - (known := catalog.task_options().names()):
        raise unknown_option(name, known)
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
        for note in data.described_notes(most=None):
            print(f"  note: {note}")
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
        # Any diagram with facts is also some benchmark's, and is checked as that.
        if kind.release and kind.release.option and not kind.marks_facts
        if (kind.release.images_option or not images) and given.keys() <= kind.options_class.names()
    }
    if not kinds:
        raise UserError("No one benchmark takes all these options. Name one with --benchmark.")
    return [name for name, kind in kinds.items() if kind.claims(source)] or list(kinds)


def _load_and_pose(
    kind: str, options: Mapping[str, Any], misses: list[Any], *, guessing: bool
) -> "dict[str, DataSet[Any]]":
    """Do all that a run does before it generates, for each of the benchmark's tasks."""
    from lm_eval_tasks.benchmark import load_tasks
    from lm_eval_tasks.grading import needs_judge
    from lm_eval_tasks.sources.rows import RowError

    found: dict[str, DataSet[Any]] = {}
    for benchmark, data in load_tasks(kind, options, misses):
        if guessing and not benchmark.recognises(data):
            continue
        found[benchmark.data_name] = data
        for problem in data.problems:
            try:
                item = benchmark.check(problem, data)
            except RowError as error:
                data.faults.append(f"problem {problem.id}: {error}")
                continue
            unread = item and not item.gold_indices and needs_judge(item.gold)
            # Tasks that share a data set check each of its problems again.
            if unread and benchmark.uses_judge and problem.id not in data.notes[_UNREAD_GOLD]:
                data.notes[_UNREAD_GOLD].append(problem.id)
        data.faults = list(dict.fromkeys(data.faults))
    return found
