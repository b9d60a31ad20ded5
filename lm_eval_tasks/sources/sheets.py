"""Rows from a grid of cells, and the grid of a CSV or TSV file."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice, takewhile
from pathlib import Path
from typing import Any

from lm_eval_tasks.sources.rows import MAX_FIELD_CHARACTERS, Row, Spoilt, field_name, is_blank
from lm_eval_tasks.sources.text import read_text
from mathflow_models.errors import UserError

Line = tuple[int, Sequence[Any]]
"""A line's number in its file, and its cells."""

_FULL_CELL = 32_767
AS_CUT = "fills its cell, so the spreadsheet has cut it off. Use JSON Lines"
AS_DATE = (
    "looks like a fraction or ratio that a spreadsheet turned into a date or time. Format the "
    "column as Text, type the value again, and save as .xlsx"
)
AS_ERROR = "is a spreadsheet's error value. Repair its formula, or type the value"
ERROR_VALUE = re.compile(
    r"#(?:N/A|NV|(?:DIV/0|VALUE|WERT|REF|NUM|NULL|SPILL|CALC|ERROR)!|NAME\?|#{3,})"
)
_MONTH = "(?:Jan|Feb|M[aä]r|Mrz|Apr|Ma[iy]|Jun|Jul|Aug|Sep|O[ck]t|Nov|De[cz])"
_DATE = re.compile(
    rf"\d\d?(?:-|\. ){_MONTH}(?:-\d\d)?|{_MONTH}-\d\d|\d\d?月\d\d?日|\d\d?/\d\d?/20\d\d"
    r"|20\d\d-\d\d-\d\d 00:00:00|\d\d?:\d\d:00(?: [AP]M)?"
)
# A fraction gets the year in which it was typed, or else is a month and year and gets the day 1.
_OLD_DATE = re.compile(r"(?:(?!0?1/)\d\d?/){2}200\d")
_ROUNDED = re.compile(r"-?\d[.,]\d{1,5}E\+(?:1[1-9]|[2-9]\d)")
_DECIMAL_COMMA = re.compile(r"[-−+]?(?:\d+|\d{1,3}(?:[. \xa0\u202f]\d{3})+),\d+(?:E[-+]\d+|\s?%)?")
_TOTAL = re.compile(
    r"(?i)(?:(?:grand |sub)?totals?|sum|summe|gesamt|average|mean|overall|accuracy"
    r"|[合总小]计|平均值?)\s*[:：]?"
)
_FIGURE = re.compile(r"[-+−]?[\d.,/ ]+(?:E[-+]\d+)?%?|=.*")
_LINES_ABOVE_HEADER = 30


def find_header(lines: Iterable[Line], columns: Collection[str]) -> tuple[int, Line]:
    """The first line that names the most `columns`, and their count. Titles may stand above."""
    wanted = set(map(field_name, columns))
    counted = (
        (len(wanted.intersection(map(field_name, cells))), (number, cells))
        for number, cells in islice(lines, _LINES_ABOVE_HEADER + 1)
    )
    return max(counted, key=lambda entry: entry[0], default=(0, (0, [])))


def filled(lines: Iterable[Line]) -> Iterator[Line]:
    return (line for line in lines if not all(map(is_blank, line[1])))


def rows_under(header: Line, lines: Sequence[Line], place: str) -> Iterator[Row]:
    """The rows below a header. `place` says where a line is, but for its number."""
    names = [str(name).strip() for name in header[1]]
    totals = {number for number, _ in takewhile(_is_total, reversed(lines))}
    for number, cells in lines:
        if number <= header[0] or list(cells) == list(header[1]):  # Files joined end to end.
            continue
        fields: dict[str, Any] = {}
        for name, cell in zip(names, [*cells, *[""] * len(names)], strict=False):
            if name and fields.setdefault(name, cell) != cell:
                raise UserError(
                    f"{place} {header[0]}: two columns are headed {name!r}. Rename or remove one."
                )
        row = Row(fields, f"{place} {number}")
        if number in totals:
            row.fault = "it is a row of totals, and no record. Remove it"
        yield row


def _is_total(line: Line) -> bool:
    """Whether a line has one word such as Total, and beside it only numbers."""
    cells = [str(cell).strip() for cell in line[1] if not is_blank(cell)]
    words = [cell for cell in cells if not _FIGURE.fullmatch(cell)]
    return len(words) == 1 and _TOTAL.fullmatch(words[0]) is not None


def csv_rows(path: Path, columns: Collection[str]) -> list[Row]:
    text = read_text(path).rstrip("\x1a")
    stated = re.match(r'"?sep=(.)"?\n', text)
    text = text[stated.end() - 1 :] if stated else text
    csv.field_size_limit(max(csv.field_size_limit(), MAX_FIELD_CHARACTERS))
    headers = {mark: _header(text, mark, columns) for mark in (stated[1] if stated else ",;\t|")}
    delimiter = max(headers, key=lambda mark: (headers[mark][0], len(headers[mark][1][1])))
    header = headers[delimiter][1]
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    lines: list[Line] = []
    try:
        lines += filled((reader.line_num, cells) for cells in reader)
    except csv.Error as error:
        raise UserError(
            f"{path}, line {reader.line_num}: not valid CSV ({error}). A cell that starts with a "
            "quote must end with one, and double those inside it."
        ) from error
    for number, cells in lines:
        if number > header[0] and any(map(str.strip, cells[len(header[1]) :])):
            raise UserError(
                f"{path}, line {number}: {len(cells)} cells under {len(header[1])} headings "
                f"({', '.join(header[1])[:200]}). The header must name every column, and a cell "
                f"that holds {delimiter!r} needs quotes."
            )
    checked = [(number, [_cell(c, cells, delimiter) for c in cells]) for number, cells in lines]
    return list(rows_under(header, checked, f"{path.name}, line"))


def _header(text: str, delimiter: str, columns: Collection[str]) -> tuple[int, Line]:
    reader = csv.reader(io.StringIO(text[: 2**16]), delimiter=delimiter, skipinitialspace=True)
    with suppress(csv.Error):
        return find_header(filled((reader.line_num, cells) for cells in reader), columns)
    return 0, (0, [])


def _cell(cell: str, line: Sequence[str], delimiter: str) -> str:
    """A CSV file holds what the spreadsheet showed, which is not always what was typed."""
    if len(text := cell.strip()) > 40:
        return cell
    if protected := re.fullmatch(r'="([^"]*)"', text):
        return protected[1]
    if ERROR_VALUE.fullmatch(text):
        return Spoilt(text, AS_ERROR)
    if _DATE.fullmatch(text) and not _is_true_date(text, line):
        return Spoilt(text, AS_DATE)
    if _ROUNDED.fullmatch(text):
        return Spoilt(text, "is a long number that a spreadsheet has rounded. Save as .xlsx")
    if delimiter == ";" and _DECIMAL_COMMA.fullmatch(text):
        return Spoilt(
            text,
            "may have a decimal comma, as files with semicolons do. Save as .xlsx, or write a "
            "number with a point and a list with a space after each comma",
        )
    return cell


def _is_true_date(text: str, line: Sequence[str]) -> bool:
    """Whether a date or time was typed so, and is no fraction or ratio that became one."""
    # A spreadsheet converts only whole cells, so a list of options or a question is a witness.
    quoted = re.compile(rf"(?<![\w/:-]){re.escape(text)}(?![\w/:-])")
    is_quoted = any(quoted.search(cell) for cell in line if not _DATE.fullmatch(cell.strip()))
    return is_quoted or _OLD_DATE.fullmatch(text) is not None


def fills_a_cell(text: str) -> bool:
    """Spreadsheets count in UTF-16, and the libraries that write them in characters."""
    return _FULL_CELL in (len(text), len(text.encode("utf-16-le", "replace")) // 2)
