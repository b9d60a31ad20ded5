"""Slow a server's calls to its quota, which nobody has told us.

After a refusal, calls start one at a time with a gap between them. Each start narrows the gap and
each refusal widens it. It settles where a few calls are still refused, which costs nothing and
shows that the quota is in full use. Replies play no part, since they may take minutes.

The usual rule, to halve the rate at a refusal and raise it slowly, does worse against the quotas in
the tests at any setting. It leaves much of a quota unused or is refused more than twice for each
call, and it may slow a hundredfold for a server that refuses at random.
"""

import threading
import time
from dataclasses import dataclass
from math import exp, inf

from mathflow_models.engines.cancellation import CancelScope

_FIRST_GAP = 0.1
_LEAST_GAP = 0.001
_WIDEST_GAP = 30.0
# The share by which the gap changes grows with a streak: it finds a quota fast, then stays near it.
_NARROWER = 0.005
_MOST_NARROWER = 0.3
_WIDER = 0.1
# A refusal takes a while to arrive, so calls that start closer than this share one step.
_STEP_SECONDS = 0.25
# A refused call used none of the quota, so the next follows after this share of the gap.
_SOONER = 0.3
# More refusals in a row mean that a minute's quota is spent, which says nothing more of the rate.
# The server is then tried ever more rarely, until it opens again.
_TELLING_REFUSALS = 4
_RARER = 0.3
_RAREST = 6.0
# Retry-After is given in whole seconds, so a short one overstates what the other calls must wait.
_SHORT_WAIT = 2.0
# Accepted calls are remembered this long. A rate that was kept up for a minute is at most halved.
_MEMORY_SECONDS = 300
_PROOF_SECONDS = 60
_MOST_SLOWDOWN = 2


@dataclass
class Gap:
    """The pause between the starts of two calls. It has no clock, so that it can be simulated."""

    width: float = 0.0
    next_start: float = -inf
    last_start: float = -inf
    closed_since: float = -inf
    closed_until: float = -inf
    starts: float = inf
    """Steps since the last refusal."""
    refusals: float = 0.0
    """Steps that were refused in a row."""
    accepted: float = 0.0
    span: float = 0.0
    """About `accepted` calls were taken in the last `span` seconds."""
    limit: float = _WIDEST_GAP

    def started(self, now: float) -> float:
        """Narrow the gap for a call that starts.

        Returns the step that this call's refusal would count for: none, if it is part of a burst.
        """
        since = now - self.last_start if self.last_start > -inf else 0.0
        fading = exp(-since / _MEMORY_SECONDS)
        self.accepted = self.accepted * fading + 1
        self.span = self.span * fading + since
        step = min(since / _STEP_SECONDS, 1) if self.width else 0.0
        self.width *= (1 - min(_NARROWER * self.starts, _MOST_NARROWER)) ** step
        if self.width < _LEAST_GAP:
            self.width = 0.0
            self.starts = inf
        pause = self.width
        tries_a_closed_server = self.refusals > _TELLING_REFUSALS and not self.starts
        if tries_a_closed_server:  # The next call waits to see whether this one is refused.
            pause = max(pause, 2 * _STEP_SECONDS)
        self.last_start = now
        self.next_start = now + pause
        self.starts += step
        return step

    def refused(self, now: float, step: float, retry_after: float) -> float:
        """Widen the gap. Returns how long the refused call must wait before it joins the others."""
        self.accepted -= 1
        begins_a_streak = self.starts > 1
        if begins_a_streak:
            self.refusals = 0
            self.closed_since = now
        self.refusals += step
        self.starts = 0
        if self.refusals <= _TELLING_REFUSALS:
            wider = self.width * (1 + _WIDER * self.refusals) ** step
            self.width = min(wider, self._widest()) or _FIRST_GAP
            pause = self.width
            if step == 1:
                pause *= min(_SOONER * self.refusals, 1)
        else:
            pause = max(self.width, min(_RARER * (now - self.closed_since), _RAREST))
        holds_for_all_calls = retry_after > _SHORT_WAIT
        if holds_for_all_calls:
            self.closed_until = max(self.closed_until, now + retry_after)
        self.next_start = max(self.last_start + pause, self.closed_until)
        return 0 if holds_for_all_calls else retry_after

    def _widest(self) -> float:
        """An overloaded server refuses at any rate, so stay near a rate that it has kept up."""
        proven = max(self.span / max(self.accepted, 0.1), _FIRST_GAP)
        if self.span > _PROOF_SECONDS:
            self.limit = min(self.limit, _MOST_SLOWDOWN * proven)
        return min(proven, self.limit)


class RateLimiter:
    """Makes the threads that call one server keep its `Gap`."""

    def __init__(self) -> None:
        self._gap = Gap()
        self._turn = threading.Lock()
        self._lock = threading.Lock()

    def wait_for_turn(self, scope: CancelScope) -> float:
        """Wait until a call may start. Returns the step to give `refused` if it is refused."""
        with scope.idle(), self._turn:
            while True:
                start = self._gap.next_start
                if start > time.monotonic():
                    scope.sleep(start - time.monotonic())
                # A refusal of another call may have moved it meanwhile.
                if start == self._gap.next_start:
                    break
            with self._lock:
                return self._gap.started(time.monotonic())

    def refused(self, step: float, retry_after: float, scope: CancelScope) -> None:
        """Slow all calls down after a refusal, and wait as long as this one must."""
        with self._lock:
            seconds = self._gap.refused(time.monotonic(), step, retry_after)
        scope.sleep(seconds)
