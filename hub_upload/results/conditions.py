"""The conditions of a score in words. Scores are comparable exactly when all of them are equal."""

from collections.abc import Iterable, Mapping

from hub_upload.results.scoring import provenance_of, release_of
from hub_upload.results.submission import DECODING_FLAGS, TaskResult
from lm_eval_tasks.core.caveats import Caveat, CaveatKind, joined
from lm_eval_tasks.runs.caveats import caveats_of_metrics, caveats_of_task, why_unofficial
from lm_eval_tasks.runs.conditions import effective_options
from mathflow_models.support.hashing import fingerprint


def describe(name: str, task: TaskResult) -> dict[str, str]:
    conditions, data, judge = task.conditions, task.conditions.data, task.conditions.judge
    plots = {"folder": "the submitter's", "data": "the data's", "drawn": "self-drawn", None: None}
    provenance = provenance_of(name, task)
    described = {
        "Caveat": why_unofficial(provenance),
        "Task version": conditions.task_version,
        "Grader version": conditions.grader,
        "Judge": f"{judge.name} ({fingerprint(judge.model_dump())})" if judge else "none",
        "Options": in_pairs(effective_options(provenance)) or None,
        "Plots": plots[conditions.plots],
        "Plot renderer": conditions.renderer,
        "Wording": "the submitter's" if conditions.own_prompts else "built in",
        "Corrections": conditions.corrections and conditions.corrections.fingerprint,
        "Data fingerprint": data.fingerprint,
        "Problem list": roster(task),
        "Prompts": fingerprint([conditions.wording, conditions.prompts]),
    }
    return {label: str(value) for label, value in described.items() if value is not None}


def task_caveats(name: str, task: TaskResult) -> list[Caveat]:
    """What a report of the run says beside this task's scores."""
    provenance = provenance_of(name, task)
    said = caveats_of_task(provenance, instructed=task.conditions.own_prompts)
    return [*said, *caveats_of_metrics(provenance, task.scores)]


def warnings(tasks: Mapping[str, TaskResult]) -> list[Caveat]:
    """What must stand beside every score of a board with these tasks."""
    found = []
    for name, task in tasks.items():
        data = task.conditions.data
        found += [
            said for said in task_caveats(name, task) if said.kind not in DECODING_FLAGS.values()
        ]
        # Earlier formats say only where the plots came from.
        if task.conditions.plots == "drawn" and not task.conditions.caveats:
            found.append(Caveat(CaveatKind.SELF_DRAWN_PLOTS))
        if not (release_of(name).hub_id or data.sample):
            found.append(Caveat.remark(f"the submitter's data, fingerprint {data.fingerprint}"))
    return joined(found, [provenance_of(name, task) for name, task in tasks.items()])


def decoding_caveats(tasks: Iterable[TaskResult]) -> list[Caveat]:
    """These are of one entry, not of the board that it stands on."""
    flags = {flag for task in tasks for flag, value in task.decoding.items() if value}
    return [Caveat(kind) for flag, kind in DECODING_FLAGS.items() if flag in flags]


def marking(name: str, task: TaskResult) -> str:
    described = describe(name, task)
    return "; ".join(f"{key}: {described[key]}" for key in ("Judge", "Options") if key in described)


def roster(task: TaskResult) -> str:
    return fingerprint(sorted((item.id, item.steps) for item in task.items))


def in_pairs(settings: Mapping[str, object]) -> str:
    return ", ".join(f"{name}={str(value).lower()}" for name, value in settings.items())
