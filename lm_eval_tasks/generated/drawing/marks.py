"""The standard marks of school geometry: arcs, ticks, squares, arrows and values."""

import cmath
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from math import pi

from lm_eval_tasks.generated.drawing.scene import Layer, Scene, arc, beside, distance, unit
from lm_eval_tasks.generated.figure import Figure, cross, meet

_VALUE = r"([^A-Z∠]+)"


@dataclass
class MarkPlanner:
    """Decides how a fact is marked. A mark that could be misread gives way to a caption.

    `plan` needs only the figure, so captions are known before the figure is fitted above them.
    """

    scene: Scene
    figure: Figure
    strokes: list[Callable[[], object]] = field(default_factory=list)
    arrows: list[Callable[[], object]] = field(default_factory=list)
    angle_labels: list[Callable[[], object]] = field(default_factory=list)
    length_labels: list[Callable[[], object]] = field(default_factory=list)
    _groups: dict[str, dict[str, int]] = field(default_factory=dict)
    _radii: dict[str, float] = field(default_factory=dict)

    def plan(self, fact: str, layer: Layer) -> bool:
        """Queue the marks for a fact, or return False if it has none."""
        if match := re.fullmatch("∠([A-Z])([A-Z])([A-Z]) = 90°", fact):
            fact = f"{match[1]}{match[2]} ⊥ {match[2]}{match[3]}"
        names = re.findall("[A-Z]+", fact)
        if re.fullmatch("[A-Z]{2} ⊥ [A-Z]{2}", fact):
            one, other = map(self._line, names)
            lines_meet = bool(set(one) & set(other))
            if lines_meet:
                self.strokes.append(partial(self._square, names[0], names[1], layer))
            return lines_meet
        if re.fullmatch("[A-Z]{2}( ∥ [A-Z]{2})+", fact) and all(map(self._line, names)):
            return self._group("∥", names, partial(self._arrows, names[0]), layer)
        if re.fullmatch("[A-Z]{2}( = [A-Z]{2})+", fact) and all(map(self._is_whole, names)):
            return self._group("=", names, self._ticks, layer)
        if re.fullmatch("∠[A-Z]{3}( = ∠[A-Z]{3})+", fact) and all(map(self._is_open, names)):
            return self._group("∠", names, self._arc_ticks, layer)
        if (match := re.fullmatch(f"∠([A-Z]{{3}}) = {_VALUE}", fact)) and self._is_open(match[1]):
            self.strokes.append(partial(self._arc, match[1], layer))
            self.angle_labels.append(partial(self._label_angle, match[1], match[2], layer))
            return True
        if (match := re.fullmatch(f"([A-Z]{{2}}) = {_VALUE}", fact)) and self._is_whole(match[1]):
            self.length_labels.append(partial(self._label_length, match[1], match[2], layer))
            return True
        return False

    def _line(self, segment: str) -> str:
        """The drawn line that holds a segment, or an empty name."""
        return next((line for line in self.figure.straight_lines if set(segment) <= set(line)), "")

    def _is_whole(self, segment: str) -> bool:
        """Whether a segment is drawn, with no named point inside it to share its mark."""
        line = self._line(segment)
        return self.figure.kind != "number_line" and (segment in line or segment[::-1] in line)

    def _is_open(self, angle: str) -> bool:
        """Whether both arms are drawn, with no line between them."""
        one, vertex, other = (self.figure.points[name] for name in angle)
        sweep = cmath.phase((other - vertex) / (one - vertex))
        rays = [
            self.figure.points[name] - vertex
            for line in self.figure.straight_lines
            for name in line
            if angle[1] in line and name != angle[1]
        ]
        split = any(1e-6 < cmath.phase(ray / (one - vertex)) / sweep < 1 - 1e-6 for ray in rays)
        return bool(self._line(angle[:2]) and self._line(angle[1:])) and not split

    def _group(
        self, kind: str, names: list[str], mark: Callable[[str, int, Layer], None], layer: Layer
    ) -> bool:
        """Give things that are alike the same number of strokes, and each group its own."""
        groups = self._groups.setdefault(kind, {})
        keys = {name: min(name, name[::-1]) for name in names}
        known = {groups[key] for key in keys.values() if key in groups}
        count = min(known, default=max(groups.values(), default=0) + 1)
        if len(known) > 1 or count > 3:
            return False
        for name, key in keys.items():
            if key not in groups:
                groups[key] = count
                queue = self.arrows if kind == "∥" else self.strokes
                queue.append(partial(mark, name, count, layer))
        return True

    def _at(self, name: str) -> list[complex]:
        return [self.scene.points[letter] for letter in name]

    def _square(self, one: str, other: str, layer: Layer) -> None:
        corner = meet(*self._at(one + other))
        u, v = (
            15 * unit(max(self._at(name), key=lambda end: round(abs(end - corner))) - corner)
            for name in (one, other)
        )
        self.scene.draw([corner + u, corner + u + v, corner + v], layer)

    def _ticks(self, segment: str, count: int, layer: Layer) -> None:
        start, end = self._at(segment)
        ahead = unit(end - start)
        for offset in _spread(count, 6):
            middle = (start + end) / 2 + ahead * offset
            self.scene.draw([middle - 7j * ahead, middle + 7j * ahead], layer)

    def _arrows(self, first: str, segment: str, count: int, layer: Layer) -> None:
        start, end = self._at(segment)
        tail, head = self._at(first)
        ahead = unit(head - tail)
        marks = [z for stroke in self.scene.strokes if stroke.layer for z in stroke.path]
        taken = [*self.scene.points.values(), *marks]
        # Off the middle, where values go, and away from points, other marks and crossing lines.
        spot = max(
            (start + (end - start) * share for share in (0.36, 0.64, 0.25, 0.75, 0.5)),
            key=lambda z: (
                all(self.scene.is_clear(z + side * ahead, 0, 3) for side in (9j, -9j)),
                min(40, *(round(abs(z - other)) for other in taken)),
            ),
        )
        for offset in _spread(count, 8):
            tip = spot + ahead * (offset + 4)
            self.scene.draw([tip - ahead * (9 + 6j), tip, tip - ahead * (9 - 6j)], layer)

    def _wedge(self, angle: str) -> tuple[complex, float, float]:
        """An angle's vertex, the direction of its first arm, and the turn to its second."""
        one, vertex, other = self._at(angle)
        return vertex, cmath.phase(one - vertex), cmath.phase((other - vertex) / (one - vertex))

    def _arc(self, angle: str, layer: Layer) -> float:
        """Draw an angle's arc unless it has one, and return its radius.

        Neighbouring angles get different radii, so that their arcs do not run together.
        """
        key = min(angle, angle[::-1])
        if key not in self._radii:
            vertex, start, sweep = self._wedge(angle)
            radius = _arc_radius(abs(sweep))
            neighbours = [taken for name, taken in self._radii.items() if name[1] == angle[1]]
            while any(abs(taken - radius) < 6 for taken in neighbours):
                radius += 3
            self._radii[key] = radius
            self.scene.draw(arc(vertex, radius, start, sweep), layer)
        return self._radii[key]

    def _arc_ticks(self, angle: str, count: int, layer: Layer) -> None:
        radius = self._arc(angle, layer)
        vertex, start, sweep = self._wedge(angle)
        for offset in _spread(count, 5.5):
            outward = cmath.rect(1, start + sweep / 2 + offset / radius)
            self.scene.draw([vertex + outward * (radius + d) for d in (-5, 5)], layer)

    def _segments(self) -> list[list[complex]]:
        return [self._at(line[0] + line[-1]) for line in self.figure.straight_lines]

    def _inside_circle(self, spot: complex) -> bool:
        if not self.figure.circle:
            return False
        centre, rim = self._at(self.figure.circle[:2])
        return abs(spot - centre) < abs(rim - centre)

    def _label_angle(self, angle: str, text: str, layer: Layer) -> None:
        vertex, start, sweep = self._wedge(angle)
        radius = self._arc(angle, layer)
        others = [self.scene.points[key[1]] for key in self._radii if key[1] != angle[1]]
        segments = [ends for ends in self._segments() if distance(vertex, *ends) > 1]
        beside_arc = vertex + cmath.rect(5, start + sweep / 2)
        spots = (
            vertex + cmath.rect(radius + reach, start + sweep * share)
            for reach in range(14, 62 + 5 * len(text), 4)
            for share in (0.5, 0.4, 0.6, 0.3, 0.7)
        )

        def is_unambiguous(spot: complex) -> bool:
            return (
                all(abs(spot - other) > 1.15 * abs(spot - vertex) for other in others)
                and not any(_crosses(vertex, spot, *ends) for ends in segments)
                and self._inside_circle(spot) == self._inside_circle(beside_arc)
            )

        self.scene.place(text, filter(is_unambiguous, spots), layer)

    def _label_length(self, segment: str, text: str, layer: Layer) -> None:
        start, end = self._at(segment)
        half = self.scene.half_size(text)
        normal = unit(end - start) * 1j
        middle = sum(self.scene.points.values()) / len(self.scene.points)
        outward = normal if ((start - middle) / normal).real > 0 else -normal
        others = [s for s in self._segments() if distance(start, *s) + distance(end, *s) > 1]

        def spots() -> Iterator[complex]:
            for share in (0.5, 0.43, 0.57, 0.36, 0.64):
                for side, gap in ((outward, 7), (outward, 13), (-outward, 7), (-outward, 13)):
                    spot = beside(start + (end - start) * share, side, half, gap)
                    if all(distance(spot, *s) > distance(spot, start, end) + 8 for s in others):
                        yield spot

        self.scene.place(text, spots(), layer)


def _arc_radius(sweep: float) -> int:
    """A narrow angle gets a larger arc, which would otherwise be too short to see."""
    if sweep > pi / 2:
        return 21
    return 27 if sweep > pi / 4 else 36


def _spread(count: int, gap: float) -> list[float]:
    """Offsets that lie `gap` apart, around 0."""
    return [(index - (count - 1) / 2) * gap for index in range(count)]


def _crosses(a: complex, b: complex, c: complex, d: complex) -> bool:
    """Whether the segments ab and cd cross."""
    return (
        cross(b - a, c - a) * cross(b - a, d - a) < 0
        and cross(d - c, a - c) * cross(d - c, b - c) < 0
    )
