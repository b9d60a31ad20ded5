"""What must be said beside a score, so that it cannot pass for something else."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from lm_eval_tasks.options import TaskOptions
from lm_eval_tasks.runs.report.document import Cell, Column, Row
from lm_eval_tasks.runs.scored import Scope, ScoredRun, Task
from mathflow_models import sent

_PAPER_ALPHA = TaskOptions.model_fields["cot_alpha"].default
# By how a caveat begins.
_MEANINGS = {
    "sample data": "these problems are generated, so the scores are not the benchmark's.",
    "partial run": "only some of the data's problems were evaluated.",
    "skipped": "skip_faulty left out faulty records, so the scores are not on the whole data.",
    "own prompts": "a file replaced the built-in wording.",
    "imported": "another tool collected these responses, and our rules scored them.",
    "self-drawn plots": "the provided plots are our drawings, not the VAMPS authors'.",
    sent.SAMPLED: "the solver did not decode greedily, so another run will score differently.",
    sent.SAMPLED_DESCRIPTIONS: "the perception model did not decode greedily.",
    sent.KEPT: "only the cut-off samples were drawn again, which favours short reasoning.",
    sent.CUT_OFF_DESCRIPTIONS: "some ended at the token limit. Raise perception_max_tokens.",
}


def caveats(scopes: Iterable[Scope], *, cot_e: bool = False) -> list[str]:
    tasks = list(dict.fromkeys(task for scope in scopes for task in scope.tasks))
    said = [caveat for task in tasks for caveat in _about_data(task)]
    said += [caveat for task in tasks for caveat in _about_hints(task)] if cot_e else []
    if unscored := sum(task.unscored for task in tasks):
        said.append(f"{unscored:,} unscored")
    return list(dict.fromkeys(said))


def scored_row(
    run: str, labels: Sequence[str], cells: Mapping[Column, Cell], scopes: Iterable[Scope]
) -> Row:
    """A row with the caveats of the scopes that its figures come from."""
    cot_e = any("CoT-E" in " ".join((*labels, *c)) for c, v in cells.items() if v is not None)
    return Row(run, labels, cells, caveats(scopes, cot_e=cot_e))


def warnings(runs: Sequence[ScoredRun]) -> Iterator[str]:
    """A sentence for each kind of caveat that the runs have."""
    said = caveats(scope for run in runs for scope in run.scopes.values())
    for start, meaning in _MEANINGS.items():
        if any(caveat.startswith(start) for caveat in said):
            yield f"{start.capitalize()}: {meaning}"
    yield from dict.fromkeys(note for run in runs for note in run.notes)
    for run in runs:
        if unscored := sum(task.unscored for task in run.tasks.values()):
            yield (
                f"Unscored: a model or judge call failed for {unscored:,} of the replies of "
                f"{run.name}, so its scores may be too low. Running it again retries those."
            )
        if others := sorted(run.results["configs"].keys() - run.tasks.keys()):
            yield f"Left out: {run.name} also has {', '.join(others)}, not of lm-eval-mathflow."


def _about_data(task: Task) -> Iterator[str]:
    data = task.origin["data"]
    if data["sample"]:
        yield "sample data"
    if data["evaluated"] < data["problems"]:
        yield "partial run"
    if task.origin["options"].get(f"{task.benchmark}_prompts"):
        yield "own prompts"
    if caveat := task.origin.get("caveat"):
        yield from caveat.split("; ")
    if (plots := task.origin.get("visualizations")) and plots["items_with_one"] < data["evaluated"]:
        yield "some without a plot"


def _about_hints(task: Task) -> Iterator[str]:
    options = task.origin["options"]
    if options.get("cot_steps", "none") == "none":
        return
    if options["cot_steps"] == "sample":
        yield "CoT-E from one step"
    if options["cot_protocol"] == "script":
        yield "CoT-E by script protocol"
    elif options["cot_alpha"] != _PAPER_ALPHA:
        yield f"CoT-E with alpha {options['cot_alpha']:g}"
