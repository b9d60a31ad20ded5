"""A paper's table as Markdown, and as CSV with a row for each model."""

from collections.abc import Sequence

from lm_eval_tasks.report.document import SIGNATURE, Cell, column_name, figure
from lm_eval_tasks.report.paper import Entry, Sheet
from lm_eval_tasks.report.writers.markdown import grid
from lm_eval_tasks.report.writers.spreadsheet import caveats_cell
from lm_eval_tasks.runs.escaping import BYTE_ORDER_MARK, cell_text, csv_text, markdown_text

CAVEATS = "Caveats from lm-eval-mathflow"
"""The last heading, by which the file is known to be ours."""


def paper_markdown(sheets: Sequence[Sheet]) -> str:
    blocks = [f"<!-- {SIGNATURE} -->"]
    for sheet in sheets:
        rows = (map(_entry, (*each.names, *each.figures)) for each in sheet.lines)
        notes = " ".join(_mark(note) + markdown_text(note.text) for note in sheet.notes)
        blocks += [markdown_text(sheet.caption), grid(sheet.table, sheet.names, rows), notes]
    return "\n\n".join(filter(None, blocks)) + "\n"


def paper_spreadsheet(sheets: Sequence[Sheet]) -> str:
    [sheet] = sheets
    table = sheet.table
    names = [sheet.names[0] or "Of", *sheet.names[1:], *map(column_name, table.columns)]
    lines = [[*map(cell_text, names), CAVEATS]]
    for row in (each.row for each in sheet.lines):
        figures = [_value(row.cells.get(column)) for column in table.columns]
        lines.append([*map(cell_text, (row.run, *row.labels)), *figures, caveats_cell(table, row)])
    return BYTE_ORDER_MARK + csv_text(lines)


def _value(cell: Cell) -> str:
    if cell is None or isinstance(cell, str):
        return cell_text(cell or "")
    return figure(cell).replace("−", "-").replace("+", "").replace(",", "")


def _entry(entry: Entry) -> str:
    is_number = entry.text.lstrip("+−").replace(".", "").isdigit()
    text = entry.text if is_number else markdown_text(entry.text)
    return (f"**{text}**" if entry.bold else text) + _mark(entry)


def _mark(entry: Entry) -> str:
    return f"<sup>{markdown_text(entry.mark)}</sup>" if entry.mark else ""
