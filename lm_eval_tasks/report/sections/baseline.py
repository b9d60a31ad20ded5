"""Paired differences from one run, below the other runs' scores."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from lm_eval_tasks.report.caveats import UNLIKE, caveats
from lm_eval_tasks.report.comparability import is_unlike
from lm_eval_tasks.report.document import Cell, Column, Row, Table
from lm_eval_tasks.runs.intervals import Difference, Estimate
from lm_eval_tasks.runs.scored import Scope, ScoredRun, read_scored
from mathflow_models.errors import UserError


def baseline_first(runs: Sequence[ScoredRun], baseline: str) -> list[ScoredRun]:
    """`baseline` is the name of one of the runs, or a run's path, which may add that run."""
    first = next((run for run in runs if run.name == baseline), None)
    if not first:
        found = read_scored([Path(baseline)], brief=True) if Path(baseline).exists() else []
        if len(found) != 1:
            raise UserError(
                f"--baseline {baseline} is not one run. Give its folder, or one of these names: "
                f"{', '.join(run.name for run in runs)}."
            )
        [new] = found
        if any(run.name == new.name for run in runs):
            new = replace(new, name=f"{new.name} (baseline)")
        first = next((run for run in runs if _is_same(run, new)), new)
    others = [run for run in runs if run is not first]
    if not any(first.tasks.keys() & run.tasks.keys() for run in others):
        raise UserError(
            f"No other run has a task of the baseline, {first.name}, so nothing can be paired. "
            "Add one that has, or leave --baseline out."
        )
    return [first, *others]


def _is_same(a: ScoredRun, b: ScoredRun) -> bool:
    return all(a.results.get(key) == b.results.get(key) for key in ("date", "config", "results"))


def pair_with_first(table: Table, runs: Sequence[ScoredRun]) -> Table:
    """The table with a row of differences below each row of scores that can be paired."""
    if any(isinstance(cell, Difference) for row in table.rows for cell in row.cells.values()):
        return table
    others = {run.name: run for run in runs[1:]}
    rows: list[Row] = []
    # The rows of a run stay together, because formats head them with its name.
    for name in dict.fromkeys(row.run for row in table.rows):
        rows += (own := [row for row in table.rows if row.run == name])
        rows += (new for row in own if name in others for new in _below(row, runs[0], others[name]))
    return replace(table, rows=rows) if any(row.baseline for row in rows) else table


def _below(row: Row, baseline: ScoredRun, run: ScoredRun) -> Iterator[Row]:
    cells: dict[Column, Cell] = {}
    befores: list[Scope] = []
    for column, cell in row.cells.items():
        if not isinstance(cell, Estimate):
            continue
        if not (cell.scope and cell.metric):
            return
        if all(task.name in baseline.tasks for task in cell.scope.tasks):
            tasks = [baseline.tasks[task.name] for task in cell.scope.tasks]
            befores.append(replace(cell.scope, tasks=tasks))
            cells[column] = cell.scope.gain_over(befores[-1], cell.metric)
    unlike = any(is_unlike(baseline, run, scope.tasks) for scope in befores)
    theirs = [f"baseline: {c}" for c in caveats(befores) if c not in row.caveats]
    said = [*row.caveats, *theirs, *[UNLIKE] * unlike]
    if any(cells.values()):
        name = f"{run.name} − {baseline.name}"
        yield Row(name, row.labels, cells, said, baseline=baseline.name, scores_row=row)
