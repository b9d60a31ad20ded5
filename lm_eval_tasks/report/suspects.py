"""Golds that may be wrong, because strong models agree on one other answer.

Such models also share their mistakes, so most suspects are innocent. docs/reports.md has the
measurements behind the limits here.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean, multimode
from typing import NamedTuple

from lm_eval_tasks.catalog import declared
from lm_eval_tasks.core.caveats import has_control
from lm_eval_tasks.core.records import Attempt, Item, Record
from lm_eval_tasks.grading import resolve_gold, voting
from lm_eval_tasks.grading.golds import MISSING_VALUES
from lm_eval_tasks.runs.model_names import IMPORTED, point_in, role_names
from lm_eval_tasks.runs.scored import ScoredProblem, ScoredRun, ScoredTask
from lm_eval_tasks.scoring import answer_given

FEWEST_MODELS = 3
_LEAST_SHARE = 4 / 5
"""Of the strong models that answered, the share that must agree."""
_LEAST_SKILL = 1 / 4
"""The share of the way from guessing to a perfect score that makes a run strong."""
_VERSION = re.compile(
    r"(?:[-_@:/ ](?:\d{4}-?\d\d-?\d\d|\d\d-\d\d|\d{4}|0\d\d|latest|preview|cot"
    r"|(?:checkpoint|global_step|step|epoch)[-_]?\d+))+$"
)
_GOLD = -1
"""The camp of the right replies."""


class Sitting(NamedTuple):
    """One problem as one run met it."""

    run: ScoredRun
    task: ScoredTask
    problem: ScoredProblem


class Suspect(NamedTuple):
    """A problem whose gold a person should check."""

    task: str
    """As a table of corrections names it: a benchmark stands for all versions of its problem."""
    example: Sitting
    answer: str
    models: Sequence[str]
    """Those that gave the answer."""


def _solver(run: ScoredRun) -> str:
    """What is equal for the runs of one model, whatever its snapshot, adapter or perception."""
    point = point_in(run.results)
    if point and point.side == "inference" and point.step:
        return point.lines[0]
    inference = (run.pipeline.get("roles") or {}).get("inference")
    name = role_names(inference)[0] if inference else run.model
    if name == IMPORTED:
        return run.name
    return _VERSION.sub("", name.casefold().rstrip("/")).rpartition("/")[2]


def sameness(problem: ScoredProblem) -> tuple[object, ...]:
    """What two runs' problems share if they are one. An id alone may be of other data."""
    item = problem.record.item
    return problem.problem_key, tuple(item.gold_indices or ()) or item.gold


def answered_tasks(run: ScoredRun) -> list[ScoredTask]:
    """Its tasks apart from controls, and from descriptions, which are not right or wrong."""
    return [
        task
        for task in run.tasks.values()
        if not (declared(task.benchmark).marks_facts or has_control(task.caveats))
    ]


def _is_strong(task: ScoredTask) -> bool:
    """Whether a run did well enough on a task for its answers to be evidence."""
    replies = [
        (attempt.correct, 1 / len(choices) if (choices := problem.record.item.choices) else 0)
        for problem in task.problems
        for attempt in problem.record.unhinted
        if attempt.status != "unscored" and not attempt.undescribed
    ]
    if not replies:
        return False
    accuracy, chance = map(fmean, zip(*replies, strict=True))
    return accuracy >= chance + _LEAST_SKILL * (1 - chance)


def suspects_in(runs: Sequence[ScoredRun]) -> list[Suspect]:
    """The suspect golds, with those first that most models speak against."""
    sittings: dict[tuple[str, object], list[Sitting]] = defaultdict(list)
    for run in runs:
        for task in filter(_is_strong, answered_tasks(run)):
            has_versions = task.built_in and declared(task.benchmark).has_versions
            name = task.benchmark if has_versions else task.name
            for problem in task.problems:
                sittings[name, sameness(problem)].append(Sitting(run, task, problem))
    solvers = _solvers(runs)
    found = {}
    for (name, _), own in sittings.items():
        if agreed := _agreed(own, solvers):
            found[name, own[0].problem.record.id] = Suspect(name, own[0], *agreed)
    return sorted(found.values(), key=lambda suspect: (suspect.task, -len(suspect.models)))


def _solvers(runs: Sequence[ScoredRun]) -> dict[ScoredRun, str]:
    """Each run's model. A series of checkpoints goes by its base model, if that is among them."""
    solvers = {run: _solver(run) for run in runs}
    points = {run: point for run in runs if (point := point_in(run.results))}
    bases = {
        line: solvers[run]
        for run, point in points.items()
        if point.side == "inference" and not point.step
        for line in point.lines
    }
    return {run: bases.get(name, name) for run, name in solvers.items()}


def _agreed(
    sittings: Sequence[Sitting], solvers: dict[ScoredRun, str]
) -> tuple[str, list[str]] | None:
    """The other answer and the models that give it. Each has one vote, for its usual answer."""
    if any(_is_checked(sitting.problem.record) for sitting in sittings):
        return None
    votes = [
        (solvers[run], answer)
        for run, _, problem in sittings
        for answer in _answers(problem.record)
    ]
    # Comparing answers is slow, and most problems need none of it.
    if len({model for model, answer in votes if answer is not None}) < FEWEST_MODELS:
        return None
    item = sittings[0].problem.record.item
    answers = [answer for _, answer in votes]
    by_model: dict[str, list[int]] = defaultdict(list)
    for (model, _), camp in zip(votes, _camps(item, answers), strict=True):
        by_model[model].append(camp)
    usual = {model: multimode(own) for model, own in by_model.items()}
    if any(_GOLD in camps for camps in usual.values()):
        return None
    for camp in {camps[0] for camps in usual.values()}:
        models = [model for model, camps in usual.items() if camps == [camp]]
        is_agreed = len(models) >= FEWEST_MODELS and len(models) / len(usual) >= _LEAST_SHARE
        if is_agreed and (answer := answers[camp]) and _could_be_gold(item, answer):
            return answer, models
    return None


def _is_checked(record: Record) -> bool:
    """Whether a person has looked at it already."""
    return bool(record.correction) or any(attempt.correction for attempt in record.attempts)


def _answers(record: Record) -> Iterator[str | None]:
    """Each wrong answer without a hint, and None for each right one."""
    for attempt in record.unhinted:
        if _is_guess(attempt):
            continue
        if attempt.correct:
            yield None
        elif attempt.status == "wrong" and (answer := answer_given(record.item, attempt)):
            yield answer


def _is_guess(attempt: Attempt) -> bool:
    """Another project's marking may choose an option that the reply did not name."""
    return bool(attempt.verdict and attempt.verdict.cause == "guess")


def _camps(item: Item, answers: Sequence[str | None]) -> list[int]:
    """For each answer, the place of the first that equals it."""
    if item.choices:
        return [_GOLD if answer is None else answers.index(answer) for answer in answers]
    return [_GOLD if camp is None else camp for camp in voting.camps(answers, item.question)]


def _could_be_gold(item: Item, answer: str) -> bool:
    """A table of corrections takes no other."""
    if not item.choices:
        return answer not in MISSING_VALUES
    indices = resolve_gold(answer, item.choices, item.labels) or ()
    return len(indices) == 1 or (len(indices) > 1 and item.labels == "letters")
