"""Check that a submission adds up. Its maker and the leaderboard run the same checks."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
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
from hub_upload.results.submission import (
    FROM_TEXT,
    Faulty,
    Submission,
    SubmittedAnswer,
    SubmittedItem,
    TaskResult,
)
from lm_eval_tasks import catalog
from lm_eval_tasks.benchmark import Benchmark
from lm_eval_tasks.core.caveats import Caveat
from lm_eval_tasks.options import OF_PROTOCOL
from lm_eval_tasks.runs.caveats import why_unofficial
from mathflow_models.errors import UserError, counted
from mathflow_models.support.hashing import fingerprint

_GENERATED_ID = re.compile(r"(?:train|test)--?\d+-\d{5,}|graph--?\d+-\d+")
_TOLERANCE = 1e-9


@dataclass(frozen=True)
class CheckedSubmission:
    """A submission that has passed `check`, with the scores that its verdicts give."""

    submission: Submission
    tallies: Mapping[str, Tally]

    @cached_property
    def content(self) -> str:
        """A hash of the models and verdicts, which a new name or date does not change."""
        # Without the fields of later formats, which others imply, format 1 keeps its file names.
        conditions = dict.fromkeys(("caveats", "corrections", "departures"), True) | {
            "data": {"skipped", "odd"}
        }
        answer = dict.fromkeys(("repeat", "vote", "corrected", "undescribed"), True) | {
            "facts": set(FROM_TEXT) - {"number_recall"}
        }
        item = {"scores": True, "answers": {"__all__": answer}}
        later: Any = {"tasks": {"__all__": {"conditions": conditions, "items": {"__all__": item}}}}
        later["system"] = {"perception_style", "followups"}
        return fingerprint(self.submission.model_dump(include={"system", "tasks"}, exclude=later))

    @property
    def stem(self) -> str:
        """Its name in file names. The same results replace themselves, and never others."""
        words = re.findall("[a-z0-9]+", self.submission.name.lower())
        name = "-".join(words)[:60].strip("-")
        return f"{name}-{self.content}" if name else self.content


def check(submission: Submission) -> CheckedSubmission:
    """Work out a submission's scores again. Raises Faulty, with every reason that was found."""
    faults = [
        f"{name}: {fault}"
        for name, task in submission.tasks.items()
        for fault in _task_faults(name, task, submission.unofficial)
    ]
    if "inference" not in submission.system.roles:
        faults.append("it names no inference model")
    # Each stage relies on what the one before it has checked.
    _refuse(faults)
    _refuse(_group_faults(submission))
    tallied = tallies(submission)
    _refuse(_score_faults(submission, tallied))
    return CheckedSubmission(submission, tallied)


def needs_admission(name: str, task: TaskResult) -> Caveat | None:
    """The caveat for which a task's score must be marked as unofficial, if there is one.

    Without a release on the Hub, no score can pass for the benchmark's.
    """
    return why_unofficial(provenance_of(name, task)) if release_of(name).hub_id else None


def _refuse(faults: Iterable[str]) -> None:
    if reasons := list(faults):
        raise Faulty(reasons)


def _task_faults(name: str, task: TaskResult, unofficial: bool) -> Iterator[str]:
    if name not in catalog.tasks():
        yield "there is no such task"
        return
    conditions = task.conditions
    known = {*benchmark_of(name).options_class.plain(), *OF_PROTOCOL}
    if unknown := sorted(conditions.options.keys() - known):
        yield f"it has no option {', '.join(unknown)}"
        return
    try:
        benchmark = benchmark_for(name, conditions)
    except UserError as error:
        yield str(error)
        return
    if control := benchmark.options.control:
        yield f"it was run with {control}=true, and a control is not ranked"
    if conditions.task_version > benchmark.version:
        yield "it ran a later version of the task; upgrade lm-eval-mathflow"
    if benchmark.marking and conditions.grader > benchmark.marking.version:
        yield "it ran a later version of the marking; upgrade lm-eval-mathflow"
    yield from _data_faults(name, task, benchmark)
    if not unofficial and (why := needs_admission(name, task)):
        yield f"it is not marked as unofficial, but has the caveat: {why}"
    corrected = sum(answer.corrected for item in task.items for answer in item.answers)
    stated = conditions.corrections.verdicts if conditions.corrections else 0
    if corrected != stated:
        yield f"it has {counted(corrected, 'corrected verdict')}, but states another number"
    for item in task.items:
        if fault := _item_fault(item, benchmark):
            yield f"problem {item.id} {fault}"


def _data_faults(name: str, task: TaskResult, benchmark: Benchmark[Any]) -> Iterator[str]:
    """Where the list of problems contradicts what the task says of its data."""
    data, release = task.conditions.data, release_of(name)
    ids = Counter(item.id for item in task.items)
    if repeated := [problem for problem, count in ids.items() if count > 1]:
        yield f"problem {repeated[0]} is listed more than once"
    if len(ids) != data.problems or not ids:
        yield f"it lists {len(ids):,} problems, but its data has {data.problems:,}"
    mates = (mate for problem in ids for mate in benchmark.bundle(problem))
    if lacking := [mate for mate in mates if mate not in ids]:
        yield f"it lacks problem {lacking[0]}, which is scored together with others that it lists"
    if data.left_out and not release.leaves_out:
        yield "it says that problems were left out, which this task never does"
    if data.odd and not data.from_release:
        yield "it says that odd records were left out, which only an official release can have"
    if data.odd > data.problems and not release.partial:
        yield "it says that most records were odd, which stops a run"
    if not data.sample and any(map(_GENERATED_ID.fullmatch, ids)):
        yield "it holds generated problems, but is not marked as a sample"


def _item_fault(item: SubmittedItem, benchmark: Benchmark[Any]) -> str | None:
    repeats = benchmark.options.repeats
    first_draw = [answer.step for answer in item.answers if answer.repeat == 0]
    asked_once = list(benchmark.steps_asked(item.id, item.steps) or first_draw)
    asked = asked_once * repeats
    answered = [answer.step for answer in item.answers]
    if answered != asked:
        return f"has answers for steps {answered}, but was asked {asked}"
    draws = [draw for draw in range(repeats) for _ in asked_once]
    if [answer.repeat for answer in item.answers] != draws:
        return "does not have each of its draws once, in order"
    if item.scores and benchmark.scores_follow_verdicts:
        return "states scores, which only its verdicts can give"
    if not all(_is_coherent(answer, benchmark.marks_facts) for answer in item.answers):
        return "has marks that contradict its verdict"
    return None


def _is_coherent(answer: SubmittedAnswer, marks_facts: bool) -> bool:
    """Whether an answer has fact scores just where it should, and they fit its status."""
    if answer.undescribed and answer.status != "no_answer":
        return False
    facts = answer.facts
    if facts is None:
        return not marks_facts or answer.status == "unscored"
    if not marks_facts:
        return False
    if answer.status == "unscored" and any(facts.model_dump(include={"f1", *FROM_TEXT}).values()):
        return False
    if (facts.f1 == 1) != (answer.status == "correct"):
        return False
    f1 = harmonic_mean([facts.precision, facts.recall])
    return math.isclose(facts.f1, f1, abs_tol=_TOLERANCE)


def _group_faults(submission: Submission) -> Iterator[str]:
    for name in submission.groups:
        if name not in catalog.groups():
            yield f"{name} is no group"
    for name, group in catalog.groups().items():
        members = [task for member, task in submission.tasks.items() if member in group.members]
        shared = [_shared_in_a_group(task) for task in members]
        if any(one != shared[0] for one in shared):
            yield f"{name}: its tasks differ in their data, prompts, grader, judge or options"


def _shared_in_a_group(task: TaskResult) -> tuple[object, ...]:
    conditions = task.conditions
    return (
        conditions.task_version,
        conditions.grader,
        conditions.judge,
        conditions.options,
        conditions.wording,
        conditions.own_prompts,
        conditions.data.sample,
    )


def _score_faults(submission: Submission, tallied: Mapping[str, Tally]) -> Iterator[str]:
    """A task states all of its metrics, and a group only its headline."""
    stated = submission.groups | {name: task.scores for name, task in submission.tasks.items()}
    for name in sorted(stated.keys() | tallied.keys()):
        tally = tallied.get(name, Tally([]))
        is_task = name in submission.tasks
        metrics = tally.metrics if is_task else [metric.name for metric in tally.headline]
        actual = {metric: tally.value(metric) for metric in metrics}
        for fault in _differences(stated.get(name, {}), actual):
            yield f"{name}: {fault}"


def _differences(stated: Mapping[str, float], actual: Mapping[str, float]) -> Iterator[str]:
    for metric in sorted(stated.keys() | actual.keys()):
        if metric not in actual:
            yield f"it states {metric}, which its items do not give"
        elif metric not in stated:
            yield f"it does not state {metric}"
        elif abs(stated[metric] - actual[metric]) > _TOLERANCE:
            yield (
                f"it states {metric} = {stated[metric]:.10g}, "
                f"but its items give {actual[metric]:.10g}"
            )
