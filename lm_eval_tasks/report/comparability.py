"""What makes two runs unfit to compare."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from lm_eval_tasks.options import WAYS_OF_ASKING, CommonOptions
from lm_eval_tasks.runs.conditions import effective_options
from lm_eval_tasks.runs.scored import Problem, ScoredRun, Task, pairs
from mathflow_models.errors import counted


def differences(before: ScoredRun, after: ScoredRun) -> Iterator[str]:
    """What, other than the models, may have moved the scores of the tasks that both have."""
    shared = [name for name in before.tasks if name in after.tasks]
    found = defaultdict(list)
    for name in shared:
        for difference in task_differences(before, after, name):
            found[difference].append(name)
    for difference, names in found.items():
        where = "" if names == shared else f" in {', '.join(names)}"
        yield f"Not like for like: {before.name} and {after.name} differ{where}. {difference}"


def is_unlike(before: ScoredRun, after: ScoredRun, tasks: Iterable[Task]) -> bool:
    return any(any(task_differences(before, after, task.name)) for task in tasks)


def task_differences(before: ScoredRun, after: ScoredRun, name: str) -> Iterator[str]:
    old, new = before.tasks[name], after.tasks[name]
    if old.provenance.data.fingerprint != new.provenance.data.fingerprint:
        yield _data_difference(old, new)
    first, second = _conditions(before, old), _conditions(after, new)
    for what in (what for what in first if what in second):
        a, b = first[what], second[what]
        if what == "Options":  # One that is idle in a run is so because of another that differs.
            a, b = ({key: side[key] for key in a if key in b} or side for side in (a, b))
        if isinstance(a, dict) and isinstance(b, dict):
            keys = [key for key in a | b if a.get(key) != b.get(key)]
            a, b = ({key: side.get(key) for key in keys} for side in (a, b))
        if a != b:
            yield f"{what}: {in_words(a)} against {in_words(b)}."


def _data_difference(old: Task, new: Task) -> str:
    def content(problem: Problem) -> object:
        item = problem.record.item
        return item.question, item.gold, item.choices, item.images

    both = pairs(old, new)
    sources = (
        f"{counted(len(t.problems), 'problem')} of {t.provenance.data.source}" for t in (old, new)
    )
    text = f"Data: {' against '.join(sources)}. Differences use the {len(both):,} that share an id"
    if changed := sum(content(a) != content(b) for a, b in both):
        return f"{text}, of which {changed:,} have another question, answer or image."
    return f"{text}."


def _conditions(run: ScoredRun, task: Task) -> dict[str, Any]:
    provenance, judge = task.provenance, task.provenance.judge
    conditions = {
        "Prompts": provenance.prompt_hash or "unknown",
        "Variant": provenance.variant,
        "System instruction": run.results.get("system_instruction_sha"),
        "Task version": provenance.task_version,
        "Grader": provenance.rules,
        "Judge": judge and judge["spec"],
        "Corrections": provenance.corrections and provenance.corrections.fingerprint,
        "Options": {k: v for k, v in options_of(task).items() if k not in WAYS_OF_ASKING},
        "Asked with": CommonOptions.stored(provenance.options).model_dump(
            include={*WAYS_OF_ASKING}
        ),
        "Decoding asked for": dict(task.decoding),
        "Plot renderer": provenance.renderer,
    }
    # These count only where both runs have them.
    if judge:
        conditions["Options of the judge"] = options_of(task, judge=True)
        conditions[f"Set-up of the judge {judge['spec']}"] = settings_of(judge) | judge["identity"]
    if wording := run.pipeline.get("perception_prompt_hash"):
        conditions["Perception prompts"] = wording
    return conditions


def options_of(task: Task, *, judge: bool = False) -> dict[str, Any]:
    options = effective_options(task.provenance).items()
    return {name: value for name, value in options if ("judge" in name) == judge}


def settings_of(role: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in role.items() if name not in ("spec", "identity")}


def in_words(value: object) -> str:
    if isinstance(value, dict):
        # An endpoint may be a private address, and reports get passed around.
        return ", ".join(
            "its own endpoint" if name in ("endpoint", "base_url") else f"{name}={in_words(v)}"
            for name, v in value.items()
        )
    return str(value).lower() if isinstance(value, bool | None) else str(value)
