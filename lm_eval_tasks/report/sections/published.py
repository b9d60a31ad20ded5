"""Scores that others have published, beside those of the runs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from lm_eval_tasks import catalog
from lm_eval_tasks.catalog import declared
from lm_eval_tasks.core.caveats import Caveat, CaveatKind, explained
from lm_eval_tasks.core.parts import Part
from lm_eval_tasks.core.provenance import Provenance
from lm_eval_tasks.metrics import find_metric
from lm_eval_tasks.report.caveats import scored_row
from lm_eval_tasks.report.document import Cell, Column, Quoted, Row, Section, Table
from lm_eval_tasks.report.names import short_name
from lm_eval_tasks.report.tables import benchmarks_in
from lm_eval_tasks.runs.caveats import why_unofficial
from lm_eval_tasks.runs.scored import Scope, ScoredRun

OTHER_PROBLEMS = "not on the published problems"
_FEW_ODD = 0.01
"""A share of odd records that can move a score by about a point at most."""


@dataclass(frozen=True)
class Published:
    """One table of a paper."""

    key: str
    source: str
    """The paper and the table, which stand beside each figure."""
    columns: Sequence[tuple[str, str]]
    """The task or group, and the metric."""
    figures: str
    """A line for each model: its name, a bar, and its percentages, with a dash for none."""
    note: str = ""

    def rows(self) -> Iterator[tuple[str, list[float | None]]]:
        for line in self.figures.strip().splitlines():
            model, figures = line.split("|")
            yield model.strip(), [None if x == "-" else float(x) / 100 for x in figures.split()]


def published_section(runs: Sequence[ScoredRun]) -> tuple[Section, list[str]]:
    """With the warnings that must stand above it."""
    tables, warnings = [], []
    for name in benchmarks_in(runs):
        title = catalog.release(name).title
        quoted = declared(name).part(Part.PUBLISHED)
        scopes = [(run, scope) for run in runs for scope in run.official_of(name)]
        if not (quoted and scopes):
            why = "none are on record" if scopes else "its tasks here are not the official ones"
            warnings.append(f"No published scores: for {title}, {why}.")
            continue
        ran = {scope.name for _, scope in scopes}
        shared = [table for table in quoted if ran & {task for task, _ in table.columns}]
        for table in shared or quoted[:1]:
            tables.append(_table(runs, name, table))
            warnings += (
                f"{OTHER_PROBLEMS.capitalize()}: {row.run} ran generated or corrected problems, a "
                f"subset or another split of {title}, so its scores cannot be set against the "
                "published ones."
                for row in tables[-1].rows
                if OTHER_PROBLEMS in row.caveats
            )
    warnings = [
        *explained([Caveat(CaveatKind.PUBLISHED)] if tables else []),
        *dict.fromkeys(warnings),
    ]
    return Section("published", "Beside published scores", tables), warnings


def _table(runs: Sequence[ScoredRun], benchmark: str, table: Published) -> Table:
    kind, rows = declared(benchmark), []
    release = catalog.release(benchmark)
    is_alone = len(catalog.tasks(benchmark)) == 1

    def column(task: str, metric: str) -> Column:
        heading = "" if is_alone else release.task_titles.get(task) or short_name(task, benchmark)
        return heading, find_metric(kind.metrics, metric).title.removesuffix(" (model-labelled)")

    metrics = list(dict.fromkeys(metric for _, metric in table.columns))
    tasks = {task for task, _ in table.columns}
    for run in runs:
        own = run.official_of(benchmark)
        scopes = [scope for scope in own if scope.name in tasks] or own
        cells: dict[Column, Cell] = {column(s.name, m): s.mean(m) for s in scopes for m in metrics}
        row = scored_row(run.name, [], cells, scopes)
        unlike = any(scope.name not in tasks or _is_other_data(scope) for scope in scopes)
        judged = ["model-labelled"] * any(
            find_metric(kind.metrics, m).switch and s.mean(m) is not None
            for s in scopes
            for m in metrics
        )
        rows.append(
            Row(row.run, [run.model], cells, [*row.caveats, *judged, *[OTHER_PROBLEMS] * unlike])
        )
    for model, figures in table.rows():
        quoted: dict[Column, Cell] = {
            column(*place): None if figure is None else Quoted(figure)
            for place, figure in zip(table.columns, figures, strict=True)
        }
        rows.append(Row(table.source, [model], quoted, [CaveatKind.PUBLISHED.value]))
    title = f"{release.task_titles.get(table.columns[0][0]) or release.title}, as published"
    return Table(f"{table.key}-published", title, ["Model"], rows, table.note, wide=len(tasks) > 2)


def _is_other_data(scope: Scope) -> bool:
    def differs(provenance: Provenance) -> bool:
        data, size = provenance.data, catalog.release(provenance.benchmark).size(provenance.variant)
        odd = len(data.odd) if len(data.odd) <= _FEW_ODD * data.problems else 0
        whole = size in (None, data.evaluated + data.left_out + odd)
        return not whole or bool(why_unofficial(provenance))

    return any(differs(task.provenance) for task in scope.tasks)
