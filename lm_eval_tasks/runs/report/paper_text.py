"""A paper's table as Markdown, and as CSV with a row for each model."""

import csv
import io
from collections.abc import Sequence

from lm_eval_tasks.runs.escaping import BYTE_ORDER_MARK, cell_text, markdown_text
from lm_eval_tasks.runs.report.document import SIGNATURE, Cell, column_name, figure
from lm_eval_tasks.runs.report.markdown import line
from lm_eval_tasks.runs.report.paper import Entry, Sheet

CAVEATS = "Caveats from lm-eval-mathflow"
"""The last heading, by which the file is known to be ours."""


def paper_markdown(sheets: Sequence[Sheet]) -> str:
    blocks = [f"<!-- {SIGNATURE} -->"]
    for sheet in sheets:
        table = sheet.table
        headings = map(markdown_text, [*sheet.names, *map(column_name, table.columns)])
        sides = ["---" if table.is_text(column) else "--:" for column in table.columns]
        rows = [line(headings), line(["---"] * len(sheet.names) + sides)]
        rows += [line(map(_entry, (*each.names, *each.figures))) for each in sheet.lines]
        notes = " ".join(_mark(note) + markdown_text(note.text) for note in sheet.notes)
        blocks += [markdown_text(sheet.caption), "\n".join(rows), notes]
    return "\n\n".join(filter(None, blocks)) + "\n"


def paper_spreadsheet(sheets: Sequence[Sheet]) -> str:
    [sheet] = sheets
    table = sheet.table
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    names = [sheet.names[0] or "Of", *sheet.names[1:], *map(column_name, table.columns)]
    writer.writerow([*map(cell_text, names), CAVEATS])
    for row in (each.row for each in sheet.lines):
        figures = [_value(row.cells.get(column)) for column in table.columns]
        said = [*row.caveats, *["model-labelled"] * ("model-labelled" in table.title)]
        writer.writerow(
            [*map(cell_text, (row.run, *row.labels)), *figures, cell_text("; ".join(said))]
        )
    return BYTE_ORDER_MARK + text.getvalue()


def _value(cell: Cell) -> str:
    if cell is None or isinstance(cell, str):
        return cell_text(cell or "")
    return figure(cell).replace("−", "-").replace("+", "").replace(",", "")


def _entry(entry: Entry) -> str:
    text = (
        entry.text
        if entry.text.lstrip("+−").replace(".", "").isdigit()
        else markdown_text(entry.text)
    )
    return (f"**{text}**" if entry.bold else text) + _mark(entry)


def _mark(entry: Entry) -> str:
    return f"<sup>{markdown_text(entry.mark)}</sup>" if entry.mark else ""
