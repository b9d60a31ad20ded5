"""A document as GitHub's Markdown."""

from collections.abc import Iterable, Iterator

from lm_eval_tasks.runs.escaping import markdown_text as _text
from lm_eval_tasks.runs.report.document import (
    READING,
    SIGNATURE,
    Document,
    Table,
    column_name,
    figure,
    interval,
)


def markdown(document: Document) -> str:
    blocks = [f"<!-- {SIGNATURE} -->", f"# {_text(document.title)}", _text(document.subject)]
    blocks += [f"> {_text(warning)}" for warning in document.warnings]
    remarks = (
        f"- {_text(r.sentence)}" + f" *{_text('; '.join(r.caveats))}*" * bool(r.caveats)
        for r in document.summary
    )
    blocks += ["\n".join(remarks), READING]
    for section in document.sections:
        blocks.append(f"## {section.title}")
        findings = (
            f"- **{_text(f.topic)}.** {_text(f.sentence)} *{_text('; '.join([f.run, *f.caveats]))}*"
            for f in section.findings
        )
        blocks.append("\n".join(findings))
        for table in section.tables:
            blocks += [f"### {table.title}", "\n".join(_table(table)), _text(table.note)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _table(table: Table) -> Iterator[str]:
    noted = any(row.caveats for row in table.shown)
    names = [_text(column_name(column)) for column in table.columns]
    yield line(["Run", *table.labels, *names, *["Caveats"] * noted])
    sides = ["---" if table.is_text(column) else "--:" for column in table.columns]
    yield line(["---"] * (1 + len(table.labels)) + sides + ["---"] * noted)
    for row in table.shown:
        cells = (row.cells.get(column) for column in table.columns)
        figures = [
            _text(cell) if isinstance(cell, str) else f"{figure(cell)} {interval(cell)}".strip()
            for cell in cells
        ]
        caveats = [_text("; ".join(row.caveats))] * noted
        yield line([*map(_text, (row.run, *row.labels)), *figures, *caveats])


def line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"
