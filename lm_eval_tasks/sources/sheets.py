"""Rows from a grid of cells, and the grid of a CSV or TSV file."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice, takewhile, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from lm_eval_tasks.sources.rows import MAX_FIELD_CHARACTERS, Row, Spoilt, field_name, is_blank
from lm_eval_tasks.sources.text import read_text
from mathflow_models.errors import UserError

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
_DELIMITERS = ",;\t|"
# No number, date or error value that a spreadsheet shows is longer.
_LONGEST_CONVERTED = 40


class SheetLine(NamedTuple):
    """One line of a sheet or a CSV file."""

    number: int
    cells: Sequence[Any]


class Header(NamedTuple):
    """The line that names a table's columns."""

    line: SheetLine
    known: int
    """How many of its names the caller knows."""


_NO_HEADER = Header(SheetLine(0, []), known=0)


def find_header(lines: Iterable[SheetLine], columns: Collection[str]) -> Header:
    """The first line that names the most `columns`. Titles may stand above it."""
    wanted = set(map(field_name, columns))
    candidates = (
        Header(line, known=len(wanted.intersection(map(field_name, line.cells))))
        for line in islice(lines, _LINES_ABOVE_HEADER + 1)
    )
    return max(candidates, key=lambda header: header.known, default=_NO_HEADER)


def rows_under(header: SheetLine, lines: Sequence[SheetLine], place: str) -> Iterator[Row]:
    """The rows below a header. `place` says where a line is, but for its number."""
    names = [str(name).strip() for name in header.cells]
    totals = {line.number for line in takewhile(_is_total, reversed(lines))}
    for number, cells in lines:
        # Files that were joined end to end repeat their header.
        if number <= header.number or list(cells) == list(header.cells):
            continue
        fields: dict[str, Any] = {}
        for name, cell in zip_longest(names, cells, fillvalue=""):
            if not name:
                continue
            if name not in fields:
                fields[name] = cell
            elif fields[name] != cell:
                raise UserError(
                    f"{place} {header.number}: two columns are headed {name!r}. Rename or remove "
                    "one."
                )
        row = Row(fields, f"{place} {number}")
        if number in totals:
            row.fault = "it is a row of totals, and no record. Remove it"
        yield row


def _is_total(line: SheetLine) -> bool:
    """Whether a line has one word such as Total, and beside it only numbers."""
    cells = [str(cell).strip() for cell in line.cells if not is_blank(cell)]
    words = [cell for cell in cells if not _FIGURE.fullmatch(cell)]
    return len(words) == 1 and _TOTAL.fullmatch(words[0]) is not None


def csv_rows(path: Path, columns: Collection[str]) -> list[Row]:
    """The rows of a CSV or TSV file. `columns` tell its header, and that tells its delimiter."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_FIELD_CHARACTERS))
    text = read_text(path).rstrip("\x1a")
    delimiters = _DELIMITERS
    if stated := re.match(r'"?sep=(.)"?(?=\n)', text):
        delimiters = stated[1]
        text = text[stated.end() :]  # The line break stays, so that lines keep their numbers.
    delimiter, header = _delimiter_and_header(text, delimiters, columns)
    lines = []
    for number, cells in _all_lines(text, delimiter, path):
        surplus = cells[len(header.cells) :]
        if number > header.number and not all(map(is_blank, surplus)):
            raise UserError(
                f"{path}, line {number}: {len(cells)} cells under {len(header.cells)} headings "
                f"({', '.join(header.cells)[:200]}). The header must name every column, and a cell "
                f"that holds {delimiter!r} needs quotes."
            )
        lines.append(SheetLine(number, [_checked_cell(cell, cells, delimiter) for cell in cells]))
    return list(rows_under(header, lines, f"{path.name}, line"))


def _delimiter_and_header(
    text: str, delimiters: str, columns: Collection[str]
) -> tuple[str, SheetLine]:
    """The delimiter under which a line names the most `columns`, or else has the most cells.

    `csv.Sniffer` and clevercsv judge by the body, which in mathematics is full of commas and bars.
    Both choose wrongly for some well-formed tables.
    """
    headers = {}
    for delimiter in delimiters:
        start = io.StringIO(text[: 2**16])
        reader = csv.reader(start, delimiter=delimiter, skipinitialspace=True)
        try:
            headers[delimiter] = find_header(_filled_lines(reader), columns)
        except csv.Error:
            headers[delimiter] = _NO_HEADER
    best = max(headers, key=lambda mark: (headers[mark].known, len(headers[mark].line.cells)))
    return best, headers[best].line


def _all_lines(text: str, delimiter: str, path: Path) -> list[SheetLine]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        return list(_filled_lines(reader))
    except csv.Error as error:
        raise UserError(
            f"{path}, line {reader.line_num}: not valid CSV ({error}). A cell that starts with a "
            "quote must end with one, and double those inside it."
        ) from error


def _filled_lines(reader: Any) -> Iterator[SheetLine]:
    for cells in reader:
        if not all(map(is_blank, cells)):
            yield SheetLine(reader.line_num, cells)


def _checked_cell(cell: str, line: Sequence[str], delimiter: str) -> str:
    """The cell, or a `Spoilt` if a spreadsheet seems to have changed what was typed."""
    text = cell.strip()
    if len(text) > _LONGEST_CONVERTED:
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
    """Whether a text is exactly as long as a cell allows, and so was probably cut off.

    Spreadsheets count in UTF-16, and the libraries that write them in characters.
    """
    return _FULL_CELL in (len(text), len(text.encode("utf-16-le", "replace")) // 2)
