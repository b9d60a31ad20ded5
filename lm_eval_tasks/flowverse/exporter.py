"""The response file of FlowVerse's authors, from which their scripts extract and score."""

from collections.abc import Iterator
from typing import Any

from lm_eval_tasks.core.records import Record
from lm_eval_tasks.flowverse.data import answer_in, flowverse_rows, solutions
from lm_eval_tasks.interop.exporting import BenchmarkExport, ExportFile, response_text
from lm_eval_tasks.sources.rows import Row, is_absent


def files(export: BenchmarkExport) -> Iterator[ExportFile]:
    """A file for each version."""
    for task in export.runs:
        provenance = export.provenance(task)
        rows = flowverse_rows(export.source(task))[0]
        pairs = export.joined(
            task,
            rows,
            id_of=lambda row: row.text("id") or row.key,
            gold_of=lambda row: answer_in(row) or "",
        )
        steps = provenance.options.get("cot_steps")
        notes = []
        if steps == "sample":
            notes.append(
                "It has no place for one sampled step, so it holds the unhinted responses."
            )
        elif steps == "all" and provenance.options.get("cot_protocol") != "script":
            notes.append(
                "The hints were cumulative, unlike theirs. Import it with --protocol paper."
            )
        mode = "v7" if provenance.variant == "raw" else provenance.variant.title()
        records = {record.id: _record(row, record, hinted=steps == "all") for row, record in pairs}
        yield ExportFile.json(f"{export.stem}_{mode}.json", records, *notes)


def _record(row: Row, record: Record, *, hinted: bool) -> dict[str, Any]:
    if hinted:
        steps = [step for step in solutions(row, "solution")[0] if not is_absent(step)]
        attempts = record.attempts
    else:
        steps = []
        attempts = record.attempts[:1]
    # Embedded images have no place in JSON, and their scripts grade without them.
    fields = {k: v for k, v in row.fields.items() if isinstance(v, str | int | float | list | dict)}
    fields |= {
        "id": row.get("id") or record.id,
        "solution": ["", *steps],
        "solution_step": len(steps) + 1,
    }
    for attempt in attempts:
        parts = (part for message in attempt.prompt for part in message["content"])
        fields[f"query_{attempt.step}"] = "\n\n".join(p["text"] for p in parts if "text" in p)
        fields[f"response_step{attempt.step}"] = (
            "None" if attempt.reply.error else response_text(attempt)
        )
    return fields
