"""MathVision's table."""

from collections.abc import Sequence

from lm_eval_tasks.runs.report.caveats import scored_row
from lm_eval_tasks.runs.report.document import Cell, Column, Table
from lm_eval_tasks.runs.report.names import variant_name
from lm_eval_tasks.runs.report.scores import split_by
from lm_eval_tasks.runs.scored import ScoredRun


def contents(runs: Sequence[ScoredRun]) -> list[Table]:
    rows = []
    for run in runs:
        for scope in run.official_of("mathvision"):
            parts = {"Overall": scope} | split_by(scope, "subject")
            cells: dict[Column, Cell] = {("", n): part.mean("acc") for n, part in parts.items()}
            rows.append(scored_row(run.name, [variant_name(scope)], cells, [scope]))
    return [Table("mathvision", "MathVision by subject", ["Split"], rows, "Accuracy.")]
