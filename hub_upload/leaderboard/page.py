"""Write the page, its Space card, and the same numbers as CSV."""

import base64
import csv
import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from hub_upload.cards import TAG, render, write_card
from hub_upload.folder import write_text
from hub_upload.leaderboard.boards import Board, arrange
from hub_upload.leaderboard.intake import Rejection
from hub_upload.leaderboard.tables import FLAGS, Table, sort_value, tables_of
from hub_upload.results.checks import Checked
from hub_upload.results.scoring import Tally, benchmark_of
from hub_upload.results.summary import notices
from lm_eval_tasks.core.caveats import Caveat, as_text, explained
from lm_eval_tasks.metrics import find_metric
from lm_eval_tasks.runs.escaping import BYTE_ORDER_MARK, cell_text, csv_text

_ASSETS = files("hub_upload") / "assets"


@dataclass(frozen=True)
class BoardSection:
    anchor: str
    title: str
    problems: int
    conditions: Mapping[str, list[str]]
    warnings: Sequence[Caveat]
    apart: str | None
    """Why it is not ranked with its benchmark's first board."""
    tables: Sequence[Table]


def write_site(
    folder: Path, title: str, accepted: Sequence[Checked], rejected: Sequence[Rejection]
) -> list[BoardSection]:
    sections, title = list(_sections(arrange(accepted))), " ".join(title.split())
    script, style = ((_ASSETS / f"leaderboard.{kind}").read_text("utf-8") for kind in ("js", "css"))
    columns = (c for section in sections for table in section.tables for c in table.columns)
    page = render(
        "leaderboard.html",
        title=title,
        sections=sections,
        metrics=dict.fromkeys(
            find_metric(benchmark_of(c.scope).metrics, c.metric) for c in columns
        ),
        explained=explained,
        accepted=len(accepted),
        rejected=rejected,
        sort_value=sort_value,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        style=style,
    )
    write_text(folder / "index.html", page)
    spreadsheet = csv_text(_lines(sections), quoting=csv.QUOTE_NONNUMERIC)
    write_text(folder / "leaderboard.csv", BYTE_ORDER_MARK + spreadsheet)
    credits = notices(task for entry in accepted for task in entry.submission.tasks)
    header = {"title": title, "sdk": "static", "tags": ["leaderboard", TAG]}
    write_card(folder, "leaderboard.md", header, title=title, sections=sections, notices=credits)
    return sections


def _sections(boards: Sequence[Board]) -> Iterator[BoardSection]:
    for board in boards:
        family = [other for other in boards if other.family == board.family]
        number = 1 + next(index for index, other in enumerate(family) if other is board)
        differences = ", ".join(family[0].differences(board.conditions))
        reason = f"differs in: {differences}" if differences else "shares no task with it"
        tallies = {
            t: e.tallies[t] for e in board.entries for t in board.conditions if t in e.tallies
        }
        yield BoardSection(
            f"{board.family}-{number}",
            board.title if len(family) == 1 else f"{board.title}, table {number}",
            Tally([tally.columns[0] for tally in tallies.values()]).problems,
            board.stated(),
            board.warnings,
            f"Not comparable with table 1. It {reason}." if number > 1 else None,
            tables_of(board),
        )


def _lines(sections: Sequence[BoardSection]) -> Iterator[Sequence[object]]:
    counts = ("problems", "responses", *FLAGS)
    yield ["table", "name", "task", "metric", "value", "low", "high", *counts, "caveat"]
    rows = ((s, table, row) for s in sections for table in s.tables for row in table.rows)
    for section, table, row in rows:
        caveat = cell_text(as_text([*section.warnings, *row.caveats]))
        for column, cell in zip(table.columns, row.cells, strict=True):
            if cell is not None:
                tally = row.tallies[column.scope]
                names = section.anchor, cell_text(row.submission.name), column.scope, column.metric
                values = (round(value, 6) for value in (cell.value, cell.low, cell.high))
                counted = cell.problems, tally.responses, *map(tally.count, FLAGS)
                yield [*names, *values, *counted, caveat]
