"""MathVision's own output format: a line for each problem."""

import json
from collections.abc import Iterator

from lm_eval_tasks.interop.exporting import BenchmarkExport, ExportFile, response_text


def files(export: BenchmarkExport) -> Iterator[ExportFile]:
    for task, records in export.records.items():
        attempts = {record.id: record.attempts[0] for record in records}
        lines = (
            {
                "id": name,
                "model": export.model,
                "response": response_text(attempt),
                "model_answer": (attempt.verdict and attempt.verdict.extracted) or "",
                "correct": attempt.correct,
            }
            for name, attempt in attempts.items()
        )
        yield ExportFile(
            f"{export.stem}_{export.provenance(task).variant}.jsonl",
            "".join(f"{json.dumps(line)}\n" for line in lines),
            ["`model_answer` and `correct` are ours, so have their script work them out again."],
        )
