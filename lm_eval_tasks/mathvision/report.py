"""MathVision's table."""

from collections.abc import Sequence

from lm_eval_tasks.report import Table, tag_row, variant_name
from lm_eval_tasks.runs.scored import ScoredRun


def contents(runs: Sequence[ScoredRun]) -> list[Table]:
    """What MathVision adds to a report."""
    scopes = ((run, scope) for run in runs for scope in run.official_scopes("mathvision"))
    rows = [tag_row(run, scope, "subject", variant_name(scope)) for run, scope in scopes]
    return [Table("mathvision", "MathVision by subject", ["Split"], rows, "Accuracy.")]
