"""Tokens and dollars by role: what a command spent, and what all that it used had cost."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Self

from mathflow_models.chat import Reply
from mathflow_models.engines.roles import Role

_SIDES = ("spent", "total")


@dataclass
class Sum:
    calls: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    dollars: float | None = 0.0
    """None once any call's price or token count is unknown."""

    def add(self, other: "Sum") -> None:
        self.calls += other.calls
        self.prompt_tokens += other.prompt_tokens
        self.completion_tokens += other.completion_tokens
        self.dollars = _added([self.dollars, other.dollars])


@dataclass
class Bill:
    spent: dict[str, Sum] = field(default_factory=lambda: defaultdict(Sum))
    total: dict[str, Sum] = field(default_factory=lambda: defaultdict(Sum))
    """With the cached replies, each of which counts once."""
    _counted: set[str] = field(default_factory=set)

    def add(self, role: Role, key: str, reply: Reply, *, paid: bool) -> float | None:
        """Returns the reply's price."""
        if not paid and key in self._counted:
            return None
        usage = reply.usage
        # A provider does not charge for a request that it turned away.
        unbilled = reply.error and not (usage.prompt_tokens or usage.completion_tokens)
        price = 0.0 if unbilled else role.price.of(usage, batched=bool(reply.batched))
        one = Sum(1, usage.prompt_tokens or 0, usage.completion_tokens or 0, price)
        self._counted.add(key)
        self.total[role.name].add(one)
        self.spent[role.name].add(one if paid else Sum())
        return price

    def as_json(self) -> dict[str, Any]:
        """For `config.mathflow.cost`."""
        sides = dict(zip(_SIDES, (self.spent, self.total), strict=True))

        def of_role(role: str) -> dict[str, Any]:
            own = {side: asdict(sums[role]) for side, sums in sides.items()}
            return {side: _rounded(own[side].pop("dollars")) for side in sides} | {"tokens": own}

        whole = {
            side: _rounded(_added(s.dollars for s in sums.values())) for side, sums in sides.items()
        }
        return whole | {"roles": {role: of_role(role) for role in self.total}}

    @classmethod
    def of(cls, costs: Iterable[Mapping[str, Any]]) -> Self:
        """The sum of several that `as_json` wrote."""
        bill = cls()
        for role, entry in (pair for cost in costs for pair in cost["roles"].items()):
            for side, sums in zip(_SIDES, (bill.spent, bill.total), strict=True):
                sums[role].add(Sum(**entry["tokens"][side], dollars=entry[side]))
        return bill


def _added(amounts: Iterable[float | None]) -> float | None:
    listed = list(amounts)
    return None if None in listed else sum(filter(None, listed), 0.0)


def _rounded(amount: float | None) -> float | None:
    return amount and round(amount, 12)
