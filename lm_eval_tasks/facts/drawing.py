"""The strokes and circles of a figure, and the relations between points that follow from them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Self

from lm_eval_tasks.facts import names

# No figure has more on its lines. The limit bounds the work on a reply that loops.
_MOST_POINTS = 30


@dataclass(frozen=True)
class Drawing:
    """What is drawn through lettered points."""

    lines: tuple[str, ...] = ()
    """Straight strokes, each with its points in order, as in `BDC`. They may overlap."""
    on_circles: frozenset[tuple[str, str]] = frozenset()
    """Each point on a circle, after that circle's centre, which is empty if it has no letter."""

    @classmethod
    def of(cls, lines: Iterable[str], circles: Iterable[Mapping[str, Any]]) -> Self:
        """From lines such as `BDC`, and circles such as `{"centre": "O", "points": "ABC"}`."""
        on_circles = frozenset(
            (circle.get("centre") or "", point)
            for circle in circles
            for point in names.points(circle["points"])
        )
        return cls(tuple(lines), on_circles)

    def joined(self) -> set[tuple[str, ...]]:
        """Every pair of points on one stroke. Strokes that share two points are one."""
        wholes: list[set[str]] = []
        for line in self._long_lines():
            whole = set(line)
            while overlapping := [other for other in wholes if len(other & whole) > 1]:
                wholes = [other for other in wholes if other not in overlapping]
                whole = whole.union(*overlapping)
            wholes.append(whole)
        strokes = [*wholes, *(set(names.points(line)) for line in self.lines)]
        return {pair for stroke in strokes for pair in combinations(sorted(stroke), 2)}

    def between(self) -> set[tuple[str, ...]]:
        """Every three points of which the second lies between the others, as far as is known."""
        beyond: dict[tuple[str, str], set[str]] = defaultdict(set)
        new = {triple for line in self._long_lines() for triple in combinations(line, 3)}
        while new:
            for a, b, c in new:
                beyond[a, b].add(c)
                beyond[c, b].add(a)
            new = set()
            for (a, b), thirds in list(beyond.items()):
                for c in thirds:
                    # ABC with BCD, or with ACD, puts all four in order.
                    fourths = (beyond[b, c] | beyond[a, c]) - {a, b}
                    for pair in ((a, b), (a, c), (b, c)):
                        new.update((*pair, d) for d in fourths - beyond[pair])
        return {(a, b, c) for (a, b), thirds in beyond.items() for c in thirds if a < c}

    def _long_lines(self) -> list[list[str]]:
        """The lines with a point between their ends."""
        lines = [list(dict.fromkeys(names.points(line))) for line in dict.fromkeys(self.lines)]
        lines = [line for line in lines if len(line) > 2]
        kept = list(dict.fromkeys(point for line in lines for point in line))[:_MOST_POINTS]
        return [line for line in lines if set(line) <= set(kept)]
