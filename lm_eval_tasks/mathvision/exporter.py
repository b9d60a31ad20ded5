"""MathVision's own output format: a line for each problem."""

import json
from collections.abc import Iterator

from lm_eval_tasks.interop.exporting import File, Leaving, said


def files(leaving: Leaving) -> Iterator[File]:
    for task, records in leaving.records.items():
        attempts = {record.id: record.attempts[0] for record in records}
        lines = (
            {
                "id": name,
                "model": leaving.model,
                "response": said(attempt),
                "model_answer": (attempt.verdict and attempt.verdict.extracted) or "",
                "correct": attempt.correct,
            }
            for name, attempt in attempts.items()
        )
        yield File(
            f"{leaving.stem}_{leaving.provenance(task).variant}.jsonl",
            "".join(f"{json.dumps(line)}\n" for line in lines),
            ["`model_answer` and `correct` are ours, so have their script work them out again."],
        )
