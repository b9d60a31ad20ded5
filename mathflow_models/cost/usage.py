"""Tokens and dollars by role: what a command spent, and what all that it used had cost."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self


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
        if self.dollars is None or other.dollars is None:
            self.dollars = None
        else:
            self.dollars += other.dollars
        self.estimated += other.estimated


@dataclass
class Bill:
    """What each role has cost: in this command, and with the cached replies that it used."""

    spent: dict[str, Sum] = field(default_factory=lambda: defaultdict(Sum))
    total: dict[str, Sum] = field(default_factory=lambda: defaultdict(Sum))
    """With the cached replies, each of which counts once."""

    def add(self, role: str, cost: Sum, *, paid: bool) -> None:
        """Add to a role's total, and also to its spending if this command `paid`."""
        self.total[role].add(cost)
        self.spent[role].add(cost if paid else Sum())

    def as_json(self) -> dict[str, Any]:
        """The bill as `config.mathflow.cost` of a results file holds it."""
        roles = {}
        for role, total in self.total.items():
            spent = self.spent[role]
            tokens = {"spent": _counts(spent), "total": _counts(total)}
            roles[role] = _money(spent, total) | {"tokens": tokens}
        return _money(sum_of(self.spent.values()), sum_of(self.total.values())) | {"roles": roles}

    @classmethod
    def of(cls, costs: Iterable[Mapping[str, Any]]) -> Self:
        """The sum of several that `as_json` wrote."""
        bill = cls()
        for cost in costs:
            for role, entry in cost["roles"].items():
                bill.spent[role].add(_read_sum(entry, "spent"))
                bill.total[role].add(_read_sum(entry, "total"))
        return bill


def estimated_in(entry: Mapping[str, Any], side: str) -> float:
    """The upper estimate within a results file's `spent` or `total`. Older files have none."""
    return float(entry.get("estimated", {}).get(side, 0))


def sum_of(parts: Iterable[Sum]) -> Sum:
    whole = Sum()
    for part in parts:
        whole.add(part)
    return whole


def _read_sum(entry: Mapping[str, Any], side: str) -> Sum:
    return Sum(**entry["tokens"][side], dollars=entry[side], estimated=estimated_in(entry, side))


def _counts(part: Sum) -> dict[str, int]:
    return {
        "calls": part.calls,
        "prompt_tokens": part.prompt_tokens,
        "completion_tokens": part.completion_tokens,
    }


def _money(spent: Sum, total: Sum) -> dict[str, Any]:
    return {
        "spent": _rounded(spent.dollars),
        "total": _rounded(total.dollars),
        "estimated": {"spent": _rounded(spent.estimated), "total": _rounded(total.estimated)},
    }


def _rounded(amount: float | None) -> float | None:
    return None if amount is None else round(amount, 12)
