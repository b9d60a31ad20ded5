"""Scores as `.eval_results/*.yaml`. The Hub ranks only allow-listed benchmarks' task ids."""

from collections.abc import Iterator
from pathlib import Path

import yaml
from huggingface_hub import EvalResultEntry, eval_result_entries_to_yaml

from hub_upload.folder import write_text
from hub_upload.results.checks import Checked
from hub_upload.results.conditions import decoding_caveats, marking, warnings
from hub_upload.results.models import in_words
from hub_upload.results.scoring import provenance_of, release_of
from hub_upload.results.submission import TaskResult
from lm_eval_tasks.catalog import members_of
from lm_eval_tasks.runs.caveats import why_unofficial

FOLDER = ".eval_results"


def write_eval_results(folder: Path, checked: Checked) -> bool:
    """Returns whether any score could be filed under a benchmark's name."""
    if entries := list(_entries(checked)):
        text = yaml.safe_dump(
            eval_result_entries_to_yaml(entries), allow_unicode=True, sort_keys=False, width=1000
        )
        write_text(folder / FOLDER / f"mathflow-{checked.stem}.yaml", text)
    return bool(entries)


def _entries(checked: Checked) -> Iterator[EvalResultEntry]:
    submission = checked.submission
    for name, tally in checked.tallies.items():
        tasks = {member: submission.tasks[member] for member in members_of(name)}
        first = next(iter(tasks))
        dataset, conditions = release_of(first).hub_id, tasks[first].conditions
        if not dataset or not all(_is_whole(n, t) for n, t in tasks.items()):
            continue
        notes = [
            f"lm-eval-mathflow {submission.release}",
            in_words(submission.system),
            marking(first, tasks[first]),
            f"{tally.count('unscored')} of {tally.responses} responses unscored",
            *map(str, warnings(tasks)),
            *map(str, decoding_caveats(tasks.values())),
        ]
        for metric in (metric.name for metric in tally.headline):
            # The format has no field for a metric or a version.
            task_id = f"{name}_{metric}_v{conditions.task_version}"
            value = round(tally.value(metric), 6)
            yield EvalResultEntry(
                dataset, task_id, value, date=submission.date, notes="; ".join(notes)
            )


def _is_whole(name: str, task: TaskResult) -> bool:
    provenance = provenance_of(name, task)
    is_sized = release_of(name).size(provenance.variant) is not None
    return not why_unofficial(provenance) and (task.conditions.data.from_release or is_sized)
