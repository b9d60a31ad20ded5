"""Tokens and dollars for each role."""

from collections.abc import Iterator, Sequence

from lm_eval_tasks.runs.models import cost_in
from lm_eval_tasks.runs.report.caveats import caveats
from lm_eval_tasks.runs.report.document import Cell, Chart, Column, Dollars, Row, Series, Table
from lm_eval_tasks.runs.report.names import ROLES, scope_name
from lm_eval_tasks.runs.scored import ScoredRun

_SIDES = {"spent": "Spent by its command", "total": "Total"}
_COUNTS = {"calls": "Calls", "prompt_tokens": "Tokens in", "completion_tokens": "Tokens out"}


def cost_table(runs: Sequence[ScoredRun]) -> Table:
    note = (
        "The total also counts each cached reply once, at the prices of the run's day. A model "
        "that runs on the same machine is free. An unknown cost lacks a price or a token count."
    )
    return Table("cost", "Cost", ["Role"], [row for run in runs for row in _rows(run)], note)


def _rows(run: ScoredRun) -> Iterator[Row]:
    if not (cost := cost_in(run.results)):
        return
    for role, entry in (*cost["roles"].items(), ("all", cost)):
        cells: dict[Column, Cell] = {}
        for side, heading in _SIDES.items():
            parts = [entry] if "tokens" in entry else cost["roles"].values()
            for name, title in _COUNTS.items():
                cells[heading, title] = sum(part["tokens"][side][name] for part in parts)
            cells[heading, "Dollars"] = Dollars(entry[side])
        yield Row(run.name, [ROLES.get(role, role.title())], cells, [])


def cost_charts(runs: Sequence[ScoredRun]) -> Iterator[Chart]:
    """A bill is for a whole run, so only runs of the same tasks and size share a chart."""
    priced = {run: cost for run in runs if (cost := _cost_of_solving(run)) is not None}
    alike = max(
        ([r for r in priced if _work(r) == _work(run)] for run in priced), key=len, default=[]
    )
    if not any(priced[run] for run in alike):
        return
    note = "The cost includes cached replies, and not the judge."
    for why, left_out in (
        ("their cost is unknown", [run for run in runs if run not in priced]),
        ("they ran other tasks or problems", [run for run in priced if run not in alike]),
    ):
        note += f" Left out, as {why}: {', '.join(r.name for r in left_out)}." * bool(left_out)
    for outer in alike[0].outer_scopes:
        scopes = {run: run.scopes[outer.name] for run in alike if outer.name in run.scopes}
        series = [
            Series(run.name, {"": scope.mean("acc")}, caveats([scope]), priced[run])
            for run, scope in scopes.items()
        ]
        title, across = f"Accuracy against cost, on {scope_name(outer)}", "Cost of the whole run"
        yield Chart(f"{outer.name}-cost", title, "cost", "Acc (%)", series, note, across)


def _work(run: ScoredRun) -> object:
    return {
        name: len(run.tasks[name].problems) if name in run.tasks else None
        for name in run.results["configs"]
    }


def _cost_of_solving(run: ScoredRun) -> float | None:
    roles = (cost_in(run.results) or {}).get("roles", {})
    totals = [entry["total"] for role, entry in roles.items() if role != "judge"]
    return None if None in totals or not totals else sum(totals)
