"""The table of perception scores."""

from collections.abc import Sequence

from lm_eval_tasks.runs.report.caveats import scored_row
from lm_eval_tasks.runs.report.document import Table
from lm_eval_tasks.runs.scored import ScoredRun

_COLUMNS = {
    f"{stage}_{measure}": (stage.upper(), measure.capitalize())
    for stage in ("ei", "rp")
    for measure in ("f1", "precision", "recall")
} | {"number_recall": ("Numbers", "Recall")}


def contents(runs: Sequence[ScoredRun]) -> list[Table]:
    rows = [
        scored_row(run.name, [], {c: scope.mean(m) for m, c in _COLUMNS.items()}, [scope])
        for run in runs
        for scope in run.official_of("perception")
    ]
    return [Table("perception", "Perception", [], rows, "Facts stated, against the diagram's own.")]
