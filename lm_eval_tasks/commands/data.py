"""`mathflow data`: check a data set, or generate one."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from lm_eval_tasks.generated.command import generate_command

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
) -> None:
    """List every fault in a data set at once. Exits with 1 if a run would be refused."""
    from lm_eval_tasks import catalog
    from lm_eval_tasks.sources.discovery import NoRecords
    from lm_eval_tasks.sources.locations import is_hub_id

    # Any diagram with facts is also some benchmark's, and is checked as that.
    kinds = [name for name, kind in catalog.benchmarks().items() if not kind.marks_facts]
    by_name = [kind for kind in kinds if is_hub_id(source) and kind in source.lower()]
    misses: list[NoRecords] = []
    for kind in [catalog.benchmark(benchmark).name] if benchmark else by_name or kinds:
        release = catalog.release(kind)
        if not benchmark and not (release.option and (release.images_option or not images)):
            continue
        if found := _load_and_pose(kind, release.naming(source, images), misses):
            break
    else:
        raise misses[0]
    for name, data in found.items():
        generated = " (generated)" if data.sample else ""
        print(f"{name}: {len(data.problems)} problems{generated}, {len(data.faults)} faults")
        for note in data.described_notes(most=None):
            print(f"  note: {note}")
        for fault in data.faults:
            print(f"  fault: {fault}")
    if any(data.faults for data in found.values()):
        raise typer.Exit(1)


def _load_and_pose(
    kind: str, options: dict[str, str], misses: list[Any]
) -> "dict[str, DataSet[Any]]":
    """Do all that a run does before it generates, for each of the benchmark's tasks."""
    from lm_eval_tasks.benchmark import load_tasks
    from lm_eval_tasks.grading import needs_judge
    from lm_eval_tasks.sources.rows import RowError

    found: dict[str, DataSet[Any]] = {}
    for benchmark, data in load_tasks(kind, options, misses):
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
