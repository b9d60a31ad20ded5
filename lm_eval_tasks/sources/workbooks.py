"""Rows from an .xlsx file, with each cell read as the person who typed it meant it."""

import io
import re
import warnings
import zipfile
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection
from datetime import date, time, timedelta
from fractions import Fraction
from pathlib import Path
from typing import Any

from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.packaging.relationship import get_dependents, get_rels_path
from openpyxl.reader.drawings import find_images
from openpyxl.reader.excel import ExcelReader
from openpyxl.utils.escape import unescape
from openpyxl.worksheet._reader import WorksheetReader
from openpyxl.worksheet.cell_range import CellRange, MultiCellRange
from openpyxl.xml.constants import REL_NS

from lm_eval_tasks.sources import sheets
from lm_eval_tasks.sources.rows import Row, Spoilt, is_blank
from mathflow_models.errors import UserError

MAX_UNPACKED_BYTES = 2**29
_DRAWING = f"{REL_NS}/drawing"
_RAISED = {"superscript": "^", "subscript": "_"}
_PASTED = Spoilt(
    "a picture",
    "is pasted over the sheet, where it belongs to no cell. Save each picture as a file, and put "
    "its name in the image column",
)


def workbook_rows(path: Path, columns: Collection[str], sheet: str | None) -> list[Row]:
    """The rows of `sheet`, or else of the one visible sheet that has the most `columns`."""
    values, formulas = _open(path)
    grids = {name: _lines(values[name], formulas[name]) for name in _sheets(values, sheet, path)}
    headers = {name: sheets.find_header(grid, columns) for name, grid in grids.items() if grid}
    if not headers:
        return []
    name = _sheet_with_table(headers, path)
    place = f"{path.name}, sheet {name}, row"
    pictured = {f"{place} {number}" for number in _pictured_rows(values[name])}
    return [
        row.but(image=_PASTED) if row.where in pictured and row.get("image") is None else row
        for row in sheets.rows_under(headers[name].line, grids[name], place)
    ]


def _sheets(book: Any, wanted: str | None, path: Path) -> list[str]:
    """The names of the sheets to look in."""
    names = [page.title for page in book.worksheets]
    if wanted is None:
        return [name for name in names if book[name].sheet_state == "visible"]
    if wanted not in names:
        raise UserError(f"{path} has no sheet {wanted!r}. It has {', '.join(names)}.")
    return [wanted]


def _sheet_with_table(headers: dict[str, sheets.Header], path: Path) -> str:
    # Two known columns make a table, even where another sheet has further, optional ones.
    enough = min(2, max(header.known for header in headers.values()))
    names = [name for name, header in headers.items() if header.known >= enough]
    if len(names) > 1 and enough > 0:
        raise UserError(
            f"{path} has several sheets with such columns: {', '.join(names)}. Name one, "
            f"as in '{path}#{names[0]}'."
        )
    return names[0]


class _CellReader(ExcelReader):
    """Reads only a sheet's cells, merged ranges and pictures.

    The library's own reader makes an object for each position that a merged range or a link
    covers, and a whole column has a million.
    """

    def read_worksheets(self) -> None:
        for sheet, relation in self.parser.find_sheets():
            if relation.target not in self.valid_files or "chartsheet" in relation.Type:
                continue
            page = self.wb.create_sheet(sheet.name)
            page.sheet_state = sheet.state
            with self.archive.open(relation.target) as source:
                settings = (self.shared_strings, self.data_only, self.rich_text)
                reader = WorksheetReader(page, source, *settings)
                reader.bind_cells()
            merged = reader.parser.merged_cells.mergeCell if reader.parser.merged_cells else []
            page.merged_cells = MultiCellRange([CellRange(cells.ref) for cells in merged])
            relations = get_rels_path(relation.target)  # type: ignore[no-untyped-call]
            if relations in self.valid_files:
                for drawing in get_dependents(self.archive, relations).find(_DRAWING):
                    for picture in find_images(self.archive, drawing.target)[1]:
                        page.add_image(picture, picture.anchor)


def _open(path: Path) -> tuple[Any, Any]:
    """The workbook twice: with the results of formulas, and with the formulas themselves."""
    try:
        file = io.BytesIO(path.read_bytes())
        if sum(entry.file_size for entry in zipfile.ZipFile(file).infolist()) > MAX_UNPACKED_BYTES:
            raise ValueError(f"it unpacks to more than {MAX_UNPACKED_BYTES >> 20} MB")
        with warnings.catch_warnings(action="ignore"):  # About styles and extensions.
            values = _CellReader(file, data_only=True, rich_text=True)
            values.read()
            formulas = _CellReader(file)
            formulas.read()
            return values.wb, formulas.wb
    except Exception as error:  # The zip, XML and workbook readers' errors share no base class.
        raise UserError(
            f"Cannot read {path} as a workbook: {error}. Save it again as .xlsx without a "
            "password, or as CSV."
        ) from error


def _lines(values: Any, formulas: Any) -> list[sheets.SheetLine]:
    """The lines of a sheet that hold anything, in the columns that do."""
    grid: dict[int, dict[int, Any]] = defaultdict(dict)
    # The public iterators make a cell for every position up to the last formatted one.
    for (row, column), cell in values._cells.items():
        value = _value(cell, formulas.cell(row, column))
        if not is_blank(value):
            grid[row][column] = value
    rows = sorted(grid)
    for merged in values.merged_cells.ranges:
        value = grid.get(merged.min_row, {}).get(merged.min_col)
        for row in rows[bisect_left(rows, merged.min_row) : bisect_right(rows, merged.max_row)]:
            # Some programs keep the values that merging hid.
            columns = range(merged.min_col, merged.max_col + 1)
            grid[row] = {n: cell for n, cell in grid[row].items() if n not in columns}
            # A cell merged downwards belongs to each of its rows.
            if value is not None:
                grid[row][merged.min_col] = value
    used = sorted({column for cells in grid.values() for column in cells})
    return [
        sheets.SheetLine(row, [grid[row].get(n, "") for n in used])
        for row in sorted(grid)
        if grid[row]
    ]


def _value(cell: Any, source: Any) -> Any:
    """What was typed into a cell. `source` is the same cell, read with its formula."""
    value = cell.value
    if value is None:
        # The library also gives None for a formula whose result is the empty text.
        if source.data_type == "f" and cell.data_type != "str":
            formula = getattr(source.value, "text", source.value)
            cause = "is a formula without a stored result. Open the file and save it again"
            return Spoilt(str(formula), cause)
        return None
    if isinstance(value, date | time | timedelta):
        return Spoilt(str(value).removesuffix(" 00:00:00"), sheets.AS_DATE)
    if isinstance(value, bool):
        return value
    if isinstance(value, int | float):
        return _number(value, cell.number_format)
    text = unescape(
        "".join(map(_formatted_text, value)) if isinstance(value, CellRichText) else value
    )
    if cell.data_type == "e" or sheets.ERROR_VALUE.fullmatch(text):
        return Spoilt(text, sheets.AS_ERROR)
    if sheets.fills_a_cell(text) or sheets.fills_a_cell(str(value)):
        return Spoilt(text, sheets.AS_CUT)
    return text


def _number(value: float, shown_as: str) -> str:
    """A number as it was typed, to the 15 digits that a spreadsheet keeps.

    Typing 50% stores 0.5, and only the format tells.
    """
    # Quoted text, escaped characters and colours are only decoration.
    shown_as = re.sub(r'"[^"]*"|\\.|\[[^\]]*\]', "", shown_as)
    if "%" in shown_as:
        return f"{value * 100:.15g}%"
    if re.search(r"[?#]/[?#\d]", shown_as):
        fraction = Fraction(value).limit_denominator(10_000)
        if abs(fraction - value) < 1e-12:
            return str(fraction)
    if re.fullmatch("0+", shown_as) and isinstance(value, int):
        return str(value).zfill(len(shown_as))
    return str(value) if isinstance(value, int) else f"{value:.15g}"


def _formatted_text(run: str | TextBlock) -> str:
    """A run of rich text, with its position as LaTeX. Without that, x² would read as x2."""
    mark = _RAISED.get(run.font.vertAlign or "") if isinstance(run, TextBlock) else None
    return f"{mark}{{{run}}}" if mark else str(run)


def _pictured_rows(page: Any) -> set[int]:
    corners = (getattr(picture.anchor, "_from", None) for picture in page._images)
    return {corner.row + 1 for corner in corners if corner}
