"""MathVision's own output format: a line for each problem."""

import json
from collections.abc import Iterator
from typing import Any

from lm_eval_tasks.core.records import Record
from lm_eval_tasks.interop.exporting import BenchmarkExport, ExportFile, response_text


def files(export: BenchmarkExport) -> Iterator[ExportFile]:
    """A file for each split."""
    model = export.model
    for task, records in export.records.items():
        lines = (_line(record, model) for record in records)
        yield ExportFile(
            f"{export.stem}_{export.provenance(task).variant}.jsonl",
            "".join(f"{json.dumps(line)}\n" for line in lines),
            ["`model_answer` and `correct` are ours, so have their script work them out again."],
        )


def _line(record: Record, model: str) -> dict[str, Any]:
    attempt = record.attempts[0]
    extracted = attempt.verdict.extracted if attempt.verdict else None
    return {
        "id": record.id,
        "model": model,
        "response": response_text(attempt),
        "model_answer": extracted or "",
        "correct": attempt.correct,
    }
