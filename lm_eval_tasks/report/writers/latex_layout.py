"""Decide how a table is fitted to a LaTeX page, by counting characters."""

import math
import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from lm_eval_tasks.report.document import Column, Table, figure

# In characters of small type: one column of two, and the most that still shrinks legibly.
_COLUMN_WIDTH = 58
_PAGE_WIDTH = 116
# In characters: where a paper's table breaks a shared heading, a column's own, and a row's name.
_SHARED_HEADING_WIDTH = 10
_HEADING_WIDTH = 8
_NAME_WIDTH = 26
# A float cannot break across pages. A report's rows are higher, as they have intervals.
_REPORT_ROWS = 18
_PAPER_LINES = 38
_LINES_OF_HEADINGS = 3
_FEWEST_ROWS = 4


@dataclass(frozen=True)
class Layout:
    """How one table is cut up and wrapped. The defaults are a report's, which wraps nothing."""

    panels: Sequence[Sequence[Column]]
    """The columns in parts that stand one below another, each with the rows' names."""
    rows_per_float: int = _REPORT_ROWS
    environment: str = "table"
    placement: str = "htbp"
    type_size: str = ""
    is_grouped: bool = False
    """Whether a run's name stands across the table above its rows, which saves a column."""
    shared_heading_width: int | None = None
    heading_width: int | None = None
    name_width: int | None = None


def layout_of(table: Table) -> Layout:
    """A report's table shrinks to any size, but a paper's must stay legible."""
    if not table.paper:
        return Layout([table.columns])
    runs = [row.run for row in table.shown if not row.baseline]
    is_grouped = bool(table.labels) and len(set(runs)) < len(runs)
    names_width = _width_of_names(table, is_grouped)
    panels = _panels(table, _PAGE_WIDTH - names_width)
    width = names_width + max(_width_of_columns(table, panel) for panel in panels)
    return Layout(
        panels,
        rows_per_float=max(_PAPER_LINES // len(panels) - _LINES_OF_HEADINGS, _FEWEST_ROWS),
        environment="table*" if width > _COLUMN_WIDTH else "table",
        placement="tp",
        type_size=r"\small\setlength{\tabcolsep}{3.5pt}",
        is_grouped=is_grouped,
        shared_heading_width=_SHARED_HEADING_WIDTH,
        heading_width=_HEADING_WIDTH,
        name_width=_NAME_WIDTH,
    )


def wrapped(text: str, width: int | None) -> list[str]:
    """A text's lines. A model's name may also break after a plus or a slash."""
    if width is None or len(text) <= width:
        return [text]
    # textwrap breaks at spaces. A NUL tells those that are added here, and must go again.
    breakable = re.sub("[+/]", "\\g<0>\0 ", text)
    lines = textwrap.wrap(breakable, width, break_long_words=False)
    return [line.replace("\0 ", "").replace("\0", "") for line in lines] or [""]


def _panels(table: Table, room: int) -> list[list[Column]]:
    """The fewest equal parts of the columns that each fit. A shared heading is never split."""
    groups: list[list[Column]] = []
    for column in table.columns:
        shared = column[0]
        if shared and groups and groups[-1][-1][0] == shared:
            groups[-1].append(column)
        else:
            groups.append([column])
    for count in range(1, len(groups) + 1):
        size = math.ceil(len(groups) / count)
        panels = [
            [column for group in groups[start : start + size] for column in group]
            for start in range(0, len(groups), size)
        ]
        if all(_width_of_columns(table, panel) <= room for panel in panels):
            break
    return panels


def _width_of_names(table: Table, is_grouped: bool) -> int:
    columns = zip(table.name_headings, *(names for names, _ in table.named_rows()), strict=True)
    widths = [min(max(map(len, texts)), _NAME_WIDTH) + 2 for texts in columns]
    return sum(widths[1:] if is_grouped else widths)


def _width_of_columns(table: Table, columns: Sequence[Column]) -> int:
    total = 0
    for heading, below in groupby(columns, key=lambda column: column[0]):
        of_heading = max(map(len, wrapped(heading, _SHARED_HEADING_WIDTH))) + 1
        total += max(of_heading, sum(_width_of_column(table, column) for column in below))
    return total


def _width_of_column(table: Table, column: Column) -> int:
    figures = [figure(row.cells.get(column)) for row in table.shown]
    return max(map(len, [*wrapped(column[1], _HEADING_WIDTH), *figures])) + 1
