"""MathVista's own output format: its records by `pid`, each with a `response`."""

from collections.abc import Iterator

from lm_eval_tasks.interop.exporting import BenchmarkExport, ExportFile, response_text
from lm_eval_tasks.mathvista.data import mathvista_rows
from lm_eval_tasks.mathvista.hub_layout import mathvista_record


def files(export: BenchmarkExport) -> Iterator[ExportFile]:
    """The one file that the authors' scripts extract and score."""
    for task in export.runs:
        rows = mathvista_rows(export.source(task))[0]
        pairs = export.joined(
            task, rows, id_of=lambda row: row.text("pid"), gold_of=lambda row: row.literal("answer")
        )
        records = {
            record.id: mathvista_record(row)
            | {"image": f"images/{record.id}.jpg", "response": response_text(record.attempts[0])}
            for row, record in pairs
        }
        note = "It has no extraction, so their scripts read the responses afresh."
        yield ExportFile.json(f"output_{export.stem}.json", records, note)
