"""The caveats of a report's rows, and the warnings above its tables."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from lm_eval_tasks.core.caveats import Caveat, explained, joined
from lm_eval_tasks.report.document import Cell, Column, Row, points
from lm_eval_tasks.runs.caveats import caveats_of_metrics
from lm_eval_tasks.runs.intervals import Estimate
from lm_eval_tasks.runs.scored import Scope, ScoredRun, Task

UNLIKE = "not like for like"
FAULTS = {
    "unscored": "were not scored, because a call failed",
    "truncated": "were cut off at the token limit",
    "undecided": "could not be decided by the rules, and count as wrong",
}


def caveats(scopes: Iterable[Scope], metrics: Sequence[str] = ()) -> list[str]:
    return list(map(str, caveats_of_scopes(scopes, metrics)))


def caveats_of_scopes(scopes: Iterable[Scope], metrics: Sequence[str] = ()) -> list[Caveat]:
    tasks = list(dict.fromkeys(task for scope in scopes for task in scope.tasks))
    said = joined(
        (caveat for task in tasks for caveat in task.caveats), [t.provenance for t in tasks]
    )
    for task in tasks:
        said += caveats_of_metrics(
            task.provenance, (name for name in metrics if name in task.metrics)
        )
    if unscored := sum(task.unscored for task in tasks):
        said.append(Caveat.remark(f"{unscored:,} unscored"))
    return list(dict.fromkeys(said))


def scored_row(
    run: str, labels: Sequence[str], cells: Mapping[Column, Cell], scopes: Iterable[Scope]
) -> Row:
    """A row with the caveats of the scopes that its figures come from."""
    metrics = dict.fromkeys(cell.metric for cell in cells.values() if isinstance(cell, Estimate))
    return Row(run, labels, cells, caveats(scopes, list(filter(None, metrics))))


def common_faults(tasks: Iterable[Task], least: float) -> dict[str, float]:
    """The share of replies for each of `FAULTS` that touches at least the share `least`."""
    attempts = [a for task in tasks for problem in task.problems for a in problem.record.attempts]
    counts = Counter(attempt.status for attempt in attempts)
    counts["truncated"] = sum(attempt.reply.truncated for attempt in attempts)
    shares = {fault: counts[fault] / max(len(attempts), 1) for fault in FAULTS}
    return {fault: share for fault, share in shares.items() if share >= least}


def fault_notes(tasks: Iterable[Task]) -> list[str]:
    """For a table that stands without the report's own count of faults.

    A fault in 1% of the replies can move a score by a point, which can decide a rank. Unscored
    replies are a caveat already.
    """
    faults = common_faults(tasks, least=0.01)
    faults.pop("unscored", None)
    return [f"{points(share)}% of replies {FAULTS[fault]}" for fault, share in faults.items()]


def in_full(caveat: str) -> str:
    """As a sentence, for a table or figure that stands alone. Advice is left out."""
    meaning = Caveat.from_stored(caveat).kind.meaning
    if caveat == UNLIKE:
        meaning = "the problems, prompts or grading differ between the runs."
    # One with a colon already gives its reason.
    ending = f": {meaning}" if meaning and ":" not in caveat else "."
    return caveat[0].upper() + caveat[1:] + ending


def warnings(runs: Sequence[ScoredRun]) -> Iterator[str]:
    """A sentence for each kind of caveat that the runs have."""
    yield from explained(caveats_of_scopes(scope for run in runs for scope in run.scopes.values()))
    yield from dict.fromkeys(note for run in runs for note in run.notes)
    for run in runs:
        if unscored := sum(task.unscored for task in run.tasks.values()):
            yield (
                f"Unscored: a model or judge call failed for {unscored:,} of the replies of "
                f"{run.name}, so its scores may be too low. Running it again retries those."
            )
        if others := sorted(run.results["configs"].keys() - run.tasks.keys()):
            yield f"Left out: {run.name} also has {', '.join(others)}, not of lm-eval-mathflow."
