"""One command's money: its bill, its cap, and in a dry run its forecast.

The models and the judge of a command are built apart, so they find its ledger in the context.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Self

from mathflow_models.chat import Reply
from mathflow_models.engines.bills import Bill
from mathflow_models.engines.budget import Budget
from mathflow_models.engines.forecast import Forecast
from mathflow_models.engines.prices import dollars
from mathflow_models.engines.roles import Call, Role
from mathflow_models.engines.tokens import most_prompt_tokens
from mathflow_models.errors import UserError

_current: ContextVar["Ledger | None"] = ContextVar("ledger", default=None)


class DryRunOver(SystemExit):
    """Everything has been counted. Uncaught, it ends the program with the status 0."""


@dataclass
class Ledger:
    budget: Budget | None = None
    forecast: Forecast | None = None
    bill: Bill = field(default_factory=Bill)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    @contextmanager
    def active(self) -> Iterator[Self]:
        token = _current.set(self)
        try:
            yield self
        finally:
            _current.reset(token)

    def check(self, role: Role) -> None:
        if self.budget and not role.price.known:
            raise UserError(
                f"max_cost cannot hold, because the price of {role.spec} is unknown. Give it in "
                f"dollars for a million tokens, with {role.prefix}price_in and "
                f"{role.prefix}price_out, which may be 0."
            )

    def most(self, call: Call, *, batched: bool = False) -> float:
        """What to reserve for a call."""
        if not self.budget or call.role.price.free:
            return 0.0
        self.check(role := call.role)
        if not (limit := role.sent(call.request).get("max_tokens")):
            raise UserError(
                f"max_cost cannot hold, because {role.prefix}extra_body takes the token limit away."
            )
        return role.price.at_most(most_prompt_tokens(call), limit, batched=batched)

    def reserve(self, amount: float, *, anyway: bool = False) -> bool:
        return not self.budget or self.budget.reserve(amount, anyway=anyway)

    def release(self, held: float, paid: float = 0.0) -> None:
        if self.budget:
            self.budget.settle(held, paid)

    def pay(self, role: Role, key: str, reply: Reply, held: float) -> None:
        """A reply without token counts is taken to have cost all that was held for it."""
        with self._lock:
            price = self.bill.add(role, key, reply, paid=True)
        self.release(held, held if price is None else price)

    def reuse(self, role: Role, key: str, reply: Reply) -> None:
        with self._lock:
            self.bill.add(role, key, reply, paid=False)

    def so_far(self, role: Role) -> str:
        """For a progress line."""
        if role.price.free:
            return ""
        spent = self.bill.spent[role.name].dollars if role.name in self.bill.spent else 0.0
        said = (
            "cost unknown" if spent is None or not role.price.known else f"{dollars(spent)} spent"
        )
        budget = self.budget
        return (
            f"{said}; in all {dollars(budget.spent)} of {dollars(budget.cap)}" if budget else said
        )


def outer_ledger() -> Ledger | None:
    return _current.get()


def current_ledger() -> Ledger:
    return _current.get() or Ledger()
