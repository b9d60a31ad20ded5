"""Scores that others have published, beside those of the runs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from lm_eval_tasks import catalog
from lm_eval_tasks.catalog import declared
from lm_eval_tasks.core.caveats import Caveat, CaveatKind, explained
from lm_eval_tasks.core.parts import Part
from lm_eval_tasks.core.provenance import Provenance
from lm_eval_tasks.metrics import find_metric
from lm_eval_tasks.report.caveats import MODEL_LABELLED
from lm_eval_tasks.report.document import Cell, Column, Quoted, Row, Section, Table
from lm_eval_tasks.report.names import short_name
from lm_eval_tasks.report.tables import benchmarks_in, scored_row
from lm_eval_tasks.runs.caveats import why_unofficial
from lm_eval_tasks.runs.scored import ScoredRun

PUBLISHED = "-published"
"""The end of the key of every table that quotes a paper."""
_QUOTED = Caveat(CaveatKind.PUBLISHED)
_NOT_AS_PUBLISHED = Caveat(CaveatKind.NOT_AS_PUBLISHED)
_FEW_ODD = 0.01
"""A share of odd records that can move a score by about a point at most."""


@dataclass(frozen=True)
class Published:
    """One table of a paper, as a benchmark's `published.py` lists it in `TABLES`."""

    key: str
    source: str
    """The paper and the table, which stand beside each figure."""
    columns: Sequence[tuple[str, str]]
    """The task or group, and the metric."""
    figures: str
    """A line for each model: its name, a bar, and its percentages, with a dash for none."""
    note: str = ""
    metric_titles: Mapping[str, str] = field(default_factory=dict)
    """For a metric whose own title is true only of our scores, what to call it here."""

    def rows(self) -> Iterator[tuple[str, list[float | None]]]:
        """Each model with its scores as fractions."""
        for line in self.figures.strip().splitlines():
            model, figures = line.split("|")
            yield model.strip(), [None if x == "-" else float(x) / 100 for x in figures.split()]


def published_section(runs: Sequence[ScoredRun]) -> tuple[Section, list[str]]:
    """The section, and the warnings that must stand above it."""
    tables = []
    warnings = []
    for benchmark in benchmarks_in(runs):
        title = catalog.release(benchmark).title
        on_record = declared(benchmark).part(Part.PUBLISHED)
        ran = {scope.name for run in runs for scope in run.official_scopes(benchmark)}
        if not (on_record and ran):
            why = "none are on record" if ran else "its tasks here are not the official ones"
            warnings.append(f"No published scores: for {title}, {why}.")
            continue
        relevant = [quoted for quoted in on_record if ran & {task for task, _ in quoted.columns}]
        for quoted in relevant or on_record[:1]:
            table = _table(runs, benchmark, quoted)
            tables.append(table)
            warnings += (
                f"Not on the published problems: {row.run} ran generated or corrected problems, a "
                f"subset or another split of {title}, so its scores cannot be set against the "
                "published ones."
                for row in table.rows
                if _NOT_AS_PUBLISHED in row.caveats
            )
    if tables:
        warnings = [*explained([_QUOTED]), *warnings]
    return Section("published", "Beside published scores", tables), list(dict.fromkeys(warnings))


def _table(runs: Sequence[ScoredRun], benchmark: str, quoted: Published) -> Table:
    rows = [_own_row(run, benchmark, quoted) for run in runs]
    for model, figures in quoted.rows():
        cells: dict[Column, Cell] = {
            _column(benchmark, quoted, task, metric): None if figure is None else Quoted(figure)
            for (task, metric), figure in zip(quoted.columns, figures, strict=True)
        }
        rows.append(Row(quoted.source, [model], cells, [_QUOTED]))
    release = catalog.release(benchmark)
    tasks = list(dict.fromkeys(task for task, _ in quoted.columns))
    return Table(
        quoted.key + PUBLISHED,
        f"{release.task_titles.get(tasks[0]) or release.title}, as published",
        ["Model"],
        rows,
        quoted.note,
        wide=len(tasks) > 2,
        of_models=False,
    )


def _own_row(run: ScoredRun, benchmark: str, quoted: Published) -> Row:
    """A run's scores on the paper's tasks, or if it has none of those on the tasks that it has."""
    tasks = {task for task, _ in quoted.columns}
    names = dict.fromkeys(metric for _, metric in quoted.columns)
    metrics = [find_metric(declared(benchmark).metrics, name) for name in names]
    official = run.official_scopes(benchmark)
    scopes = [scope for scope in official if scope.name in tasks] or official
    cells: dict[Column, Cell] = {}
    is_model_labelled = False
    for scope in scopes:
        for metric in metrics:
            mean = scope.mean(metric.name)
            cells[_column(benchmark, quoted, scope.name, metric.name)] = mean
            if mean and metric.model_labelled:
                is_model_labelled = True
    row = scored_row(run.name, [run.model], cells, scopes)
    caveats = list(row.caveats)
    if is_model_labelled:
        caveats.append(MODEL_LABELLED)
    is_other_task = any(scope.name not in tasks for scope in scopes)
    if is_other_task or any(_is_other_data(t.provenance) for s in scopes for t in s.tasks):
        caveats.append(_NOT_AS_PUBLISHED)
    return replace(row, caveats=caveats)


def _column(benchmark: str, quoted: Published, task: str, metric: str) -> Column:
    own_title = find_metric(declared(benchmark).metrics, metric).title
    title = quoted.metric_titles.get(metric, own_title)
    if len(catalog.tasks(benchmark)) == 1:
        return "", title
    return catalog.release(benchmark).task_titles.get(task) or short_name(task, benchmark), title


def _is_other_data(provenance: Provenance) -> bool:
    """Whether a task had other problems than the whole, uncorrected benchmark."""
    data = provenance.data
    size = catalog.release(provenance.benchmark).size(provenance.variant)
    tolerated = len(data.odd) if len(data.odd) <= _FEW_ODD * data.problems else 0
    is_whole = size is None or size == data.evaluated + data.left_out + tolerated
    return not is_whole or why_unofficial(provenance) is not None
