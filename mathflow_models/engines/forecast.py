"""What a dry run expects the calls that are not cached to cost."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from statistics import fmean, stdev
from typing import NamedTuple

from mathflow_models.chat import Reply, Usage, images_in
from mathflow_models.engines.prices import dollars
from mathflow_models.engines.roles import Call, Role
from mathflow_models.engines.tokens import CHARACTERS_PER_TOKEN, Range, of_size, prompt_tokens

_KEY = re.compile("[0-9a-f]{64}")
_ENOUGH, _SHORTEST_REPLY, _SLACK = 5, 5, 0.15
_SCREENSHOT = (1280, 800)
_Who = tuple[str, str]


class _New(NamedTuple):
    role: Role
    prompt: Range
    quotes: Sequence[_Who]
    """Whose replies, not yet made, its prompt will hold."""
    images: bool
    limit: int
    further: int
    certain: bool


class Outlook(NamedTuple):
    """One role's new calls, each figure from least to most."""

    name: str
    calls: Range
    prompt: Range
    completion: Range
    dollars: Range | None
    basis: str


@dataclass
class Forecast:
    _new: dict[str, _New] = field(default_factory=dict)
    _seen: set[str] = field(default_factory=set)
    _lengths: dict[_Who, list[int]] = field(default_factory=lambda: defaultdict(list))
    _ratios: dict[tuple[_Who, bool], list[float]] = field(default_factory=lambda: defaultdict(list))
    """Counted tokens over those that we would have guessed at most."""
    _limits: dict[_Who, int] = field(default_factory=dict)

    def note(self, call: Call, key: str, cached: Reply | None, *, certain: bool = True) -> None:
        """A prompt holds the key of each reply that it needs and that is not cached."""
        if key in self._seen:
            return
        self._seen.add(key)
        who, images = _who(call.role), bool(images_in(call.request.messages))
        if cached:
            if cached.usage.completion_tokens is not None:
                self._lengths[who].append(cached.usage.completion_tokens)
            if cached.usage.prompt_tokens:
                self._ratios[who, images].append(
                    cached.usage.prompt_tokens / prompt_tokens(call).high
                )
            return
        texts = (message.text() for message in call.request.messages)
        quoted = [self._new[k] for text in texts for k in _KEY.findall(text) if k in self._new]
        self._limits[who] = limit = call.request.decoding.max_tokens
        prompt, quotes = prompt_tokens(call, 64 * len(quoted)), [_who(q.role) for q in quoted]
        self._new[key] = _New(call.role, prompt, quotes, images, limit, call.further, certain)

    def outlooks(self) -> list[Outlook]:
        by_role = defaultdict(list)
        for new in self._new.values():
            by_role[_who(new.role)].append(new)
        replies = {who: self._reply(who) for who in by_role}
        scales = {
            kind: _mean_range(found) for kind, found in self._ratios.items() if found[_ENOUGH - 1 :]
        }
        outlooks = []
        for who, calls in by_role.items():
            ends = [
                [
                    _usage(new, end, replies, scales.get((who, new.images)))
                    for new in calls
                    if end or new.certain
                ]
                for end in (0, 1)
            ]
            role, known = calls[0].role, len(self._lengths[who])
            prices = (sum(role.price.of(u, batched=role.batches) or 0 for u in end) for end in ends)
            outlooks.append(
                Outlook(
                    f"{who[0]} ({who[1]})",
                    Range(len(ends[0]), sum(1 + new.further for new in calls)),
                    Range(*(sum(u.prompt_tokens or 0 for u in end) for end in ends)),
                    Range(*(sum(u.completion_tokens or 0 for u in end) for end in ends)),
                    Range(*prices) if role.price.known else None,
                    f"like the {known:,} that are cached"
                    if known >= _ENOUGH
                    else f"from {_SHORTEST_REPLY} tokens to the limit of {self._limits[who]:,}",
                )
            )
        return outlooks

    def _reply(self, who: _Who) -> Range:
        limit, lengths = self._limits[who], self._lengths[who]
        low, high = _mean_range(lengths) if lengths[_ENOUGH - 1 :] else (_SHORTEST_REPLY, limit)
        return Range(min(low, limit), min(high, limit))


def _who(role: Role) -> _Who:
    return role.name, role.spec


def _mean_range(values: Sequence[float]) -> Range:
    mean = fmean(values)
    spread = max(3 * stdev(values) / math.sqrt(len(values)), _SLACK * mean)
    return Range(max(0, mean - spread), mean + spread)


def _usage(new: _New, end: int, replies: dict[_Who, Range], scale: Range | None) -> Usage:
    """At the high end, a conversation makes every plot that it may, and is sent again each turn."""
    prompt = new.prompt.high * scale[end] if scale else new.prompt[end]
    prompt += sum(replies[who][end] for who in new.quotes)
    reply, further = min(replies[_who(new.role)][end], new.limit), new.further * end
    turn = reply + of_size(new.role.model, *_SCREENSHOT).high + 300 if further else 0
    prompt = (further + 1) * (prompt + further * turn / 2)
    return Usage(prompt_tokens=round(prompt), completion_tokens=round((further + 1) * reply))


def in_words(outlooks: Iterable[Outlook]) -> Iterator[str]:
    """Several ranks' outlooks for one role add up."""
    by_name: dict[str, list[Outlook]] = defaultdict(list)
    for outlook in outlooks:
        by_name[outlook.name].append(outlook)
    for name, parts in by_name.items():
        calls, prompt, completion = (
            _span(_sum([getattr(part, side) for part in parts]))
            for side in ("calls", "prompt", "completion")
        )
        yield f"{name}: {calls} new calls, {prompt} tokens in, {completion} out: {_cost(parts)}"
        yield f"  Its replies are taken to be {parts[0].basis}."
    yield f"Estimated cost: {_cost([part for parts in by_name.values() for part in parts])}."
    if by_name:
        yield (
            f"Prompts are taken at {CHARACTERS_PER_TOKEN[1]} to {CHARACTERS_PER_TOKEN[0]} "
            "characters a token, and images by their size, unless cached replies say better. A "
            "trial with --limit 5 narrows the range. Retries, descriptions of screenshots and a "
            "judge's follow-up questions are not counted."
        )
    yield "Dry run: nothing was generated."


def _sum(ranges: Sequence[Range]) -> Range:
    return Range(sum(part.low for part in ranges), sum(part.high for part in ranges))


def _span(counts: Range) -> str:
    return " to ".join(dict.fromkeys(f"{end:,.0f}" for end in counts))


def _cost(parts: Sequence[Outlook]) -> str:
    known = _sum([part.dollars for part in parts if part.dollars])
    said = " to ".join(dict.fromkeys(map(dollars, known)))
    if all(part.dollars for part in parts):
        return said
    unknown = "unknown (set <role>_price_in and <role>_price_out)"
    return f"{unknown}, beside {said} that is known" if known.high else unknown
