"""A run as problems with scores, checked against the harness's own table."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from lm_eval_tasks import catalog
from lm_eval_tasks.catalog import declared
from lm_eval_tasks.core.caveats import Caveat
from lm_eval_tasks.core.provenance import Provenance
from lm_eval_tasks.core.records import Record
from lm_eval_tasks.metrics import Metric, Score, find_metric, headline_metrics, weighed
from lm_eval_tasks.runs import intervals
from lm_eval_tasks.runs.files import Run, read_runs
from lm_eval_tasks.runs.intervals import Difference, Estimate
from lm_eval_tasks.runs.models import model_name
from lm_eval_tasks.runs.privacy import public_results
from lm_eval_tasks.runs.validation import damaged
from lm_eval_tasks.scoring.scores import cluster_of
from mathflow_models.errors import UserError


@dataclass(frozen=True, eq=False)
class Problem:
    cluster: str
    """Problems of one cluster may rise and fall together."""
    record: Record
    scores: Mapping[str, float]
    name: str = ""
    read: Callable[[], Record] | None = None
    """In a brief run, whose records have empty prompts and replies, it reads the whole one."""

    @property
    def whole(self) -> Record:
        return self.read() if self.read else self.record

    @property
    def key(self) -> str:
        """By this it is paired with itself in another run or version."""
        return self.name or self.cluster


@dataclass(frozen=True, eq=False)
class Task:
    name: str
    provenance: Provenance
    decoding: Mapping[str, Any]
    problems: Sequence[Problem]
    built_in: bool
    """False for a task that a user's own YAML file defined."""
    caveats: Sequence[Caveat] = ()

    @property
    def benchmark(self) -> str:
        return self.provenance.benchmark

    @cached_property
    def metrics(self) -> list[str]:
        return list(dict.fromkeys(name for problem in self.problems for name in problem.scores))

    @cached_property
    def headline(self) -> list[Metric]:
        return headline_metrics(declared(self.benchmark).metrics, self.metrics)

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
    part: str = ""
    """The kind of problem that it has been narrowed to."""

    @property
    def benchmark(self) -> str:
        return self.tasks[0].benchmark

    @property
    def problems(self) -> list[Problem]:
        return [problem for task in self.tasks for problem in task.problems]

    @property
    def headline(self) -> list[Metric]:
        return list({m.name: m for task in self.tasks for m in task.headline}.values())

    def only(self, kept: Set[Problem], part: str = "") -> "Scope":
        tasks = [replace(t, problems=[p for p in t.problems if p in kept]) for t in self.tasks]
        return replace(self, tasks=tasks, part=part or self.part)

    def mean(self, measure: Measure) -> Estimate | None:
        read = (lambda p: p.scores.get(measure)) if isinstance(measure, str) else measure
        values = ([(p.cluster, read(p)) for p in task.problems] for task in self.tasks)
        if not (scores := weighed(values, self.by_size)):
            return None
        found = intervals.estimate(scores)
        return replace(found, metric=measure, scope=self) if isinstance(measure, str) else found

    def share(self, flags: Callable[[Problem], Iterable[bool]]) -> Estimate | None:
        """Of things that a problem has any number of, such as replies or tool calls."""
        scores = [Score(p.cluster, flag) for p in self.problems for flag in flags(p)]
        return intervals.estimate(scores) if scores else None

    def count(self, metric: str) -> int:
        """The problems that have this metric. The versions of one count once."""
        return len({problem.key for problem in self.problems if metric in problem.scores})

    def gain_over(self, before: "Scope", metric: str) -> Difference | None:
        """On the problems that both have, taking the two scopes' tasks in order."""
        values = (
            [
                (new.cluster, new.scores[metric] - old.scores[metric])
                for old, new in pairs(earlier, later)
                if metric in old.scores and metric in new.scores
            ]
            for earlier, later in zip(before.tasks, self.tasks, strict=True)
        )
        if not (changes := weighed(values, self.by_size)):
            return None
        # A mean over draws does not flip.
        scores = (p.scores.get(metric, 0) for scope in (before, self) for p in scope.problems)
        binary = find_metric(declared(self.benchmark).metrics, metric).binary and set(scores) <= {
            0,
            1,
        }
        return replace(intervals.paired(changes, binary=binary), metric=metric)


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
        return model_name(self.results["config"])

    @cached_property
    def tasks(self) -> dict[str, Task]:
        return {task.name: task for scope in self.scopes.values() for task in scope.tasks}

    @cached_property
    def official(self) -> dict[str, Scope]:
        """The scopes that may stand in a benchmark's own tables."""
        return {name: scope for name, scope in self.scopes.items() if scope.tasks[0].built_in}

    def official_of(self, benchmark: str) -> list[Scope]:
        return [scope for scope in self.official.values() if scope.benchmark == benchmark]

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
    earlier = {problem.key: problem for problem in before.problems}
    return [(earlier[p.key], p) for p in after.problems if p.key in earlier]


def read_scored(
    places: Sequence[Path], names: Sequence[str] = (), *, brief: bool = False
) -> list[ScoredRun]:
    """Without `names`, runs are called after their models, and told apart by their places.

    With `brief`, prompts and replies stay on disk, and only `Problem.whole` has them.
    """
    found = [(place, run) for place in places for run in read_runs(place, brief=brief)]
    if names and not len(names) == len(set(names)) == len(found):
        raise UserError(f"Give a different --name for each of the {len(found)} runs, or none.")
    counts = Counter(place for place, _ in found)
    # One that is not all that its place holds goes by its own file.
    homes = [run.path if run.notes or counts[place] > 1 else place for place, run in found]
    runs = [_scored(run, home) for (_, run), home in zip(found, homes, strict=True)]
    if not names:
        names = _distinct([run.name for run in runs], [place.resolve().name for place, _ in found])
        for extras in zip(*map(_whereabouts, (place for place, _ in found), homes), strict=True):
            names = _distinct(names, extras)
        names = _distinct(names, [f"run {number + 1}" for number in range(len(runs))])
    return [replace(run, name=name) for run, name in zip(runs, names, strict=True)]


def _whereabouts(place: Path, home: Path) -> tuple[str, str]:
    """What may tell the runs of one folder apart: a subfolder, and the name of the file."""
    inside = home.relative_to(place) if home.is_relative_to(place) else Path()
    return (inside.parts[0], inside.stem) if inside.parts else ("", "")


def _distinct(names: Sequence[str], extras: Sequence[str]) -> list[str]:
    named = list(zip(names, extras, strict=True))
    return [
        f"{name} ({extra})"
        if extra not in (name, "") and 1 == named.count((name, extra)) < names.count(name)
        else name
        for name, extra in named
    ]


def _scored(run: Run, place: Path) -> ScoredRun:
    results = public_results(run.results)
    tasks = {name: _task(run, name) for name in run.samples}
    for name, task in tasks.items():
        _check(task, run.results["results"][name], place)
    scopes = {}
    for name, group in catalog.groups().items():
        members = [tasks[m] for m in group.members if m in tasks and tasks[m].built_in]
        if len(members) == len(group.members):
            # The harness never averages sample problems with real ones.
            if len({task.provenance.data.sample for task in members}) == 1:
                scopes[name] = Scope(name, members, group.by_size)
            scopes |= {task.name: Scope(task.name, [task]) for task in members}
    scopes |= {name: Scope(name, [tasks[name]]) for name in sorted(tasks.keys() - scopes.keys())}
    ordered = dict(sorted(scopes.items(), key=lambda entry: entry[1].benchmark))
    return ScoredRun(model_name(results["config"]), results, ordered, run.notes)


def _task(run: Run, name: str) -> Task:
    provenance = run.provenance(name)
    kind, known = (
        declared(provenance.benchmark),
        catalog.official(provenance.benchmark, provenance.variant),
    )
    benchmark = known and kind(provenance.variant, kind.options_class.stored(provenance.options))
    # Shares are logged without the denominators that add them up, so records are counted instead.
    logged = {metric for row in run.samples[name] for metric in row["metrics"]}
    shares = {metric for metric in logged if find_metric(kind.metrics, metric).kind == "share"}
    problems = [
        Problem(
            cluster_of(benchmark, record) if benchmark else record.id,
            record,
            {metric: row[metric] for metric in row["metrics"] if metric not in shares},
            benchmark.problem_key(record) if benchmark else record.id,
            run.reader(name, index),
        )
        for index, (record, row) in enumerate(
            zip(run.brief_records(name), run.samples[name], strict=True)
        )
    ]
    return Task(
        name,
        Provenance.model_validate(public_results(provenance.as_json())),
        public_results(run.results["configs"][name].get("generation_kwargs") or {}),
        problems,
        bool(known and known.config["task"] == name and not provenance.derived),
        run.caveats(name),
    )


def _check(task: Task, row: Mapping[str, Any], place: Path) -> None:
    if any(attempt.verdict is None for p in task.problems for attempt in p.record.attempts):
        raise UserError(
            f"{place} was run with --predict_only, so it has no scores. "
            f"`mathflow rescore {place}` grades it and writes a run that has."
        )
    for key, count in Counter(problem.key for problem in task.problems).most_common(1):
        if count > 1:
            raise UserError(f"{place}: {task.name} has {key!r} twice. Copy the run again.")
    filter_name = "sample" if task.provenance.data.sample else "none"
    for metric in {name for problem in task.problems for name in problem.scores}:
        values = [problem.scores[metric] for problem in task.problems if metric in problem.scores]
        mean, stated = math.fsum(values) / len(values), row.get(f"{metric},{filter_name}")
        if not isinstance(stated, int | float) or abs(stated) > 1e100:
            raise damaged(place, f"its table lacks the {metric} of {task.name}")
        if not math.isclose(mean, stated, abs_tol=1e-9):
            raise UserError(
                f"{place}: the samples of {task.name} give {metric} {mean:.4f}, but the results "
                f"file says {stated:.4f}. One was changed; `mathflow rescore` grades afresh."
            )
