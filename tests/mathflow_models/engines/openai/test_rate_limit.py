"""The pace against quotas of several kinds, on a simulated clock."""

import heapq
from collections import deque
from random import Random

import pytest

from mathflow_models.engines.openai.rate_limit import Gap

ROUND_TRIP = 0.05


def sliding(calls, seconds):
    """Each quota gives how long a call at `now` comes too early, and takes it if that is 0."""
    taken = deque([-seconds] * calls, maxlen=calls)

    def too_early(now):
        if (wait := taken[0] + seconds - now) <= 0:
            taken.append(now)
        return max(wait, 0)

    return too_early


def fixed(calls, seconds):
    taken = {}

    def too_early(now):
        window = now // seconds
        taken[window] = taken.get(window, 0) + 1
        return (window + 1) * seconds - now if taken[window] > calls else 0

    return too_early


def bucket(calls, seconds):
    full_at = 0.0

    def too_early(now):
        nonlocal full_at
        later = max(full_at, now) + seconds / calls
        if (wait := later - seconds - now) <= 1e-9:
            full_at, wait = later, 0
        return wait

    return too_early


def simulate(quota, calls, concurrency, retry_after):
    """Returns when the last call was taken, and how many were refused."""
    gap, rng, now, refused = Gap(), Random(0), 0.0, 0
    free, refusals = [0.0] * concurrency, []
    while calls:
        start = max(now, gap.next_start, free[0] if free else float("inf"))
        if refusals and refusals[0][0] <= start:
            now, step, wait = heapq.heappop(refusals)
            heapq.heappush(free, now + gap.refused(now, step, wait))
            continue
        now = start
        heapq.heappop(free)
        step = gap.started(now)
        if wait := quota(now):
            refused += 1
            heapq.heappush(refusals, (now + ROUND_TRIP, step, -(-wait // 1) * retry_after))
        else:
            calls -= 1
            heapq.heappush(free, now + rng.uniform(0.25, 1.75))
    return now, refused


@pytest.mark.parametrize("retry_after", [False, True])
@pytest.mark.parametrize("kind", [sliding, fixed, bucket])
@pytest.mark.parametrize(
    ("calls", "seconds", "concurrency"), [(3, 1, 64), (2, 1, 64), (15, 60, 8), (500, 60, 64)]
)
def test_most_of_a_quota_is_used_with_few_refusals(kind, calls, seconds, concurrency, retry_after):
    total = max(300, 10 * calls)
    taken, refused = simulate(kind(calls, seconds), total, concurrency, retry_after)
    assert total / taken >= 0.8 * calls / seconds
    assert refused < 2 * total


def test_the_pace_recovers_when_the_quota_is_lifted():
    tight = sliding(1, 1)
    taken, _ = simulate(lambda now: tight(now) if now < 120 else 0, 6000, 64, False)
    assert taken < 120 + 1.5 * 6000 / 64


def test_a_server_that_refuses_at_random_is_not_taken_for_a_tight_quota():
    rng = Random(1)
    taken, _ = simulate(lambda now: rng.random() < 0.2, 2000, 8, False)
    assert taken < 2 * 2000 / 8
