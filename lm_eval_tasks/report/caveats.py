"""The caveats of a report's rows, and the warnings above its tables."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from lm_eval_tasks.core.caveats import Caveat, CaveatKind, explained, joined
from lm_eval_tasks.report.document import points
from lm_eval_tasks.runs.caveats import caveats_of_metrics
from lm_eval_tasks.runs.scored import Scope, ScoredRun, ScoredTask

UNLIKE = Caveat(CaveatKind.UNLIKE)
MODEL_LABELLED = Caveat(CaveatKind.MODEL_LABELLED)
NOT_AS_PUBLISHED = Caveat(CaveatKind.NOT_AS_PUBLISHED)
FAULTS = {
    "unscored": "were not scored, because a call failed",
    "truncated": "were cut off at the token limit",
    "undecided": "could not be decided by the rules, and count as wrong",
}


def caveats_of(scopes: Iterable[Scope], metrics: Sequence[str] = ()) -> list[Caveat]:
    """What must stand beside figures that come from these metrics of these scopes."""
    tasks = list(dict.fromkeys(task for scope in scopes for task in scope.tasks))
    of_tasks = (caveat for task in tasks for caveat in task.caveats)
    caveats = joined(of_tasks, [task.provenance for task in tasks])
    for task in tasks:
        measured = [name for name in metrics if name in task.metrics]
        caveats += caveats_of_metrics(task.provenance, measured)
    if unscored := sum(task.unscored for task in tasks):
        caveats.append(Caveat(CaveatKind.UNSCORED, count=unscored))
    if undescribed := sum(task.undescribed for task in tasks):
        caveats.append(Caveat(CaveatKind.UNDESCRIBED, count=undescribed))
    return list(dict.fromkeys(caveats))


def common_faults(tasks: Iterable[ScoredTask], least: float) -> dict[str, float]:
    """The share of replies for each of `FAULTS` that touches at least the share `least`."""
    attempts = [a for task in tasks for problem in task.problems for a in problem.record.attempts]
    counts = Counter(attempt.status for attempt in attempts)
    counts["truncated"] = sum(attempt.reply.truncated for attempt in attempts)
    shares = {fault: counts[fault] / max(len(attempts), 1) for fault in FAULTS}
    return {fault: share for fault, share in shares.items() if share >= least}


def fault_caveats(tasks: Iterable[ScoredTask]) -> list[Caveat]:
    """The shares of cut-off and undecided replies, for a table that stands without their counts.

    A fault in 1% of the replies can move a score by a point, which can decide a rank. Unscored
    replies are a caveat already.
    """
    return [
        Caveat.remark(f"{points(share)}% of replies {FAULTS[fault]}")
        for fault, share in common_faults(tasks, least=0.01).items()
        if fault != "unscored"
    ]


def warnings(runs: Sequence[ScoredRun]) -> Iterator[str]:
    """A sentence for each kind of caveat that the runs have."""
    yield from explained(caveats_of(scope for run in runs for scope in run.scopes.values()))
    yield from dict.fromkeys(note for run in runs for note in run.notes)
    for run in runs:
        if unscored := sum(task.unscored for task in run.tasks.values()):
            remedy = "Running it again retries those."
            if run.is_imported:
                remedy = "Rescoring retries a judge's calls, and the other tool must redo its own."
            yield (
                f"Unscored: a model or judge call failed for {unscored:,} of the replies of "
                f"{run.name}, so its scores may be too low. {remedy}"
            )
        if others := sorted(run.results["configs"].keys() - run.tasks.keys()):
            yield f"Left out: {run.name} also has {', '.join(others)}, not of lm-eval-mathflow."
