"""The order in which a stage meets its samples: a function of the position, so it can resume."""

import math
from collections.abc import Mapping
from functools import lru_cache
from random import Random

from training.data.corpus import VALIDATION, Corpus
from training.data.samples import Sample
from training.recipe import Kind


class Mix:
    """Kinds take turns in their ratio. Each shows all its samples before it repeats one."""

    def __init__(self, corpus: Corpus, weights: Mapping[Kind, int], epochs: float, seed: int):
        self._corpus, self._weights, self._seed = corpus, weights, seed
        turns = [
            ((n + 0.5) / weight, kind, n) for kind, weight in weights.items() for n in range(weight)
        ]
        self._round = [(kind, n) for _, kind, n in sorted(turns)]
        first = next(iter(weights))
        rounds = math.ceil(epochs * corpus.summary.pools[first] / weights[first])
        self.draws = {kind: rounds * weight for kind, weight in weights.items()}

    def __len__(self) -> int:
        return sum(self.draws.values())

    def __getitem__(self, position: int) -> Sample:
        if position >= len(self):
            raise IndexError(position)
        rounds, turn = divmod(position, len(self._round))
        kind, nth = self._round[turn]
        size = self._corpus.summary.pools[kind]
        lap, place = divmod(rounds * self._weights[kind] + nth, size)
        start, stride = _walk(f"{self._seed}/{kind}/{lap}", size)
        return self._corpus.sample(kind, (start + place * stride) % size)


class HeldOut:
    def __init__(self, corpus: Corpus, most: int) -> None:
        self._corpus, self._size = corpus, min(most, corpus.summary.pools.get(VALIDATION, 0))

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, position: int) -> Sample:
        if position >= len(self):
            raise IndexError(position)
        return self._corpus.sample(VALIDATION, position)


@lru_cache(maxsize=64)
def _walk(seed: str, size: int) -> tuple[int, int]:
    """Samples are stored shuffled, so a stride that visits them all is shuffle enough."""
    rng = Random(seed)
    while math.gcd(stride := rng.randint(1, size), size) != 1:
        pass
    return rng.randrange(size), stride
