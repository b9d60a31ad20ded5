"""MathVista's own output format: its records by `pid`, each with a `response`."""

from collections.abc import Iterator

from lm_eval_tasks.interop.exporting import File, Leaving, said
from lm_eval_tasks.mathvista.data import mathvista_rows
from lm_eval_tasks.mathvista.hub_layout import mathvista_record


def files(leaving: Leaving) -> Iterator[File]:
    for task in leaving.runs:
        rows = mathvista_rows(leaving.source(task))[0]
        pairs = leaving.joined(task, rows, lambda r: r.text("pid"), lambda r: r.literal("answer"))
        records = {
            record.id: mathvista_record(row)
            | {"image": f"images/{record.id}.jpg", "response": said(record.attempts[0])}
            for row, record in pairs
        }
        note = "It has no extraction, so their scripts read the responses afresh."
        yield File.json(f"output_{leaving.stem}.json", records, note)
