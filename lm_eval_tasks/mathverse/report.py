"""MathVerse's table."""

from collections.abc import Sequence

from lm_eval_tasks.report import Chart, Table, version_charts, version_table
from lm_eval_tasks.runs.scored import ScoredRun


def contents(runs: Sequence[ScoredRun]) -> list[Table | Chart]:
    """What MathVerse adds to a report."""
    note = "All is the mean of the five versions with an image."
    return [version_table(runs, "mathverse", note), *version_charts(runs, "mathverse")]
