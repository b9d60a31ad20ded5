"""A document's tables as one CSV file, with a line for each cell."""

from lm_eval_tasks.report.document import Cell, Document, Dollars, Quoted, Row, Table, column_name
from lm_eval_tasks.runs.escaping import BYTE_ORDER_MARK, cell_text, csv_text
from lm_eval_tasks.runs.intervals import Estimate

FIELDS = ("table", "run", "row", "column", "value", "low", "high", "problems", "caveats")


def spreadsheet(document: Document) -> str:
    lines = [["warnings", "", "", "", *_values(warning), ""] for warning in document.warnings]
    for table in document.tables:
        for row in table.rows:
            names = [table.key, cell_text(row.run), cell_text(" / ".join(row.labels))]
            lines += (
                [*names, cell_text(column_name(column)), *_values(cell), caveats_cell(table, row)]
                for column, cell in row.cells.items()
                if cell is not None
            )
    return BYTE_ORDER_MARK + csv_text([FIELDS, *lines])


def caveats_cell(table: Table, row: Row) -> str:
    """A title does not travel with a line, but who made the labels must."""
    labelled = ["model-labelled"] * ("model-labelled" in table.title)
    return cell_text("; ".join([*row.caveats, *labelled]))


def _values(cell: Cell) -> list[object]:
    if isinstance(cell, Estimate):
        return [*(round(end, 12) + 0.0 for end in (cell.value, cell.low, cell.high)), cell.problems]
    if isinstance(cell, Quoted | Dollars):
        return ["unknown" if cell.value is None else round(cell.value, 12), "", "", ""]
    return [cell_text(cell) if isinstance(cell, str) else cell, "", "", ""]
