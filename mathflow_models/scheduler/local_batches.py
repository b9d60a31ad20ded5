"""The calls that are in a local engine's rolling batch. Each is stored as its reply ends."""

from collections.abc import Sequence
from itertools import count

from mathflow_models.chat import RollingBatch
from mathflow_models.scheduler.dispatch import Dispatcher
from mathflow_models.scheduler.pending import PendingCall


class RollingCalls:
    def __init__(self, batch: RollingBatch, dispatcher: Dispatcher) -> None:
        self._batch, self._dispatcher = batch, dispatcher
        self._pending_calls: dict[int, PendingCall] = {}
        self._numbers = count()

    def __len__(self) -> int:
        return len(self._pending_calls)

    def admit(self, pending_calls: Sequence[PendingCall]) -> None:
        for pending in self._dispatcher.cover(self._dispatcher.claim(pending_calls)):
            self._pending_calls[number := next(self._numbers)] = pending
            self._batch.add(number, pending.call.request)

    def step(self) -> None:
        for number, reply in self._batch.step().items():
            self._dispatcher.settle(self._pending_calls.pop(number), reply)
