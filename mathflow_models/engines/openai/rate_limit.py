"""Slow a server's calls to its quota, which nobody has told us.

After a refusal, calls start one at a time with a gap between them. Each start narrows the gap and
each refusal widens it. It settles where a few calls are still refused, which costs nothing and
shows that the quota is in full use. Replies play no part, since they may take minutes.
"""

import threading
import time
from dataclasses import dataclass
from math import exp, inf

from mathflow_models.engines.cancellation import idle, pause

_FIRST_GAP, _LEAST_GAP, _WIDEST_GAP = 0.1, 0.001, 30.0
# The share by which the gap changes grows with a streak: it finds a quota fast, then stays near it.
_NARROWER, _MOST_NARROWER, _WIDER = 0.005, 0.3, 0.1
# A refusal takes a while to arrive, so calls that start closer than this share one step.
_STEP_SECONDS = 0.25
# A refused call used none of the quota, so the next follows after this share of the gap.
_SOONER = 0.3
# More refusals in a row mean that a minute's quota is spent, which says nothing more of the pace.
# The server is then tried ever more rarely, until it opens again.
_TELLING_REFUSALS, _RARER, _RAREST = 4, 0.3, 6.0
# Retry-After is given in whole seconds, so a short one overstates what the other calls must wait.
_SHORT_WAIT = 2.0
_MEMORY_SECONDS, _PROOF_SECONDS, _MOST_SLOWDOWN = 300, 60, 2


@dataclass
class Gap:
    """The rule alone, with the time passed in."""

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
        """Returns the step that this call's refusal would count for: none, if part of a burst."""
        since = now - self.last_start if self.last_start > -inf else 0.0
        fading = exp(-since / _MEMORY_SECONDS)
        self.accepted, self.span = self.accepted * fading + 1, self.span * fading + since
        step = min(since / _STEP_SECONDS, 1) if self.width else 0.0
        self.width *= (1 - min(_NARROWER * self.starts, _MOST_NARROWER)) ** step
        if self.width < _LEAST_GAP:
            self.width, self.starts = 0.0, inf
        trial = self.refusals > _TELLING_REFUSALS and not self.starts
        self.last_start, self.next_start = now, now + max(self.width, 2 * _STEP_SECONDS * trial)
        self.starts += step
        return step

    def refused(self, now: float, step: float, retry_after: float) -> float:
        """Returns how long the refused call must wait before it joins the others."""
        self.accepted -= 1
        if self.starts > 1:
            self.refusals, self.closed_since = 0, now
        self.refusals, self.starts = self.refusals + step, 0
        if self.refusals <= _TELLING_REFUSALS:
            wider = self.width * (1 + _WIDER * self.refusals) ** step
            self.width = min(wider, self._widest()) or _FIRST_GAP
            rest = self.width * (min(_SOONER * self.refusals, 1) if step == 1 else 1)
        else:
            rest = max(self.width, min(_RARER * (now - self.closed_since), _RAREST))
        if retry_after > _SHORT_WAIT:
            self.closed_until, retry_after = max(self.closed_until, now + retry_after), 0
        self.next_start = max(self.last_start + rest, self.closed_until)
        return retry_after

    def _widest(self) -> float:
        """An overloaded server refuses at any pace, so stay near a pace that it has kept up."""
        proven = max(self.span / max(self.accepted, 0.1), _FIRST_GAP)
        if self.span > _PROOF_SECONDS:
            self.limit = min(self.limit, _MOST_SLOWDOWN * proven)
        return min(proven, self.limit)


class RateLimiter:
    """One server's gap, for threads."""

    def __init__(self) -> None:
        self._gap = Gap()
        self._turn, self._lock = threading.Lock(), threading.Lock()

    def wait_for_turn(self) -> float:
        """Returns what `refused` needs to know of this call."""
        with idle(), self._turn:
            awaited = None
            while awaited != (awaited := self._gap.next_start):
                if (seconds := awaited - time.monotonic()) > 0:
                    pause(seconds)
            with self._lock:
                return self._gap.started(time.monotonic())

    def refused(self, step: float, retry_after: float) -> None:
        with self._lock:
            seconds = self._gap.refused(time.monotonic(), step, retry_after)
        pause(seconds)
