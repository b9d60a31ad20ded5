"""Every benchmark's scores, and the same scores by kind of problem."""

from collections.abc import Iterable, Iterator, Sequence

from lm_eval_tasks import catalog
from lm_eval_tasks.catalog import declared
from lm_eval_tasks.core.parts import Part
from lm_eval_tasks.report.document import Chart, Row, Section, Table
from lm_eval_tasks.report.names import tag_titles
from lm_eval_tasks.report.tables import benchmarks_in, headlines, means, scored_row, split_by
from lm_eval_tasks.runs.scored import Scope, ScoredRun


def score_sections(runs: Sequence[ScoredRun]) -> tuple[Section, list[Section]]:
    """The section with every benchmark's scores, and the sections that benchmarks add."""
    parts = [part for name in benchmarks_in(runs) for part in _contents(runs, name)]
    tables = [part for part in parts if isinstance(part, Table)]
    charts = [part for part in parts if isinstance(part, Chart)]
    added = [part for part in parts if isinstance(part, Section)]
    others = [(run, s) for run in runs for s in run.scopes.values() if s.name not in run.official]
    tables.append(_plain_table("others", "Other tasks", others))
    return Section("scores", "Scores", tables, charts=charts), added


def breakdown_section(runs: Sequence[ScoredRun]) -> Section:
    """A table for each benchmark, with a row for each value of each of its tags."""
    tables = [_breakdown(runs, name) for name in benchmarks_in(runs)]
    return Section("breakdowns", "Breakdowns", tables)


def _contents(runs: Sequence[ScoredRun], benchmark: str) -> Iterator[Table | Chart | Section]:
    """What a benchmark's own `report.py` gives, or else one plain table."""
    if contents := declared(benchmark).part(Part.REPORT):
        yield from contents(runs)
    else:
        scopes = [(run, scope) for run in runs for scope in run.official_scopes(benchmark)]
        yield _plain_table(benchmark, catalog.release(benchmark).title, scopes)


def _plain_table(key: str, title: str, scopes: Iterable[tuple[ScoredRun, Scope]]) -> Table:
    rows = [scored_row(run.name, [scope.name], means(scope), [scope]) for run, scope in scopes]
    return Table(key, title, ["Task"], rows)


def _breakdown(runs: Sequence[ScoredRun], benchmark: str) -> Table:
    rows = [row for run in runs for row in _breakdown_rows(run, benchmark)]
    title = f"{catalog.release(benchmark).title} by kind of problem"
    return Table(f"{benchmark}-breakdown", title, ["By", "Kind"], rows)


def _breakdown_rows(run: ScoredRun, benchmark: str) -> Iterator[Row]:
    scopes = [scope for scope in run.outer_scopes if scope.benchmark == benchmark]
    items = (problem.record.item for scope in scopes for problem in scope.problems)
    tags = dict.fromkeys(tag for item in items for tag in item.tags)
    for tag, title in tag_titles(benchmark, tags).items():
        splits = [split_by(scope, tag) for scope in scopes]
        for value in sorted({value for split in splits for value in split}):
            parts = [split[value] for split in splits if value in split]
            count = len({problem.problem_key for part in parts for problem in part.problems})
            cells = {("", "Problems"): count, **headlines(parts)}
            yield scored_row(run.name, [title, value], cells, parts)
