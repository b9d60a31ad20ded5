"""What a dry run expects the calls that are not cached to cost."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from statistics import fmean, stdev
from typing import NamedTuple

from mathflow_models.chat import Reply, Usage, images_in
from mathflow_models.cost.reservations import Reservation, Unbounded
from mathflow_models.cost.tokens import CHARACTERS_PER_TOKEN, Range, of_size, prompt_tokens
from mathflow_models.engines.prices import dollars
from mathflow_models.engines.roles import Call, Role
from mathflow_models.errors import counted

_KEY = re.compile("[0-9a-f]{64}")
_ENOUGH, _SHORTEST_REPLY, _SLACK = 5, 5, 0.15
_SCREENSHOT = (1280, 800)
_Who = tuple[str, str]


class _New(NamedTuple):
    """A call that is not cached."""

    role: Role
    prompt: Range
    quotes: Sequence[_Who]
    """Whose replies, not yet made, its prompt will hold."""
    images: bool
    limit: float
    """The most tokens that its reply is billed for, which may be infinite."""
    further: int
    certain: bool
    bought: bool
    """Whether a batch that an earlier command sent holds it."""


class Outlook(NamedTuple):
    """One role's new calls, each figure from least to most."""

    name: str
    calls: Range
    prompt: Range
    completion: Range
    dollars: Range | None
    basis: str
    bought: int
    """Calls that are left out of the figures, since a batch already holds them."""


@dataclass
class Forecast:
    _new: dict[str, _New] = field(default_factory=dict)
    _seen: set[str] = field(default_factory=set)
    _lengths: dict[_Who, list[int]] = field(default_factory=lambda: defaultdict(list))
    _ratios: dict[tuple[_Who, bool], list[float]] = field(default_factory=lambda: defaultdict(list))
    """Counted tokens over those that we would have guessed at most."""
    _limits: dict[_Who, int] = field(default_factory=dict)
    """The token limit that is asked for."""
    _unbounded: dict[_Who, str] = field(default_factory=dict)
    """Why that limit does not bound what a reply is billed for."""

    def note(
        self, call: Call, key: str, cached: Reply | None, *, certain: bool, bought: bool
    ) -> None:
        """Count a call. Its prompt holds the key of each uncached reply that it needs."""
        if key in self._seen:
            return
        self._seen.add(key)
        who, images = _who(call.role), bool(images_in(call.request.messages))
        if cached:
            if length := cached.usage.completion_tokens:
                self._lengths[who].append(length)
                if length > self._limit(call):
                    self._unbounded[who] = "a cached reply was billed for more than the token limit"
            if cached.usage.prompt_tokens:
                self._ratios[who, images].append(
                    cached.usage.prompt_tokens / prompt_tokens(call).high
                )
            return
        texts = (message.text() for message in call.request.messages)
        quoted = [self._new[k] for text in texts for k in _KEY.findall(text) if k in self._new]
        self._limits[who], limit = call.request.decoding.max_tokens, self._limit(call)
        prompt, quotes = prompt_tokens(call, 64 * len(quoted)), [_who(q.role) for q in quoted]
        self._new[key] = _New(
            call.role, prompt, quotes, images, limit, call.further, certain, bought
        )

    def outlooks(self) -> list[Outlook]:
        by_role = defaultdict(list)
        for new in self._new.values():
            by_role[_who(new.role)].append(new)
        replies = {who: self._reply(who, calls) for who, calls in by_role.items()}
        return [self._outlook(who, calls, replies) for who, calls in by_role.items()]

    def _outlook(self, who: _Who, uncached: list[_New], replies: dict[_Who, Range]) -> Outlook:
        role, calls = uncached[0].role, [new for new in uncached if not new.bought]
        ratios = {images: self._ratios[who, images] for images in (False, True)}
        scales = {images: _mean_range(r) for images, r in ratios.items() if len(r) >= _ENOUGH}
        if who in self._unbounded:
            calls = [new._replace(limit=math.inf) for new in calls]
        least = [_usage(new, 0, replies, scales.get(new.images)) for new in calls if new.certain]
        most = [_usage(new, 1, replies, scales.get(new.images)) for new in calls]
        ends = (least, most)
        completion = Range(*(sum(u.completion_tokens or 0 for u in end) for end in ends))
        cost = Range(*(sum(role.price.of(u, batched=role.batches) or 0 for u in e) for e in ends))
        if calls and who in self._unbounded and len(self._lengths[who]) < _ENOUGH:
            completion = completion._replace(high=math.inf)
            cost = cost if role.price.free else cost._replace(high=math.inf)
        return Outlook(
            f"{who[0]} ({who[1]})",
            Range(len(least), sum(1 + new.further for new in calls)),
            Range(*(sum(u.prompt_tokens or 0 for u in end) for end in ends)),
            completion,
            cost if role.price.known else None,
            self._basis(who, replies[who]),
            len(uncached) - len(calls),
        )

    def _limit(self, call: Call) -> float:
        try:
            return Reservation(call).limit
        except Unbounded as reason:
            self._unbounded[_who(call.role)] = str(reason)
            return math.inf

    def _reply(self, who: _Who, calls: Sequence[_New]) -> Range:
        """How long a role's replies are. With no bound and no trial, how long their answers are."""
        lengths, is_bounded = self._lengths[who], who not in self._unbounded
        limit = max(new.limit for new in calls) if is_bounded else math.inf
        if len(lengths) >= _ENOUGH:
            return Range(*(min(end, limit) for end in _mean_range(lengths)))
        high = limit if is_bounded else self._limits[who]
        return Range(min(_SHORTEST_REPLY, high), high)

    def _basis(self, who: _Who, reply: Range) -> str:
        known, reason = len(self._lengths[who]), self._unbounded.get(who)
        if known >= _ENOUGH:
            basis = f"like the {known:,} that are cached"
        elif reason:
            basis = f"{_SHORTEST_REPLY} tokens or more"
        else:
            basis = f"from {_SHORTEST_REPLY} tokens to the limit of {reply.high:,}"
        return f"{basis}. Their cost has no upper bound, because {reason}" if reason else basis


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
        if bought := sum(part.bought for part in parts):
            yield f"  Not counted: {counted(bought, 'call')} that an earlier batch has bought."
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


def _span(ends: Range, spelt: Callable[[float], str] = "{:,.0f}".format) -> str:
    if ends.high == math.inf:
        return f"{spelt(ends.low)} or more"
    return " to ".join(dict.fromkeys(map(spelt, ends)))


def _cost(parts: Sequence[Outlook]) -> str:
    known = _sum([part.dollars for part in parts if part.dollars])
    said = _span(known, dollars)
    if known.high == math.inf:
        said += ", with no upper bound"
    if all(part.dollars for part in parts):
        return said
    unknown = "unknown (set <role>_price_in and <role>_price_out)"
    return f"{unknown}, beside {said} that is known" if known.high else unknown
