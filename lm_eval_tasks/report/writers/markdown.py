"""A document as GitHub's Markdown."""

from collections.abc import Iterable, Sequence

from lm_eval_tasks.report.document import SIGNATURE, Document, Table, column_name, figure, interval
from lm_eval_tasks.runs.escaping import markdown_text as _text


def markdown(document: Document) -> str:
    blocks = [f"<!-- {SIGNATURE} -->", f"# {_text(document.title)}", _text(document.subject)]
    blocks += [f"> {_text(warning)}" for warning in document.warnings]
    remarks = (
        f"- {_text(r.sentence)}" + f" *{_text('; '.join(r.caveats))}*" * bool(r.caveats)
        for r in document.summary
    )
    blocks += ["\n".join(remarks), document.reading()]
    for section in document.sections:
        blocks.append(f"## {section.title}")
        findings = (
            f"- **{_text(f.topic)}.** {_text(f.sentence)} *{_text('; '.join([f.run, *f.caveats]))}*"
            for f in section.findings
        )
        blocks.append("\n".join(findings))
        for table in section.tables:
            blocks += [f"### {table.title}", _table(table), _text(table.note)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _table(table: Table) -> str:
    noted, rows = any(row.caveats for row in table.shown), []
    for row in table.shown:
        figures = [
            _text(cell) if isinstance(cell, str) else f"{figure(cell)} {interval(cell)}".strip()
            for cell in map(row.cells.get, table.columns)
        ]
        caveats = [_text("; ".join(row.caveats))] * noted
        rows.append([*map(_text, (row.run, *row.labels)), *figures, *caveats])
    return grid(table, ["Run", *table.labels], rows, *["Caveats"] * noted)


def grid(table: Table, left: Sequence[str], rows: Iterable[Iterable[str]], *right: str) -> str:
    """`left` and `right` head columns of text beside the table's own. `rows` are escaped."""
    names = map(_text, [*left, *map(column_name, table.columns), *right])
    sides = ["---" if table.is_text(column) else "--:" for column in table.columns]
    return "\n".join(map(line, [names, ["---"] * len(left) + sides + ["---"] * len(right), *rows]))


def line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"
