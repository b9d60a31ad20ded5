"""Write values on sides, angles and arcs, where a reader cannot mistake what they belong to."""

from cmath import phase, rect
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import pairwise, product
from math import radians, tau
from operator import itemgetter
from random import Random

from lm_eval_tasks.generated.drawing import beside, unit
from lm_eval_tasks.generated.textbook.page import Box
from lm_eval_tasks.generated.textbook.signs import Annotations, Sign
from lm_eval_tasks.generated.textbook.sketch import Corner, Edge
from lm_eval_tasks.generated.textbook.style import BLACK, arrowhead, inked
from lm_eval_tasks.generated.textbook.values import ValueChooser, ValueText, can_be_equal


class Labeller:
    """Writes a few values on a diagram, and records each one that found a place."""

    def __init__(self, annotations: Annotations, rng: Random) -> None:
        self._annotations = annotations
        self._sketch = annotations.sketch
        self._page = annotations.page
        self._rng = rng
        self._values = ValueChooser(rng)
        self._size = annotations.style.text
        self._edges = self._sketch.edges()
        self._centroid = sum(self._sketch.points) / len(self._sketch.points)
        self._has_equation = False
        self._wants_arrow = False

    def label(self) -> None:
        """Write the values, and now and then some names that state nothing."""
        rng, sketch = self._rng, self._sketch
        [(length_weight, angle_weight)] = rng.choices(((1, 0), (0, 1), (1, 0.45)), (45, 25, 30))
        corners = [c for c in sketch.corners() if "right" not in self._annotations.kinds_on(c)]
        rims = {centre: sketch.on_circle(centre) for centre in sketch.circles}
        arcs = [Corner(a, c, b) for c, on in rims.items() for a, b in pairwise([*on, on[0]])]
        candidates: list[tuple[float, Callable[[], None]]] = [
            *((length_weight, partial(self._length, edge)) for edge in sketch.sides()),
            *((angle_weight, partial(self._angle, corner)) for corner in corners),
            *((length_weight * 0.6, partial(self._dimension, line)) for line in sketch.lines()),
            *((angle_weight * 0.8, partial(self._arc, corner)) for corner in arcs),
        ]
        # Sorting by exponential waiting times is a weighted shuffle.
        waits = [(rng.expovariate(weight), write) for weight, write in candidates if weight]
        wanted = len(self._annotations.groups) + rng.choice((2, 3, 3, 4, 4, 4, 5, 6))
        for _, write in sorted(waits, key=itemgetter(0)):
            if len(self._annotations.groups) >= wanted:
                break
            self._wants_arrow = rng.random() < 0.05
            write()
        if sketch.tips and rng.random() < 0.4:
            self._name_lines()
        if angle_weight and rng.random() < 0.2:
            self._number_angles(corners)

    def _number_angles(self, corners: Sequence[Corner]) -> None:
        """Write 1, 2, ... into some free angles. Such a number is a name, and states nothing."""
        free = [corner for corner in corners if not self._annotations.kinds_on(corner)]
        for number, corner in enumerate(self._rng.sample(free, min(4, len(free))), 1):
            self._write(ValueText(str(number), ""), partial(self._within, corner))

    def _name_lines(self) -> None:
        """Write a small letter at the tips of up to two lines. It states nothing."""
        rng = self._rng
        names = rng.sample("lmnpqrt", 2)
        tips = [self._sketch.points[tip] for tip in self._sketch.tips]
        for name, tip in zip(names, rng.sample(tips, len(tips)), strict=False):
            around = [tip + rect(self._size * 1.1, rng.uniform(0, tau)) for _ in range(4)]
            self._write(ValueText(name, ""), lambda _, places=around: places)  # type: ignore[misc]

    def _write(
        self, value: ValueText, places: Callable[[complex], Iterable[complex]]
    ) -> Box | None:
        """Write a value at the first clear place, if any. `places` is given half its size."""
        mask, half = inked(value.shown, self._annotations.style.values)
        box = next(filter(self._page.is_clear, (Box(z, half) for z in places(half))), None)
        if box:
            self._page.write(mask, box, BLACK)
        return box

    def _state(self, kind: str, points: Sequence[int], value: ValueText, box: Box | None) -> None:
        """Record a value as a fact, unless it found no place."""
        if box is None:
            return
        first = self._sketch.points[points[0]] - box.centre
        last = self._sketch.points[points[-1]] - box.centre
        # A segment is named clockwise as seen from its label, as angles and arcs are.
        if kind == "length" and (last / first).imag < 0:
            points = points[::-1]
        sign = Sign(kind, self._annotations.name(points), box, value.stated)
        self._annotations.groups.append([sign])

    def _agreeing(self, points: Sequence[int], value: ValueText) -> ValueText | None:
        """The value, or None if it would contradict the marks for equal parts."""
        equal = self._annotations.marked_equal_to(points)
        earlier = [s.value for s in self._annotations.signs if s.value and s.letters in equal]
        if not earlier:
            return value
        # A second equation in the same variable could contradict the first.
        if self._has_equation or not can_be_equal(earlier[0], value.stated):
            return None
        self._has_equation = True
        return value

    def _beside(self, edge: Edge, half: complex) -> Iterator[complex]:
        """Places that are nearer to this edge than to any other, the outer side first."""
        span = self._sketch.span(edge)
        middle = self._sketch.points[edge[0]] + span / 2
        normal = unit(span) * 1j
        outwards = 1 if ((middle - self._centroid) / normal).real > self._rng.gauss(0, 20) else -1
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
            box = None if self._wants_arrow else self._write(value, partial(self._beside, edge))
            box = box or self._write_with_arrow(value, self._sketch.points[edge[0]] + span / 2)
            self._state("length", edge, value, box)

    def _within(self, corner: Corner, half: complex) -> Iterator[complex]:
        """Places inside an angle, from its vertex outwards."""
        arms = [self._sketch.span((corner.vertex, end)) for end in (corner.first, corner.last)]
        heading = unit(unit(arms[0]) + unit(arms[1]))
        sweep = radians(self._sketch.opening(corner))
        limit = min(0.55 * max(map(abs, arms)), 0.85 * min(map(abs, arms)))
        distance = self._size * self._rng.uniform(0.8, 1.6)
        while distance < limit:
            for turn in (self._rng.gauss(0, 0.05), 0.2, -0.2):
                yield self._sketch.points[corner.vertex] + heading * rect(distance, turn * sweep)
            distance += self._size * 0.35

    def _angle(self, corner: Corner) -> None:
        if value := self._agreeing(corner, self._values.angle(self._sketch.opening(corner))):
            box = None if self._wants_arrow else self._write(value, partial(self._within, corner))
            if not box and (inside := next(self._within(corner, 0), None)):
                box = self._write_with_arrow(value, inside)
            self._state("angle", corner, value, box)

    def _write_with_arrow(self, value: ValueText, target: complex) -> Box | None:
        """Now and then, write a label that does not fit further off, with an arrow to `target`."""
        if not self._wants_arrow and self._rng.random() > 0.45:
            return None
        away = phase(target - self._centroid)
        headings = [rect(1, away + turn) for turn in self._rng.sample((0, 0.8, -0.8, 1.5, -1.5), 5)]

        def places(half: complex) -> Iterator[complex]:
            for far, heading in product((self._rng.uniform(1.2, 3), 3.8), headings):
                way = (Box(target + heading * far * self._size * n / 6, 4 + 4j) for n in range(7))
                if all(map(self._page.is_clear_of_text, way)):
                    yield beside(target, heading, half, far * self._size)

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
        """Write a length between two bars, for an outer line or a dashed one across the figure."""
        sketch, style = self._sketch, self._annotations.style
        edge = line[0], line[-1]
        if sketch.circles or sketch.tips or self._annotations.kinds_on(edge):
            return
        start, span = sketch.points[edge[0]], sketch.span(edge)
        offsets = [((place - start) / span).imag for place in sketch.points]
        side = -1 if sum(offsets) > 0 else 1
        overhang = max(side * offset for offset in offsets) * abs(span)
        is_dashed = any(s.dashed and {s.start, s.end} == set(edge) for s in sketch.strokes)
        if overhang > 1 and not is_dashed:
            return
        # A line without inner points seldom needs the bars.
        if len(line) == 2 and self._rng.random() > 0.15:
            return
        along = unit(span)
        out = along * side * 1j
        value = self._values.length(abs(span) / sketch.size)
        room_for_letters = 1 if style.letters else 0
        gap = overhang + self._size * (self._rng.uniform(0.8, 1.5) + room_for_letters)
        way = (Box(start + out * gap + span * n / 10, self._size * (0.4 + 0.4j)) for n in range(11))
        if not all(map(self._page.is_clear, way)):
            return
        if box := self._write(value, lambda _: [start + span / 2 + out * gap]):
            bar = out * self._size / 2
            width = style.width / 2
            for end, heading in ((start, -along), (start + span, along)):
                tip = end + out * gap
                self._page.line([beside(box.centre, heading, box.half, 4), tip], BLACK, width)
                self._page.line([tip - bar - out * overhang * 0.6, tip + bar], BLACK, width)
                arrowhead(self._page, tip, heading, self._size * 0.6, BLACK)
        self._state("length", edge, value, box)

    def _arc(self, corner: Corner) -> None:
        sweep = self._sketch.opening(corner)
        if sweep > 175:
            return
        turn = radians(sweep * self._rng.uniform(0.4, 0.6))
        radius = self._sketch.span((corner.vertex, corner.first)) * rect(1, turn)
        middle = self._sketch.points[corner.vertex] + radius
        value = self._values.angle(sweep)
        gap = self._size * self._rng.uniform(0.1, 0.5)
        box = self._write(value, lambda half: [beside(middle, unit(radius), half, gap)])
        self._state("arc", (corner.first, corner.last), value, box)
