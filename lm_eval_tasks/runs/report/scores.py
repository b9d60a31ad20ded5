"""The papers' tables, and the same scores by subject, language and question type."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from lm_eval_tasks.runs.report.caveats import scored_row
from lm_eval_tasks.runs.report.document import Cell, Column, Row, Section, Table
from lm_eval_tasks.runs.report.names import (
    BENCHMARKS,
    HEADLINE,
    ROLES,
    scope_name,
    tag_name,
    variant_name,
)
from lm_eval_tasks.runs.report.vamps import regime_table
from lm_eval_tasks.runs.scored import Scope, ScoredRun

_TAGS = {
    "subject": "Subject",
    "language": "Language",
    "question_type": "Question type",
    "level": "Level",
}
_PERCEPTION = {
    f"{stage}_{measure}": (stage.upper(), measure.capitalize())
    for stage in ("ei", "rp")
    for measure in ("f1", "precision", "recall")
} | {"number_recall": ("Numbers", "Recall")}


def score_section(runs: Sequence[ScoredRun]) -> Section:
    tables = [
        _versions(runs, "flowverse", "All is the mean of the six versions. Acc is without hints."),
        _versions(runs, "mathverse", "All is the mean of the five versions with an image."),
        _unmodified(runs),
        _subjects(runs),
        regime_table(runs),
        _perception(runs),
        _others(runs),
    ]
    return Section("scores", "Scores", tables)


def breakdown_section(runs: Sequence[ScoredRun]) -> Section:
    # VAMPS has one question type and no subjects, and its own tables compare its languages.
    tables = [_breakdown(runs, name) for name in BENCHMARKS if name != "vamps"]
    return Section("breakdowns", "Breakdowns", tables)


def ablation_table(runs: Sequence[ScoredRun], benchmark: str) -> Table:
    outer = (scope for run in runs for scope in run.outer_scopes if scope.benchmark == benchmark)
    shown = dict.fromkeys(scope.name for scope in outer)
    rows = []
    for run in runs:
        scopes = [run.scopes[name] for name in shown if name in run.scopes]
        row = scored_row(run.name, _models(run), _headlines(scopes), scopes)
        rows += [row] if scopes else []
    labels = [f"{role} model" for role in ROLES.values()]
    note = "Without an EI or RP model, the inference model reads the image itself."
    title = f"Ablation on {BENCHMARKS[benchmark]}"
    return Table(f"{benchmark}-ablation", title, labels, rows if len(rows) > 1 else [], note)


def _models(run: ScoredRun) -> list[str]:
    if not (roles := run.pipeline.get("roles")):
        # Of an imported run's pipeline, nothing is known.
        absent = "unknown" if run.results["config"]["model"] == "imported" else "none"
        return [absent, absent, run.model]
    ei, rp, inference = (_model(roles.get(role)) for role in ROLES)
    both = len(roles) > 1 and run.pipeline["inference_sees_images"]
    return [ei, rp, f"{inference} (also sees the image)" if both else inference]


def _model(role: Mapping[str, Any] | None) -> str:
    if not role:
        return "none"
    name = str(role["spec"]).partition(":")[2]
    # A `harness:` engine's spec names only the backend.
    arguments = role["identity"].get("arguments", {})
    model = arguments.get("pretrained") or arguments.get("model")
    if isinstance(model, dict):
        model = model.get("model") or f"weights {model.get('weights', '')[:8]}"
    return f"{name} ({model})" if model else name


def _headlines(scopes: Iterable[Scope], *, short: bool = False) -> dict[Column, Cell]:
    name = variant_name if short else scope_name
    return {
        (name(scope), title): scope.mean(metric)
        for scope in scopes
        for metric, title in HEADLINE.items()
    }


def _ours(run: ScoredRun, benchmark: str) -> list[Scope]:
    return [s for s in run.scopes.values() if s.benchmark == benchmark and s.tasks[0].built_in]


def _versions(runs: Sequence[ScoredRun], benchmark: str, note: str) -> Table:
    rows = []
    for run in runs:
        scopes = [scope for scope in _ours(run, benchmark) if scope.name != "flowverse_raw"]
        rows.append(scored_row(run.name, [], _headlines(scopes, short=True), scopes))
    return Table(benchmark, f"{BENCHMARKS[benchmark]} by version", [], rows, note)


def _unmodified(runs: Sequence[ScoredRun]) -> Table:
    rows = []
    for run in runs if any("flowverse_raw" in run.scopes for run in runs) else ():
        scopes = [run.scopes[name] for name in ("mathverse", "flowverse_raw") if name in run.scopes]
        rows.append(scored_row(run.name, [], _headlines(scopes), scopes))
    note = "The problems as they were first set, which are not part of FlowVerse's All."
    return Table("flowverse-raw", "FlowVerse†", [], rows, note)


def _subjects(runs: Sequence[ScoredRun]) -> Table:
    rows = []
    for run in runs:
        for scope in _ours(run, "mathvision"):
            parts = {"Overall": scope} | _split(scope, "subject")
            cells: dict[Column, Cell] = {("", n): part.mean("acc") for n, part in parts.items()}
            rows.append(scored_row(run.name, [variant_name(scope)], cells, [scope]))
    return Table("mathvision", "MathVision by subject", ["Split"], rows, "Accuracy.")


def _perception(runs: Sequence[ScoredRun]) -> Table:
    rows = [
        scored_row(run.name, [], {c: scope.mean(m) for m, c in _PERCEPTION.items()}, [scope])
        for run in runs
        if (scope := run.scopes.get("mathflow_perception"))
    ]
    return Table("perception", "Perception", [], rows, "Facts stated, against the diagram's own.")


def _others(runs: Sequence[ScoredRun]) -> Table:
    rows = [
        scored_row(run.name, [name], {("", t): scope.mean(m) for m, t in HEADLINE.items()}, [scope])
        for run in runs
        for name, scope in run.scopes.items()
        if not scope.tasks[0].built_in
    ]
    return Table("others", "Other tasks", ["Task"], rows)


def _breakdown(runs: Sequence[ScoredRun], benchmark: str) -> Table:
    rows: list[Row] = []
    for run in runs:
        scopes = [scope for scope in run.outer_scopes if scope.benchmark == benchmark]
        for tag, title in _TAGS.items():
            splits = [_split(scope, tag) for scope in scopes]
            for value in sorted({value for split in splits for value in split}):
                parts = [split[value] for split in splits if value in split]
                count = len({problem.cluster for part in parts for problem in part.problems})
                cells = {("", "Problems"): count, **_headlines(parts)}
                rows.append(scored_row(run.name, [title, value], cells, parts))
    title = f"{BENCHMARKS[benchmark]} by kind of problem"
    return Table(f"{benchmark}-breakdown", title, ["By", "Kind"], rows)


def _split(scope: Scope, tag: str) -> dict[str, Scope]:
    kinds = {p: tag_name(p.record.item.tags.get(tag) or "not given") for p in scope.problems}
    values = sorted(set(kinds.values()))
    if values == ["not given"]:
        return {}
    return {v: scope.only({p for p, kind in kinds.items() if kind == v}) for v in values}
