"""`mathflow data`: check a data set, or generate one."""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer

from lm_eval_tasks.generated.command import generate_command

if TYPE_CHECKING:
    from lm_eval_tasks.dataset import DataSet

app = typer.Typer(help="Check a data set, or generate one.", no_args_is_help=True)
app.command("generate")(generate_command)

_UNREAD_GOLD = "with a gold that the rules cannot read, which needs a judge"


class Kind(StrEnum):
    flowverse = "flowverse"
    mathvision = "mathvision"
    mathverse = "mathverse"
    vamps = "vamps"


@app.command()
def check(
    source: Annotated[str, typer.Argument(help="A file, folder, archive, Hub id or `sample`.")],
    images: Annotated[str | None, typer.Option(help="FlowVerse's images, if elsewhere.")] = None,
    benchmark: Annotated[Kind | None, typer.Option(help="Otherwise told by the fields.")] = None,
) -> None:
    """List every fault in a data set at once. Exits with 1 if a run would be refused."""
    from lm_eval_tasks.sources.discovery import NoRecords
    from lm_eval_tasks.sources.locations import is_hub_id

    by_name = [kind for kind in Kind if is_hub_id(source) and kind in source.lower()]
    misses: list[NoRecords] = []
    for kind in [benchmark] if benchmark else by_name or list(Kind):
        if found := _load_and_pose(kind, source, images, misses):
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
    kind: Kind, source: str, images: str | None, misses: list[Any]
) -> "dict[str, DataSet[Any]]":
    """Do all that a run does before it generates, for each of the benchmark's tasks."""
    from lm_eval_tasks.catalog import task_configs
    from lm_eval_tasks.grading import needs_judge
    from lm_eval_tasks.options import TaskOptions
    from lm_eval_tasks.sources.discovery import NoRecords
    from lm_eval_tasks.sources.rows import RowError

    options = TaskOptions.from_metadata({f"{kind}_data": source, "flowverse_images": images})
    found: dict[str, DataSet[Any]] = {}
    for config in task_configs(kind):
        benchmark = config["benchmark"](config["variant"], options)
        try:
            if benchmark.data_name not in found:
                found[benchmark.data_name] = benchmark.load()
        except NoRecords as error:
            misses.append(error)
            continue
        data = found[benchmark.data_name]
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
