"""Write scores as `.eval_results/*.yaml`. The Hub ranks only task ids that it lists."""

from collections.abc import Iterator
from pathlib import Path

import yaml
from huggingface_hub import EvalResultEntry, eval_result_entries_to_yaml

from hub_upload.folder import write_text
from hub_upload.results.checks import CheckedSubmission
from hub_upload.results.conditions import decoding_caveats, marking, warnings
from hub_upload.results.models import in_words
from hub_upload.results.scoring import provenance_of, release_of
from hub_upload.results.submission import TaskResult
from lm_eval_tasks.catalog import members_of
from lm_eval_tasks.core.provenance import Provenance
from lm_eval_tasks.core.records import OURS
from lm_eval_tasks.runs.caveats import why_unofficial

FOLDER = ".eval_results"


def write_eval_results(folder: Path, checked: CheckedSubmission) -> bool:
    """Write the scores that may be filed under a benchmark's name. Returns whether any may."""
    entries = list(_entries(checked))
    if not entries:
        return False
    text = yaml.safe_dump(
        eval_result_entries_to_yaml(entries), allow_unicode=True, sort_keys=False, width=1000
    )
    write_text(folder / FOLDER / f"mathflow-{checked.stem}.yaml", text)
    return True


def _entries(checked: CheckedSubmission) -> Iterator[EvalResultEntry]:
    submission = checked.submission
    for name, tally in checked.tallies.items():
        tasks = {member: submission.tasks[member] for member in members_of(name)}
        first = next(iter(tasks))
        dataset = release_of(first).hub_id
        if not dataset or not all(_is_whole(member, task) for member, task in tasks.items()):
            continue
        notes = [
            f"lm-eval-mathflow {submission.release}",
            in_words(submission.system),
            marking(first, tasks[first]),
            f"{tally.count('unscored')} of {tally.responses} responses unscored",
            *(f"{count} undescribed" for count in [tally.count("undescribed")] if count),
            *map(str, warnings(tasks)),
            *map(str, decoding_caveats(tasks.values())),
        ]
        version = tasks[first].conditions.task_version
        protocol = _protocol_suffix(provenance_of(first, tasks[first]))
        for metric in tally.headline:
            # The format has no field for a metric, a version or a protocol.
            task_id = f"{name}_{metric.name}_v{version}{protocol}"
            value = round(tally.value(metric.name), 6)
            yield EvalResultEntry(
                dataset, task_id, value, date=submission.date, notes="; ".join(notes)
            )


def _protocol_suffix(provenance: Provenance) -> str:
    """What keeps the scores of each protocol and marking under a task id of their own."""
    suffix = "" if provenance.protocol == OURS else f"_{provenance.protocol}"
    if provenance.marking != provenance.protocol:
        suffix += f"_{provenance.marking}_marking"
    return suffix


def _is_whole(name: str, task: TaskResult) -> bool:
    """Whether a task ran on the release, or on a copy that has its published size."""
    provenance = provenance_of(name, task)
    is_sized = release_of(name).size(provenance.variant) is not None
    return not why_unofficial(provenance) and (task.conditions.data.from_release or is_sized)
