"""What a model remembers of each row of a batch, while rows join and leave it.

An attention layer remembers keys and values for every token. A recurrent one, as in Qwen3.5,
remembers one state for all of them.
"""

import copy
from collections.abc import Sequence
from typing import Any

import torch
from transformers.cache_utils import Cache, DynamicLayer

_SPARE_TOKENS = 128


def forked(cache: Any, length: int) -> Any:
    """A copy of one row's first `length` tokens. With recurrent layers, that must be all."""
    layers = []
    for layer in cache.layers:
        if isinstance(layer, DynamicLayer):
            layers.append(fork := copy.copy(layer))
            fork.keys, fork.values = layer.keys[:, :, :length], layer.values[:, :, :length]
        else:
            layers.append(copy.deepcopy(layer))
    return Cache(layers=layers)


class BatchCache(Cache):  # type: ignore[misc]
    """Rows are padded on the left to `width`, the length of the longest."""

    def __init__(self) -> None:
        super().__init__(layers=[])
        self.width = 0

    def get_seq_length(self, layer_idx: int = 0) -> int:
        """A recurrent layer would count the tokens of the row that it was copied from."""
        return self.width

    def join(self, rows: Sequence[Any], width: int) -> None:
        """Add rows at the end. Each is the cache of one prompt."""
        self.width, first = width, not self.layers
        for index, parts in enumerate(zip(*(row.layers for row in rows), strict=True)):
            if isinstance(parts[0], DynamicLayer):
                if first:
                    self.layers.append(_RoomyLayer(parts[0]))
                self.layers[index].join(parts, width)
                continue
            if first:
                self.layers.append(copy.deepcopy(parts[0]))
            whole = parts if first else (self.layers[index], *parts)
            for name in ("conv_states", "recurrent_states"):
                states = [getattr(part, name)[0] for part in whole]
                getattr(self.layers[index], name)[0] = torch.cat(states)

    def keep(self, order: Sequence[int], width: int) -> None:
        """Keep these rows. One may only move to the place of a row that is dropped."""
        self.width = width
        for layer in self.layers:
            if isinstance(layer, _RoomyLayer):
                layer.keep(order, width)
            elif list(order) != list(range(len(layer.conv_states[0]))):
                layer.reorder_cache(torch.tensor(order))


class _RoomyLayer(DynamicLayer):  # type: ignore[misc]
    """Keys and values as a view of a larger tensor. The stock layer copies all for each token."""

    def __init__(self, like: Any) -> None:
        super().__init__()
        self.lazy_initialization(like.keys, like.values)
        _, heads, _, size = like.keys.shape
        self._room, self._end = like.keys.new_zeros(2, 0, heads, 0, size), 0
        self._show(0, 0)

    def update(self, keys: Any, values: Any, *_: object, **__: object) -> tuple[Any, Any]:
        """Add one token to each row."""
        rows, _heads, width, _size = self.keys.shape
        if self._end == self._room.shape[3]:
            self._reallocate(rows, width)
        self._end += 1
        self._show(rows, width + 1)
        self.keys[:, :, -1:], self.values[:, :, -1:] = keys, values
        return self.keys, self.values

    def join(self, parts: Sequence[Any], width: int) -> None:
        before = len(self.keys)
        rows = before + len(parts)
        if rows > self._room.shape[1] or width > self._end:
            self._reallocate(rows, width)
        for row, part in enumerate(parts, before):
            start = self._end - part.keys.shape[2]
            # A mask does not hide a NaN that the last row in this place may have left.
            self._room[:, row, :, :start] = 0
            self._room[0, row, :, start : self._end] = part.keys[0]
            self._room[1, row, :, start : self._end] = part.values[0]
        self._show(rows, width)

    def keep(self, order: Sequence[int], width: int) -> None:
        for new, old in enumerate(order):
            if new != old:
                self._room[:, new, :, : self._end] = self._room[:, old, :, : self._end]
        self._show(len(order), width)

    def _reallocate(self, rows: int, width: int) -> None:
        filled, heads, used, size = self.keys.shape
        room = self._room.new_zeros(2, rows, heads, width + _SPARE_TOKENS, size)
        room[0, :filled, :, width - used : width] = self.keys
        room[1, :filled, :, width - used : width] = self.values
        self._room, self._end = room, width

    def _show(self, rows: int, width: int) -> None:
        self.keys, self.values = self._room[:, :rows, :, self._end - width : self._end]
