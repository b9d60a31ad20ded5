"""Get a call's reply once: from the cache, another run, a batch that is out, or the model."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

from mathflow_models.chat import Reply
from mathflow_models.engines.cache import ReplyCache
from mathflow_models.engines.journal import Entry, Journal
from mathflow_models.engines.ledger import Ledger
from mathflow_models.engines.recall import label_of, received, stored_reply
from mathflow_models.engines.shifts import Tab, on_tab
from mathflow_models.engines.tickets import Delay, Ticket

Outcome = Reply | Delay | Entry | Exception
"""An entry is the batch that already holds the call."""


class _Unaffordable(Exception):
    """After a lost attempt, the cap does not cover another."""


class Cashier:
    """Any thread may use it. Each ticket's outcome goes to `report`."""

    def __init__(
        self, cache: ReplyCache, ledger: Ledger, report: Callable[[Ticket, Outcome], None]
    ) -> None:
        self._cache, self._ledger, self._report = cache, ledger, report
        self.journal = Journal(cache)

    def claim(self, tickets: Sequence[Ticket]) -> list[Ticket]:
        """Returns those that are ours to pay for."""
        ours, unpaid = self._cache.claim([ticket.key for ticket in tickets]), []
        for ticket in tickets:
            if ticket.key not in ours:
                self._report(ticket, Delay.ELSEWHERE)
            elif reply := stored_reply(self._cache, ticket.call, ticket.key):
                self._cache.release(ticket.key)
                self._ledger.reuse(ticket.call.role, ticket.key, reply)
                self._report(ticket, reply)
            elif self._cache.has_batches and (sent := self.journal.find(ticket.key)):
                # It is bought already, so it counts against the cap without being stopped by it.
                ticket.held = self._ledger.most(ticket.call, batched=True)
                self._ledger.reserve(ticket.held, anyway=True)
                if isinstance(sent, Reply):
                    self.from_batch(ticket, sent)
                else:
                    self._report(ticket, sent)
            else:
                unpaid.append(ticket)
        return unpaid

    def cover(self, tickets: Sequence[Ticket]) -> list[Ticket]:
        """Reserve what claimed calls may cost. Returns those that the cap allows."""
        covered = []
        for ticket in tickets:
            ticket.held = self._ledger.most(ticket.call)
            if self._ledger.reserve(ticket.held):
                covered.append(ticket)
            else:
                self._report(ticket, Delay.SHORT)
        return covered

    def ask(self, tickets: Sequence[Ticket]) -> None:
        """Make claimed calls, all to one engine and at once."""
        if not (covered := self.cover(tickets)):
            return
        first = covered[0]
        try:
            with on_tab(Tab(partial(self._lost, first), partial(self._extra, first))):
                replies = first.call.role.engine.generate([t.call.request for t in covered])
        except _Unaffordable:
            self._report(first, Delay.SHORT)
            return
        except BaseException:
            self.give_up(covered)
            raise
        for ticket, reply in zip(covered, replies, strict=True):
            self.settle(ticket, reply)

    def settle(self, ticket: Ticket, reply: Reply) -> None:
        self._report(ticket, self._store(ticket, reply))

    def give_up(self, covered: Iterable[Ticket]) -> None:
        for ticket in covered:
            self._ledger.release(ticket.held)

    def from_batch(self, ticket: Ticket, outcome: Reply | Delay) -> None:
        if isinstance(outcome, Reply):
            outcome = self._store(ticket, ticket.call.request.decoding.cut_at_stop(outcome))
            self.journal.taken(ticket.key)
        self._report(ticket, outcome)

    def _store(self, ticket: Ticket, reply: Reply) -> Reply:
        reply = received(ticket.call, reply)
        self._ledger.pay(ticket.call.role, ticket.key, reply, ticket.held)
        self._cache.put(ticket.key, reply, label_of(ticket.call, reply))
        return reply

    def _lost(self, ticket: Ticket) -> None:
        self._ledger.release(ticket.held, paid=ticket.held)
        if not self._ledger.reserve(ticket.held):
            raise _Unaffordable

    def _extra(self, ticket: Ticket, reply: Reply) -> None:
        self._ledger.reserve(0)
        self._ledger.pay(ticket.call.role, "", reply, 0)
