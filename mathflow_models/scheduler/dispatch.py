"""Get a call's reply once: from the cache, another run, a batch that is out, or the model."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, cast

from mathflow_models.cache.batches import BatchJournal, Entry
from mathflow_models.cache.lookup import label_of, received, stored_reply
from mathflow_models.cache.store import ReplyCache
from mathflow_models.chat import Reply, Request
from mathflow_models.cost.ledger import Ledger
from mathflow_models.cost.reservations import Reservation
from mathflow_models.engines.attempts import Attempt, paid_by
from mathflow_models.engines.openai.engine import OpenAIEngine
from mathflow_models.engines.roles import Call
from mathflow_models.engines.vllm.engine import VLLMEngine
from mathflow_models.scheduler.pending import Delay, PendingCall

Outcome = Reply | Delay | Entry | Exception
"""An entry is the batch that already holds the call."""


class _Unaffordable(Exception):
    """The cap does not cover a call's next attempt."""


class Dispatcher:
    """Any thread may use it. Each ticket's outcome goes to `report`."""

    def __init__(
        self, cache: ReplyCache, ledger: Ledger, report: Callable[[PendingCall, Outcome], None]
    ) -> None:
        self._cache, self._ledger, self._report = cache, ledger, report
        self.journal = BatchJournal(cache)
        self._in_flight: dict[str, PendingCall] = {}

    def claim(self, tickets: Sequence[PendingCall]) -> list[PendingCall]:
        """Returns those that are ours to pay for."""
        ours, unpaid = self._cache.claim([ticket.key for ticket in tickets]), []
        for ticket in tickets:
            if ticket.key not in ours:
                self._report(ticket, Delay.ELSEWHERE)
            elif reply := stored_reply(self._cache, ticket.call, ticket.key):
                self._cache.release(ticket.key)
                self._ledger.reuse(ticket.call, ticket.key, reply)
                self._report(ticket, reply)
            elif self._cache.has_batches and (sent := self.journal.find(ticket.key)):
                # It is bought already, so it counts against the cap without being stopped by it.
                ticket.reservation = Reservation(ticket.call, batched=True)
                self._ledger.reserve(ticket.reservation, anyway=True)
                if isinstance(sent, Reply):
                    self.from_batch(ticket, sent)
                else:
                    self._report(ticket, sent)
            else:
                unpaid.append(ticket)
        return unpaid

    def cover(self, tickets: Sequence[PendingCall]) -> list[PendingCall]:
        """Reserve what claimed calls may cost. Returns those that the cap allows."""
        covered = []
        for ticket in tickets:
            # These engines report each attempt. Any other's call is one attempt, which begins now.
            reports = isinstance(ticket.call.role.engine, OpenAIEngine | VLLMEngine)
            ticket.reservation = Reservation(ticket.call, may_be_billed=not reports)
            if self._ledger.reserve(ticket.reservation):
                self._in_flight[ticket.key] = ticket
                covered.append(ticket)
            else:
                self._report(ticket, Delay.SHORT)
        return covered

    def ask(self, tickets: Sequence[PendingCall]) -> None:
        """Make claimed calls, all to one engine and at once."""
        if not (covered := self.cover(tickets)):
            return
        first = covered[0]
        try:
            with paid_by(partial(_attempt, self._ledger, first)):
                replies = first.call.role.engine.generate([t.call.request for t in covered])
        except _Unaffordable:
            del self._in_flight[first.key]
            self._report(first, Delay.SHORT)
            return
        for ticket, reply in zip(covered, replies, strict=True):
            self.settle(ticket, reply)

    def settle(self, ticket: PendingCall, reply: Reply) -> None:
        """End a covered call with its reply."""
        self._ledger.settle(ticket.reservation, reply.usage)
        del self._in_flight[ticket.key]
        self._report(ticket, self._store(ticket, reply))

    def abandon(self) -> None:
        """Settle the calls that a run leaves unfinished as it stops."""
        for ticket in self._in_flight.copy().values():
            self._ledger.settle(ticket.reservation)

    def from_batch(self, ticket: PendingCall, outcome: Reply | Delay) -> None:
        """Settle a call's place in a batch. If the server gave up on it, it is made again."""
        if isinstance(outcome, Delay):
            self._ledger.settle(ticket.reservation)
        else:
            ticket.reservation.may_be_billed = bool(outcome.batched)
            self._ledger.settle(ticket.reservation, outcome.usage)
            engine = cast(OpenAIEngine, ticket.call.role.engine)
            reply = engine.finished(ticket.call.request, outcome)
            outcome = Delay.AGAIN if reply.given_up else self._store(ticket, reply)
            self.journal.taken(ticket.key)
        self._report(ticket, outcome)

    def _store(self, ticket: PendingCall, reply: Reply) -> Reply:
        reply = received(ticket.call, reply)
        self._ledger.count(ticket.call, ticket.key)
        self._cache.put(ticket.key, reply, label_of(ticket.call, reply))
        return reply


def ask_aside(ledger: Ledger, call: Call) -> Reply | None:
    """Pay for a call to an API that is neither cached nor counted. None if the cap forbids it."""
    ticket = PendingCall((0, 0), "", call)
    ticket.reservation = Reservation(call)
    try:
        with paid_by(partial(_attempt, ledger, ticket)):
            return call.role.engine.generate([call.request])[0]
    except _Unaffordable:
        return None
    finally:
        ledger.settle(ticket.reservation)


@contextmanager
def _attempt(
    ledger: Ledger, ticket: PendingCall, request: Request, sent: Mapping[str, Any]
) -> Iterator[Attempt]:
    """Pay for a request that is sent for a call: its first, a retry or a probe."""
    reservation = ticket.reservation
    if not (reservation.is_open and reservation.call.request is request):
        ledger.settle(reservation)
        reservation = Reservation(replace(ticket.call, request=request), sent)
        ticket.reservation = reservation
        if not ledger.reserve(reservation):
            raise _Unaffordable
    attempt, reservation.may_be_billed = Attempt(), True
    try:
        yield attempt
    finally:
        # A request that was turned away leaves its reservation to the next.
        reservation.may_be_billed = attempt.may_be_billed
        if attempt.may_be_billed:
            ledger.settle(reservation, attempt.usage)
