"""The calls that are in a local engine's rolling batch. Each is stored as its reply ends."""

from collections.abc import Sequence
from itertools import count

from mathflow_models.chat import RollingBatch
from mathflow_models.scheduler.dispatch import Cashier
from mathflow_models.scheduler.pending import Ticket


class RollingCalls:
    def __init__(self, batch: RollingBatch, cashier: Cashier) -> None:
        self._batch, self._cashier = batch, cashier
        self._tickets: dict[int, Ticket] = {}
        self._numbers = count()

    def __len__(self) -> int:
        return len(self._tickets)

    def admit(self, tickets: Sequence[Ticket]) -> None:
        for ticket in self._cashier.cover(self._cashier.claim(tickets)):
            self._tickets[number := next(self._numbers)] = ticket
            self._batch.add(number, ticket.call.request)

    def step(self) -> None:
        for number, reply in self._batch.step().items():
            self._cashier.settle(self._tickets.pop(number), reply)
