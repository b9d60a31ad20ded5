"""CoT-E: which hints a problem is asked with, and the score that its answers add up to."""

from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean

from mathflow_models.hashing import digest


def hints(steps: Sequence[str], protocol: str) -> list[str]:
    """The hint for each of steps 1..N."""
    cumulative = all(later.startswith(earlier) for earlier, later in pairwise(steps))
    if protocol == "script" or cumulative:
        return list(steps)
    return ["\n".join(steps[: count + 1]) for count in range(len(steps))]


def steps_to_ask(count: int, mode: str, seed: int, problem_id: str) -> Sequence[int]:
    """Which of steps 1..N get a request. A sampled step is the same in all versions."""
    if mode == "none" or not count:
        return ()
    if mode == "sample":
        return (int(digest([seed, problem_id]), 16) % count + 1,)
    return range(1, count + 1)


def cot_e(unhinted: float, hinted: Sequence[float], alpha: float = 0.8) -> float:
    return alpha * fmean(hinted) + (1 - alpha) * unhinted if hinted else unhinted


def script_alpha(steps: int) -> float:
    """The weight that makes `cot_e` the plain mean of all N+1 scores."""
    return steps / (steps + 1)
