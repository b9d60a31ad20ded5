"""The order in which a stage meets its samples: a function of the position, so it can resume."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from random import Random

from training.data.augmenting import augmented
from training.data.corpus import VALIDATION, Corpus, source_pool
from training.data.samples import Sample
from training.data.textbook import drawn_sample
from training.recipe import SampleKind, Textbook

_HALF = Fraction(1, 2)


@dataclass(frozen=True)
class _Stream:
    """Samples of one kind. It shows all of them before it repeats one."""

    pool: str
    size: int
    share: Fraction = Fraction(1)
    """Of its kind's draws."""
    in_order: bool = False
    textbook: Textbook | None = None

    def drawn_by(self, time: Fraction | int) -> int:
        """How many of its samples have been drawn by this time.

        Its draws are evenly spaced, on a clock that ticks once for each draw of the kind.
        """
        return math.ceil(time * self.share - _HALF)


class Mix:
    """A stage's training samples in order, with all their epochs, as a data set for torch.

    Kinds take turns in their ratio, and so do the sources of a kind if they have weights.
    """

    def __init__(
        self,
        corpus: Corpus,
        weights: Mapping[SampleKind, int],
        epochs: float,
        seed: int,
        draw: Callable[[Textbook, int], Sample] = drawn_sample,
    ) -> None:
        """`draw` makes the samples of a textbook source, which are not stored."""
        self._corpus = corpus
        self._weights = weights
        self._seed = seed
        self._draw = draw
        # In one round each kind has as many turns as its weight, evenly spaced.
        turns = [
            ((n + 0.5) / weight, kind, n) for kind, weight in weights.items() for n in range(weight)
        ]
        self._round = [(kind, n) for _, kind, n in sorted(turns)]
        self._streams = {kind: _streams(corpus, kind) for kind in weights}
        # An epoch is one pass over the first stream of the first kind.
        first = next(iter(weights))
        leading, *others = self._streams[first]
        needed = math.ceil(epochs * leading.size)
        needed += sum(stream.drawn_by(needed / leading.share) for stream in others)
        rounds = math.ceil(needed / weights[first])
        self.draws = {kind: rounds * weight for kind, weight in weights.items()}

    def __len__(self) -> int:
        return sum(self.draws.values())

    def __getitem__(self, position: int) -> Sample:
        if position >= len(self):
            raise IndexError(position)
        rounds, turn = divmod(position, len(self._round))
        kind, nth = self._round[turn]
        drawn = self._drawn(kind, rounds * self._weights[kind] + nth)
        stream = _next(drawn)
        lap, place = divmod(drawn[stream], stream.size)
        if not stream.in_order:
            start, stride = _walk(f"{self._seed}/{stream.pool}/{lap}", stream.size)
            place = (start + place * stride) % stream.size
        if stream.textbook:
            return self._draw(stream.textbook, place)
        sample = self._corpus.sample(stream.pool, place)
        if self._corpus.summary.sources[sample.source].augment:
            return augmented(sample, f"{self._seed}/{position}")
        return sample

    def describe(self, kind: SampleKind) -> Iterator[str]:
        """The passes over a kind, and over each of its sources if they take turns."""
        summary, draws = self._corpus.summary, self.draws[kind]
        yield f"{kind}: {summary.pools[kind]:,} samples, {draws / summary.pools[kind]:.2f} passes"
        names = {source_pool(kind, n): source.name for n, source in enumerate(summary.sources)}
        for stream, count in self._drawn(kind, draws).items():
            if stream.pool in names:
                yield (
                    f"  {names[stream.pool]}: {stream.size:,} samples, {float(stream.share):.0%} "
                    f"of the draws, {count / stream.size:.2f} passes"
                )

    def _drawn(self, kind: SampleKind, draws: int) -> dict[_Stream, int]:
        """How many of a kind's first draws come from each stream."""
        streams = self._streams[kind]
        # Each count is rounded, so start from a time that is surely not too late.
        drawn = {stream: stream.drawn_by(max(0, draws - len(streams))) for stream in streams}
        for _ in range(draws - sum(drawn.values())):
            drawn[_next(drawn)] += 1
        return drawn


class HeldOut:
    """A stage's validation samples, up to a number, as a data set for torch."""

    def __init__(self, corpus: Corpus, most: int) -> None:
        self._corpus = corpus
        self._size = min(most, corpus.summary.pools.get(VALIDATION, 0))

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, position: int) -> Sample:
        if position >= len(self):
            raise IndexError(position)
        return self._corpus.sample(VALIDATION, position)


def _streams(corpus: Corpus, kind: SampleKind) -> list[_Stream]:
    """One stream for the whole kind, or one for each source if they must be told apart."""
    sources = {n: s for n, s in enumerate(corpus.summary.sources) if s.pools.get(kind)}
    if not any(s.weight or s.in_order or s.textbook for s in sources.values()):
        return [_Stream(kind, corpus.summary.pools[kind])]
    weights = {n: Fraction(str(s.weight or s.pools[kind])) for n, s in sources.items()}
    total = sum(weights.values())
    return [
        _Stream(source_pool(kind, n), s.pools[kind], weights[n] / total, s.in_order, s.textbook)
        for n, s in sources.items()
    ]


def _next(drawn: Mapping[_Stream, int]) -> _Stream:
    """The stream whose next draw is due first."""
    return min(drawn, key=lambda stream: (drawn[stream] + _HALF) / stream.share)


@lru_cache(maxsize=64)
def _walk(seed: str, size: int) -> tuple[int, int]:
    """A start and a stride that visit every place once.

    Samples are stored shuffled, so that is shuffle enough.
    """
    rng = Random(seed)
    stride = rng.randint(1, size)
    while math.gcd(stride, size) != 1:
        stride = rng.randint(1, size)
    return rng.randrange(size), stride
