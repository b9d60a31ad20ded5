"""A board as ranked tables: one for each metric of a group, or one for all of a lone task's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from hub_upload.leaderboard.boards import Board
from hub_upload.results import (
    CheckedSubmission,
    Tally,
    benchmark_of,
    decoding_caveats,
    in_pairs,
    in_words,
)
from lm_eval_tasks import catalog
from lm_eval_tasks.catalog import members_of
from lm_eval_tasks.metrics import TRUST, Metric, headline_metrics
from lm_eval_tasks.report import Cell, Column, Row, Table
from lm_eval_tasks.report.names import variant_in_words
from lm_eval_tasks.runs.intervals import Estimate
from lm_eval_tasks.runs.model_names import natural_order

FAULTS: Mapping[Column, Metric] = {("", metric.title): metric for metric in TRUST}
"""The columns that count an entry's unscored, undecided, truncated and undescribed responses."""
_Estimates = Mapping[str, Mapping[str, Estimate]]
"""An entry's scores, by task or group and then by metric."""


@dataclass(frozen=True, kw_only=True)
class RankedRow(Row):
    """A submission's row. Its one label says which models it used."""

    entry: CheckedSubmission
    details: Sequence[str]
    """Its models' settings, which the page shows on request."""
    responses: int
    """How many responses the counts of `FAULTS` are out of."""
    rank: int | None = None
    """By the first column; None for an entry that lacks that score."""


@dataclass(kw_only=True)
class Ranking(Table):
    """A table whose rows are ranked by their first score.

    The first part of a score's column is the name of its task or group.
    """

    rows: Sequence[RankedRow]
    metrics: Mapping[Column, Metric]
    """The metric of each column of scores. The other columns are `FAULTS`."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.metrics = {c: self.metrics[c] for c in self.columns if c in self.metrics}
        scores = [self._first_score(row) for row in self.rows]
        ranked = []
        for row, score in zip(self.rows, scores, strict=True):
            if score is None:
                ranked.append(row)
            else:
                better = sum(other is not None and other > score for other in scores)
                ranked.append(replace(row, rank=better + 1))
        self.rows = sorted(
            ranked, key=lambda row: (row.rank is None, row.rank, natural_order(row.run))
        )

    def sign(self, column: Column) -> int:
        """What a column's scores are multiplied by, for the higher to be the better."""
        return -1 if self.metrics[column].higher_is_better is False else 1

    def _first_score(self, row: Row) -> float | None:
        first = self.columns[0]
        cell = row.cells[first]
        return self.sign(first) * sort_value(cell) if isinstance(cell, Estimate) else None


def rankings_of(board: Board) -> list[Ranking]:
    """The board's tables, between which the page has buttons."""
    scopes = list(dict.fromkeys([board.family, *members_of(board.family)]))
    estimates = [
        {scope: entry.tallies[scope].estimates() for scope in scopes if scope in entry.tallies}
        for entry in board.entries
    ]
    present = dict.fromkeys(name for own in estimates for scores in own.values() for name in scores)
    headline = headline_metrics(benchmark_of(board.family).metrics, present)
    metrics = [metric for metric in headline if metric.name in present]

    def ranking(key: str, title: str, columns: Mapping[Column, Metric]) -> Ranking:
        rows = [
            _row(board, entry, own, columns)
            for entry, own in zip(board.entries, estimates, strict=True)
        ]
        return Ranking(key, title, ["System"], rows=rows, metrics=columns)

    if len(members_of(board.family)) == 1:
        columns = {(board.family, metric.title): metric for metric in metrics}
        return [ranking("scores", "Scores", columns)] if columns else []
    return [
        ranking(metric.name, metric.title, {(scope, _heading(scope)): metric for scope in scopes})
        for metric in metrics
    ]


def sort_value(estimate: Estimate) -> float:
    """What a score is ranked by. Equal scores must tie, in whatever order they were added up."""
    return round(estimate.value, 9)


def _row(
    board: Board, entry: CheckedSubmission, estimates: _Estimates, columns: Mapping[Column, Metric]
) -> RankedRow:
    submission = entry.submission
    tasks = [task for task in members_of(board.family) if task in entry.tallies]
    tally = Tally([entry.tallies[task].columns[0] for task in tasks])
    cells: dict[Column, Cell] = {}
    for (scope, heading), metric in columns.items():
        cells[scope, heading] = estimates.get(scope, {}).get(metric.name)
    for column, fault in FAULTS.items():
        cells[column] = tally.count(fault.name)
    return RankedRow(
        submission.name,
        [in_words(submission.system)],
        cells,
        decoding_caveats(submission.tasks[task] for task in tasks),
        entry=entry,
        details=_details(entry, tasks),
        responses=tally.responses,
    )


def _details(entry: CheckedSubmission, tasks: Sequence[str]) -> list[str]:
    submission = entry.submission
    lines = []
    for role, model in submission.system.roles.items():
        identity = {"weights": model.weights, "revision": model.revision}
        known = {name: value[:12] for name, value in identity.items() if value}
        line = f"{role}: {model.engine}:{model.name}"
        if settings := in_pairs(known | model.settings):
            line += f" ({settings})"
        lines.append(line)
    decodings = dict.fromkeys(in_pairs(submission.tasks[task].decoding) for task in tasks)
    lines += [f"decoding, unless a role sets its own: {text}" for text in decodings if text]
    return [*lines, f"run on {submission.date} with release {submission.release}"]


def _heading(scope: str) -> str:
    """A short name for a group or one of its tasks: All, Text Centric, Konkour EN."""
    if scope not in catalog.tasks():
        return "All"
    return variant_in_words("_".join(catalog.tasks()[scope].variant.split("_")[-2:]))
