"""Per-problem metric values, and how they add up."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Self

from lm_eval_tasks.records import Record


class Share(float):
    """A fraction that remembers its denominator.

    Problems differ in how many responses they have, so a share of responses is not the mean of
    the problems' shares.
    """

    total: int

    @classmethod
    def of(cls, flags: Iterable[bool]) -> Self:
        counted = list(flags)
        share = cls(sum(counted) / len(counted) if counted else 0)
        share.total = len(counted)
        return share


def pooled(shares: Sequence[Share]) -> float:
    total = sum(share.total for share in shares)
    return math.fsum(share * share.total for share in shares) / total if total else 0.0


def trust_metrics(record: Record) -> dict[str, float]:
    """What stands beside every score to say how far it can be trusted."""
    return {
        "unscored": Share.of(attempt.unscored for attempt in record.attempts),
        "undecided": Share.of(attempt.status == "undecided" for attempt in record.attempts),
        "truncated": Share.of(attempt.reply.truncated for attempt in record.attempts),
    }


def clustered_stderr(tasks: Sequence[Mapping[str, float]], by_size: bool) -> float | None:
    """The standard error of a mean over tasks that share problems; each maps problem to score."""
    count = sum(map(len, tasks))
    residuals: dict[str, float] = defaultdict(float)
    for scores in tasks:
        mean = math.fsum(scores.values()) / len(scores)
        weight = 1 / count if by_size else 1 / (len(tasks) * len(scores))
        for problem, score in scores.items():
            residuals[problem] += weight * (score - mean)
    if (problems := len(residuals)) < 2:
        return None
    return math.sqrt(problems / (problems - 1) * math.fsum(r * r for r in residuals.values()))
