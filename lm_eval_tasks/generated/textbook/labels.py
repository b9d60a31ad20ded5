"""Write values on sides, angles and arcs."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import combinations, pairwise
from math import degrees, radians, tau
from operator import itemgetter
from random import Random

from lm_eval_tasks.generated.drawing import beside, unit
from lm_eval_tasks.generated.textbook.composing import SIZE
from lm_eval_tasks.generated.textbook.dimensions import write_dimension
from lm_eval_tasks.generated.textbook.figure import Corner, Edge
from lm_eval_tasks.generated.textbook.marks import MarkDrawer
from lm_eval_tasks.generated.textbook.page import Box
from lm_eval_tasks.generated.textbook.placing import Placer
from lm_eval_tasks.generated.textbook.signs import Annotations
from lm_eval_tasks.generated.textbook.sketch import Circle
from lm_eval_tasks.generated.textbook.values import ValueChooser, ValueText, can_be_equal


class Labeller:
    """Writes a few values on a diagram, and records each one that found a place."""

    def __init__(
        self, annotations: Annotations, marks: MarkDrawer, placer: Placer, rng: Random
    ) -> None:
        self._annotations = annotations
        self._figure = annotations.figure
        self._marks = marks
        self._placer = placer
        self._rng = rng
        self._is_annotated = bool(annotations.style.stamps)
        self._values = ValueChooser(rng, is_algebra_course=self._is_annotated)
        self._size = annotations.style.values.height
        self._has_arcs = rng.random() < (0.06 if self._is_annotated else 0.72)
        self._has_equation = False
        self._written = 0

    def label(self) -> None:
        """Write the values, and now and then some names that state nothing."""
        rng, figure, annotations = self._rng, self._figure, self._annotations
        [(lengths, angles)] = rng.choices(((1, 0), (0, 1), (1, 0.45)), (45, 27, 28))
        corners = [c for c in figure.corners if "right" not in annotations.kinds_on(c)]
        divided = [c for c in figure.angles if c not in figure.corners and self._has_arcs]
        segments = [pair for line in annotations.stops for pair in combinations(line, 2)]
        wholes = [segment for segment in segments if segment not in annotations.sides]
        dimensions = rng.choice((0.02, 0.02, 0.02, 1))
        equations = 1 if not self._is_annotated and rng.random() < 0.04 else 0.003
        arcs = [(circle, pair) for circle in figure.circles for pair in self._arcs_of(circle)]
        candidates: list[tuple[float, Callable[[], None]]] = [
            *((lengths, partial(self._length, side)) for side in annotations.sides),
            *((lengths * self._weight_of_whole(s), partial(self._whole, s)) for s in wholes),
            *((lengths * dimensions, partial(self._dimension, side)) for side in annotations.sides),
            *((lengths * max(dimensions, 0.2), partial(self._dimension, s)) for s in wholes),
            *((lengths * equations, partial(self._equation, segment)) for segment in segments),
            *((angles, partial(self._angle, corner)) for corner in corners),
            *((angles * 0.15, partial(self._angle, corner)) for corner in divided),
            *(
                (angles * (0.9 if self._is_annotated else 0.2), partial(self._arc, *a))
                for a in arcs
            ),
        ]
        # Sorting by exponential waiting times is a weighted shuffle.
        waits = [(rng.expovariate(weight), write) for weight, write in candidates if weight]
        wanted = rng.choice(
            (2, 3, 3, 4, 4, 5, 6) if self._is_annotated else (0, 0, 1, 2, 3, 3, 4, 6)
        )
        for _, write in sorted(waits, key=itemgetter(0))[: wanted + 8]:
            if self._written < wanted:
                write()
        if rng.random() < (0.2 if angles else 0.04):
            self._name_angles(corners)

    def _weight_of_whole(self, segment: Edge) -> float:
        """A divided segment is more often measured whole if its parts cannot be named."""
        places = [self._figure.points[point] for point in self._annotations.letters]
        on_it = sum(self._figure.distance(place, segment) < 1e-3 for place in places)
        return 1.5 if on_it == 2 and set(segment) <= self._annotations.letters.keys() else 0.25

    def _arcs_of(self, circle: Circle) -> list[Edge]:
        on = [p for p in self._figure.ring(circle).points if p in self._annotations.letters]
        return list(pairwise([*on, on[0]] if circle.sweep == tau and on[1:] else on))

    def _state(
        self, kind: str, points: Sequence[int], text: ValueText, box: Box | None, anchor: complex
    ) -> None:
        """Record a value, unless it found no place."""
        if box:
            self._annotations.add(kind, points, box, text.spelling, anchor)
            self._written += 1

    def _agreeing(self, points: Sequence[int], value: ValueText) -> ValueText | None:
        """The value, or None if the part has one or the marks for equal parts contradict it."""
        if any(sign.spelling for sign in self._annotations.signs_on(points)):
            return None
        if earlier := self._annotations.values_equal_to(points):
            # A second equation in the same variable could contradict the first.
            if self._has_equation or not can_be_equal(earlier[0], value.spelling):
                return None
            self._has_equation = True
        return value

    def _value_of(self, segment: Edge) -> ValueText | None:
        return self._agreeing(segment, self._values.length(abs(self._figure.span(segment)) / SIZE))

    def _middle(self, segment: Edge) -> complex:
        return self._figure.points[segment[0]] + self._figure.span(segment) / 2

    def _leads(self, for_want_of_room: bool) -> bool:
        """Whether a label goes at the end of a leader line."""
        chance = 0.45 if for_want_of_room else 0.05
        return self._rng.random() < (chance if self._is_annotated else chance / 5)

    def _length(self, side: Edge) -> None:
        if value := self._value_of(side):
            leads = self._leads(False)
            box = None if leads else self._placer.beside_side(value.shown, side)
            if not box and (leads or self._leads(True)):
                box = self._placer.with_leader(value.shown, self._middle(side))
            self._state("length", side, value, box, self._middle(side))

    def _whole(self, segment: Edge) -> None:
        """Write beside the middle of a divided segment, if that is not the middle of a part."""
        figure = self._figure
        middle = self._middle(segment)
        parts = [side for side in self._annotations.sides if figure.distance(middle, side) < 1e-3]
        is_clear = all(abs(self._middle(p) - middle) > 0.2 * abs(figure.span(p)) for p in parts)
        is_free = not any(map(self._annotations.kinds_on, parts))
        if is_clear and is_free and (value := self._value_of(segment)):
            box = self._placer.beside_side(value.shown, segment)
            self._state("length", segment, value, box, middle)

    def _dimension(self, segment: Edge) -> None:
        if value := self._value_of(segment):
            box = write_dimension(self._annotations, self._placer, value.shown, segment, self._rng)
            self._state("length", segment, value, box, self._middle(segment))

    def _equation(self, segment: Edge) -> None:
        """Write such a line as `HD=5cm` beside its segment, or above or below the figure."""
        name = "".join(self._annotations.letters.get(point, "") for point in segment)
        if len(name) == 2 and not self._annotations.kinds_on(segment):
            value = self._values.length(abs(self._figure.span(segment)) / SIZE)
            text = name + self._rng.choice(("=", " = ")) + value.shown
            box = self._placer.beside_side(text, segment) if self._rng.random() < 0.6 else None
            if box := box or self._placer.outside(text):
                self._annotations.add("equation", segment, box, f"{name}={value.spelling}")
                self._written += 1

    def _angle(self, corner: Corner) -> None:
        opening = self._figure.opening(corner)
        # Other publishers' arcs no longer say that angles are equal once they have a value.
        if self._annotations.kinds_on(corner) and (abs(opening - 90) < 1 or not self._is_annotated):
            return
        if value := self._agreeing(corner, self._values.angle(opening)):
            self._in_angle("angle", corner, value)

    def _in_angle(self, kind: str, corner: Corner, value: ValueText) -> None:
        rng, placer = self._rng, self._placer
        radius = self._size * (rng.uniform(0.6, 1.4) + 0.3 / radians(self._figure.opening(corner)))
        has_arc = self._has_arcs and not self._annotations.kinds_on(corner)
        is_enclosed = has_arc and rng.random() < 0.25
        leads = self._leads(False)
        anchor = next(placer.within(corner, 0, 0), None)
        box = None
        if not leads:
            box = placer.in_corner(value.shown, corner, radius * (has_arc and not is_enclosed))
        if not box and anchor and (leads or self._leads(True)):
            box = placer.with_leader(value.shown, anchor)
        elif box and is_enclosed:
            radius = abs(box.centre - self._figure.points[corner.vertex]) + abs(box.half) + 2
        if box and has_arc:
            self._marks.plain_arc(corner, radius)
        self._state(kind, corner, value, box, self._figure.points[corner.vertex])

    def _name_angles(self, corners: Sequence[Corner]) -> None:
        """Write 1, 2, ... or a question mark into free angles. These names state nothing."""
        free = [corner for corner in corners if not self._annotations.kinds_on(corner)]
        names = self._rng.choice(("?", "12", "123", "1234", "12345678"))
        for name, corner in zip(names, self._rng.sample(free, len(free)), strict=False):
            self._in_angle("name", corner, ValueText(name, name))

    def _arc(self, circle: Circle, ends: Edge) -> None:
        first, last = (circle.progress(self._figure.points[end]) for end in ends)
        sweep = (last - first) % tau
        if degrees(sweep) > 175:
            return
        middle = circle.at(first + sweep * self._rng.uniform(0.4, 0.6))
        value = self._values.angle(degrees(sweep))
        gap = self._size * self._rng.uniform(0.1, 0.5)
        out = unit(middle - circle.centre)
        if value.spelling.endswith("°"):
            box = self._placer.write(value.shown, lambda half: [beside(middle, out, half, gap)])
            self._state("arc", ends, value, box, middle)
