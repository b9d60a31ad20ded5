"""Direct solving against the pipeline, wherever runs share an inference model."""

from collections.abc import Iterator, Sequence

from lm_eval_tasks.report.caveats import caveats
from lm_eval_tasks.report.contrasts import sentence
from lm_eval_tasks.report.document import Chart, Finding, Section, Series
from lm_eval_tasks.report.names import scope_name, variant_name
from lm_eval_tasks.report.sections.comparison import Comparison
from lm_eval_tasks.report.sections.matrix import DIRECT, place_of
from lm_eval_tasks.report.sections.overview import outer_scopes
from lm_eval_tasks.runs.scored import Scope, ScoredRun


def pipeline_section(runs: Sequence[ScoredRun]) -> Section:
    # Of an imported run's pipeline, nothing is known.
    places = {run: place_of(run) for run in runs if run.results["config"]["model"] != "imported"}
    pairs = [
        Comparison(direct, run)
        for run, (_, solver) in places.items()
        if len(run.pipeline.get("roles", ())) > 1
        for direct, place in places.items()
        if place == (DIRECT, solver) and direct.tasks.keys() & run.tasks.keys()
    ]
    findings = [finding for pair in pairs for finding in _findings(pair)]
    charts = [chart for scope in outer_scopes(runs) for chart in _charts(pairs, scope)]
    return Section("pipeline", "Direct against pipeline", [], findings, charts)


def _findings(pair: Comparison) -> Iterator[Finding]:
    for before, after in pair.outer_scopes:
        if gain := after.gain_over(before, "acc"):
            text = sentence("Having the diagram described, instead of solving directly,", gain)
            said = pair.joint_caveats(before, after)
            yield Finding(pair.b.name, scope_name(after), text, gain, said)


def _charts(pairs: Sequence[Comparison], outer: Scope) -> Iterator[Chart]:
    names = {outer.name, *(task.name for task in outer.tasks)}
    scores: dict[ScoredRun, Series] = {}
    gains = []
    for pair in pairs:
        both = [sides for sides in pair.scopes if sides[0].name in names]
        said = list(dict.fromkeys(c for sides in both for c in pair.joint_caveats(*sides)))
        changes = {variant_name(after): after.gain_over(before, "acc") for before, after in both}
        gains.append(Series(pair.b.name, changes, said))
        for run in (pair.a, pair.b) if both else ():
            own = [run.scopes[before.name] for before, _ in both]
            name = run.name + ", direct" * (run is pair.a and DIRECT not in run.name.lower())
            points = {variant_name(scope): scope.mean("acc") for scope in own}
            scores[run] = Series(name, points, said if run is pair.b else caveats(own))
    on = f"on {scope_name(outer)}"
    title = f"Direct against pipeline, {on}"
    yield Chart(f"{outer.name}-pipeline", title, "dots", "Acc (%)", list(scores.values()))
    note = "Each problem is paired with itself, as the same inference model solved it directly."
    measure = "Change in Acc (points)"
    yield Chart(f"{outer.name}-gain", f"What the pipeline adds, {on}", "dots", measure, gains, note)
