"""MathVista's tables, by task and by skill."""

from collections.abc import Sequence

from lm_eval_tasks.runs.report.caveats import scored_row
from lm_eval_tasks.runs.report.document import Cell, Column, Table
from lm_eval_tasks.runs.report.scores import split_by
from lm_eval_tasks.runs.scored import ScoredRun


def contents(runs: Sequence[ScoredRun]) -> list[Table]:
    guessing = (
        "Accuracy. A reply that names no option is wrong here. The authors' script gives it the "
        "nearest one, which lifts the published scores of weak models."
    )
    return [
        _table(runs, "mathvista", "task", "MathVista by task", guessing),
        _table(
            runs,
            "mathvista-skills",
            "skills",
            "MathVista by skill",
            "A problem counts under each of its skills.",
        ),
    ]


def _table(runs: Sequence[ScoredRun], key: str, tag: str, title: str, note: str) -> Table:
    rows = []
    for run in runs:
        for scope in run.official_of("mathvista"):
            parts = split_by(scope, tag)
            parts = {"Overall": scope} | parts if tag == "task" else parts
            cells: dict[Column, Cell] = {("", n): part.mean("acc") for n, part in parts.items()}
            rows.append(scored_row(run.name, [], cells, [scope]))
    return Table(key, title, [], rows, note)
