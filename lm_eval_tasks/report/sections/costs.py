"""Tokens and dollars for each role."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from lm_eval_tasks.report.caveats import caveats_of
from lm_eval_tasks.report.document import Cell, Chart, Column, Dollars, Row, Series, Table
from lm_eval_tasks.report.names import ROLES, scope_name
from lm_eval_tasks.runs.model_names import cost_in
from lm_eval_tasks.runs.scored import ScoredRun
from mathflow_models.cost import estimated_in
from mathflow_models.engines import dollars

_SIDES = {"spent": "Spent by its command", "total": "Total"}
_COUNTS = {"calls": "Calls", "prompt_tokens": "Tokens in", "completion_tokens": "Tokens out"}


def cost_table(runs: Sequence[ScoredRun]) -> Table:
    """A row for each role of each run, and one for the whole run."""
    note = (
        "The total also counts each cached reply once, at the prices of the run's day. A model "
        "that runs on the same machine is free. An unknown cost lacks a price, or has neither a "
        "token count nor a limit."
    )
    costs = filter(None, (cost_in(run.results) for run in runs))
    estimates = any(estimated_in(cost, "total") for cost in costs)
    if estimates:
        note += (
            " The upper estimate is the part of the dollars that stands for attempts without token "
            "counts, each at the most that it could have cost."
        )
    rows = [row for run in runs for row in _rows(run, estimates=estimates)]
    return Table("cost", "Cost", ["Role"], rows, note)


def _rows(run: ScoredRun, *, estimates: bool) -> Iterator[Row]:
    cost = cost_in(run.results)
    if not cost:
        return
    for role, entry in (*cost["roles"].items(), ("all", cost)):
        cells: dict[Column, Cell] = {}
        # Only the roles have token counts, so those of the whole run are their sums.
        parts = [entry] if "tokens" in entry else cost["roles"].values()
        for side, heading in _SIDES.items():
            for name, title in _COUNTS.items():
                cells[heading, title] = sum(part["tokens"][side][name] for part in parts)
            cells[heading, "Dollars"] = Dollars(entry[side])
            if estimates:
                cells[heading, "Upper estimate"] = Dollars(estimated_in(entry, side))
        yield Row(run.name, [ROLES.get(role, role.title())], cells, [])


def cost_charts(runs: Sequence[ScoredRun]) -> Iterator[Chart]:
    """Accuracy against cost, for each task or group.

    A bill is for a whole run, so the charts have the largest set of runs that did the same work.
    """
    costs = {run: _cost_of_solving(run) for run in runs}
    priced = {run: cost for run, cost in costs.items() if cost is not None}
    sets = ([other for other in priced if _work(other) == _work(run)] for run in priced)
    charted = max(sets, key=len, default=[])
    if not any(priced[run] for run in charted):
        return
    note = "The cost includes cached replies, and not the judge."
    if unknown := [run.name for run in runs if run not in priced]:
        note += f" Left out, as their cost is unknown: {', '.join(unknown)}."
    if others := [run.name for run in priced if run not in charted]:
        note += f" Left out, as they ran other tasks or problems: {', '.join(others)}."
    for run in charted:
        if estimated := sum(estimated_in(entry, "total") for entry in _solving_roles(run)):
            note += f" Of the cost of {run.name}, {dollars(estimated)} is an upper estimate."
    for outer in charted[0].outer_scopes:
        scopes = {run: run.scopes[outer.name] for run in charted if outer.name in run.scopes}
        series = [
            Series(run.name, {"": scope.mean("acc")}, caveats_of([scope]), priced[run])
            for run, scope in scopes.items()
        ]
        title = f"Accuracy against cost, on {scope_name(outer)}"
        across = "Cost of the whole run"
        yield Chart(f"{outer.name}-cost", title, "cost", "Acc (%)", series, note, across)


def _work(run: ScoredRun) -> dict[str, int | None]:
    """A run's tasks with their numbers of problems, which are unknown for others' tasks."""
    return {
        name: len(run.tasks[name].problems) if name in run.tasks else None
        for name in run.results["configs"]
    }


def _solving_roles(run: ScoredRun) -> list[Mapping[str, Any]]:
    roles = (cost_in(run.results) or {}).get("roles", {})
    return [entry for role, entry in roles.items() if role != "judge"]


def _cost_of_solving(run: ScoredRun) -> float | None:
    totals = [entry["total"] for entry in _solving_roles(run)]
    return None if None in totals or not totals else sum(totals)
