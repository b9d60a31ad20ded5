"""Ready-made tables."""

from collections.abc import Iterable, Iterator, Sequence

from lm_eval_tasks import catalog
from lm_eval_tasks.catalog import release
from lm_eval_tasks.report.caveats import caveats, scored_row
from lm_eval_tasks.report.document import Cell, Chart, Column, Row, Series, Table
from lm_eval_tasks.report.names import scope_name, tag_names, variant_name
from lm_eval_tasks.runs.scored import Scope, ScoredRun


def benchmarks_in(runs: Sequence[ScoredRun]) -> list[str]:
    names = {task.benchmark for run in runs for task in run.tasks.values()}
    return sorted(names, key=lambda name: (release(name).rank, name))


def means(scope: Scope, heading: str = "") -> dict[Column, Cell]:
    return {(heading, metric.title): scope.mean(metric.name) for metric in scope.headline}


def score_table(runs: Sequence[ScoredRun], benchmark: str, note: str) -> Table:
    """A row for each run, of a benchmark that has one task."""
    rows = [
        scored_row(run.name, [], means(s), [s]) for run in runs for s in run.official_of(benchmark)
    ]
    return Table(benchmark, catalog.release(benchmark).title, [], rows, note)


def version_table(runs: Sequence[ScoredRun], benchmark: str, note: str, but: str = "") -> Table:
    """A row for each run, with a heading for each of the benchmark's tasks `but` one."""
    rows = []
    for run in runs:
        scopes = [scope for scope in run.official_of(benchmark) if scope.name != but]
        rows.append(scored_row(run.name, [], headlines(scopes, short=True), scopes))
    title = f"{catalog.release(benchmark).title} by version"
    return Table(benchmark, title, [], rows, note, wide=True)


def version_charts(runs: Sequence[ScoredRun], benchmark: str, but: str = "") -> Iterator[Chart]:
    """The scores of `version_table`, with a chart for each metric."""
    scopes = {run: [s for s in run.official_of(benchmark) if s.name != but] for run in runs}
    metrics = {m.name: m for own in scopes.values() for scope in own for m in scope.headline}
    for name, metric in metrics.items():
        series = [
            Series(run.name, {variant_name(s): s.mean(name) for s in own}, caveats(own, [name]))
            for run, own in scopes.items()
        ]
        key = f"{benchmark}-versions" + f"-{name}" * (name != "acc")
        title = f"{catalog.release(benchmark).title} by version"
        yield Chart(key, f"{title}: {metric.title}", "dots", f"{metric.title} (%)", series)


def headlines(scopes: Iterable[Scope], *, short: bool = False) -> dict[Column, Cell]:
    name = variant_name if short else scope_name
    return {column: cell for scope in scopes for column, cell in means(scope, name(scope)).items()}


def tag_row(run: ScoredRun, scope: Scope, tag: str, *labels: str, overall: bool = True) -> Row:
    """Accuracy, with a column for each value of the tag."""
    parts = ({"Overall": scope} if overall else {}) | split_by(scope, tag)
    cells = {("", name): part.mean("acc") for name, part in parts.items()}
    return scored_row(run.name, labels, cells, [scope])


def split_by(scope: Scope, tag: str) -> dict[str, Scope]:
    kinds = {p: tag_names(p.record.item.tags.get(tag) or "not given") for p in scope.problems}
    values = sorted({kind for own in kinds.values() for kind in own})
    if values == ["not given"]:
        return {}
    return {
        v: scope.only({p for p, own in kinds.items() if v in own}, f"{tag}={v}") for v in values
    }
