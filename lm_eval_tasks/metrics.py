"""What a metric is, its value for one problem, and how the values add up."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Self

from lm_eval_tasks.core.records import Record


@dataclass(frozen=True, eq=False)
class Metric:
    """A way to score problems, which gives each a number between 0 and 1."""

    name: str
    title: str
    kind: Literal["headline", "detail", "share"] = "headline"
    """Runs are compared and ranked by headline metrics. A share's values are `Share`s."""
    higher_is_better: bool | None = True
    """None if neither end is the better one."""
    binary: bool = False
    """Whether every value is 0 or 1, so that comparisons count flips."""
    about: str = ""
    """What a leaderboard says of it, after its title."""
    parameters: Mapping[str, str] = field(default_factory=dict)
    """For each key that its entry in `metric_list` may have, the task option that this sets."""
    switch: str | None = None
    """The option that adds it to a task whose `metric_list` lacks it."""
    without: Mapping[str, Any] = field(default_factory=dict)
    """Options that spare its calls in a task that leaves it out."""
    caveats: Callable[[Mapping[str, Any]], Iterable[str]] | None = None
    """What must stand beside its value, given the options of a run."""
    model_labelled: bool = False
    """Whether its values are a judge's labels, and not verdicts against a gold."""


ACC = Metric("acc", "Acc", binary=True)
OF_REPEATS = (
    Metric("pass_at_k", "Pass@K", binary=True, about="needs one right answer among the draws."),
    Metric("maj_at_k", "Maj@K", binary=True, about="scores the answer that most draws give."),
)
TRUST = tuple(
    Metric(name, name.title(), kind="share", higher_is_better=False)
    for name in ("unscored", "undecided", "truncated", "undescribed")
)


def with_common_metrics(declared: Sequence[Metric]) -> tuple[Metric, ...]:
    """A benchmark's own metrics, and then those that every task may have."""
    return (*declared, *OF_REPEATS, *TRUST)


def find_metric(declared: Sequence[Metric], name: str) -> Metric:
    """The metric of this name. One that was not declared is a headline with its name as title."""
    known = (metric for metric in with_common_metrics(declared) if metric.name == name)
    return next(known, Metric(name, name))


def headline_metrics(declared: Sequence[Metric], present: Iterable[str] = ()) -> list[Metric]:
    """Those by which runs are compared, among the declared ones and any others that a run has."""
    names = dict.fromkeys([*(metric.name for metric in declared), *present])
    metrics = (find_metric(declared, name) for name in names)
    return [metric for metric in metrics if metric.kind == "headline"]


class Score(NamedTuple):
    """One problem's value of a metric, as it counts in a mean."""

    cluster: str
    """Scores of one cluster, such as the versions of a problem, may rise and fall together."""
    value: float
    weight: float = 1.0


class Share(float):
    """A fraction that remembers its denominator.

    Problems differ in how many responses they have, so a share of responses is not the mean of
    the problems' shares.
    """

    total: int

    @classmethod
    def of(cls, flags: Iterable[bool]) -> Self:
        """The share of these flags that are true, or 0 if there are none."""
        counted = list(flags)
        share = cls(sum(counted) / len(counted) if counted else 0)
        share.total = len(counted)
        return share


def pooled(shares: Sequence[Share]) -> float:
    """The share of the whole that these are the parts of."""
    total = sum(share.total for share in shares)
    return math.fsum(share * share.total for share in shares) / total if total else 0.0


def averaged(draws: Sequence[Mapping[str, float]]) -> dict[str, float]:
    """The mean of each metric over a problem's draws, or over problems. Shares are pooled."""
    if len(draws) == 1:
        return dict(draws[0])
    merged: dict[str, float] = {}
    for name in dict.fromkeys(name for draw in draws for name in draw):
        values = [draw[name] for draw in draws if name in draw]
        if shares := [value for value in values if isinstance(value, Share)]:
            whole = Share(pooled(shares))
            whole.total = sum(part.total for part in shares)
            merged[name] = whole
        else:
            merged[name] = math.fsum(values) / len(values)
    return merged


def repeat_metrics(record: Record) -> dict[str, float]:
    """Pass@K and Maj@K of a problem. A tied vote goes to the answer that was drawn first."""
    draws = record.unhinted
    votes = Counter(attempt.vote for attempt in draws if attempt.vote is not None)
    winner = min(votes, key=lambda answer: (-votes[answer], answer), default=-1)
    # The rules may leave one wording of an answer undecided, and decide another.
    decided = [a for a in draws if a.vote == winner and a.status in ("correct", "wrong")]
    # A corrected verdict is about its own draw, and so overrules none on the others.
    decided.sort(key=lambda attempt: attempt.correction is not None)
    return {
        "pass_at_k": float(any(attempt.correct for attempt in draws)),
        "maj_at_k": float(next((attempt.correct for attempt in decided), False)),
    }


def weighed(tasks: Iterable[Iterable[tuple[str, float | None]]], by_size: bool) -> list[Score]:
    """A group's scores, from each task's clusters and values. None does not count.

    With `by_size` problems weigh the same, and otherwise tasks do.
    """
    scores = []
    for task in tasks:
        counted = [(cluster, value) for cluster, value in task if value is not None]
        if counted:
            weight = 1 if by_size else 1 / len(counted)
            scores += [Score(cluster, value, weight) for cluster, value in counted]
    return scores


def trust_metrics(record: Record) -> dict[str, float]:
    """What stands beside every score to say how far it can be trusted."""
    return {
        "unscored": Share.of(attempt.unscored for attempt in record.attempts),
        "undecided": Share.of(attempt.status == "undecided" for attempt in record.attempts),
        "truncated": Share.of(attempt.reply.truncated for attempt in record.attempts),
        "undescribed": Share.of(attempt.undescribed for attempt in record.attempts),
    }


def clustered_stderr(
    tasks: Sequence[Mapping[str, float] | Sequence[tuple[str, float]]], by_size: bool
) -> float | None:
    """The standard error of a mean over tasks, each of which has its clusters and scores."""
    centred = []
    for task in tasks:
        values = list(task.items()) if isinstance(task, Mapping) else task
        mean = math.fsum(value for _, value in values) / len(values)
        centred.append([(cluster, value - mean) for cluster, value in values])
    scores = weighed(centred, by_size)
    total = math.fsum(score.weight for score in scores)
    residuals: dict[str, float] = defaultdict(float)
    for cluster, value, weight in scores:
        residuals[cluster] += value * weight / total
    clusters = len(residuals)
    if clusters < 2:
        return None
    return math.sqrt(clusters / (clusters - 1) * math.fsum(r * r for r in residuals.values()))
