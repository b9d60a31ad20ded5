"""Whether a submission adds up. Its maker and the leaderboard run the same checks."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from statistics import harmonic_mean
from typing import Any

from hub_upload.results.scoring import (
    Tally,
    benchmark_for,
    benchmark_of,
    provenance_of,
    release_of,
    tallies,
)
from hub_upload.results.submission import Faulty, Submission, SubmittedAnswer, TaskResult
from lm_eval_tasks import catalog
from lm_eval_tasks.core.caveats import Caveat
from lm_eval_tasks.runs.caveats import why_unofficial
from mathflow_models.errors import UserError, counted
from mathflow_models.support.hashing import fingerprint

_GENERATED_ID = re.compile(r"(?:train|test)--?\d+-\d{5,}|graph--?\d+-\d+")
_TOLERANCE = 1e-9


@dataclass(frozen=True)
class Checked:
    submission: Submission
    tallies: Mapping[str, Tally]

    @cached_property
    def content(self) -> str:
        """A hash of the models and verdicts, which a new name or date does not change."""
        # Without the fields of later formats, which others imply, format 1 keeps its file names.
        conditions = {"data": {"skipped", "odd"}, "caveats": True, "corrections": True}
        item = {"scores": True, "answers": {"__all__": {"repeat", "vote", "corrected"}}}
        later: Any = {"tasks": {"__all__": {"conditions": conditions, "items": {"__all__": item}}}}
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
    tallied = tallies(submission)
    stated = submission.groups | {name: task.scores for name, task in submission.tasks.items()}
    for name in sorted(stated.keys() | tallied.keys()):
        tally = tallied.get(name, Tally([]))
        metrics = tally.metrics if name in submission.tasks else [m.name for m in tally.headline]
        actual = {metric: tally.value(metric) for metric in metrics}
        faults += [f"{name}: {fault}" for fault in _differences(stated.get(name, {}), actual)]
    if faults:
        raise Faulty(faults)
    return Checked(submission, tallied)


def needs_admission(name: str, task: TaskResult) -> Caveat | None:
    """Why its score could pass for the benchmark's. Without a release, none can."""
    return why_unofficial(provenance_of(name, task)) if release_of(name).hub_id else None


def _task_faults(name: str, task: TaskResult, unofficial: bool) -> Iterator[str]:
    if name not in catalog.tasks():
        yield "there is no such task"
        return
    conditions, data = task.conditions, task.conditions.data
    if unknown := sorted(conditions.options.keys() - set(benchmark_of(name).options_class.plain())):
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
    if lacking := [n for problem in ids for n in benchmark.bundle(problem) if n not in ids]:
        yield f"it lacks problem {lacking[0]}, which is scored together with others that it lists"
    if data.left_out and not release_of(name).leaves_out:
        yield "it says that problems were left out, which this task never does"
    if data.odd and not data.from_release:
        yield "it says that odd records were left out, which only an official release can have"
    if data.odd > data.problems and not release_of(name).partial:
        yield "it says that most records were odd, which stops a run"
    if not data.sample and any(map(_GENERATED_ID.fullmatch, ids)):
        yield "it holds generated problems, but is not marked as a sample"
    if not unofficial and (why := needs_admission(name, task)):
        yield f"it is not marked as unofficial, but has the caveat: {why}"
    corrected = sum(answer.corrected for item in task.items for answer in item.answers)
    if corrected != (conditions.corrections.verdicts if conditions.corrections else 0):
        yield f"it has {counted(corrected, 'corrected verdict')}, but states another number"
    of_facts = benchmark.marks_facts
    for item in task.items:
        answered = [answer.step for answer in item.answers]
        once = [answer.step for answer in item.answers if not answer.repeat]
        asked = list(benchmark.steps_asked(item.id, item.steps) or once)
        draws = [draw for draw in range(benchmark.options.repeats) for _ in asked]
        if answered != (steps := asked * benchmark.options.repeats):
            yield f"problem {item.id} has answers for steps {answered}, but was asked {steps}"
        elif [answer.repeat for answer in item.answers] != draws:
            yield f"problem {item.id} does not have each of its draws once, in order"
        elif item.scores and benchmark.scores_follow_verdicts:
            yield f"problem {item.id} states scores, which only its verdicts can give"
        elif not all(_coherent(answer, of_facts) for answer in item.answers):
            yield f"problem {item.id} has marks that contradict its verdict"


def _coherent(answer: SubmittedAnswer, of_facts: bool) -> bool:
    if not (facts := answer.facts):
        return not of_facts or answer.status == "unscored"
    return (
        of_facts
        and (answer.status != "unscored" or not (facts.f1 or facts.number_recall))
        and (facts.f1 == 1) == (answer.status == "correct")
        and math.isclose(facts.f1, harmonic_mean([facts.precision, facts.recall]), abs_tol=1e-9)
    )


def _group_faults(submission: Submission) -> Iterator[str]:
    yield from (f"{name} is no group" for name in submission.groups if name not in catalog.groups())
    for group, known in catalog.groups().items():
        members = [t.conditions for name, t in submission.tasks.items() if name in known.members]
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
