"""We-Math's own output format: its records, each with a `response`."""

from collections.abc import Iterator

from lm_eval_tasks.interop.exporting import BenchmarkExport, ExportFile, response_text
from lm_eval_tasks.wemath.benchmark import WeMath
from lm_eval_tasks.wemath.data import SPLIT, letter_in, problem_id, wemath_rows


def files(export: BenchmarkExport) -> Iterator[ExportFile]:
    """The one file that the authors' script scores."""
    for task in export.runs:
        rows = wemath_rows(export.source(task))[0]
        records = []
        for row, record in export.joined(task, rows, id_of=problem_id, gold_of=letter_in):
            size, name = record.id.split("_", 1)
            path = f"{size}/image/{name}.png"
            response = response_text(record.attempts[0])
            records.append({**row.fields, "image_path": path, "response": response})
        notes = ['Their script takes the first letter after the last "Answer", and no other form.']
        if len(records) < WeMath.release.sizes[SPLIT]:
            notes.append(
                "Do not use their strict or loose score on this part of We-Math: their script "
                "counts every absent group as mastered."
            )
        yield ExportFile.json(f"{export.stem}.json", records, *notes)
