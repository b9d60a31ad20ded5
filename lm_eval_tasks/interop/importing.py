"""Make a run out of responses that another tool collected."""

import time
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from lm_eval_tasks import catalog
from lm_eval_tasks.core import caveats
from lm_eval_tasks.core.caveats import Caveat, CaveatKind, as_text
from lm_eval_tasks.core.provenance import Data, Provenance, stored_notes
from lm_eval_tasks.core.records import Record
from lm_eval_tasks.interop.formats import Imported
from lm_eval_tasks.runs.files import Run
from lm_eval_tasks.runs.rescoring import rescore
from mathflow_models.errors import UserError


def as_run(parts: Sequence[Imported], source: str, changes: Mapping[str, Any]) -> Run:
    """Score imported responses with our rules. The table marks each task as imported."""
    if len(models := {part.model for part in parts if part.model}) > 1:
        raise UserError(
            f"The files are of several models: {', '.join(sorted(models))}. Import each on its "
            "own, or name the one model with --model."
        )
    for task, count in Counter(part.task for part in parts).most_common(1):
        if count > 1:
            raise UserError(f"Several files hold {task}. Name only the last that the tool wrote.")
    model = next(iter(models), None)
    results = {
        "configs": {p.task: {"metadata": {"mathflow": _provenance(p, source)}} for p in parts},
        "n-samples": {
            p.task: {"original": len(p.records), "effective": len(p.records)} for p in parts
        },
        "config": {"model": "imported", "model_args": {"model": model}},
        "model_name": model,
        "date": time.time(),
    }
    samples = {p.task: [_row(n, record) for n, record in enumerate(p.records)] for p in parts}
    return rescore(Run(results, samples), changes)


def _provenance(part: Imported, source: str) -> dict[str, Any]:
    task, records = catalog.tasks()[part.task], part.records
    data = Data.of(
        [(record.id, record.item) for record in records],
        source=source,
        sample=part.sample,
        problems=len(records),
        **stored_notes(part.notes),
    )
    ids = {record.id for record in records}
    bundles = {tuple(task.benchmark.bundle(name)) for name in ids}
    broken = sum(not ids.issuperset(names) for names in bundles)
    said = [Caveat(CaveatKind.IMPORTED), caveats.incomplete_bundles(broken, len(bundles))]
    return Provenance(
        benchmark=task.benchmark.name,
        variant=task.variant,
        prompt_hash=None,
        data=data,
        caveat=as_text(filter(None, said)),
        options=part.options,
    ).as_json()


def _row(doc_id: int, record: Record) -> dict[str, Any]:
    texts = [attempt.reply.text for attempt in record.attempts]
    return {
        "doc_id": doc_id,
        "doc": record.model_dump(),
        "target": record.item.gold,
        "arguments": {},
        "resps": [[text] for text in texts],
        "filtered_resps": texts,
        "metrics": [],
    }
