"""Generate for a batch whose rows come and go: a reply that ends makes room for the next request.

The continuous batching of transformers takes token ids alone, so it cannot serve images.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch

from mathflow_models.chat import Reply, Request
from mathflow_models.engines.hf.kv_cache import BatchCache
from mathflow_models.engines.hf.prefix_cache import PrefixCache, Tokenised, cache_argument


class RowSpec(NamedTuple):
    """How to generate one reply."""

    prompt: Tokenised
    arguments: dict[str, Any]
    """Those that `generate` would be given."""
    seed: int
    ending: Callable[[list[int]], Reply | None]
    """The reply, if it ends with these tokens."""


class _Row:
    """One request that is being generated."""

    def __init__(self, number: int, order: RowSpec, position: int, network: Any) -> None:
        self.number, self.ending, self.position = number, order.ending, position
        self.tokens: list[int] = []
        self.unread, self.length = order.prompt.ids[-1], len(order.prompt.ids) - 1
        self._ids = torch.tensor([order.prompt.ids], device=network.device)
        # `generate` merges our settings with the checkpoint's, and hands over what they amount to.
        self._processors = network.generate(
            input_ids=self._ids,
            attention_mask=torch.ones_like(self._ids),
            custom_generate=lambda *_, logits_processor, **__: logits_processor,
            use_cache=False,
            cache_implementation=None,
            **order.arguments,
        )
        # Its own, so that a sample does not depend on the other rows.
        generator = torch.Generator(network.device).manual_seed(order.seed)
        self._generator = generator if order.arguments["do_sample"] else None

    def choose(self, scores: Any, best: Any) -> Any:
        if not (self._processors or self._generator):
            return best
        scores = self._processors(self._ids, scores[None])
        if self._generator:
            token = torch.multinomial(scores.softmax(-1), 1, generator=self._generator)
        else:
            token = scores.argmax(-1, keepdim=True)
        self._ids = torch.cat([self._ids, token], dim=1)
        return token[0, 0]

    def take(self, token: int) -> Reply | None:
        self.tokens.append(token)
        self.unread, self.length, self.position = token, self.length + 1, self.position + 1
        return self.ending(self.tokens)


@dataclass
class Batch:
    """The `RollingBatch` of an `hf:` engine, which supplies its parts as functions."""

    prefix_cache: PrefixCache
    load: Callable[[], Any]
    prepare: Callable[[Request], RowSpec | Reply]
    size: Callable[[], int]
    shrink: Callable[[int], None]
    """Told how many rows did not fit in memory."""

    def __post_init__(self) -> None:
        self._unanswered: dict[int, Request] = {}
        self._rows: list[_Row] = []
        self._cache = BatchCache()

    def add(self, number: int, request: Request) -> None:
        self._unanswered[number] = request

    def step(self) -> dict[int, Reply]:
        ended: dict[int, Reply] = {}
        tried = min(len(self._unanswered), self.size())
        try:
            with torch.inference_mode():
                self._admit(ended)
                if self._rows:
                    self._decode(ended)
        except torch.OutOfMemoryError:
            # Some layers may have taken the step and others not, so the rows begin again.
            self._rows, self._cache = [], BatchCache()
            self.prefix_cache.forget_prompts()
            self.shrink(tried)
        for number in ended:
            del self._unanswered[number]
        return ended

    def _admit(self, ended: dict[int, Reply]) -> None:
        running, read = {row.number for row in self._rows}, []
        waiting = [number for number in self._unanswered if number not in running]
        for number in waiting[: max(self.size() - len(running), 0)]:
            order = self.prepare(self._unanswered[number])
            if isinstance(order, Reply):
                ended[number] = order
                continue
            cache, position = self.prefix_cache.read(network := self.load(), order.prompt)
            read.append(cache)
            self._rows.append(_Row(number, order, position, network))
        if read:
            self._cache.join(read, self._width())

    def _decode(self, ended: dict[int, Reply]) -> None:
        network, rows, width = self.load(), self._rows, self._width()
        columns = [[[row.unread], [row.position], [width - row.length]] for row in rows]
        ids, positions, padding = torch.tensor(columns, device=network.device).unbind(1)
        logits = network(
            input_ids=ids,
            position_ids=positions,
            attention_mask=torch.arange(width + 1, device=ids.device) >= padding,
            use_cache=True,
            **{cache_argument(network): self._cache},
        ).logits
        scores = logits[:, -1].to(ids.device, torch.float32)
        chosen = torch.stack(list(map(_Row.choose, rows, scores, scores.argmax(-1))))
        order = list(range(len(rows)))
        # The last row fills each gap, so that the others stay where they are.
        for index, token in reversed(list(enumerate(chosen.tolist()))):
            if reply := rows[index].take(token):
                ended[rows[index].number] = reply
                order[index] = order[-1]
                order.pop()
        self._rows = [rows[index] for index in order]
        if self._rows:
            self._cache.keep(order, self._width())
        else:
            self._cache = BatchCache()

    def _width(self) -> int:
        return max(row.length for row in self._rows)
