"""Write values on sides, angles and arcs, where a reader cannot mistake what they belong to."""

from cmath import phase, rect
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import pairwise, product
from math import radians, tau
from random import Random

from lm_eval_tasks.generated.drawing.scene import beside, unit
from lm_eval_tasks.generated.textbook.page import Box
from lm_eval_tasks.generated.textbook.signs import Annotations, Sign
from lm_eval_tasks.generated.textbook.sketch import Corner, Edge
from lm_eval_tasks.generated.textbook.style import BLACK, arrowhead, inked
from lm_eval_tasks.generated.textbook.values import ValueChooser, ValueText, can_be_equal


class Labeller:
    def __init__(self, annotations: Annotations, rng: Random) -> None:
        self._annotations, self._sketch, self._page = (
            annotations,
            annotations.sketch,
            annotations.page,
        )
        self._rng, self._values, self._size = rng, ValueChooser(rng), annotations.style.text
        self._edges = self._sketch.edges()
        self._hub = sum(self._sketch.points) / len(self._sketch.points)
        self._has_equation, self._leads = False, False

    def label(self) -> None:
        rng, sketch = self._rng, self._sketch
        [(lengths, angles)] = rng.choices(((1, 0), (0, 1), (1, 0.45)), (45, 25, 30))
        corners = [c for c in sketch.corners() if "right" not in self._annotations.kinds_on(c)]
        rims = {centre: sketch.on_circle(centre) for centre in sketch.circles}
        arcs = [Corner(a, c, b) for c, on in rims.items() for a, b in pairwise([*on, on[0]])]
        offers: list[tuple[float, Callable[[], None]]] = [
            *((lengths, partial(self._length, edge)) for edge in sketch.sides()),
            *((angles, partial(self._angle, corner)) for corner in corners),
            *((lengths * 0.6, partial(self._dimension, line)) for line in sketch.lines()),
            *((angles * 0.8, partial(self._arc, corner)) for corner in arcs),
        ]
        lots = sorted(
            (rng.expovariate(weight), n) for n, (weight, _) in enumerate(offers) if weight
        )
        wanted = len(self._annotations.groups) + rng.choice((2, 3, 3, 4, 4, 4, 5, 6))
        for _, n in lots:
            if len(self._annotations.groups) < wanted:
                self._leads = rng.random() < 0.05
                offers[n][1]()
        if sketch.tips and rng.random() < 0.4:
            self._name_lines()
        if angles and rng.random() < 0.2:  # A number names an angle, and states nothing.
            free = [corner for corner in corners if not self._annotations.kinds_on(corner)]
            for number, corner in enumerate(rng.sample(free, min(4, len(free))), 1):
                self._write(ValueText(str(number), ""), partial(self._within, corner))

    def _name_lines(self) -> None:
        """A small letter at the tip of a line states nothing."""
        tips = [self._sketch.points[tip] for tip in self._sketch.tips]
        for name, tip in zip(
            self._rng.sample("lmnpqrt", 2), self._rng.sample(tips, len(tips)), strict=False
        ):
            around = [tip + rect(self._size * 1.1, self._rng.uniform(0, tau)) for _ in range(4)]
            self._write(ValueText(name, ""), lambda _, places=around: places)  # type: ignore[misc]

    def _write(
        self, value: ValueText, places: Callable[[complex], Iterable[complex]]
    ) -> Box | None:
        """At the first clear place. `places` is given half the label's size."""
        mask, half = inked(value.shown, self._annotations.style.values)
        box = next(filter(self._page.is_clear, (Box(z, half) for z in places(half))), None)
        if box:
            self._page.write(mask, box, BLACK)
        return box

    def _state(self, kind: str, points: Sequence[int], value: ValueText, box: Box | None) -> None:
        if box:
            first, last = (self._sketch.points[points[n]] - box.centre for n in (0, -1))
            # A segment is named clockwise as seen from its label, as angles and arcs are.
            points = points[::-1] if kind == "length" and (last / first).imag < 0 else points
            self._annotations.groups.append(
                [Sign(kind, self._annotations.name(points), box, value.stated)]
            )

    def _agreeing(self, points: Sequence[int], value: ValueText) -> ValueText | None:
        """Labels must not contradict the marks for equal parts."""
        name = self._annotations.name(points)
        marks = (g for g in self._annotations.groups if g[0].kind.startswith(("ticks", "arcs")))
        equal = next(({*g} for g in marks if {name, name[::-1]} & {s.letters for s in g}), set())
        names = {spelling for sign in equal for spelling in (sign.letters, sign.letters[::-1])}
        earlier = [s.value for s in self._annotations.signs if s.value and s.letters in names]
        if not earlier:
            return value
        if self._has_equation or not can_be_equal(earlier[0], value.stated):
            return None
        self._has_equation = True
        return value

    def _beside(self, edge: Edge, half: complex) -> Iterator[complex]:
        """Places that are nearer to this edge than to any other, the outer side first."""
        span = self._sketch.span(edge)
        middle, normal = self._sketch.points[edge[0]] + span / 2, unit(span) * 1j
        outwards = 1 if ((middle - self._hub) / normal).real > self._rng.gauss(0, 20) else -1
        for side in (outwards, -outwards):
            for gap in (self._rng.uniform(0.15, 0.5), 0.7):
                place = middle + span * self._rng.gauss(0, 0.06)
                place = beside(place, side * normal, half, gap * self._size)
                if min(self._edges, key=partial(self._sketch.distance, place)) == edge:
                    yield place

    def _length(self, edge: Edge) -> None:
        span = self._sketch.span(edge)
        value = self._agreeing(edge, self._values.length(abs(span) / self._sketch.size))
        if value and "length" not in self._annotations.kinds_on(edge):
            box = None if self._leads else self._write(value, partial(self._beside, edge))
            box = box or self._lead(value, self._sketch.points[edge[0]] + span / 2)
            self._state("length", edge, value, box)

    def _within(self, corner: Corner, half: complex) -> Iterator[complex]:
        arms = [self._sketch.span((corner.vertex, end)) for end in (corner.first, corner.last)]
        heading, sweep = unit(unit(arms[0]) + unit(arms[1])), radians(self._sketch.opening(corner))
        limit = min(0.55 * max(map(abs, arms)), 0.85 * min(map(abs, arms)))
        distance = self._size * self._rng.uniform(0.8, 1.6)
        while distance < limit:
            for turn in (self._rng.gauss(0, 0.05), 0.2, -0.2):
                yield self._sketch.points[corner.vertex] + heading * rect(distance, turn * sweep)
            distance += self._size * 0.35

    def _angle(self, corner: Corner) -> None:
        if value := self._agreeing(corner, self._values.angle(self._sketch.opening(corner))):
            box = None if self._leads else self._write(value, partial(self._within, corner))
            if not box and (inside := next(self._within(corner, 0), None)):
                box = self._lead(value, inside)
            self._state("angle", corner, value, box)

    def _lead(self, value: ValueText, target: complex) -> Box | None:
        """Now and then, a label that does not fit stands apart and points with an arrow."""
        if not self._leads and self._rng.random() > 0.45:
            return None
        away = phase(target - self._hub)
        headings = [rect(1, away + turn) for turn in self._rng.sample((0, 0.8, -0.8, 1.5, -1.5), 5)]

        def places(half: complex) -> Iterator[complex]:
            for far, d in product((self._rng.uniform(1.2, 3), 3.8), headings):
                way = (Box(target + d * far * self._size * n / 6, 4 + 4j) for n in range(7))
                if all(map(self._page.is_clear_of_text, way)):
                    yield beside(target, d, half, far * self._size)

        if box := self._write(value, places):
            heading = unit(target - box.centre)
            start = beside(box.centre, heading, box.half, 0)
            bend = (start + target) / 2 + (target - start) * self._rng.uniform(-0.4, 0.4) * 1j
            shares = [n / 8 for n in range(9)]
            curve = [(1 - t) ** 2 * start + 2 * t * (1 - t) * bend + t * t * target for t in shares]
            self._page.line(
                curve, BLACK, self._annotations.style.width * self._rng.uniform(0.35, 0.8)
            )
            arrowhead(
                self._page,
                target,
                unit(target - bend),
                self._size * self._rng.uniform(0.4, 0.8),
                BLACK,
            )
        return box

    def _dimension(self, line: Sequence[int]) -> None:
        """A length between two bars, for an outer line or a dashed one across the figure."""
        edge, sketch = (line[0], line[-1]), self._sketch
        start, span = sketch.points[edge[0]], sketch.span(edge)
        sides = [((place - start) / span).imag for place in sketch.points]
        side = -1 if sum(sides) > 0 else 1
        beyond = max(side * share for share in sides) * abs(span)
        across = any(stroke.dashed and {*stroke[:2]} == {*edge} for stroke in sketch.strokes)
        if sketch.circles or sketch.tips or self._annotations.kinds_on(edge):
            return
        if (beyond > 1 and not across) or (not line[2:] and self._rng.random() > 0.15):
            return
        out, along = unit(span) * side * 1j, unit(span)
        value = self._values.length(abs(span) / sketch.size)
        gap = beyond + self._size * (
            self._rng.uniform(0.8, 1.5) + bool(self._annotations.style.letters)
        )
        way = (Box(start + out * gap + span * n / 10, self._size * (0.4 + 0.4j)) for n in range(11))
        if not all(map(self._page.is_clear, way)):
            return
        if box := self._write(value, lambda _: [start + span / 2 + out * gap]):
            for end, heading in ((start, -along), (start + span, along)):
                tip, bar, width = (
                    end + out * gap,
                    out * self._size / 2,
                    self._annotations.style.width / 2,
                )
                self._page.line([beside(box.centre, heading, box.half, 4), tip], BLACK, width)
                self._page.line([tip - bar - out * beyond * 0.6, tip + bar], BLACK, width)
                arrowhead(self._page, tip, heading, self._size * 0.6, BLACK)
        self._state("length", edge, value, box)

    def _arc(self, corner: Corner) -> None:
        if (sweep := self._sketch.opening(corner)) > 175:
            return
        turn = radians(sweep * self._rng.uniform(0.4, 0.6))
        radius = self._sketch.span((corner.vertex, corner.first)) * rect(1, turn)
        middle, out = self._sketch.points[corner.vertex] + radius, unit(radius)
        value, gap = self._values.angle(sweep), self._size * self._rng.uniform(0.1, 0.5)
        box = self._write(value, lambda half: [beside(middle, out, half, gap)])
        self._state("arc", (corner.first, corner.last), value, box)
