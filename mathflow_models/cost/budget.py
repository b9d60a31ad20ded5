"""A cap on spending. Each call reserves the most that it can cost before it starts."""

import logging
import threading
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from mathflow_models.engines.prices import dollars, of_which_estimated
from mathflow_models.errors import UserError

logger = logging.getLogger(__name__)

AllGather = Callable[[Any], Sequence[Any]]
"""Gives every rank each rank's value."""


class CapReached(UserError):
    """Nothing more can be started. All that was paid for is stored."""


class Need(NamedTuple):
    dollars: float
    """To reserve for the cheapest call that waits."""
    calls: Mapping[str, int]
    """Those that each role has left."""


class Budget:
    """Each rank spends a share of the cap, and those that run short divide what is left."""

    def __init__(
        self, cap: float, rank: int = 0, ranks: int = 1, all_gather: AllGather | None = None
    ) -> None:
        self.cap, self.spent, self.reserved = cap, 0.0, 0.0
        self._estimated = 0.0
        self._rank, self._all_gather, self._allowance = rank, all_gather, cap / ranks
        self._open, self._margin = 0, 1.0
        self._lock = threading.Lock()

    def affords(self, amount: float) -> bool:
        most = self.spent + (self.reserved + amount) * self._margin
        return not amount or most <= self._allowance + 1e-12

    def reserve(self, amount: float, *, anyway: bool = False) -> bool:
        with self._lock:
            if granted := anyway or self.affords(amount):
                self.reserved += amount
                self._open += 1
            return granted

    def settle(self, held: float, paid: float, estimated: float) -> None:
        """Replace what was `held` by what was `paid`, of which a part may be `estimated`."""
        with self._lock:
            self._open -= 1
            self.reserved = self.reserved - held if self._open else 0.0
            self.spent += paid
            self._estimated += estimated
            # Some servers let reasoning run past the token limit.
            if held and paid > held * self._margin + 1e-12:
                if self._margin == 1:
                    logger.warning(
                        "A call cost %s, though its token limit allowed only %s. More is reserved "
                        "from now on, but max_cost cannot be sure to hold with this server.",
                        *(dollars(paid), dollars(held)),
                    )
                self._margin = paid / held

    def confer(self, need: Need | None, *, together: bool) -> None:
        """Returns once `need` can be met, or without one once all ranks are done.

        With `together`, every rank must call this, when it has nothing in flight.
        """
        if need and self.affords(need.dollars):
            return
        need = need and need._replace(dollars=need.dollars * self._margin)
        if not (together and self._all_gather):
            if need:
                raise self._stop(self.spent, self._estimated, [need])
            return
        while True:
            states: Sequence[tuple[float, float, Need | None]]
            states = self._all_gather((self.spent, self._estimated, need))
            spent, estimated = sum(state[0] for state in states), sum(state[1] for state in states)
            left, needs = self.cap - spent, {r: n for r, (*_, n) in enumerate(states) if n}
            granted = sorted(needs, key=lambda rank: needs[rank].dollars) or [*range(len(states))]
            while needs and granted and needs[granted[-1]].dollars > left / len(granted):
                granted.pop()
            if not granted:
                raise self._stop(spent, estimated, list(needs.values()))
            self._allowance = self.spent + (left / len(granted) if self._rank in granted else 0)
            if self._rank in granted:
                return

    def _stop(self, spent: float, estimated: float, needs: Sequence[Need]) -> CapReached:
        calls = sum((Counter(need.calls) for need in needs), Counter[str]())
        left = ", ".join(f"{count:,} of {role}" for role, count in calls.items())
        return CapReached(
            f"Stopped at max_cost: {dollars(spent)} of {dollars(self.cap)} is spent"
            f"{of_which_estimated(estimated)}, and the next call could cost up to "
            f"{dollars(min(need.dollars for need in needs))} at its token limit. Calls that "
            f"remain: {left}, and any that follow from them. Run the same command again, with a "
            "higher max_cost if need be: finished replies are cached."
        )
