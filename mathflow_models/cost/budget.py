"""A cap on spending. Each call reserves the most that it can cost before it starts."""

import logging
import threading
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from mathflow_models.engines import dollars, of_which_estimated
from mathflow_models.errors import UserError

logger = logging.getLogger(__name__)

AllGather = Callable[[Any], Sequence[Any]]
"""Gives every rank each rank's value."""


class CapReached(UserError):
    """Nothing more can be started. All that was paid for is stored."""


class Need(NamedTuple):
    """What a rank that has run short would need to go on."""

    dollars: float
    """To reserve for the cheapest call that waits."""
    calls: Mapping[str, int]
    """Those that each role has left."""


class _RankState(NamedTuple):
    spent: float
    estimated: float
    need: Need | None


class Budget:
    """A cap in dollars. Each rank spends a share, and those that run short divide what is left."""

    def __init__(
        self, cap: float, rank: int = 0, ranks: int = 1, all_gather: AllGather | None = None
    ) -> None:
        self.cap = cap
        self.spent = 0.0
        self.reserved = 0.0
        self._estimated = 0.0
        self._rank = rank
        self._all_gather = all_gather
        self._allowance = cap / ranks
        self._open = 0
        self._margin = 1.0
        """The most by which a call has been seen to exceed its reservation, as a factor."""
        self._lock = threading.Lock()

    def affords(self, amount: float) -> bool:
        most = self.spent + (self.reserved + amount) * self._margin
        return not amount or most <= self._allowance + 1e-12

    def reserve(self, amount: float, *, anyway: bool = False) -> bool:
        """Hold `amount` if the cap allows it, and return whether it did."""
        with self._lock:
            if not (anyway or self.affords(amount)):
                return False
            self.reserved += amount
            self._open += 1
            return True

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
                        dollars(paid),
                        dollars(held),
                    )
                self._margin = paid / held

    def confer(self, need: Need | None, *, together: bool) -> None:
        """Wait until `need` can be met, or without one until all ranks are done.

        With `together`, every rank must call this, when it has nothing in flight. Raises
        CapReached if no rank can go on.
        """
        if need:
            if self.affords(need.dollars):
                return
            need = need._replace(dollars=need.dollars * self._margin)
        own = _RankState(self.spent, self._estimated, need)
        if not (together and self._all_gather):
            if need:
                raise self._stop([own])
            return
        while True:
            states = self._all_gather(own)
            left = self.cap - sum(state.spent for state in states)
            granted = _ranks_to_fund(states, left)
            if not granted:
                raise self._stop(states)
            if self._rank in granted:
                self._allowance = self.spent + left / len(granted)
                return
            self._allowance = self.spent

    def _stop(self, states: Sequence[_RankState]) -> CapReached:
        spent = sum(state.spent for state in states)
        estimated = sum(state.estimated for state in states)
        needs = [state.need for state in states if state.need]
        calls = sum((Counter(need.calls) for need in needs), Counter[str]())
        left = ", ".join(f"{count:,} of {role}" for role, count in calls.items())
        return CapReached(
            f"Stopped at max_cost: {dollars(spent)} of {dollars(self.cap)} is spent"
            f"{of_which_estimated(estimated)}, and the next call could cost up to "
            f"{dollars(min(need.dollars for need in needs))} at its token limit. Calls that "
            f"remain: {left}, and any that follow from them. Run the same command again, with a "
            "higher max_cost if need be: finished replies are cached."
        )


def _ranks_to_fund(states: Sequence[_RankState], left: float) -> list[int]:
    """As many ranks as an equal share of `left` lets go on. If none is short, all of them."""
    needed = {rank: state.need.dollars for rank, state in enumerate(states) if state.need}
    if not needed:
        return list(range(len(states)))
    funded = sorted(needed, key=needed.__getitem__)
    while funded and needed[funded[-1]] > left / len(funded):
        funded.pop()
    return funded
