"""A document's tables as one CSV file, with a line for each cell."""

import csv
import io

from lm_eval_tasks.runs.escaping import BYTE_ORDER_MARK, cell_text
from lm_eval_tasks.runs.intervals import Estimate
from lm_eval_tasks.runs.report.document import Cell, Document, Dollars, Quoted, column_name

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
            names = [table.key, cell_text(row.run), cell_text(" / ".join(row.labels))]
            caveats = cell_text("; ".join([*row.caveats, *labelled]))
            writer.writerows(
                [*names, cell_text(column_name(column)), *_values(cell), caveats]
                for column, cell in row.cells.items()
                if cell is not None
            )
    return BYTE_ORDER_MARK + text.getvalue()


def _values(cell: Cell) -> list[object]:
    if isinstance(cell, Estimate):
        return [*(round(end, 12) + 0.0 for end in (cell.value, cell.low, cell.high)), cell.problems]
    if isinstance(cell, Quoted | Dollars):
        return ["unknown" if cell.value is None else round(cell.value, 12), "", "", ""]
    return [cell_text(cell) if isinstance(cell, str) else cell, "", "", ""]
