"""Tables of scores that suit any benchmark, and the same scores by kind of problem."""

from collections.abc import Iterable, Iterator, Sequence

from lm_eval_tasks import catalog
from lm_eval_tasks.catalog import declared, release
from lm_eval_tasks.core.parts import Part
from lm_eval_tasks.report.caveats import caveats, scored_row
from lm_eval_tasks.report.document import Cell, Chart, Column, Row, Section, Series, Table
from lm_eval_tasks.report.names import ROLES, scope_name, tag_names, tag_titles, variant_name
from lm_eval_tasks.runs.models import role_names
from lm_eval_tasks.runs.scored import Scope, ScoredRun


def benchmarks_in(runs: Sequence[ScoredRun]) -> list[str]:
    names = {task.benchmark for run in runs for task in run.tasks.values()}
    return sorted(names, key=lambda name: (release(name).rank, name))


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


def means(scope: Scope, heading: str = "") -> dict[Column, Cell]:
    return {(heading, metric.title): scope.mean(metric.name) for metric in scope.headline}


def _plain(key: str, title: str, scopes: Iterable[tuple[ScoredRun, Scope]]) -> Table:
    rows = [scored_row(run.name, [s.name], means(s), [s]) for run, s in scopes]
    return Table(key, title, ["Task"], rows)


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


def breakdown_section(runs: Sequence[ScoredRun]) -> Section:
    tables = [_breakdown(runs, name) for name in benchmarks_in(runs)]
    return Section("breakdowns", "Breakdowns", tables)


def ablation_table(runs: Sequence[ScoredRun], benchmark: str) -> Table:
    outer = (scope for run in runs for scope in run.outer_scopes if scope.benchmark == benchmark)
    shown = dict.fromkeys(scope.name for scope in outer)
    rows = []
    for run in runs:
        scopes = [run.scopes[name] for name in shown if name in run.scopes]
        row = scored_row(run.name, _models(run), headlines(scopes), scopes)
        rows += [row] if scopes else []
    labels = [f"{role} model" for role in ROLES.values()]
    note = "Without an EI or RP model, the inference model reads the image itself."
    title = f"Ablation on {catalog.release(benchmark).title}"
    return Table(f"{benchmark}-ablation", title, labels, rows if len(rows) > 1 else [], note)


def _models(run: ScoredRun) -> list[str]:
    if not (roles := run.pipeline.get("roles")):
        # Of an imported run's pipeline, nothing is known.
        absent = "unknown" if run.results["config"]["model"] == "imported" else "none"
        return [absent, absent, run.model]
    ei, rp, inference = (
        "+".join(role_names(roles[role])) if role in roles else "none" for role in ROLES
    )
    both = len(roles) > 1 and run.pipeline["inference_sees_images"]
    return [ei, rp, f"{inference} (also sees the image)" if both else inference]


def headlines(scopes: Iterable[Scope], *, short: bool = False) -> dict[Column, Cell]:
    name = variant_name if short else scope_name
    return {column: cell for scope in scopes for column, cell in means(scope, name(scope)).items()}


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
