"""A document as LaTeX to `\\input`, or to copy tables from."""

from collections.abc import Iterable, Iterator

from lm_eval_tasks.runs.escaping import one_line
from lm_eval_tasks.runs.report.document import (
    READING,
    SIGNATURE,
    Cell,
    Document,
    Table,
    figure,
    interval,
)

# A float cannot break across pages.
_ROWS = 18
_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    # After a line break, LaTeX would read `[` and `*` as its options.
    | {character: f"{{{character}}}" for character in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "−": "$-$",
        "–": "--",
        "†": r"\dag{}",
        "…": r"\dots{}",
    }
)


def latex(document: Document) -> str:
    needs = r"% Needs \usepackage{booktabs,graphicx}, and XeLaTeX if the data has other scripts."
    blocks = [f"% {SIGNATURE}\n{needs}", *map(_text, (*document.warnings, READING))]
    for section in document.sections:
        blocks.append(rf"\section*{{{section.title}}}")
        blocks += [
            rf"\paragraph{{{_text(f.topic)}.}} {_text(f.sentence)} "
            rf"\emph{{{_text('; '.join([f.run, *f.caveats]))}}}"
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
    yield rf"\caption{{{_text(caption)}}}" + rf"\label{{tab:{table.key}}}" * (not start)
    yield r"\smallskip"
    yield r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
    yield rf"\begin{{tabular}}{{{'l' * left}{sides}{'l' * noted}}}"
    yield r"\toprule"
    if table.headings:
        spans = [rf"\multicolumn{{{n}}}{{c}}{{{_text(name)}}}" for name, n in table.headings]
        yield _line([""] * left + spans)
        for name, count in table.headings:
            if name:
                yield rf"\cmidrule(lr){{{left + 1}-{left + count}}}"
            left += count
    names = ["Run", *table.labels, *(name for _, name in table.columns), *["Caveats"] * noted]
    yield _line(map(_text, names))
    yield r"\midrule"
    for row in rows:
        cells = [_cell(row.cells.get(column)) for column in table.columns]
        caveats = [_stack(map(_text, row.caveats), "l")] * noted
        yield _line([*map(_text, (row.run, *row.labels)), *cells, *caveats])
    yield from (r"\bottomrule", r"\end{tabular}}", r"\end{table}")


def _cell(cell: Cell) -> str:
    value, ends = _text(figure(cell)), _text(interval(cell))
    return _stack([value, rf"\scriptsize {ends}"], "r") if ends else value


def _stack(lines: Iterable[str], side: str) -> str:
    return rf"\begin{{tabular}}[t]{{@{{}}{side}@{{}}}}" + r"\\".join(lines) + r"\end{tabular}"


def _line(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def _text(text: str) -> str:
    return one_line(text).translate(_ESCAPES)
