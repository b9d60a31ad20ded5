"""A document as LaTeX to `\\input`, or to copy tables from."""

from collections.abc import Iterator

from lm_eval_tasks.report.document import SIGNATURE, Cell, Document, Table, figure, interval
from lm_eval_tasks.report.writers import tex

# A float cannot break across pages.
_ROWS = 18


def latex(document: Document) -> str:
    opening = filter(None, (*document.warnings, document.reading()))
    blocks = [f"% {SIGNATURE}\n{tex.PREAMBLE}", *map(tex.text, opening)]
    for section in document.sections:
        blocks.append(rf"\section*{{{tex.text(section.title)}}}")
        blocks += [
            rf"\paragraph{{{tex.text(f.topic)}.}} {tex.text(f.sentence)} "
            rf"\emph{{{tex.text('; '.join([f.run, *f.caveats]))}}}"
            for f in section.findings
        ]
        for table in section.tables:
            for start in range(0, len(table.shown), _ROWS):
                blocks.append("\n".join(_table(table, start)))
        blocks.append(r"\clearpage")
    return "\n\n".join(blocks) + "\n"


def _table(table: Table, start: int) -> Iterator[str]:
    rows = table.shown[start : start + _ROWS]
    left, noted = 1 + len(table.labels), any(row.caveats for row in rows)
    sides = "".join("l" if table.is_text(column) else "r" for column in table.columns)
    caption = f"{table.title}{', continued' * bool(start)}. {table.note}"
    if any(interval(cell) for row in rows for cell in row.cells.values()):
        caption += " Percentages, with 95% intervals clustered by problem."
    yield r"\begin{table}[htbp]\centering"
    yield rf"\caption{{{tex.text(caption)}}}" + rf"\label{{tab:{table.key}}}" * (not start)
    yield r"\smallskip"
    yield tex.SHRINK_TO_FIT
    headings = [*[""] * left, *(tex.text(heading) for heading, _ in table.columns)]
    names = ["Run", *table.labels, *(name for _, name in table.columns), *["Caveats"] * noted]
    body = []
    for row in rows:
        cells = [_cell(row.cells.get(column)) for column in table.columns]
        caveats = [tex.stack(map(tex.text, row.caveats), "l")] * noted
        body.append(tex.line([*map(tex.text, (row.run, *row.labels)), *cells, *caveats]))
    yield tex.tabular("l" * left + sides + "l" * noted, headings, map(tex.text, names), body) + "}"
    yield r"\end{table}"


def _cell(cell: Cell) -> str:
    value, ends = tex.text(figure(cell)), tex.text(interval(cell))
    return tex.stack([value, rf"\scriptsize {ends}"], "r") if ends else value
