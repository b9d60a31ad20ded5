"""A run as reports see it: scopes of tasks, whose problems each have scores.

The scores are checked against the harness's own table as they are read.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from lm_eval_tasks import catalog
from lm_eval_tasks.catalog import declared
from lm_eval_tasks.core.caveats import Caveat, control_of
from lm_eval_tasks.core.provenance import Provenance
from lm_eval_tasks.core.records import Attempt, Record
from lm_eval_tasks.metrics import Metric, Score, find_metric, headline_metrics, weighed
from lm_eval_tasks.runs import intervals
from lm_eval_tasks.runs.files import Run, read_runs
from lm_eval_tasks.runs.intervals import Difference, Estimate
from lm_eval_tasks.runs.model_names import IMPORTED, model_name, pipeline_in
from lm_eval_tasks.runs.privacy import public_results
from lm_eval_tasks.runs.validation import damaged
from lm_eval_tasks.scoring import cluster_of
from mathflow_models.errors import UserError


@dataclass(frozen=True, eq=False)
class ScoredProblem:
    """One problem of one task, with its value of each metric."""

    problem_key: str
    """By this it is paired with itself in another run or version."""
    cluster: str
    """The unit of the standard error: problems of one cluster may rise and fall together."""
    record: Record
    """With verdicts and counts, but with empty prompts and replies. `whole` has those."""
    scores: Mapping[str, float]
    read: Callable[[], Record]

    @property
    def whole(self) -> Record:
        """Its record with all the texts, which is read from disk each time."""
        return self.read()


@dataclass(frozen=True, eq=False)
class ScoredTask:
    """One task of a scored run: its problems, and what produced their scores."""

    name: str
    provenance: Provenance
    decoding: Mapping[str, Any]
    problems: Sequence[ScoredProblem]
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
        """How many of its responses have no score."""
        return sum(attempt.unscored for attempt in _attempts(self))

    @cached_property
    def undescribed(self) -> int:
        """How many of its responses are missing because perception abstained."""
        return sum(attempt.undescribed for attempt in _attempts(self))


Measure = str | Callable[[ScoredProblem], float | None]
"""A metric's name, or a function that gives None for a problem that does not count."""


@dataclass(frozen=True, eq=False)
class Scope:
    """What one row of the harness's table covers: a task, or a group's tasks."""

    name: str
    tasks: Sequence[ScoredTask]
    by_size: bool = True
    """Whether problems weigh the same, rather than tasks."""
    part: str = ""
    """The kind of problem that it has been narrowed to."""

    @property
    def benchmark(self) -> str:
        return self.tasks[0].benchmark

    @property
    def problems(self) -> list[ScoredProblem]:
        return [problem for task in self.tasks for problem in task.problems]

    @property
    def headline(self) -> list[Metric]:
        by_name = {metric.name: metric for task in self.tasks for metric in task.headline}
        return list(by_name.values())

    def only(self, kept: Set[ScoredProblem], part: str = "") -> "Scope":
        """Narrow it to some of its problems. `part` says what kind those are."""
        tasks = [
            replace(task, problems=[problem for problem in task.problems if problem in kept])
            for task in self.tasks
        ]
        return replace(self, tasks=tasks, part=part or self.part)

    def mean(self, measure: Measure) -> Estimate | None:
        """The mean over its problems, or None if none of them counts."""
        if isinstance(measure, str):
            estimate = self.mean(lambda problem: problem.scores.get(measure))
            if estimate is None:
                return None
            return MetricMean(
                estimate.value,
                estimate.low,
                estimate.high,
                estimate.problems,
                metric=measure,
                scope=self,
            )
        values = (
            [(problem.cluster, measure(problem)) for problem in task.problems]
            for task in self.tasks
        )
        return intervals.estimate_over_tasks(values, by_size=self.by_size)

    def share(self, flags: Callable[[ScoredProblem], Iterable[bool]]) -> Estimate | None:
        """The share of true flags, where a problem has one for each reply, tool call or such."""
        scores = [
            Score(problem.cluster, flag) for problem in self.problems for flag in flags(problem)
        ]
        return intervals.estimate(scores) if scores else None

    def count(self, metric: str) -> int:
        """How many problems have this metric. The versions of one count once."""
        return len({problem.problem_key for problem in self.problems if metric in problem.scores})

    def gain_over(self, before: "Scope", metric: str) -> Difference | None:
        """The change on the problems that both scopes have. Their tasks are paired in order."""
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
        is_binary = find_metric(declared(self.benchmark).metrics, metric).binary
        # A mean over draws lies between 0 and 1, and so does not flip.
        seen = {problem.scores.get(metric, 0) for problem in (*before.problems, *self.problems)}
        difference = intervals.paired(changes, binary=is_binary and seen <= {0, 1})
        return replace(difference, metric=metric)


@dataclass(frozen=True)
class MetricMean(Estimate):
    """A metric's mean that remembers what it is over, so that it can be ranked and paired."""

    metric: str = field(kw_only=True, compare=False)
    scope: Scope = field(kw_only=True, compare=False, repr=False)


@dataclass(frozen=True, eq=False)
class ScoredRun:
    """One model's run with its scores, from which reports and comparisons are made."""

    name: str
    results: Mapping[str, Any]
    """The results file, without keys or paths."""
    scopes: Mapping[str, Scope]
    """By the harness's names, with each group before its tasks."""
    notes: Sequence[str] = ()
    """How it was chosen among the results in its folder."""
    has_own_name: bool = False
    """Whether the user named it, and other than after its model."""

    @property
    def model(self) -> str:
        return model_name(self.results["config"])

    @property
    def is_imported(self) -> bool:
        """Whether another tool collected its responses."""
        return bool(self.results["config"]["model"] == IMPORTED)

    @property
    def control(self) -> str | None:
        """`blind` or `oracle`, if all of its tasks were run as that control."""
        return control_of(task.provenance for task in self.tasks.values())

    @cached_property
    def tasks(self) -> dict[str, ScoredTask]:
        return {task.name: task for scope in self.scopes.values() for task in scope.tasks}

    @cached_property
    def official(self) -> dict[str, Scope]:
        """The scopes that may stand in a benchmark's own tables."""
        return {name: scope for name, scope in self.scopes.items() if scope.tasks[0].built_in}

    def official_scopes(self, benchmark: str) -> list[Scope]:
        """The official scopes of one benchmark."""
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
        return pipeline_in(self.results)


def pairs(before: ScoredTask, after: ScoredTask) -> list[tuple[ScoredProblem, ScoredProblem]]:
    """Each problem that both tasks have, as it is in the one and in the other."""
    earlier = {problem.problem_key: problem for problem in before.problems}
    return [
        (earlier[later.problem_key], later)
        for later in after.problems
        if later.problem_key in earlier
    ]


def read_scored(places: Sequence[Path], names: Sequence[str] = ()) -> list[ScoredRun]:
    """Read the runs at some places, with their scores. Prompts and replies stay on disk.

    Without `names`, runs are called after their models, and told apart by their places.
    """
    found = [(place, run) for place in places for run in read_runs(place)]
    names_fit = len(names) == len(set(names)) == len(found)
    if names and not names_fit:
        raise UserError(f"Give a different --name for each of the {len(found)} runs, or none.")
    runs_at = Counter(place for place, _ in found)
    runs, hints = [], []
    for number, (place, run) in enumerate(found, 1):
        # A run that is not all that its place holds goes by its own file.
        home = run.path if run.notes or runs_at[place] > 1 else place
        runs.append(_scored(run, home))
        hints.append([place.resolve().name, *_subfolder_and_file(place, home), f"run {number}"])
    if names:
        return [
            replace(run, name=name, has_own_name=name != run.model)
            for run, name in zip(runs, names, strict=True)
        ]
    names = [run.name for run in runs]
    for suffixes in zip(*hints, strict=True):
        names = _told_apart(names, suffixes)
    return [replace(run, name=name) for run, name in zip(runs, names, strict=True)]


def _subfolder_and_file(place: Path, home: Path) -> tuple[str, str]:
    """What may tell the runs of one folder apart. Both are empty if `home` is not inside it."""
    if home == place or not home.is_relative_to(place):
        return "", ""
    inside = home.relative_to(place)
    return inside.parts[0], inside.stem


def _told_apart(names: Sequence[str], suffixes: Sequence[str]) -> list[str]:
    """Add its suffix to each name that several runs have, if that makes the name unique."""
    with_suffixes = list(zip(names, suffixes, strict=True))
    result = []
    for name, suffix in with_suffixes:
        is_ambiguous = names.count(name) > 1
        suffix_helps = suffix not in (name, "") and with_suffixes.count((name, suffix)) == 1
        result.append(f"{name} ({suffix})" if is_ambiguous and suffix_helps else name)
    return result


def _scored(run: Run, place: Path) -> ScoredRun:
    results = public_results(run.results)
    tasks = {name: _task(run, name) for name in run.samples}
    for name, task in tasks.items():
        _check_problems(task, place)
        _check_against_table(task, run.results["results"][name], place)
    scored = ScoredRun(model_name(results["config"]), results, _scopes(tasks), run.notes)
    return replace(scored, name=f"{scored.name} ({scored.control})") if scored.control else scored


def _scopes(tasks: Mapping[str, ScoredTask]) -> dict[str, Scope]:
    """Sorted by benchmark, with each complete group before its tasks."""
    scopes = {}
    for name, group in catalog.groups().items():
        if not all(member in tasks and tasks[member].built_in for member in group.members):
            continue
        members = [tasks[member] for member in group.members]
        # The harness never averages sample problems with real ones.
        if len({task.provenance.data.sample for task in members}) == 1:
            scopes[name] = Scope(name, members, group.by_size)
        scopes |= {task.name: Scope(task.name, [task]) for task in members}
    for name in sorted(tasks.keys() - scopes.keys()):
        scopes[name] = Scope(name, [tasks[name]])
    return dict(sorted(scopes.items(), key=lambda entry: entry[1].benchmark))


def _task(run: Run, name: str) -> ScoredTask:
    provenance = run.provenance(name)
    official = catalog.official(provenance.benchmark, provenance.variant)
    is_built_in = official is not None and official.config["task"] == name
    return ScoredTask(
        name=name,
        provenance=Provenance.model_validate(public_results(provenance.as_json())),
        decoding=public_results(run.results["configs"][name].get("generation_kwargs") or {}),
        problems=list(_problems(run, name, is_installed=official is not None)),
        built_in=is_built_in and not provenance.derived,
        caveats=run.caveats(name),
    )


def _problems(run: Run, task: str, *, is_installed: bool) -> Iterator[ScoredProblem]:
    """Only an installed benchmark can say which of its problems belong together."""
    provenance, rows = run.provenance(task), run.samples[task]
    kind = declared(provenance.benchmark)
    benchmark = None
    if is_installed:
        benchmark = kind(provenance.variant, kind.options_class.stored(provenance.options))
    # Shares are logged without the denominators that add them up, so records are counted instead.
    logged = {metric for row in rows for metric in row["metrics"]}
    shares = {metric for metric in logged if find_metric(kind.metrics, metric).kind == "share"}
    for index, (record, row) in enumerate(zip(run.brief_records(task), rows, strict=True)):
        yield ScoredProblem(
            problem_key=benchmark.problem_key(record) if benchmark else record.id,
            cluster=cluster_of(benchmark, record) if benchmark else record.id,
            record=record,
            scores={metric: row[metric] for metric in row["metrics"] if metric not in shares},
            read=run.reader(task, index),
        )


def _attempts(task: ScoredTask) -> Iterator[Attempt]:
    return (attempt for problem in task.problems for attempt in problem.record.attempts)


def _check_problems(task: ScoredTask, place: Path) -> None:
    if any(attempt.verdict is None for attempt in _attempts(task)):
        raise UserError(
            f"{place} was run with --predict_only, so it has no scores. "
            f"`mathflow rescore {place}` grades it and writes a run that has."
        )
    [(key, count)] = Counter(problem.problem_key for problem in task.problems).most_common(1)
    if count > 1:
        raise UserError(f"{place}: {task.name} has {key!r} twice. Copy the run again.")


def _check_against_table(task: ScoredTask, table_row: Mapping[str, Any], place: Path) -> None:
    filter_name = "sample" if task.provenance.data.sample else "none"
    for metric in task.metrics:
        values = [problem.scores[metric] for problem in task.problems if metric in problem.scores]
        mean = math.fsum(values) / len(values)
        stated = table_row.get(f"{metric},{filter_name}")
        if not isinstance(stated, int | float) or abs(stated) > 1e100:
            raise damaged(place, f"its table lacks the {metric} of {task.name}")
        if not math.isclose(mean, stated, abs_tol=1e-9):
            raise UserError(
                f"{place}: the samples of {task.name} give {metric} {mean:.4f}, but the results "
                f"file says {stated:.4f}. One was changed; `mathflow rescore` grades afresh."
            )
