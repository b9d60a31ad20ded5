"""A document's tables as one CSV file, with a line for each cell."""

import csv
import io

from lm_eval_tasks.runs.intervals import Estimate
from lm_eval_tasks.runs.report.document import Cell, Document, column_name, one_line

FIELDS = ("table", "run", "row", "column", "value", "low", "high", "problems", "caveats")


def spreadsheet(document: Document) -> str:
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerow(FIELDS)
    for warning in document.warnings:
        writer.writerow(["warnings", "", "", "", *_values(warning), ""])
    for table in (table for section in document.sections for table in section.tables):
        for row in table.rows:
            # A title does not travel with a line, but who made the labels must.
            labelled = ["model-labelled"] * ("model-labelled" in table.title)
            names = [table.key, _text(row.run), _text(" / ".join(row.labels))]
            caveats = _text("; ".join([*row.caveats, *labelled]))
            writer.writerows(
                [*names, _text(column_name(column)), *_values(cell), caveats]
                for column, cell in row.cells.items()
                if cell is not None
            )
    return text.getvalue()


def _values(cell: Cell) -> list[object]:
    if isinstance(cell, Estimate):
        return [*(round(end, 12) + 0.0 for end in (cell.value, cell.low, cell.high)), cell.problems]
    return [_text(cell) if isinstance(cell, str) else cell, "", "", ""]


def _text(text: str) -> str:
    """Spreadsheets run a cell that starts like a formula, unless an apostrophe comes first."""
    text = one_line(text)
    return f"'{text}" if text.startswith(tuple("=+-@＝＋－＠")) else text
