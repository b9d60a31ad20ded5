"""Where each run's scores come from, and what makes two runs unfit to compare."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from lm_eval_tasks.options import WAYS_OF_ASKING, CommonOptions
from lm_eval_tasks.report.document import Row, Section, Table
from lm_eval_tasks.report.names import ROLES, scope_name
from lm_eval_tasks.runs.conditions import effective_options
from lm_eval_tasks.runs.privacy import is_rooted, last_part
from lm_eval_tasks.runs.scored import Problem, ScoredRun, Task, pairs
from mathflow_models.errors import counted

_MOST_NAMED = 20


def provenance_section(runs: Sequence[ScoredRun]) -> Section:
    rows = [
        Row(run.name, [name], {("", "Value"): value}, [])
        for run in runs
        for name, value in _facts(run)
    ]
    return Section(
        "origin", "Provenance", [Table("origin", "Models, data and graders", [""], rows)]
    )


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
            yield f"{what}: {_shown(a)} against {_shown(b)}."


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
        "Options": {k: v for k, v in _options(task).items() if k not in WAYS_OF_ASKING},
        "Asked with": CommonOptions.stored(provenance.options).model_dump(
            include={*WAYS_OF_ASKING}
        ),
        "Decoding asked for": dict(task.decoding),
        "Plot renderer": provenance.renderer,
    }
    # These count only where both runs have them.
    if judge:
        conditions["Options of the judge"] = _options(task, judge=True)
        conditions[f"Set-up of the judge {judge['spec']}"] = _settings(judge) | judge["identity"]
    if wording := run.pipeline.get("perception_prompt_hash"):
        conditions["Perception prompts"] = wording
    return conditions


def _options(task: Task, *, judge: bool = False) -> dict[str, Any]:
    options = effective_options(task.provenance).items()
    return {name: value for name, value in options if ("judge" in name) == judge}


def _settings(role: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in role.items() if name not in ("spec", "identity")}


def _role(role: Mapping[str, Any]) -> str:
    identity = {k: v for k, v in role["identity"].items() if k not in ("engine", "model")}
    identity.pop("endpoint", None)
    details = identity | _settings(role)
    return f"{role['spec']} ({_shown(details)})" if details else str(role["spec"])


def _shown(value: object) -> str:
    if isinstance(value, dict):
        # An endpoint may be a private address, and reports get passed around.
        return ", ".join(
            "its own endpoint" if name in ("endpoint", "base_url") else f"{name}={_shown(v)}"
            for name, v in value.items()
        )
    return str(value).lower() if isinstance(value, bool | None) else str(value)


def _facts(run: ScoredRun) -> Iterator[tuple[str, str]]:
    if date := run.results.get("date"):
        yield "Date", f"{datetime.fromtimestamp(date, UTC):%Y-%m-%d %H:%M} UTC"
    if source := run.results.get("rescored_from"):
        yield "Rescored from", source
    if not (roles := run.pipeline.get("roles", {})):
        yield "Model", f"{run.model} ({run.results['config']['model']})"
    yield from ((f"{ROLES[name]} model", _role(role)) for name, role in roles.items())
    said: dict[tuple[str, str], list[str]] = defaultdict(list)
    for scope in run.outer_scopes:
        for fact in dict.fromkeys(fact for task in scope.tasks for fact in _task_facts(task)):
            said[fact].append(scope_name(scope))
    for (name, value), scopes in sorted(said.items(), key=lambda entry: entry[0][0]):
        everywhere = len(scopes) == len(run.outer_scopes)
        yield name, value if everywhere else f"{', '.join(scopes)}: {value}"


def _task_facts(task: Task) -> Iterator[tuple[str, str]]:
    provenance, data = task.provenance, task.provenance.data
    yield "Data", f"{data.evaluated:,} of the {data.problems:,} problems of {data.source}"
    if data.official:
        yield "Data is", "the official release"
    yield from (("Odd record", fault) for fault in data.odd[:_MOST_NAMED])
    if data.odd[_MOST_NAMED:]:
        yield "Odd records", f"the results file names all {len(data.odd):,}"
    yield from (("Data note", f"{len(ids):,} {note}") for note, ids in data.notes.items())
    if data.records_from:
        yield "Records", data.records_from
    if derived := provenance.derived:
        without = {"without": ", ".join(derived.without)} if derived.without else {}
        changes = _shown(derived.changes | without) or "the same prompts and metrics"
        yield "Derived from", f"{derived.task} ({changes})"
    for role, ways in provenance.sent.items():
        yield from ((f"Sent to the {role} model", _shown(way)) for way in ways)
    for entry in provenance.served:
        name = last_part(entry["model"]) if is_rooted(entry["model"]) else entry["model"]
        yield f"{ROLES.get(entry['role'], 'Judge')} model, as served", name
    if provenance.corrections:
        yield "Corrections, by their fingerprint", provenance.corrections.fingerprint
    yield "Judge", _role(provenance.judge) if provenance.judge else "none"
    if options := _options(task) | _options(task, judge=True):
        yield "Options", _shown(options)
    versions = ("release", "task_version", "prompt_hash", "grader", "fact_reader", "renderer")
    given = provenance.as_json()
    yield "Versions", _shown({name: given[name] for name in versions if name in given})
