"""Scores as `.eval_results/*.yaml`, which the Hub shows on a model's page."""

from collections.abc import Iterator
from pathlib import Path

import yaml
from huggingface_hub import EvalResultEntry, eval_result_entries_to_yaml

from hub_upload.folder import write_text
from hub_upload.results.checks import Checked, caveat, published_size, release_of
from hub_upload.results.conditions import decoding_caveats, marking, warnings
from hub_upload.results.models import in_words
from hub_upload.results.scoring import RANKED, members_of
from hub_upload.results.submission import Data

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
        if not dataset or not all(_is_whole(n, t.conditions.data) for n, t in tasks.items()):
            continue
        notes = [
            f"lm-eval-mathflow {submission.release}",
            in_words(submission.system),
            marking(first, tasks[first]),
            f"{tally.count('unscored')} of {tally.responses} responses unscored",
            *warnings(tasks),
            *decoding_caveats(tasks.values()),
        ]
        for metric in (metric for metric in RANKED if metric in tally.metrics):
            # The format has no field for a metric or a version.
            task_id = f"{name}_{metric}_v{conditions.task_version}"
            value = round(tally.value(metric), 6)
            yield EvalResultEntry(
                dataset, task_id, value, date=submission.date, notes="; ".join(notes)
            )


def _is_whole(task: str, data: Data) -> bool:
    return not caveat(task, data) and (data.from_release or published_size(task) is not None)
