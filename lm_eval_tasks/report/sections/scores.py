"""Tables of scores that suit any benchmark, and the same scores by kind of problem."""

from collections.abc import Iterable, Iterator, Sequence

from lm_eval_tasks import catalog
from lm_eval_tasks.catalog import declared
from lm_eval_tasks.core.parts import Part
from lm_eval_tasks.report.caveats import scored_row
from lm_eval_tasks.report.document import Chart, Row, Section, Table
from lm_eval_tasks.report.names import tag_titles
from lm_eval_tasks.report.tables import (
    benchmarks_in,
    headlines,
    means,
    split_by,
)
from lm_eval_tasks.runs.scored import Scope, ScoredRun


def score_sections(runs: Sequence[ScoredRun]) -> list[Section]:
    """Every benchmark's scores, and then the sections that benchmarks add."""
    parts = [part for name in benchmarks_in(runs) for part in _contents(runs, name)]
    own = [(run, s) for run in runs for s in run.scopes.values() if s.name not in run.official]
    tables = [*(p for p in parts if isinstance(p, Table)), _plain("others", "Other tasks", own)]
    charts = [part for part in parts if isinstance(part, Chart)]
    sections = (part for part in parts if isinstance(part, Section))
    return [Section("scores", "Scores", tables, charts=charts), *sections]


def _contents(runs: Sequence[ScoredRun], benchmark: str) -> Iterator[Table | Chart | Section]:
    if report := declared(benchmark).part(Part.REPORT):
        yield from report(runs)
    else:
        scopes = [(run, scope) for run in runs for scope in run.official_of(benchmark)]
        yield _plain(benchmark, catalog.release(benchmark).title, scopes)


def _plain(key: str, title: str, scopes: Iterable[tuple[ScoredRun, Scope]]) -> Table:
    rows = [scored_row(run.name, [s.name], means(s), [s]) for run, s in scopes]
    return Table(key, title, ["Task"], rows)


def breakdown_section(runs: Sequence[ScoredRun]) -> Section:
    tables = [_breakdown(runs, name) for name in benchmarks_in(runs)]
    return Section("breakdowns", "Breakdowns", tables)


def _breakdown(runs: Sequence[ScoredRun], benchmark: str) -> Table:
    rows: list[Row] = []
    for run in runs:
        scopes = [scope for scope in run.outer_scopes if scope.benchmark == benchmark]
        tags = dict.fromkeys(tag for s in scopes for p in s.problems for tag in p.record.item.tags)
        for tag, title in tag_titles(benchmark, tags).items():
            splits = [split_by(scope, tag) for scope in scopes]
            for value in sorted({value for split in splits for value in split}):
                parts = [split[value] for split in splits if value in split]
                count = len({problem.key for part in parts for problem in part.problems})
                cells = {("", "Problems"): count, **headlines(parts)}
                rows.append(scored_row(run.name, [title, value], cells, parts))
    title = f"{catalog.release(benchmark).title} by kind of problem"
    return Table(f"{benchmark}-breakdown", title, ["By", "Kind"], rows)
