"""Whether a submission adds up. Its maker and the leaderboard run the same checks."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from statistics import harmonic_mean

from hub_upload.benchmarks import RELEASES, Release
from hub_upload.results.scoring import (
    RANKED,
    Tally,
    benchmark_for,
    known_groups,
    known_tasks,
    score_options,
    tallies,
)
from hub_upload.results.submission import Answer, Data, Faulty, Submission, TaskResult
from lm_eval_tasks.flowverse.cot import steps_to_ask
from mathflow_models.errors import UserError
from mathflow_models.hashing import fingerprint

_GENERATED_ID = re.compile(r"(?:train|test)--?\d+-\d{5,}|graph--?\d+-\d+")
_TOLERANCE = 1e-9


@dataclass(frozen=True)
class Checked:
    submission: Submission
    tallies: Mapping[str, Tally]

    @cached_property
    def content(self) -> str:
        """A hash of the models and verdicts, which a new name or date does not change."""
        # The items tell what was skipped, and without that field format 1 keeps its file names.
        later = {"tasks": {"__all__": {"conditions": {"data": {"skipped"}}}}}
        return fingerprint(self.submission.model_dump(include={"system", "tasks"}, exclude=later))

    @property
    def stem(self) -> str:
        """For file names: the same results replace themselves, and never somebody else's."""
        words = re.findall("[a-z0-9]+", self.submission.name.lower())
        return "-".join(filter(None, ["-".join(words)[:60].strip("-"), self.content]))


def check(submission: Submission) -> Checked:
    """Raises Faulty, with every reason that was found."""
    faults = [
        f"{name}: {fault}"
        for name, task in submission.tasks.items()
        for fault in _task_faults(name, task, submission.unofficial)
    ]
    if "inference" not in submission.system.roles:
        faults.append("it names no inference model")
    if faults := faults or list(_group_faults(submission)):
        raise Faulty(faults)
    counted = tallies(submission)
    stated = submission.groups | {name: task.scores for name, task in submission.tasks.items()}
    for name in sorted(stated.keys() | counted.keys()):
        tally = counted.get(name, Tally([]))
        metrics = [m for m in tally.metrics if m in RANKED or name in submission.tasks]
        actual = {metric: tally.value(metric) for metric in metrics}
        faults += [f"{name}: {fault}" for fault in _differences(stated.get(name, {}), actual)]
    if faults:
        raise Faulty(faults)
    return Checked(submission, counted)


def release_of(task: str) -> Release:
    return RELEASES[known_tasks()[task]["benchmark"].name]


def published_size(task: str) -> int | None:
    return release_of(task).size(known_tasks()[task]["variant"])


def caveat(task: str, data: Data) -> str | None:
    """Why a score on this data is not the benchmark's, if that is evident."""
    if data.sample:
        return "generated problems, not a benchmark"
    if data.skipped:
        return f"not the whole benchmark: {data.skipped:,} skipped as faulty"
    size, found = published_size(task), data.problems + data.left_out
    # FlowVerse's Hub release is announced as a part of the paper's problems, of unknown size.
    if size in (None, found) or (data.from_release and release_of(task) is RELEASES["flowverse"]):
        return None
    return f"not the benchmark: {found:,} problems, where it has {size:,}"


def needs_admission(task: str, data: Data) -> bool:
    """Perception has no release, so its scores cannot pass for one."""
    return bool(release_of(task).hub_id and caveat(task, data))


def _task_faults(name: str, task: TaskResult, unofficial: bool) -> Iterator[str]:
    if name not in known_tasks():
        yield "there is no such task"
        return
    conditions, data = task.conditions, task.conditions.data
    if unknown := sorted(conditions.options.keys() - set(score_options(name))):
        yield f"it has no option {', '.join(unknown)}"
        return
    try:
        benchmark = benchmark_for(name, conditions)
    except UserError as error:
        yield str(error)
        return
    if conditions.task_version > benchmark.version:
        yield "it ran a later version of the task; upgrade lm-eval-mathflow"
    ids = Counter(item.id for item in task.items)
    if repeated := [problem for problem, count in ids.items() if count > 1]:
        yield f"problem {repeated[0]} is listed more than once"
    if len(ids) != data.problems or not ids:
        yield f"it lists {len(ids):,} problems, but its data has {data.problems:,}"
    if data.left_out and benchmark.name not in ("flowverse", "perception"):
        yield "it says that problems were left out, which this task never does"
    if not data.sample and any(map(_GENERATED_ID.fullmatch, ids)):
        yield "it holds generated problems, but is not marked as a sample"
    if needs_admission(name, data) and not unofficial:
        yield f"it is not marked as unofficial, but its data is {caveat(name, data)}"
    options, of_facts = benchmark.options, benchmark.name == "perception"
    for item in task.items:
        asked = [0, 1] if of_facts and item.steps else [0]
        if benchmark.name == "flowverse":
            asked += steps_to_ask(item.steps, options.cot_steps, options.cot_seed, item.id)
        if (answered := [answer.step for answer in item.answers]) != asked:
            yield f"problem {item.id} has answers for steps {answered}, but was asked {asked}"
        elif not all(_coherent(answer, of_facts) for answer in item.answers):
            yield f"problem {item.id} has marks that contradict its verdict"


def _coherent(answer: Answer, of_facts: bool) -> bool:
    if not (facts := answer.facts):
        return not of_facts or answer.status == "unscored"
    return (
        of_facts
        and (answer.status != "unscored" or not (facts.f1 or facts.number_recall))
        and (facts.f1 == 1) == (answer.status == "correct")
        and math.isclose(facts.f1, harmonic_mean([facts.precision, facts.recall]), abs_tol=1e-9)
    )


def _group_faults(submission: Submission) -> Iterator[str]:
    yield from (f"{name} is no group" for name in submission.groups if name not in known_groups())
    for group, config in known_groups().items():
        members = [t.conditions for name, t in submission.tasks.items() if name in config["task"]]
        ways = [
            (c.task_version, c.grader, c.judge, c.options, c.wording, c.own_prompts)
            for c in members
        ]
        if any(way != ways[0] for way in ways) or len({c.data.sample for c in members}) > 1:
            yield f"{group}: its tasks differ in their data, prompts, grader, judge or options"


def _differences(stated: Mapping[str, float], actual: Mapping[str, float]) -> Iterator[str]:
    for metric in sorted(stated.keys() | actual.keys()):
        if metric not in actual:
            yield f"it states {metric}, which its items do not give"
        elif metric not in stated:
            yield f"it does not state {metric}"
        elif abs(stated[metric] - actual[metric]) > _TOLERANCE:
            said, found = stated[metric], actual[metric]
            yield f"it states {metric} = {said:.10g}, but its items give {found:.10g}"
