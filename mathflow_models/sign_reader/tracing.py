"""Trace whole lines and circles, from the joined pairs of points and the map of curves."""

from collections.abc import Collection, Iterator, Mapping
from itertools import combinations
from math import tau
from typing import NamedTuple

import numpy as np

from mathflow_models.sign_reader.joining import ON_LINE
from mathflow_models.sign_reader.spotting import CURVE_CELL
from mathflow_models.sign_reader.statements import Ring

_ON_CURVE = 5.0  # In pixels.
_SMALLEST_RADIUS, _LARGEST_RADIUS = 22, 500
_LEAST_SWEEP = tau / 10
_MOST_CIRCLES, _GUESSES = 4, 200


class Curve(NamedTuple):
    """A circle, and the places at which it is drawn."""

    centre: complex
    radius: float
    drawn: np.ndarray

    def ring(self, places: Mapping[int, complex]) -> Ring:
        """The point at its centre, and the points on it, clockwise."""
        away = {point: place - self.centre for point, place in places.items()}
        on = [
            point
            for point, place in places.items()
            if self.distance(place) < _ON_CURVE and abs(self.drawn - place).min() < 4 * _ON_CURVE
        ]
        # The shorter an arc is, the less exactly it gives its centre.
        doubt = _ON_CURVE + self.radius * 0.03 * tau / _sweep(self.drawn - self.centre)
        inner = [point for point in places if abs(away[point]) < doubt]
        centre = min(inner, key=lambda point: abs(away[point]), default=None)
        return Ring(centre, sorted(on, key=lambda point: float(np.angle(away[point]))))

    def distance(self, place: complex) -> float:
        return abs(abs(place - self.centre) - self.radius)


def trace_lines(
    places: Mapping[int, complex], pairs: Collection[tuple[int, int]]
) -> list[list[int]]:
    """The points of each straight stroke, in order. Pairs that continue each other are one."""

    def length(pair: tuple[int, int]) -> float:
        return abs(places[pair[0]] - places[pair[1]])

    def straightened(points: set[int]) -> list[int] | None:
        start, end = max(combinations(sorted(points), 2), key=length)
        heading = (places[end] - places[start]) / max(length((start, end)), 1e-3)
        relative = {
            point: (places[point] - places[start]) * heading.conjugate() for point in points
        }
        if all(abs(z.imag) < ON_LINE for z in relative.values()):
            return sorted(points, key=lambda point: relative[point].real)
        return None

    lines: list[list[int]] = []
    for pair in sorted(pairs, key=length, reverse=True):
        if any(set(pair) <= set(line) for line in lines):
            continue
        grown = list(pair)
        for line in list(lines):
            if set(line) & set(grown) and (both := straightened({*line, *grown})):
                lines.remove(line)
                grown = both
        lines.append(grown)
    return lines


def trace_curves(chances: np.ndarray) -> Iterator[Curve]:
    """The circles that best explain a map of curves, found by RANSAC with a fixed seed."""
    down, across = np.nonzero(chances > 0.5)
    cells = (across + 0.5 + (down + 0.5) * 1j) * CURVE_CELL
    generator = np.random.RandomState(0)  # Its stream is the same in every version of NumPy.
    for _ in range(_MOST_CIRCLES):
        if len(cells) < 12:
            return
        centres, radii = _fitted(cells[generator.randint(len(cells), size=(_GUESSES, 3))])
        agreeing = abs(abs(cells - centres[:, None]) - radii[:, None]) < _ON_CURVE
        is_on = agreeing[agreeing.sum(1).argmax()]
        for _ in range(2):
            [centre], [radius] = _fitted(cells[is_on][None])
            is_on = abs(abs(cells - centre) - radius) < 1.3 * _ON_CURVE
            if is_on.sum() < 12:
                return
        is_plausible = _SMALLEST_RADIUS < radius < _LARGEST_RADIUS
        if is_plausible and _sweep(cells[is_on] - centre) > _LEAST_SWEEP:
            yield Curve(complex(centre), float(radius), cells[is_on])
        cells = cells[~is_on]


def _fitted(places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The centre and radius of the circle that fits each row of places, by least squares."""
    terms = np.stack([2 * places.real, 2 * places.imag, np.ones(places.shape)], -1)
    x, y, rest = (np.linalg.pinv(terms) @ abs(places[..., None]) ** 2)[..., 0].T
    return x + y * 1j, np.sqrt(abs(rest + x * x + y * y))


def _sweep(offsets: np.ndarray) -> float:
    """How much of the way round these offsets from a centre cover."""
    return len(np.unique(np.angle(offsets) // (tau / 36))) * tau / 36
