"""Lay out all three diagrams at once, so that they differ only in what is marked."""

import cmath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from math import pi
from random import Random

from lm_eval_tasks.generated.draft import Draft
from lm_eval_tasks.generated.drawing.frames import Paths, draw_frame
from lm_eval_tasks.generated.drawing.marks import MarkPlanner
from lm_eval_tasks.generated.drawing.scene import SIZE, Layer, PlacedText, Scene, SceneStyle
from lm_eval_tasks.generated.figure import Figure
from lm_eval_tasks.generated.language import Language, reletter, statement

_LINE_HEIGHT = 34
_COMPASS = [cmath.rect(1, step * pi / 12) for step in range(24)]
_AROUND_A_CHART_POINT = (-20j, -26j, -16 - 22j, 16 - 22j, -24 + 14j, 24 + 14j)
# The figure, what is given and what is derived. The last always differs from the other two.
_INKS = (
    ("#000000", "#000000", "#c62828"),
    ("#000000", "#0d47a1", "#c62828"),
    ("#1a237e", "#000000", "#d81b60"),
    ("#263238", "#00695c", "#d84315"),
)
_SHADES = ("#d6d6d6", "#cfe3f7", "#d5ecd4", "#fbe7bd")


@dataclass
class _WrittenFacts:
    """The facts that are shown as text and not as marks, each with its layer."""

    coordinates: dict[str, tuple[str, Layer]] = field(default_factory=dict)
    """By point, to follow its letter."""
    values: list[tuple[str, str, Layer]] = field(default_factory=list)
    """Of the points of a chart or a number line."""
    equations: list[tuple[str, Layer]] = field(default_factory=list)
    captions: list[tuple[str, Layer]] = field(default_factory=list)
    """The rest, which go below the figure."""


def lay_out(draft: Draft, letters: dict[str, str], language: Language, rng: Random) -> Scene:
    """Choose a pose and a style, and place every mark and label. Raises `Crowded`."""
    figure = draft.figure
    scene = Scene(_style(rng))
    marks = MarkPlanner(scene, figure)
    written = _plan_facts(draft, marks, language)

    bottom = SIZE - _LINE_HEIGHT * len(written.captions)
    paths = draw_frame(scene, figure, bottom, language, rng)
    for row, (text, layer) in enumerate(written.captions):
        spot = complex(SIZE / 2, bottom + _LINE_HEIGHT * row + 11)
        scene.place(reletter(text, letters), [spot], layer)
    for draw in (*marks.strokes, *marks.arrows, *marks.angle_labels):
        draw()
    for name in sorted(figure.points, key=lambda name: name in written.coordinates):
        _letter(scene, figure, name, letters.get(name, name), written.coordinates.get(name))
    for draw in marks.length_labels:
        draw()
    offsets = _AROUND_A_CHART_POINT if figure.is_chart else (24j,)
    for name, text, layer in written.values:
        scene.place(text, [scene.points[name] + offset for offset in offsets], layer)
    for equation, layer in written.equations:
        scene.place(equation, _beside_curve(scene, equation, paths), layer)
    return scene


def _plan_facts(draft: Draft, marks: MarkPlanner, language: Language) -> _WrittenFacts:
    """Give `marks` the facts that it can mark, and return the others."""
    written = _WrittenFacts()
    for layer, items in ((Layer.GIVEN, draft.given), (Layer.DERIVED, draft.derived)):
        for item in map(statement, items):
            if match := re.fullmatch(r"([A-Z])(\(.*\))", item.fact):
                written.coordinates[match[1]] = match[2], layer
            elif match := re.fullmatch("([A-Z]) = ([^A-Z]+)", item.fact):
                written.values.append((match[1], match[2], layer))
            elif any(item.fact == curve.equation for curve in draft.figure.curves):
                written.equations.append((item.fact, layer))
            elif not marks.plan(item.fact, layer):
                text = item.caption[language] if item.caption else item.fact
                written.captions.append((text, layer))
    return written


def _style(rng: Random) -> SceneStyle:
    return SceneStyle(
        face=rng.choice(("sans", "oblique", "serif", "times")),
        size=rng.randint(20, 24),
        width=rng.choice((2.0, 2.4, 3.0)),
        inks=rng.choice(_INKS),
        shade=rng.choice(_SHADES),
        dots=rng.random() < 0.4,
    )


def _letter(
    scene: Scene, figure: Figure, name: str, letter: str, coordinates: tuple[str, Layer] | None
) -> None:
    """Place a point's letter, and its coordinates if a fact states them."""
    point = scene.points[name]
    if figure.is_chart:
        floor = max(z.imag for stroke in scene.strokes for z in stroke.path)
        scene.place(letter, [complex(point.real, floor + 20)], Layer.BARE)
    elif figure.kind == "number_line":
        scene.place(letter, [point - 22j], Layer.BARE)
    elif coordinates is None:
        scene.place(letter, _around(scene, name, letter), Layer.BARE)
    else:
        pair, layer = coordinates
        text = letter + pair
        centre = scene.place(text, _around(scene, name, text), layer)
        # Until its coordinates are shown, the letter stands in the part of their place that is
        # nearest to the point.
        slack = (scene.half_size(text) - scene.half_size(letter)).real
        shift = min(slack, max(-slack, (point - centre).real))
        scene.labels.append(PlacedText(letter, centre + shift, Layer.BARE, last=Layer(layer - 1)))


def _touching(point: complex, way: complex, half: complex, reach: float) -> complex:
    """The centre of a box that slides round a point, touching a circle of radius `reach`."""
    x, y = (min(1.0, max(-1.0, 2 * part)) for part in (way.real, way.imag))
    return point + way * reach + complex(x * half.real, y * half.imag)


def _around(scene: Scene, name: str, text: str) -> Iterator[complex]:
    """Spots next to a point, the most open side first, that no other point could claim."""
    point, half = scene.points[name], scene.half_size(text)
    others = [other for key, other in scene.points.items() if key != name]
    middle = sum(scene.points.values()) / len(scene.points)
    blocked = [way for way in _COMPASS if not scene.is_clear(point + 17 * way, 0, 2.5)]

    def openness(way: complex) -> float:
        room = min((abs(way - other) for other in blocked), default=2.0)
        return round(room + ((point - middle) * way.conjugate()).real / 2000, 6)

    def gap(centre: complex, target: complex) -> float:
        away = target - centre
        across, up = abs(away.real) - half.real, abs(away.imag) - half.imag
        return abs(complex(max(0, across), max(0, up)))

    ways = sorted(_COMPASS, key=openness, reverse=True)
    for reach in (9, 13, 18, 24):
        for way in ways:
            centre = _touching(point, way, half, reach)
            if all(gap(centre, other) > gap(centre, point) + 10 for other in others):
                yield centre


def _beside_curve(scene: Scene, equation: str, paths: Paths) -> Iterator[complex]:
    """Spots along a curve, from its ends inward, that are well away from the other curves."""
    path, half = paths[equation], scene.half_size(equation)
    others = [z for key, other in paths.items() if key != equation for z in other[::3]]
    for index in sorted(range(1, len(path), 5), key=lambda i: min(i, len(path) - i)):
        normal = cmath.rect(1, cmath.phase(path[index] - path[index - 1]) + pi / 2)
        for side in (-normal, normal):
            spot = _touching(path[index], side, half, 9)
            if scene.is_clear(spot, half, 4) and not any(
                abs((z - spot).real) < half.real + 30 and abs((z - spot).imag) < half.imag + 30
                for z in others
            ):
                yield spot
