"""Get a call's reply once: from the cache, another run, a batch that is out, or the model."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, cast

from mathflow_models.cache.batches import BatchRecord, BatchStore
from mathflow_models.cache.lookup import label_of, received, stored_reply
from mathflow_models.cache.store import ReplyCache
from mathflow_models.chat import Reply, Request
from mathflow_models.cost.ledger import Ledger
from mathflow_models.cost.reservations import Reservation
from mathflow_models.engines.attempts import AttemptCost, paid_by
from mathflow_models.engines.openai.engine import OpenAIEngine
from mathflow_models.engines.roles import Call
from mathflow_models.engines.vllm.engine import VLLMEngine
from mathflow_models.scheduler.pending import Delay, PendingCall

Outcome = Reply | Delay | BatchRecord | Exception
"""An entry is the batch that already holds the call."""


class _Unaffordable(Exception):
    """The cap does not cover a call's next attempt."""


class Dispatcher:
    """Any thread may use it. Each ticket's outcome goes to `report`."""

    def __init__(
        self, cache: ReplyCache, ledger: Ledger, report: Callable[[PendingCall, Outcome], None]
    ) -> None:
        self._cache, self._ledger, self._report = cache, ledger, report
        self.batch_store = BatchStore(cache)
        self._in_flight: dict[str, PendingCall] = {}

    def claim(self, pending_calls: Sequence[PendingCall]) -> list[PendingCall]:
        """Returns those that are ours to pay for."""
        ours, unpaid = self._cache.claim([pending.key for pending in pending_calls]), []
        for pending in pending_calls:
            if pending.key not in ours:
                self._report(pending, Delay.ELSEWHERE)
            elif reply := stored_reply(self._cache, pending.call, pending.key):
                self._cache.release(pending.key)
                self._ledger.reuse(pending.call, pending.key, reply)
                self._report(pending, reply)
            elif self._cache.has_batches and (sent := self.batch_store.find(pending.key)):
                # It is bought already, so it counts against the cap without being stopped by it.
                pending.reservation = Reservation(pending.call, batched=True)
                self._ledger.reserve(pending.reservation, anyway=True)
                if isinstance(sent, Reply):
                    self.from_batch(pending, sent)
                else:
                    self._report(pending, sent)
            else:
                unpaid.append(pending)
        return unpaid

    def cover(self, pending_calls: Sequence[PendingCall]) -> list[PendingCall]:
        """Reserve what claimed calls may cost. Returns those that the cap allows."""
        covered = []
        for pending in pending_calls:
            # These engines report each attempt. Any other's call is one attempt, which begins now.
            reports = isinstance(pending.call.role.engine, OpenAIEngine | VLLMEngine)
            pending.reservation = Reservation(pending.call, may_be_billed=not reports)
            if self._ledger.reserve(pending.reservation):
                self._in_flight[pending.key] = pending
                covered.append(pending)
            else:
                self._report(pending, Delay.SHORT)
        return covered

    def ask(self, pending_calls: Sequence[PendingCall]) -> None:
        """Make claimed calls, all to one engine and at once."""
        if not (covered := self.cover(pending_calls)):
            return
        first = covered[0]
        try:
            with paid_by(partial(_attempt, self._ledger, first)):
                replies = first.call.role.engine.generate([t.call.request for t in covered])
        except _Unaffordable:
            del self._in_flight[first.key]
            self._report(first, Delay.SHORT)
            return
        for pending, reply in zip(covered, replies, strict=True):
            self.settle(pending, reply)

    def settle(self, pending: PendingCall, reply: Reply) -> None:
        """End a covered call with its reply."""
        self._ledger.settle(pending.reservation, reply.usage)
        del self._in_flight[pending.key]
        self._report(pending, self._store(pending, reply))

    def abandon(self) -> None:
        """Settle the calls that a run leaves unfinished as it stops."""
        for pending in self._in_flight.copy().values():
            self._ledger.settle(pending.reservation)

    def from_batch(self, pending: PendingCall, outcome: Reply | Delay) -> None:
        """Settle a call's place in a batch. If the server gave up on it, it is made again."""
        if isinstance(outcome, Delay):
            self._ledger.settle(pending.reservation)
        else:
            pending.reservation.may_be_billed = bool(outcome.batched)
            self._ledger.settle(pending.reservation, outcome.usage)
            engine = cast(OpenAIEngine, pending.call.role.engine)
            reply = engine.finished(pending.call.request, outcome)
            outcome = Delay.AGAIN if reply.given_up else self._store(pending, reply)
            self.batch_store.taken(pending.key)
        self._report(pending, outcome)

    def _store(self, pending: PendingCall, reply: Reply) -> Reply:
        reply = received(pending.call, reply)
        self._ledger.count(pending.call, pending.key)
        self._cache.put(pending.key, reply, label_of(pending.call, reply))
        return reply


def ask_aside(ledger: Ledger, call: Call) -> Reply | None:
    """Pay for a call to an API that is neither cached nor counted. None if the cap forbids it."""
    pending = PendingCall((0, 0), "", call)
    pending.reservation = Reservation(call)
    try:
        with paid_by(partial(_attempt, ledger, pending)):
            return call.role.engine.generate([call.request])[0]
    except _Unaffordable:
        return None
    finally:
        ledger.settle(pending.reservation)


@contextmanager
def _attempt(
    ledger: Ledger, pending: PendingCall, request: Request, sent: Mapping[str, Any]
) -> Iterator[AttemptCost]:
    """Pay for a request that is sent for a call: its first, a retry or a probe."""
    reservation = pending.reservation
    if not (reservation.is_open and reservation.call.request is request):
        ledger.settle(reservation)
        reservation = Reservation(replace(pending.call, request=request), sent)
        pending.reservation = reservation
        if not ledger.reserve(reservation):
            raise _Unaffordable
    attempt, reservation.may_be_billed = AttemptCost(), True
    try:
        yield attempt
    finally:
        # A request that was turned away leaves its reservation to the next.
        reservation.may_be_billed = attempt.may_be_billed
        if attempt.may_be_billed:
            ledger.settle(reservation, attempt.usage)
