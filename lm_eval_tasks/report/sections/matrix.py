"""Runs that cross perception models with inference models, beside the direct baseline."""

from collections.abc import Iterator, Sequence

from lm_eval_tasks.report.caveats import caveats
from lm_eval_tasks.report.contrasts import flip_cells
from lm_eval_tasks.report.document import Cell, Chart, Column, Row, Section, Series, Table
from lm_eval_tasks.report.names import ROLES, scope_name
from lm_eval_tasks.report.sections.comparison import Comparison
from lm_eval_tasks.report.tables import means
from lm_eval_tasks.runs.models import role_names
from lm_eval_tasks.runs.scored import Scope, ScoredRun

DIRECT = "direct"
Matrix = dict[tuple[str, str], ScoredRun]


def matrix_of(runs: Sequence[ScoredRun]) -> Matrix:
    """By perception and inference. Empty unless the runs cross, each in a place of its own."""
    matrix = {place_of(run): run for run in runs if run.pipeline.get("roles")}
    crossed = min(map(len, map(set, zip(*matrix, strict=True))), default=0) > 1
    of_a_grid = all(run.pipeline.get("grid") for run in runs)
    return matrix if len(matrix) == len(runs) > 1 and (crossed or of_a_grid) else {}


def place_of(run: ScoredRun) -> tuple[str, str]:
    """What stands before the inference model, and that model."""
    if named := run.pipeline.get("grid"):
        return named.get("perception", DIRECT), named.get("inference", run.model)
    roles = run.pipeline.get("roles") or {}
    models = {role: "+".join(role_names(about)) for role, about in roles.items()}
    solver = models.pop("inference", run.model)
    steps = [f"{ROLES[role]} {model}" for role, model in models.items()]
    words = [*{*models.values()}] if len(models) == 2 and len({*models.values()}) == 1 else steps
    plots = any(task.provenance.options.get("plot_tool") for task in run.tasks.values())
    return ", ".join([*words, *["plot tool"] * plots]) or DIRECT, solver


def matrix_section(runs: Sequence[ScoredRun]) -> Section:
    matrix = matrix_of(runs)
    tables = [
        Table(
            "grid",
            "Perception by inference",
            ["Perception"],
            list(_scores(matrix)),
            "Each column is an inference model. In the direct row, it reads the images itself.",
        ),
        Table(
            "grid-differences",
            "Differences from the direct baseline",
            ["Inference", "Perception"],
            sorted(_differences(matrix), key=lambda row: row.run),
            "Each problem is paired with itself, as the same inference model solved it directly.",
        ),
    ]
    return Section("grid", "Grid", tables, charts=list(_charts(matrix)))


def _by_row(matrix: Matrix) -> Iterator[tuple[Scope, dict[str, dict[str, Scope]]]]:
    """For each task or group, its scopes by perception and then by inference."""
    rows = sorted(dict.fromkeys(row for row, _ in matrix), key=lambda row: row != DIRECT)
    outer = {scope.name: scope for run in matrix.values() for scope in run.outer_scopes}
    for name, first in outer.items():
        scopes: dict[str, dict[str, Scope]] = {row: {} for row in rows}
        for (row, column), run in matrix.items():
            scopes[row] |= {column: run.scopes[name]} if name in run.scopes else {}
        yield first, scopes


def _scores(matrix: Matrix) -> Iterator[Row]:
    for first, rows in _by_row(matrix):
        for row, own in rows.items():
            cells: dict[Column, Cell] = {}
            for solver, scope in own.items():
                cells |= means(scope, solver)
            said = caveats(own.values(), [metric.name for metric in first.headline])
            yield Row(scope_name(first), [row], cells, said)


def _charts(matrix: Matrix) -> Iterator[Chart]:
    for first, rows in _by_row(matrix):
        series = [
            Series(row, {c: scope.mean("acc") for c, scope in own.items()}, caveats(own.values()))
            for row, own in rows.items()
        ]
        title = f"Perception by inference, on {scope_name(first)}"
        yield Chart(f"{first.name}-grid", title, "matrix", "Acc (%)", series, "", "Inference model")


def _differences(matrix: Matrix) -> Iterator[Row]:
    for (row, column), run in matrix.items():
        if row == DIRECT or not (baseline := matrix.get((DIRECT, column))):
            continue
        comparison = Comparison(baseline, run)
        for before, after in comparison.outer_scopes:
            gains = {metric: after.gain_over(before, metric.name) for metric in after.headline}
            cells: dict[Column, Cell] = {("Change in", m.title): gain for m, gain in gains.items()}
            cells |= flip_cells("Acc", after.gain_over(before, "acc"))
            said = comparison.joint_caveats(before, after, *(metric.name for metric in gains))
            yield Row(scope_name(after), [column, row], cells, said)
