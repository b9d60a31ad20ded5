"""MathVerse's table."""

from collections.abc import Sequence

from lm_eval_tasks.runs.report.document import Table
from lm_eval_tasks.runs.report.scores import version_table
from lm_eval_tasks.runs.scored import ScoredRun


def contents(runs: Sequence[ScoredRun]) -> list[Table]:
    return [version_table(runs, "mathverse", "All is the mean of the five versions with an image.")]
