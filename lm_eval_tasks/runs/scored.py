"""A run as problems with scores, checked against the harness's own table."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from lm_eval.tasks import TaskManager

from lm_eval_tasks.catalog import task_manager
from lm_eval_tasks.records import Record
from lm_eval_tasks.runs import intervals
from lm_eval_tasks.runs.files import Run, as_written, read_runs
from lm_eval_tasks.runs.intervals import Difference, Estimate, Score
from lm_eval_tasks.runs.privacy import public_results
from mathflow_models.engines.checkpoints import NAMING_ARGUMENTS
from mathflow_models.errors import UserError

# Their rows are logged without the denominators that add them up, so records are counted instead.
_SHARES = ("unscored", "undecided", "truncated", "err_")


@dataclass(frozen=True, eq=False)
class Problem:
    cluster: str
    record: Record
    scores: Mapping[str, float]


@dataclass(frozen=True, eq=False)
class Task:
    name: str
    origin: Mapping[str, Any]
    decoding: Mapping[str, Any]
    problems: Sequence[Problem]
    built_in: bool
    """False for a task that a user defined with one of our classes."""

    @property
    def benchmark(self) -> str:
        return str(self.origin["benchmark"])

    @cached_property
    def unscored(self) -> int:
        return sum(a.unscored for problem in self.problems for a in problem.record.attempts)


Measure = str | Callable[[Problem], float | None]
"""A metric's name, or a function that gives None for a problem that does not count."""


@dataclass(frozen=True, eq=False)
class Scope:
    """What one row of the harness's table covers: a task, or a group's tasks."""

    name: str
    tasks: Sequence[Task]
    by_size: bool = True
    """Whether problems weigh the same, rather than tasks."""

    @property
    def benchmark(self) -> str:
        return self.tasks[0].benchmark

    @property
    def problems(self) -> list[Problem]:
        return [problem for task in self.tasks for problem in task.problems]

    def only(self, kept: Set[Problem]) -> "Scope":
        tasks = [replace(t, problems=[p for p in t.problems if p in kept]) for t in self.tasks]
        return replace(self, tasks=tasks)

    def mean(self, measure: Measure) -> Estimate | None:
        read = (lambda p: p.scores.get(measure)) if isinstance(measure, str) else measure
        scores = self._weighed([(p.cluster, read(p)) for p in t.problems] for t in self.tasks)
        return intervals.estimate(scores) if scores else None

    def share(self, flags: Callable[[Problem], Iterable[bool]]) -> Estimate | None:
        """Of things that a problem has any number of, such as replies or tool calls."""
        scores = [Score(p.cluster, flag) for p in self.problems for flag in flags(p)]
        return intervals.estimate(scores) if scores else None

    def gain_over(self, before: "Scope", metric: str) -> Difference | None:
        """On the problems that both have, taking the two scopes' tasks in order."""
        changes = self._weighed(
            [
                (new.cluster, new.scores[metric] - old.scores[metric])
                for old, new in pairs(earlier, later)
                if metric in old.scores and metric in new.scores
            ]
            for earlier, later in zip(before.tasks, self.tasks, strict=True)
        )
        return intervals.paired(changes, binary=metric.startswith("acc")) if changes else None

    def _weighed(self, columns: Iterable[Sequence[tuple[str, float | None]]]) -> list[Score]:
        counted = ([(c, value) for c, value in column if value is not None] for column in columns)
        return [
            Score(cluster, value, 1 if self.by_size else 1 / len(column))
            for column in counted
            for cluster, value in column
        ]


@dataclass(frozen=True, eq=False)
class ScoredRun:
    name: str
    results: Mapping[str, Any]
    """The results file, without keys or paths."""
    scopes: Mapping[str, Scope]
    """By the harness's names, with each group before its tasks."""
    notes: Sequence[str] = ()
    """How it was chosen among the results in its folder."""

    @property
    def model(self) -> str:
        return _model_name(self.results)

    @cached_property
    def tasks(self) -> dict[str, Task]:
        return {task.name: task for scope in self.scopes.values() for task in scope.tasks}

    @property
    def outer_scopes(self) -> list[Scope]:
        """The groups, and the tasks that are in none."""
        groups = [scope for scope in self.scopes.values() if len(scope.tasks) > 1]
        members = {task.name for group in groups for task in group.tasks}
        return [scope for name, scope in self.scopes.items() if name not in members]

    @property
    def pipeline(self) -> Mapping[str, Any]:
        """What the mathflow model said of itself; empty for other models."""
        return self.results.get("config", {}).get("mathflow") or {}


def pairs(before: Task, after: Task) -> list[tuple[Problem, Problem]]:
    earlier = {problem.cluster: problem for problem in before.problems}
    return [(earlier[p.cluster], p) for p in after.problems if p.cluster in earlier]


def read_scored(places: Sequence[Path], names: Sequence[str] = ()) -> list[ScoredRun]:
    """Without `names`, runs are called after their models, and told apart by their places."""
    found = [(place, run) for place in places for run in read_runs(place)]
    if names and not len(names) == len(set(names)) == len(found):
        raise UserError(f"Give a different --name for each of the {len(found)} runs, or none.")
    runs, manager = [], task_manager()
    for place, run in found:
        with as_written(place):
            runs.append(_scored(run, run.path if run.notes else place, manager))
    if not names:
        names = _distinct([run.name for run in runs], [place.resolve().name for place, _ in found])
        for part in (0, 1):
            names = _distinct(names, [_whereabouts(place, run)[part] for place, run in found])
        names = _distinct(names, [f"run {number + 1}" for number in range(len(runs))])
    return [replace(run, name=name) for run, name in zip(runs, names, strict=True)]


def _whereabouts(place: Path, run: Run) -> tuple[str, str]:
    """What may tell the runs of one folder apart: a subfolder, and the name of the file."""
    inside = run.path.relative_to(place) if run.path.is_relative_to(place) else Path()
    return (inside.parts[0], inside.stem) if run.notes and inside.parts else ("", "")


def _distinct(names: Sequence[str], extras: Sequence[str]) -> list[str]:
    named = list(zip(names, extras, strict=True))
    return [
        f"{name} ({extra})"
        if extra not in (name, "") and 1 == named.count((name, extra)) < names.count(name)
        else name
        for name, extra in named
    ]


def _scored(run: Run, place: Path, manager: TaskManager) -> ScoredRun:
    results = public_results(run.results)
    # With default options, since the run's own may name files. Only clusters and groups are used.
    loaded = manager.load([name for name in run.samples if name in manager.all_subtasks])
    tasks = {}
    for name, rows in run.samples.items():
        known, config = loaded["tasks"].get(name), results["configs"][name]
        problems = [
            Problem(known.benchmark.cluster(record) if known else record.id, record, _scores(row))
            for record, row in zip(run.records(name), rows, strict=True)
        ]
        origin, decoding = config["metadata"]["mathflow"], config.get("generation_kwargs") or {}
        tasks[name] = Task(name, origin, decoding, problems, known is not None)
        _check(tasks[name], results["results"][name], place)
    scopes = {}
    for name, group in loaded["groups"].items():
        members = [tasks[member.task_name] for member in group.get_all_tasks()]
        # The harness never averages sample problems with real ones.
        if len({task.origin["data"]["sample"] for task in members}) == 1:
            scopes[name] = Scope(name, members, group.aggregate_metric_list[0].weight_by_size)
        scopes |= {task.name: Scope(task.name, [task]) for task in members}
    scopes |= {name: Scope(name, [tasks[name]]) for name in sorted(tasks.keys() - scopes.keys())}
    ordered = dict(sorted(scopes.items(), key=lambda entry: entry[1].benchmark))
    return ScoredRun(_model_name(results), results, ordered, run.notes)


def _scores(row: Mapping[str, Any]) -> dict[str, float]:
    return {name: row[name] for name in row["metrics"] if not name.startswith(_SHARES)}


def _check(task: Task, row: Mapping[str, Any], place: Path) -> None:
    if any(attempt.verdict is None for p in task.problems for attempt in p.record.attempts):
        raise UserError(
            f"{place} was run with --predict_only, so it has no scores. "
            f"`mathflow rescore {place}` grades it and writes a run that has."
        )
    for cluster, count in Counter(problem.cluster for problem in task.problems).most_common(1):
        if count > 1:
            raise UserError(f"{place}: {task.name} has {cluster!r} twice. Copy the run again.")
    filter_name = "sample" if task.origin["data"]["sample"] else "none"
    for metric in {name for problem in task.problems for name in problem.scores}:
        values = [problem.scores[metric] for problem in task.problems if metric in problem.scores]
        mean, stated = math.fsum(values) / len(values), row[f"{metric},{filter_name}"]
        if not math.isclose(mean, stated, abs_tol=1e-9):
            raise UserError(
                f"{place}: the samples of {task.name} give {metric} {mean:.4f}, but the results "
                f"file says {stated:.4f}. One was changed; `mathflow rescore` grades afresh."
            )


def _model_name(results: Mapping[str, Any]) -> str:
    config = results.get("config", {})
    arguments = config.get("model_args") or {}
    # As the harness chooses, except that it makes up a random name where there is none.
    named = (arguments.get(key) for key in (*NAMING_ARGUMENTS, "path"))
    return str(next(filter(None, named), config.get("model", "unnamed")))
