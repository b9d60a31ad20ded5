"""Put marks and labels on a figure. A fact is recorded only once it has been drawn."""

from cmath import phase, rect
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise
from math import degrees, radians, tau
from random import Random
from typing import TypeVar

from lm_eval_tasks.generated.textbook.page import Box, Page
from lm_eval_tasks.generated.textbook.sketch import Corner, Edge, Sketch
from lm_eval_tasks.generated.textbook.style import BLACK, Style, arc, arrowhead, unit
from lm_eval_tasks.generated.textbook.values import Value, Values

_Part = TypeVar("_Part")


@dataclass(frozen=True)
class Sign:
    """A label or mark, and what it is on: a segment, an angle or an arc, by its letters."""

    kind: str
    letters: str
    box: Box
    value: str = ""


class Marker:
    def __init__(self, page: Page, sketch: Sketch, names: str, style: Style, rng: Random) -> None:
        self._page, self._sketch, self._names = page, sketch, names
        self._style, self._rng, self._values = style, rng, Values(rng)
        self._edges, self._corners = sketch.edges(), list(sketch.corners())
        self._rays = [edge for edge in self._edges if set(edge) & set(sketch.tips)]
        self._marked: set[Edge | Corner] = set()
        self.facts: list[str] = []
        self.signs: list[Sign] = []

    def mark(self) -> None:
        """Marks show only what is true of the drawing."""
        rng, sketch = self._rng, self._sketch
        right = [c for c in self._corners if abs(sketch.opening(c) - 90) < 1e-3]
        one_each = list({c.vertex: c for c in rng.sample(right, len(right))}.values())
        for corner in one_each[: rng.choices((0, 1, 4), (1, 2, 7 if len(one_each) < 3 else 1))[0]]:
            self._right_angle(corner)
        sides = [edge for edge in self._edges if edge not in self._rays]
        if rng.random() < 0.3:
            for count, group in self._alike(sides, lambda edge: abs(sketch.span(edge))):
                self._ticks(group, count)
        if rng.random() < 0.17:
            others = [corner for corner in self._corners if corner not in right]
            for count, group in self._alike(others, sketch.opening):
                self._equal_angles(group[:2], count)
        if rng.random() < (0.7 if len(self._rays) > 5 else 0.2):
            lines = [(line[0], line[-1]) for line in sketch.lines()]
            for count, group in self._alike(lines, lambda e: (phase(sketch.span(e)) + 1) % radians(180)):
                self._parallels(group, count)

    def label(self) -> None:
        rng, sketch = self._rng, self._sketch
        lengths, angles = rng.choices(((1, 0), (0, 1), (1, 0.45)), (45, 25, 30))[0]
        jobs: list[tuple[float, Callable[[], None]]] = []

        def offer(weight: float, draw: Callable[[_Part], None], parts: Iterable[_Part]) -> None:
            for part in parts if weight else ():
                jobs.append((rng.expovariate(weight), lambda part=part: draw(part)))  # type: ignore[misc]

        offer(lengths, self._length, [edge for edge in self._edges if edge not in self._rays])
        offer(angles, self._angle, [c for c in self._corners if c not in self._marked])
        offer(lengths * 0.3, self._dimension, [run for run in sketch.lines() if not sketch.tips])
        for centre in sketch.circles:
            on = sketch.on_circle(centre)
            offer(angles * 0.7, self._arc, [(a, centre, b) for a, b in pairwise([*on, on[0]])])
        wanted = len(self.facts) + rng.choice((2, 3, 3, 3, 4, 4, 4, 5))
        for _, job in sorted(jobs, key=lambda job: job[0]):
            if len(self.facts) < wanted:
                job()
        if angles and rng.random() < 0.12:
            self._number_angles()

    def _alike(
        self, parts: Sequence[_Part], measure: Callable[[_Part], float]
    ) -> Iterator[tuple[int, list[_Part]]]:
        groups = defaultdict(list)
        for part in self._rng.sample(parts, len(parts)):
            groups[round(measure(part), 3)].append(part)
        shared = [group for group in groups.values() if group[1:]]
        return enumerate(shared[: self._rng.randint(1, 2)], 1)

    def _rightwards(self, edge: Edge) -> Edge:
        """Upright edges are named from the bottom."""
        return edge if (self._sketch.span(edge) * (1 + 0.15j)).real > 0 else edge[::-1]

    def _name(self, points: Iterable[int]) -> str:
        return "".join(self._names[point] for point in points)

    def _sign(self, kind: str, points: Iterable[int], place: complex) -> None:
        self.signs.append(Sign(kind, self._name(points), Box(place, self._style.text * (0.4 + 0.4j))))

    def _stroke(self, places: Sequence[complex]) -> None:
        self._page.line(places, self._style.mark, self._style.width * 0.7)

    def _right_angle(self, corner: Corner) -> None:
        first, vertex, last = corner
        at, side = self._sketch.points[vertex], unit(self._sketch.span((vertex, first)))
        side *= self._style.text * 0.85
        self._stroke([at + side * z for z in (1, 1 + 1j, 1j)])
        self._marked.add(corner)
        self._sign("right", corner, at + side * (0.7 + 0.7j))
        self.facts.append(f"{self._name((first, vertex))} ⊥ {self._name((vertex, last))}")

    def _ticks(self, edges: Sequence[Edge], count: int) -> None:
        edges = list(map(self._rightwards, edges))
        for edge in edges:
            span = self._sketch.span(edge)
            middle, step = self._sketch.points[edge[0]] + span / 2, unit(span) * self._style.text
            for n in range(count):
                shift = (n - (count - 1) / 2) * 0.3
                self._stroke([middle + step * complex(shift, side) for side in (-0.45, 0.45)])
            self._sign(f"ticks {count}", edge, middle)
        self.facts += [f"{self._name(a)} = {self._name(b)}" for a, b in pairwise(edges)]

    def _equal_angles(self, corners: Sequence[Corner], count: int) -> None:
        for corner in corners:
            at, sweep = self._sketch.points[corner.vertex], radians(self._sketch.opening(corner))
            start = phase(self._sketch.span((corner.vertex, corner.first)))
            for n in range(count):
                self._stroke(arc(at, self._style.text * (1.3 + 0.3 * n), start, sweep))
            self._marked.add(corner)
            self._sign(f"arcs {count}", corner, at + rect(self._style.text * 1.3, start + sweep / 2))
        self.facts.append(" = ".join(f"∠{self._name(corner)}" for corner in corners))

    def _parallels(self, lines: Sequence[Edge], count: int) -> None:
        heading, size = unit(self._sketch.span(lines[0])), self._style.text
        lines = list(map(self._rightwards, lines))
        for line in lines:
            span, share = self._sketch.span(line), self._rng.uniform(0.2, 0.38)
            share = share if (span / heading).real < 0 else 1 - share
            place = self._sketch.points[line[0]] + span * share
            for n in range(count):
                tip = place + heading * size * (0.5 - 0.8 * n)
                arrowhead(self._page, tip, heading, size, self._style.mark)
            self._sign(f"arrows {count}", line, place)
        self.facts += [f"{self._name(a)} ∥ {self._name(b)}" for a, b in pairwise(lines)]

    def _write(self, value: Value, places: Callable[[complex], Iterable[complex]]) -> Box | None:
        """At the first clear place. `places` is given half the label's size."""
        mask, half = self._style.label(value.shown)
        box = next(filter(self._page.is_clear, (Box(z, half) for z in places(half))), None)
        if box:
            self._page.write(mask, box, BLACK)
        return box

    def _state(self, kind: str, points: Sequence[int], value: Value, box: Box | None) -> None:
        if box:
            if kind == "length":  # Named clockwise as seen from the label, like angles and arcs.
                seen = [self._sketch.points[point] - box.centre for point in points]
                points = points if (seen[1] / seen[0]).imag > 0 else points[::-1]
            prefix = {"length": "", "angle": "∠", "arc": "arc "}[kind]
            self.facts.append(f"{prefix}{self._name(points)} = {value.stated}")
            self.signs.append(Sign(kind, self._name(points), box, value.stated))

    def _beside(self, edge: Edge, half: complex) -> Iterator[complex]:
        """Places that are nearer to this edge than to any other, the outer side first."""
        start, span = self._sketch.points[edge[0]], self._sketch.span(edge)
        middle, normal = start + span / 2, unit(span) * 1j
        outwards = 1 if ((middle - self._hub) / normal).real > self._rng.gauss(0, 6) else -1
        for side in (outwards, -outwards):
            for gap in (self._rng.uniform(0.2, 0.45), 0.7):
                place = middle + span * self._rng.gauss(0, 0.04)
                place += side * normal * (Box(0, half).reach(normal) + gap * self._style.text)
                if min(self._edges, key=lambda other: self._distance(place, other)) == edge:
                    yield place

    @property
    def _hub(self) -> complex:
        return sum(self._sketch.points) / len(self._sketch.points)

    def _distance(self, place: complex, edge: Edge) -> float:
        span = self._sketch.span(edge)
        relative = (place - self._sketch.points[edge[0]]) / span
        return abs((relative - min(1, max(0, relative.real))) * span)

    def _length(self, edge: Edge) -> None:
        span = self._sketch.span(edge)
        if edge not in self._marked:
            value = self._values.length(abs(span) / self._sketch.size)
            box = self._write(value, lambda half: self._beside(edge, half))
            box = box or self._lead(value, self._sketch.points[edge[0]] + span / 2)
            self._marked.add(edge)
            self._state("length", edge, value, box)

    def _within(self, corner: Corner, half: complex) -> Iterator[complex]:
        arms = [self._sketch.span((corner.vertex, end)) for end in (corner.first, corner.last)]
        heading, size = unit(unit(arms[0]) + unit(arms[1])), self._style.text
        limit = min(0.55 * max(map(abs, arms)), 0.8 * min(map(abs, arms)))
        distance = size * self._rng.uniform(0.9, 1.4)
        while distance < limit:
            for turn in (0, 0.2, -0.2):
                off = rect(1, turn * radians(self._sketch.opening(corner)))
                yield self._sketch.points[corner.vertex] + heading * off * distance
            distance += size * 0.35

    def _angle(self, corner: Corner) -> None:
        value = self._values.angle(self._sketch.opening(corner))
        box = self._write(value, lambda half: self._within(corner, half))
        if not box and (inside := next(self._within(corner, 0), None)):
            box = self._lead(value, inside)
        self._marked.add(corner)
        self._state("angle", corner, value, box)

    def _number_angles(self) -> None:
        """A number names an angle, and states nothing."""
        free = [corner for corner in self._corners if corner not in self._marked]
        for number, corner in enumerate(self._rng.sample(free, min(3, len(free))), 1):
            self._write(Value(str(number), ""), lambda half, c=corner: self._within(c, half))  # type: ignore[misc]

    def _lead(self, value: Value, target: complex) -> Box | None:
        """Now and then, a label that does not fit stands apart and points with an arrow."""
        if self._rng.random() > 0.3:
            return None
        size, away = self._style.text, phase(target - self._hub + 1e-6)
        headings = [rect(1, away + turn) for turn in self._rng.sample((0, 0.8, -0.8, 1.5, -1.5), 5)]
        box = self._write(
            value,
            lambda half: (
                target + d * (Box(0, half).reach(d) + far * size) for far in (2, 3) for d in headings
            ),
        )
        if box:
            heading = unit(target - box.centre)
            start = box.centre + heading * box.reach(heading)
            bend = (start + target) / 2 + (target - start) * self._rng.uniform(-0.35, 0.35) * 1j
            shares = [n / 8 for n in range(9)]
            curve = [(1 - t) ** 2 * start + 2 * t * (1 - t) * bend + t * t * target for t in shares]
            self._page.line(curve, BLACK, self._style.width * 0.45)
            arrowhead(self._page, target, unit(target - bend), size * 0.5, BLACK)
        return box

    def _dimension(self, line: Sequence[int]) -> None:
        """A length between two bars, for a line that has the whole figure to one side."""
        edge, size = (line[0], line[-1]), self._style.text
        start, span = self._sketch.points[edge[0]], self._sketch.span(edge)
        sides = [((place - start) / span).imag for place in self._sketch.points]
        outer = min(sides) > -1e-6 or max(sides) < 1e-6
        if not outer or edge in self._marked or self._sketch.circles:
            return
        if len(line) == 2 and self._rng.random() > 0.15:
            return
        out, along = unit(span) * (-1j if sum(sides) > 0 else 1j), unit(span)
        value = self._values.length(abs(span) / self._sketch.size)
        gap = size * (1 if len(line) == 2 and not self._style.printed else 2.1)
        if box := self._write(value, lambda _: [start + span / 2 + out * gap]):
            for end, heading in ((start, -along), (start + span, along)):
                tip, width = end + out * gap, self._style.width * 0.55
                self._page.line([box.centre + heading * (box.reach(along) + 4), tip], BLACK, width)
                self._page.line([tip - out * size * 0.5, tip + out * size * 0.5], BLACK, width)
                arrowhead(self._page, tip, heading, size * 0.6, BLACK)
            self._marked.add(edge)
        self._state("length", edge, value, box)

    def _arc(self, ends: tuple[int, int, int]) -> None:
        corner = Corner(*ends)
        if (sweep := self._sketch.opening(corner)) > 170:
            return
        radius = self._sketch.span((corner.vertex, corner.first)) * rect(1, radians(sweep / 2))
        middle, out = self._sketch.points[corner.vertex] + radius, unit(radius)
        value, gap = self._values.angle(sweep), self._style.text * 0.3
        box = self._write(value, lambda half: [middle + out * (Box(0, half).reach(out) + gap)])
        self._state("arc", (corner.first, corner.last), value, box)
