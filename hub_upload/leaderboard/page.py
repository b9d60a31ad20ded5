"""Write the page, its Space card, and the same numbers as CSV."""

import base64
import csv
import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.resources import files
from itertools import groupby
from pathlib import Path

from hub_upload.cards import TAG, render, write_card
from hub_upload.folder import write_text
from hub_upload.leaderboard.boards import Board, arrange
from hub_upload.leaderboard.intake import Rejection
from hub_upload.leaderboard.rankings import FAULTS, Ranking, rankings_of, sort_value
from hub_upload.results import CheckedSubmission, Tally, notices
from lm_eval_tasks.core.caveats import as_text, explained
from lm_eval_tasks.runs.escaping import BYTE_ORDER_MARK, cell_text, csv_text
from lm_eval_tasks.runs.intervals import Estimate

_ASSETS = files("hub_upload") / "assets"


@dataclass(frozen=True)
class BoardSection:
    """One board as the page shows it."""

    board: Board
    anchor: str
    title: str
    problems: int
    apart: str | None
    """Why it is not ranked with its benchmark's first board."""
    tables: Sequence[Ranking]


def write_site(
    folder: Path, title: str, accepted: Sequence[CheckedSubmission], rejected: Sequence[Rejection]
) -> list[BoardSection]:
    """Write `index.html`, `leaderboard.csv` and `README.md`, and return the page's sections."""
    title = " ".join(title.split())
    sections = list(_sections(arrange(accepted)))
    tables = [table for section in sections for table in section.tables]
    script = (_ASSETS / "leaderboard.js").read_text("utf-8")
    page = render(
        "leaderboard.html",
        title=title,
        sections=sections,
        metrics=dict.fromkeys(metric for table in tables for metric in table.metrics.values()),
        faults=FAULTS,
        explained=explained,
        accepted=len(accepted),
        rejected=rejected,
        sort_value=sort_value,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        style=(_ASSETS / "leaderboard.css").read_text("utf-8"),
    )
    write_text(folder / "index.html", page)
    spreadsheet = csv_text(_line_for_each_score(sections), quoting=csv.QUOTE_NONNUMERIC)
    write_text(folder / "leaderboard.csv", BYTE_ORDER_MARK + spreadsheet)
    credits = notices(task for entry in accepted for task in entry.submission.tasks)
    header = {"title": title, "sdk": "static", "tags": ["leaderboard", TAG]}
    write_card(folder, "leaderboard.md", header, title=title, sections=sections, notices=credits)
    return sections


def _sections(boards: Sequence[Board]) -> Iterator[BoardSection]:
    for family, grouped in groupby(boards, key=lambda board: board.family):
        own = list(grouped)
        for number, board in enumerate(own, start=1):
            yield BoardSection(
                board,
                anchor=f"{family}-{number}",
                title=board.title if len(own) == 1 else f"{board.title}, table {number}",
                problems=_problems(board),
                apart=_why_apart(board, own[0]) if number > 1 else None,
                tables=rankings_of(board),
            )


def _problems(board: Board) -> int:
    """How many problems its tasks have. The versions of one count once."""
    tallies = {t: e.tallies[t] for e in board.entries for t in board.conditions if t in e.tallies}
    return Tally([tally.columns[0] for tally in tallies.values()]).problems


def _why_apart(board: Board, first: Board) -> str:
    differences = first.differences(board)
    reason = f"differs in: {', '.join(differences)}" if differences else "shares no task with it"
    return f"Not comparable with table 1. It {reason}."


def _line_for_each_score(sections: Sequence[BoardSection]) -> Iterator[Sequence[object]]:
    """Unlike a report's CSV, it names tasks and metrics as lm-eval does, and counts faults."""
    faults = [fault.name for fault in FAULTS.values()]
    counts = ["problems", "responses", *faults]
    yield ["table", "name", "task", "metric", "value", "low", "high", *counts, "caveat"]
    for section in sections:
        warnings = section.board.warnings
        rows = ((table, row) for table in section.tables for row in table.rows)
        for table, row in rows:
            caveats = cell_text(as_text([*warnings, *row.caveats]))
            for column, metric in table.metrics.items():
                cell = row.cells[column]
                if not isinstance(cell, Estimate):
                    continue
                scope = column[0]
                tally = row.entry.tallies[scope]
                names = [section.anchor, cell_text(row.run), scope, metric.name]
                values = [round(value, 6) for value in (cell.value, cell.low, cell.high)]
                counted = [cell.problems, tally.responses, *map(tally.count, faults)]
                yield [*names, *values, *counted, caveats]
