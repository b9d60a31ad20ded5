"""The conditions of a score in words. Scores are comparable exactly when all of them are equal."""

from collections.abc import Iterable, Mapping

from hub_upload.results.checks import caveat, release_of
from hub_upload.results.scoring import benchmark_for, score_options
from hub_upload.results.submission import DECODING_FLAGS, Conditions, Data, TaskResult
from mathflow_models.hashing import fingerprint

_OF_THE_TOOL = ("vamps_max_screenshots", "vamps_max_turns", "vamps_require_plot")


def describe(name: str, task: TaskResult) -> dict[str, str]:
    conditions, data, judge = task.conditions, task.conditions.data, task.conditions.judge
    plots = {"folder": "the submitter's", "data": "the data's", "drawn": "self-drawn", None: None}
    described = {
        "Caveat": caveat(name, data),
        "Task version": conditions.task_version,
        "Grader version": conditions.grader,
        "Judge": f"{judge.name} ({fingerprint(judge.model_dump())})" if judge else "none",
        "Options": in_pairs(_effective_options(name, conditions)) or None,
        "Plots": plots[conditions.plots],
        "Plot renderer": conditions.renderer,
        "Wording": "the submitter's" if conditions.own_prompts else "built in",
        "Data fingerprint": data.fingerprint,
        "Problem list": roster(task),
        "Prompts": fingerprint([conditions.wording, conditions.prompts]),
    }
    return {label: str(value) for label, value in described.items() if value is not None}


def warnings(tasks: Mapping[str, TaskResult]) -> list[str]:
    """What must stand beside a score on these tasks."""
    found = []
    for name, task in tasks.items():
        conditions = task.conditions
        found += [
            caveat(name, conditions.data) or _other_data(name, conditions.data),
            "own prompts" if conditions.own_prompts else "",
            "self-drawn plots" if conditions.plots == "drawn" else "",
        ]
    return list(dict.fromkeys(filter(None, found)))


def decoding_caveats(tasks: Iterable[TaskResult]) -> list[str]:
    """These are of one entry, not of the board that it stands on."""
    flags = {flag for task in tasks for flag, value in task.decoding.items() if value}
    return [said for flag, said in DECODING_FLAGS.items() if flag in flags]


def _other_data(task: str, data: Data) -> str:
    if not release_of(task).hub_id:
        return f"the submitter's data, fingerprint {data.fingerprint}"
    return "" if data.from_release else "run on a copy of the data"


def marking(name: str, task: TaskResult) -> str:
    described = describe(name, task)
    return "; ".join(f"{key}: {described[key]}" for key in ("Judge", "Options") if key in described)


def roster(task: TaskResult) -> str:
    return fingerprint(sorted((item.id, item.steps) for item in task.items))


def in_pairs(settings: Mapping[str, object]) -> str:
    return ", ".join(f"{name}={str(value).lower()}" for name, value in settings.items())


def _effective_options(task: str, conditions: Conditions) -> dict[str, object]:
    """Without those that cannot have moved this score, which must not keep runs apart."""
    options = benchmark_for(task, conditions).options
    idle = {
        "cot_alpha": options.cot_steps == "none" or options.cot_protocol == "script",
        "cot_protocol": options.cot_steps == "none",
        "cot_seed": options.cot_steps != "sample",
        "vamps_level": conditions.plots != "drawn",
        "vamps_judge_images": not conditions.judge,
        # It decides only how many responses stay unscored, and those are shown.
        "judge_attempts": True,
        **dict.fromkeys(_OF_THE_TOOL, not task.startswith("vamps_tool")),
    }
    return {
        name: getattr(options, name)
        for name in score_options(task)
        if not idle.get(name, name.startswith("judge") and not conditions.judge)
    }
