"""The result files of the VAMPS authors' runners, as far as their scoring reads them."""

from collections.abc import Iterator
from typing import Any

from lm_eval_tasks.core.records import Record
from lm_eval_tasks.interop.exporting import BenchmarkExport, ExportFile, response_text
from lm_eval_tasks.vamps.data import SPLITS
from lm_eval_tasks.vamps.importer import REGIMES
from mathflow_models.prompt import Turn


def files(export: BenchmarkExport) -> Iterator[ExportFile]:
    """A file for each task, named and laid out as by the runner of its regime."""
    for task, records in export.records.items():
        regime, _, split = export.provenance(task).variant.partition("_")
        variant = next(theirs for theirs, ours in REGIMES.items() if ours == regime)
        data_key = "input" if regime == "tool" else "data"
        meta = {"model": export.model, data_key: f"{SPLITS[split]}/data.json"}
        results = [_record(record) | {"variant": variant} for record in records]
        notes = []
        if regime == "tool":
            notes.append(
                "Screenshots are named by their hashes. `mathflow pack` holds the pictures."
            )
        content = {"meta": meta, "results": results}
        name = f"results_{export.stem}_{regime}_{split}.json"
        yield ExportFile.json(name, content, *notes)


def _record(record: Record) -> dict[str, Any]:
    attempt, item = record.attempts[0], record.item
    reply, tool = attempt.reply, attempt.tool
    options = "\n".join(f"{number}. {text}" for number, text in enumerate(item.choices, 1))
    asked = [{"role": "user", "content": f"Question: {item.question}\nOptions:\n{options}"}]
    usage = tool or reply.usage
    gold_index = item.gold_indices[0] if item.gold_indices else 0
    fields = {
        "id": record.id,
        "gt": str(gold_index + 1),
        "num_input_images": len(item.images),
        "finish_reason": reply.finish_reason,
        "prompt_tokens": usage.prompt_tokens,
        "completion_tokens": usage.completion_tokens,
    }
    if reply.error:
        fields["error"] = "question_failed"  # Why it failed may name an address.
    elif tool and tool.error:
        fields["error"] = tool.error
    if not tool:
        words = {"response_text": response_text(attempt) or None, "reasoning": reply.reasoning}
        return fields | words | {"input_messages": asked}
    events = [event for step, turn in enumerate(tool.turns, 1) for event in _events(step, turn)]
    plots = [turn.screenshot for turn in tool.turns if turn.screenshot and turn.graphed]
    return fields | {
        "final_response_text": response_text(attempt) or None,
        "final_reasoning": reply.reasoning,
        "final_without_successful_plot": not tool.plots,
        "screenshots": [f"images/{digest}" for digest in plots],
        "trace": [{"event": "initial_prompt", "messages": asked}, *events],
    }


def _events(step: int, turn: Turn) -> Iterator[dict[str, Any]]:
    reply = turn.reply
    yield {
        "event": "model_response",
        "step": step,
        "model_text": reply.text,
        "model_reasoning": reply.reasoning,
        "usage": reply.usage.model_dump(),
    }
    told = {"step": step, "follow_up_user_prompt": turn.feedback}
    if turn.screenshot:
        yield {"event": "tool_result", "tool_result": {"ok": turn.graphed}, **told}
    elif turn.kind == "tool":
        yield {"event": "tool_error", "tool_error": turn.result, **told}
    elif turn.feedback:
        yield {"event": "follow_up_prompt", **told}
