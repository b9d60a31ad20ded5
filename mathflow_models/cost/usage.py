"""Tokens and dollars by role: what a command spent, and what all that it used had cost."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

_SIDES = ("spent", "total")
_COUNTS = ("calls", "prompt_tokens", "completion_tokens")


@dataclass
class Sum:
    """Calls, the tokens that servers reported for all their attempts, and what those cost."""

    calls: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    dollars: float | None = 0.0
    """None once any attempt has no known price, or neither token counts nor a bound."""
    estimated: float = 0.0
    """The part of `dollars` that is an upper estimate, for attempts without token counts."""

    def add(self, other: "Sum") -> None:
        self.calls += other.calls
        self.prompt_tokens += other.prompt_tokens
        self.completion_tokens += other.completion_tokens
        self.dollars = _added([self.dollars, other.dollars])
        self.estimated += other.estimated


@dataclass
class Bill:
    """Each role's sums."""

    spent: dict[str, Sum] = field(default_factory=lambda: defaultdict(Sum))
    total: dict[str, Sum] = field(default_factory=lambda: defaultdict(Sum))
    """With the cached replies, each of which counts once."""

    def add(self, role: str, cost: Sum, *, paid: bool) -> None:
        """Add to a role's total, and also to its spending if this command `paid`."""
        self.total[role].add(cost)
        self.spent[role].add(cost if paid else Sum())

    def as_json(self) -> dict[str, Any]:
        """For `config.mathflow.cost`."""
        sides = dict(zip(_SIDES, (self.spent, self.total), strict=True))
        roles = {}
        for role in self.total:
            own = {side: sums[role] for side, sums in sides.items()}
            tokens = {side: {n: getattr(s, n) for n in _COUNTS} for side, s in own.items()}
            roles[role] = _money(own) | {"tokens": tokens}
        whole = {side: sum_of(sums.values()) for side, sums in sides.items()}
        return _money(whole) | {"roles": roles}

    @classmethod
    def of(cls, costs: Iterable[Mapping[str, Any]]) -> Self:
        """The sum of several that `as_json` wrote."""
        bill = cls()
        for role, entry in (pair for cost in costs for pair in cost["roles"].items()):
            for side, sums in zip(_SIDES, (bill.spent, bill.total), strict=True):
                money = {"dollars": entry[side], "estimated": estimated_in(entry, side)}
                sums[role].add(Sum(**entry["tokens"][side], **money))
        return bill


def estimated_in(entry: Mapping[str, Any], side: str) -> float:
    """The upper estimate within a results file's `spent` or `total`. Older files have none."""
    return float(entry.get("estimated", {}).get(side, 0))


def sum_of(parts: Iterable[Sum]) -> Sum:
    whole = Sum()
    for part in parts:
        whole.add(part)
    return whole


def _money(sides: Mapping[str, Sum]) -> dict[str, Any]:
    estimated = {side: _rounded(part.estimated) for side, part in sides.items()}
    return {side: _rounded(part.dollars) for side, part in sides.items()} | {"estimated": estimated}


def _added(amounts: Iterable[float | None]) -> float | None:
    listed = list(amounts)
    return None if None in listed else sum(filter(None, listed), 0.0)


def _rounded(amount: float | None) -> float | None:
    return amount and round(amount, 12)
