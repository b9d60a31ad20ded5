"""A paper's table as booktabs, fitted to the width of the page."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from itertools import groupby

from lm_eval_tasks.report.document import SIGNATURE
from lm_eval_tasks.report.paper import Entry, Line, Sheet
from lm_eval_tasks.report.writers import tex

# In characters of small type: one column of two, and the most that still shrinks legibly.
_COLUMN, _PAGE = 58, 116
_NAME = 26
# A float cannot break across pages.
_LINES = 38


def paper_latex(sheets: Sequence[Sheet]) -> str:
    blocks = [f"% {SIGNATURE}\n{tex.PREAMBLE}"]
    for sheet in sheets:
        panels = _panels(sheet)
        step = max(_LINES // len(panels) - 3, 4)
        for start in range(0, len(sheet.lines), step):
            blocks.append(
                "\n".join(_float(sheet, panels, sheet.lines[start : start + step], start))
            )
    return "\n".join(blocks) + "\n"


def _words(heading: str, width: int) -> list[str]:
    """Its lines. A model's name may also break after a plus or a slash."""
    lines = textwrap.wrap(re.sub("[+/]", "\\g<0>\0 ", heading), width, break_long_words=False)
    return [line.replace("\0 ", "").replace("\0", "") for line in lines] or [""]


def _width(sheet: Sheet, columns: Sequence[int]) -> int:
    total = 0
    for n, name in list(enumerate(sheet.names))[sheet.is_grouped :]:
        total += min(max(len(name), *(len(line.names[n].text) for line in sheet.lines)), _NAME) + 2
    for heading, own in groupby(columns, key=lambda n: sheet.table.columns[n][0]):
        widths = (
            max(
                *map(len, _words(sheet.table.columns[n][1], 8)),
                *(len(x.figures[n].text) for x in sheet.lines),
            )
            + 1
            for n in own
        )
        total += max(sum(widths), *(len(word) + 1 for word in _words(heading, 10)))
    return total


def _panels(sheet: Sheet) -> list[list[int]]:
    """Columns that would be too small in one row of headings go on below, in equal parts."""
    columns = sheet.table.columns
    keyed = groupby(range(len(columns)), key=lambda n: columns[n][0] or n)
    groups = [list(group) for _, group in keyed]
    for count in range(1, len(groups) + 1):
        size = -(-len(groups) // count)
        panels = [
            [n for g in groups[at : at + size] for n in g] for at in range(0, len(groups), size)
        ]
        if all(_width(sheet, panel) <= _PAGE for panel in panels):
            break
    return panels


def _float(
    sheet: Sheet, panels: list[list[int]], lines: Sequence[Line], start: int
) -> Iterator[str]:
    kind = "table*" if max(_width(sheet, panel) for panel in panels) > _COLUMN else "table"
    caption = f"{sheet.table.title}, continued." if start else sheet.caption
    yield rf"\begin{{{kind}}}[tp]\centering"
    yield rf"\caption{{{tex.text(caption)}}}" + rf"\label{{tab:{sheet.table.key}}}" * (not start)
    yield r"\smallskip\small\setlength{\tabcolsep}{3.5pt}"
    yield tex.SHRINK_TO_FIT
    tabulars = [_tabular(sheet, panel, lines) for panel in panels]
    joined = "\\\\\\noalign{\\medskip}\n".join(tabulars)
    yield (tex.stack([joined], "l") if panels[1:] else joined) + "}"
    if sheet.notes:
        notes = " ".join(_mark(note) + tex.text(note.text) for note in sheet.notes)
        yield rf"\par\smallskip\parbox{{\linewidth}}{{\footnotesize {notes}}}"
    yield rf"\end{{{kind}}}"


def _tabular(sheet: Sheet, panel: Sequence[int], lines: Sequence[Line]) -> str:
    columns, left = [sheet.table.columns[n] for n in panel], sheet.names[sheet.is_grouped :]
    sides = "".join("l" if sheet.table.is_text(column) else "r" for column in columns)
    headings = [*[""] * len(left), *(_heading(heading, 10, "c") for heading, _ in columns)]
    own = (_heading(name, 8, side) for (_, name), side in zip(columns, sides, strict=True))
    body = _body(sheet, panel, lines, len(headings))
    return tex.tabular("l" * len(left) + sides, headings, [*map(tex.text, left), *own], body)


def _body(sheet: Sheet, panel: Sequence[int], lines: Sequence[Line], across: int) -> Iterator[str]:
    group = None
    for line in lines:
        # A heading across the table is narrower than a column of its own.
        if sheet.is_grouped and not line.row.baseline and (run := line.row.run) != group:
            is_own = [run] == [*line.row.labels]
            yield from [r"\midrule"] * (group is not None and not is_own)
            heading = rf"\multicolumn{{{across}}}{{l}}{{\itshape {tex.text(run)}}}"
            yield from [tex.line([heading])] * (not is_own)
            group = run
        names = [_name(name, indented=bool(line.row.baseline)) for name in line.names]
        yield tex.line([*names[sheet.is_grouped :], *(_figure(line.figures[n]) for n in panel)])


def _heading(text: str, width: int, side: str) -> str:
    lines = list(map(tex.text, _words(text, width)))
    return tex.stack(lines, side, "b") if lines[1:] else lines[0]


def _name(entry: Entry, *, indented: bool) -> str:
    lines = list(map(tex.text, _words(entry.text, _NAME) if entry.text[_NAME:] else [entry.text]))
    lines[-1] += _mark(entry)
    name = (
        tex.stack([lines[0], *(rf"\ {more}" for more in lines[1:])], "l") if lines[1:] else lines[0]
    )
    return r"\quad " * (indented and bool(name)) + name


def _figure(entry: Entry) -> str:
    text = rf"\textbf{{{tex.text(entry.text)}}}" if entry.bold else tex.text(entry.text)
    return text + (rf"\rlap{{{_mark(entry)}}}" if entry.mark else "")


def _mark(entry: Entry) -> str:
    return rf"\textsuperscript{{{entry.mark}}}" if entry.mark else ""
