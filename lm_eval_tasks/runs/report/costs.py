"""Tokens and dollars for each role."""

from collections.abc import Iterator, Sequence

from lm_eval_tasks.runs.models import cost_in
from lm_eval_tasks.runs.report.document import Cell, Column, Dollars, Row, Table
from lm_eval_tasks.runs.report.names import ROLES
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
