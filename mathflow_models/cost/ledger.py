"""One run's money: its bill, its cap, and in a dry run its forecast."""

import threading
from dataclasses import dataclass, field, replace

from mathflow_models.chat import Reply, Request, Usage
from mathflow_models.cost.budget import Budget
from mathflow_models.cost.estimate import Forecast
from mathflow_models.cost.reservations import Reservation
from mathflow_models.cost.usage import Bill, Sum
from mathflow_models.engines import Call, Role, Unbounded, dollars, of_which_estimated
from mathflow_models.errors import UserError


@dataclass
class Ledger:
    """Counts what calls cost, and holds them to a cap.

    Every attempt is reserved before it is sent, and settled once, whatever became of it.
    """

    budget: Budget | None
    """None for a run without a cap."""
    forecast: Forecast | None = None
    bill: Bill = field(default_factory=Bill)
    _counted: set[str] = field(default_factory=set)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def check(self, role: Role) -> None:
        """Refuse a cap that could not hold for this role."""
        self._to_hold(Reservation(Call(role, Request((), role.decoding()))))

    def reserve(self, reservation: Reservation, *, anyway: bool = False) -> bool:
        """Open a reservation if the cap allows it, and return whether it did."""
        reservation.held = self._to_hold(reservation)
        granted = not self.budget or self.budget.reserve(reservation.held, anyway=anyway)
        reservation.is_open = granted
        return granted

    def settle(self, reservation: Reservation, usage: Usage | None = None) -> None:
        """Close a reservation, if it is open, and charge its attempt if that may have been billed.

        This is the only way in which money is spent.
        """
        with self._lock:
            was_open = reservation.is_open
            reservation.is_open = False
        if not was_open:
            return
        cost = Sum()
        try:
            if reservation.may_be_billed:
                cost = _cost(reservation, usage or Usage())
                with self._lock:
                    self.bill.add(reservation.call.role.name, cost, paid=True)
        finally:
            if self.budget:
                self.budget.settle(reservation.held, cost.dollars or 0.0, cost.estimated)

    def count(self, call: Call, key: str) -> None:
        """Count a call that this command made, however many attempts it took."""
        with self._lock:
            self._counted.add(key)
            self.bill.add(call.role.name, Sum(calls=1), paid=True)

    def reuse(self, call: Call, key: str, reply: Reply) -> None:
        """Add a cached reply to the total, once."""
        with self._lock:
            if key not in self._counted:
                self._counted.add(key)
                cost = _cost(Reservation(call, reply.sent, bool(reply.batched)), reply.usage)
                self.bill.add(call.role.name, replace(cost, calls=1), paid=False)

    def so_far(self, role: Role) -> str:
        """Say what a role has spent, for a progress line."""
        if role.price.free:
            return ""
        spent = self.bill.spent.get(role.name, Sum())
        if spent.dollars is None or not role.price.known:
            return "cost unknown"
        said = f"{dollars(spent.dollars)} spent{of_which_estimated(spent.estimated)}"
        if budget := self.budget:
            said += f"; in all {dollars(budget.spent)} of {dollars(budget.cap)}"
        return said

    def _to_hold(self, reservation: Reservation) -> float:
        """Return the dollars to take of the cap. Raises UserError if there is no such bound."""
        role = reservation.call.role
        if not self.budget or role.price.free:
            return 0.0
        if not role.price.known:
            raise UserError(
                f"max_cost cannot hold, because the price of {role.spec} is unknown. Give it in "
                f"dollars for a million tokens, with {role.prefix}price_in and "
                f"{role.prefix}price_out, which may be 0."
            )
        if role.engine.hides_retries:
            raise UserError(
                f"max_cost cannot hold, because {role.spec} does not report its retries. Use an "
                "openai: engine, or leave out max_cost."
            )
        try:
            return reservation.most(Usage())
        except Unbounded as reason:
            raise UserError(
                f"max_cost cannot hold, because {reason}. To run it as it is, leave out max_cost "
                "and set a spending limit with the provider."
            ) from None


def _cost(reservation: Reservation, usage: Usage) -> Sum:
    """Price an attempt by its token counts, and by its reservation where those are missing."""
    price = reservation.call.role.price
    tokens = Sum(
        prompt_tokens=usage.prompt_tokens or 0, completion_tokens=usage.completion_tokens or 0
    )
    # Servers that do not count send zeros, so a 0 is no better than no count.
    if (usage.prompt_tokens and usage.completion_tokens) or price.free or not price.known:
        return replace(tokens, dollars=price.of(usage, batched=reservation.batched))
    try:
        most = reservation.most(usage)
    except Unbounded:
        return replace(tokens, dollars=None)
    return replace(tokens, dollars=most, estimated=most)
