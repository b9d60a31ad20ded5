"""VAMPS: regime against regime, English against Persian, and how the tool was used."""

from collections.abc import Iterator, Sequence

from lm_eval_tasks.metrics import find_metric, headline_metrics
from lm_eval_tasks.report.caveats import caveats, scored_row
from lm_eval_tasks.report.contrasts import flip_cells, sentence
from lm_eval_tasks.report.document import Chart, Finding, Row, Section, Series, Table
from lm_eval_tasks.report.names import scope_name, variant_name
from lm_eval_tasks.report.sections.tool_use import tool_tables
from lm_eval_tasks.runs.intervals import Difference, unpaired
from lm_eval_tasks.runs.scored import Scope, ScoredRun, pairs
from lm_eval_tasks.vamps.benchmark import Vamps
from lm_eval_tasks.vamps.categories import METRICS
from lm_eval_tasks.vamps.data import SPLITS

_REGIMES = ("direct", "tool", "provided")
_CHANGES = {
    ("direct", "tool"): "Solving with the plot tool instead of directly",
    ("direct", "provided"): "Being given a plot",
    ("tool", "provided"): "Being given a plot instead of making one",
}


def contents(runs: Sequence[ScoredRun]) -> list[Table | Section]:
    return [_regime_table(runs), _section(runs)]


def _regime_table(runs: Sequence[ScoredRun]) -> Table:
    rows = []
    for run in runs:
        for regime in _REGIMES:
            names = [f"vamps-{regime}", *(f"vamps_{regime}_{split}" for split in SPLITS)]
            scopes = [run.official[name] for name in names if name in run.official]
            for metric in headline_metrics(Vamps.metrics):
                cells = {
                    ("", variant_name(scope).partition(" ")[2] or "All"): scope.mean(metric.name)
                    for scope in scopes
                }
                rows.append(scored_row(run.name, [regime.title(), metric.title], cells, scopes))
    note = (
        "Gated accuracy also needs a successful plot, and filtered accuracy the judge's visual "
        "category. Prompts and plots are ours, not those of the VAMPS authors and Desmos."
    )
    return Table("vamps", "VAMPS by regime", ["Regime", "Metric"], rows, note)


def _section(runs: Sequence[ScoredRun]) -> Section:
    measured = [entry for run in runs for entry in (*_regimes(run), *_languages(run))]
    scopes = [(run, s) for run in runs for s in run.scopes.values() if s.benchmark == "vamps"]
    with_tool = [(r, s) for r, s in scopes if s.tasks[0].provenance.variant.startswith("tool")]
    tables = [
        Table(
            "vamps-contrasts",
            "What regime and language change",
            ["Change"],
            [row for row, _ in measured],
            "Accuracy, on the splits that both sides have. Languages are paired, and have flips, "
            "only where every question's id has its twin.",
        ),
        Table(
            "vamps-categories",
            "How answers were reached (model-labelled)",
            ["Task"],
            [_categories(run, scope) for run, scope in scopes],
            "Shares of all questions, as the judge saw them. A failed judge call is in none.",
        ),
        *tool_tables("vamps", with_tool),
    ]
    findings = [finding for _, finding in measured]
    return Section("vamps", "VAMPS", tables, findings, [_category_chart(runs)])


def _regimes(run: ScoredRun) -> Iterator[tuple[Row, Finding]]:
    for (first, second), change in _CHANGES.items():
        before, after = _sides(run, [(f"{first}_{s}", f"{second}_{s}") for s in SPLITS])
        if gain := after.gain_over(before, "acc"):
            yield _contrast(run, f"{second.title()} − {first}", change, gain, before, after)


def _languages(run: ScoredRun) -> Iterator[tuple[Row, Finding]]:
    sources = dict.fromkeys(split[:-3] for split in SPLITS)
    for regime in _REGIMES:
        before, after = _sides(run, [(f"{regime}_{s}_en", f"{regime}_{s}_fa") for s in sources])
        if not ((english := before.mean("acc")) and (persian := after.mean("acc"))):
            continue
        twins = sum(map(len, map(pairs, before.tasks, after.tasks)))
        whole = twins == len(before.problems) == len(after.problems)
        gain = (whole and after.gain_over(before, "acc")) or unpaired(english, persian)
        change = f"In the {regime} regime, asking in Persian instead of English"
        yield _contrast(run, f"Persian − English, {regime}", change, gain, before, after)


def _sides(run: ScoredRun, variants: Sequence[tuple[str, str]]) -> tuple[Scope, Scope]:
    found = [[run.official.get(f"vamps_{variant}") for variant in pair] for pair in variants]
    both = [(before.tasks[0], after.tasks[0]) for before, after in found if before and after]
    return Scope("before", [pair[0] for pair in both]), Scope("after", [pair[1] for pair in both])


def _contrast(
    run: ScoredRun, topic: str, change: str, gain: Difference, before: Scope, after: Scope
) -> tuple[Row, Finding]:
    cells = {
        ("", "From"): before.mean("acc"),
        ("", "To"): after.mean("acc"),
        ("", "Difference"): gain,
        **flip_cells("", gain),
    }
    finding = Finding(run.name, topic, sentence(change, gain), gain, caveats([before, after]))
    return scored_row(run.name, [topic], cells, [before, after]), finding


def _categories(run: ScoredRun, scope: Scope) -> Row:
    cells = {("", find_metric(Vamps.metrics, m).title): scope.mean(m) for m in METRICS}
    return scored_row(run.name, [scope_name(scope)], cells, [scope])


def _category_chart(runs: Sequence[ScoredRun]) -> Chart:
    series = [
        Series(
            f"{run.name}, " * (len(runs) > 1) + variant_name(scope),
            {find_metric(Vamps.metrics, name).title: scope.mean(name) for name in METRICS},
            [*caveats([scope], [*METRICS]), "model-labelled"],
        )
        for run in runs
        for scope in run.outer_scopes
        if scope.benchmark == "vamps"
    ]
    title = "How VAMPS answers were reached"
    return Chart("vamps-categories", title, "dots", "Share of questions (%)", series)
