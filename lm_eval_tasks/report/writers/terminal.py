"""A document on the terminal."""

from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from lm_eval_tasks.report.document import (
    Cell,
    Document,
    Row,
    Table,
    by_run,
    figure,
    interval,
    shared_caveats,
)
from lm_eval_tasks.runs.escaping import one_line
from lm_eval_tasks.runs.intervals import Difference
from mathflow_models.text.terminal import printable

# Lines that go to a file or a pipe should not wrap.
_PIPED_WIDTH = 1000


def print_document(document: Document, *, tables: bool) -> None:
    """The warnings and findings, and with `tables` those too, but not the one on provenance."""
    console = Console()
    if not console.is_terminal:
        console.width = _PIPED_WIDTH
    # All goes out as `Text`, in which rich reads no markup.
    for warning in document.warnings:
        console.print(Text(_line(warning), "yellow"))
    for section in document.sections:
        for table in section.tables if tables and section.key != "origin" else ():
            _print_table(console, table)
        for run, common, findings in by_run(section.findings):
            console.print(Text.assemble("\n", (_line(run), "bold"), _beside(common)))
            for finding in findings:
                own = _beside([caveat for caveat in finding.caveats if caveat not in common])
                console.print(Text.assemble(_line(f"{finding.topic}: {finding.sentence}"), own))
    if tables and (reading := document.reading(intervals_of_scores=False)):
        console.print(Text(f"\n{reading}", "dim"))


def _print_table(console: Console, table: Table) -> None:
    console.print(Text(f"\n{_line(table.title)}", "bold underline"))
    if len({row.run for row in table.shown}) == len(table.shown) > 1:
        _print_rows(console, table, table.shown, "")
    else:
        for run, _, rows in by_run(table.shown):
            _print_rows(console, table, rows, run)
    console.print(Text(printable(table.note.strip()), "dim"))


def _print_rows(console: Console, table: Table, rows: Sequence[Row], run: str) -> None:
    """What does not fit a narrow screen, a row's own run and caveats, goes in footnotes."""
    common = shared_caveats(rows)
    if common or run:
        console.print(Text.assemble((_line(run) or "All runs", "bold"), _beside(common)))
    grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=0)
    for label in table.labels:
        grid.add_column(Text(_line(label)), overflow="fold")
    for column in table.columns:
        name = Text("\n".join(map(_line, filter(None, column))))
        grid.add_column(name, justify="left" if table.is_text(column) else "right", overflow="fold")
    notes: dict[str, int] = {}
    for row in rows:
        own = [row.run] * (not run) + [caveat for caveat in row.caveats if caveat not in common]
        number = notes.setdefault("; ".join(own), len(notes) + 1) if own else None
        cells = [*map(_line, row.labels), *(_cell(row.cells.get(c)) for c in table.columns)]
        grid.add_row(*map(Text, cells), *([Text(f"({number})", "yellow")] if number else []))
    console.print(grid)
    for note, number in notes.items():
        console.print(Text(f"({number}) {_line(note)}", "yellow"))


def _beside(caveats: Sequence[str]) -> Text:
    return Text(f" ({_line('; '.join(caveats))})" if caveats else "", "yellow")


def _cell(cell: Cell) -> str:
    # Without its space, an interval moves to the next line whole.
    ends = interval(cell).replace(" ", "") if isinstance(cell, Difference) else ""
    return f"{figure(cell)} {ends}".strip()


def _line(text: str) -> str:
    return one_line(printable(text))
