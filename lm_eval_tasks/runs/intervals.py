"""95% intervals and tests for scores between 0 and 1, with the problem as the unit of chance.

docs/reports.md gives the methods. On independent right-or-wrong scores they are the textbook ones.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from lm_eval_tasks.metrics import Score, weighed

LEVEL = 0.95
_Z = NormalDist().inv_cdf((1 + LEVEL) / 2)


@dataclass(frozen=True)
class Estimate:
    """A mean score with its 95% interval."""

    value: float
    low: float
    high: float
    problems: int
    """How many clusters it rests on. The versions of a problem count once."""
    metric: str | None = field(default=None, kw_only=True, compare=False)
    """Its name, if it is of a task's metric, whose caveats then go with it."""


@dataclass(frozen=True)
class Difference(Estimate):
    """One score minus an earlier one, with its 95% interval.

    The counts of flips and McNemar's p exist only for paired right-or-wrong scores.
    """

    gained: int | None = None
    lost: int | None = None
    p: float | None = None

    @property
    def clear(self) -> bool:
        """Whether the difference is significant."""
        if self.low <= 0 <= self.high:
            return False
        # With very few flips the exact test is stricter than the interval, and both must agree.
        return self.p is None or self.p < 1 - LEVEL


class _Moments(NamedTuple):
    mean: float
    spread: float
    """The variance of one cluster's mean."""
    size: float
    """Kish's effective number of clusters, which is their number if they weigh the same."""
    clusters: int


def estimate(scores: Sequence[Score]) -> Estimate:
    """The mean of some scores, with Wilson's interval.

    The interval is for the number of independent trials that would be as precise as the clusters.
    """
    mean, spread, size, clusters = _moments(scores)
    widest = mean * (1 - mean)
    ratio = spread / widest if widest > 1e-12 else 1.0
    # A few clusters can agree by luck, so their spread is drawn towards that of coin flips.
    trials = size * (size + _Z**2) / (size * ratio + _Z**2)
    centre = (mean * trials + _Z**2 / 2) / (trials + _Z**2)
    half = _Z * math.sqrt(max(widest, 0) * trials + _Z**2 / 4) / (trials + _Z**2)
    low = min(mean, max(0, centre - half))
    high = max(mean, min(1, centre + half))
    return Estimate(mean, low, high, clusters)


def estimate_over_tasks(
    tasks: Iterable[Iterable[tuple[str, float | None]]], *, by_size: bool
) -> Estimate | None:
    """The mean of a task or a group, from the cluster and value of each problem of each task.

    A value of None does not count, and the result is None if no value does. With `by_size`
    problems weigh the same, and otherwise tasks do.
    """
    scores = weighed(tasks, by_size)
    return estimate(scores) if scores else None


def paired(changes: Sequence[Score], *, binary: bool) -> Difference:
    """The mean change on the same problems, with Bonett and Price's interval.

    That interval is as if one more problem had been gained, and one more lost.
    """
    mean, spread, size, clusters = _moments(changes)
    centre = mean * size / (size + 2)
    square = ((spread + mean**2) * size + 2) / (size + 2)
    half = _Z * math.sqrt((square - centre**2) / (size + 2))
    low = min(mean, max(-1, centre - half))
    high = max(mean, min(1, centre + half))
    if not binary:
        return Difference(mean, low, high, clusters)
    gained = sum(change.value == 1 for change in changes)
    lost = sum(change.value == -1 for change in changes)
    return Difference(mean, low, high, clusters, gained, lost, mcnemar(changes))


def unpaired(before: Estimate, after: Estimate) -> Difference:
    """The difference of two scores on different problems, with Newcombe's interval."""
    change = after.value - before.value
    low = change - math.hypot(after.value - after.low, before.high - before.value)
    high = change + math.hypot(after.high - after.value, before.value - before.low)
    return Difference(change, low, high, before.problems + after.problems)


def mcnemar(changes: Sequence[Score]) -> float:
    """The p-value of an exact two-sided test, in which a cluster's flips turn together.

    If neither side is better, each cluster's net gain is as likely to have been a net loss. With
    one score in each cluster, this is McNemar's exact test.
    """
    from scipy.stats import binom

    nets: dict[str, int] = defaultdict(int)
    for change in changes:
        nets[change.cluster] += round(change.value)
    # The chance of each total that the gaining clusters could have added up to.
    chances = np.ones(1)
    for size, count in Counter(abs(net) for net in nets.values() if net).items():
        spaced = np.zeros(size * count + 1)
        spaced[::size] = binom.pmf(np.arange(count + 1), count, 0.5)
        chances = np.convolve(chances, spaced)
    gains = sum(net for net in nets.values() if net > 0)
    losses = sum(-net for net in nets.values() if net < 0)
    return min(1.0, 2 * float(chances[: min(gains, losses) + 1].sum()))


def _moments(scores: Sequence[Score]) -> _Moments:
    total = math.fsum(score.weight for score in scores)
    mean = math.fsum(score.weight * score.value for score in scores) / total
    weights: dict[str, float] = defaultdict(float)
    residuals: dict[str, float] = defaultdict(float)
    for cluster, value, weight in scores:
        weights[cluster] += weight / total
        residuals[cluster] += weight / total * (value - mean)
    size = 1 / math.fsum(weight**2 for weight in weights.values())
    spread = size * math.fsum(residual**2 for residual in residuals.values())
    return _Moments(mean, spread, size, len(weights))
