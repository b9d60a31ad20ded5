"""Marks points and places their labels where they hide the least."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mathflow_models.plotting.arithmetic import Array
from mathflow_models.plotting.canvas import Box, Canvas, outline
from mathflow_models.plotting.features import Feature
from mathflow_models.plotting.notation import LABEL_COLOURS, coordinate
from mathflow_models.plotting.paper import GraphPaper

_TEXT_SIZE = 17
_LABEL_HEIGHT = 24
_DIRECTIONS = np.array([(1, 1), (-1, 1), (1, -1), (-1, -1), (0, 1), (0, -1), (1, 0), (-1, 0)])
_DISTANCES = (9, 26, 52, 80, 110, 140, 175, 210)
_DARK_ORANGE = "#b35c00"


@dataclass
class _Mark:
    """A point in pixels, its label, and the colour of each category that it is in."""

    at: Array
    text: str
    colours: list[str]


def draw_labels(
    canvas: Canvas,
    paper: GraphPaper,
    features: Sequence[Feature],
    strokes: Sequence[Array],
    numbers: Sequence[Box],
    coordinates: bool,
) -> None:
    """Mark the features, and label them if `coordinates`, clear of `strokes` and `numbers`.

    A point in several categories gets one label, and a ring in the colour of each.
    """
    marks = _merge(features, paper)
    placed = []
    if coordinates:
        placed = list(zip(marks, _place(marks, paper, strokes, numbers), strict=True))
    for mark, box in placed:
        nearest = np.clip(mark.at, box[:2], box[2:])
        canvas.line(np.array([mark.at, nearest]), mark.colours[0], 1.3)
    for mark, box in placed:
        colour = mark.colours[0]
        canvas.rectangle(box, "#ffffff", alpha=0.93, border=colour)
        ink = _DARK_ORANGE if colour == LABEL_COLOURS["zeros"].code else colour
        canvas.text(outline(mark.text), box[0] + 3, box[1] + 6, _TEXT_SIZE, ink)
    for mark in marks:
        x, y = mark.at
        outer = 4 + 2.2 * len(mark.colours)
        canvas.dot(x, y, outer + 1.2, "#ffffff")
        for ring, colour in enumerate(mark.colours):
            canvas.dot(x, y, outer * (1 - ring / (len(mark.colours) + 0.4)), colour)


def _merge(features: Sequence[Feature], paper: GraphPaper) -> list[_Mark]:
    marks: dict[str, _Mark] = {}
    window = paper.window
    for feature in features:
        text = f"({coordinate(feature.x, window.width)}, {coordinate(feature.y, window.height)})"
        at = paper.pixels(np.array([feature.x, feature.y]))
        colours = marks.setdefault(text, _Mark(at, text, [])).colours
        colour = LABEL_COLOURS[feature.category].code
        if colour not in colours:
            colours.append(colour)
    return list(marks.values())


def _place(
    marks: Sequence[_Mark], paper: GraphPaper, strokes: Sequence[Array], numbers: Sequence[Box]
) -> list[Box]:
    """The box of each mark's label.

    Each takes its cheapest position, then reconsiders once the others have chosen.
    """
    if not marks:
        return []
    ink = _ink_table(strokes, paper)
    dots = np.array([[*(mark.at - 9), *(mark.at + 9)] for mark in marks])
    options, costs = [], []
    for mark in marks:
        boxes = _possible_boxes(mark, paper)
        reach = np.hypot(*(np.clip(mark.at, boxes[:, :2], boxes[:, 2:]) - mark.at).T)
        left, bottom, right, top = np.clip(boxes, 0, np.tile(paper.box[2:], 2)).astype(int).T
        covered = ink[top, right] - ink[top, left] - ink[bottom, right] + ink[bottom, left]
        hidden = 30 * _overlaps(boxes, dots) + 0.6 * _overlaps(boxes, np.reshape(numbers, (-1, 4)))
        options.append(boxes)
        costs.append(1.5 * reach + 3 * covered + hidden)
    chosen = np.zeros((len(marks), 4))
    leaders = np.zeros((len(marks), 6, 4))
    along = np.linspace(0.2, 0.95, 6)[:, None]
    for _ in range(3):
        for index, (mark, boxes) in enumerate(zip(marks, options, strict=True)):
            chosen[index] = leaders[index] = 0
            ends = np.clip(mark.at, boxes[:, :2], boxes[:, 2:])
            spots = mark.at + (ends - mark.at)[:, None] * along
            lines = np.concatenate([spots - 1, spots + 1], axis=-1)
            # A leader that passes under another label would seem to end there.
            crossed = _overlaps(lines.reshape(-1, 4), chosen).reshape(len(boxes), -1).sum(axis=1)
            crossed += _overlaps(boxes, leaders.reshape(-1, 4))
            clash = 30 * _overlaps(boxes + np.array([-2, -2, 2, 2]), chosen) + 25 * crossed
            best = np.argmin(costs[index] + clash)
            chosen[index], leaders[index] = boxes[best], lines[best]
    return [(left, bottom, right, top) for left, bottom, right, top in chosen.tolist()]


def _possible_boxes(mark: _Mark, paper: GraphPaper) -> Array:
    """The places for a label, in each direction and at each distance, moved onto the paper."""
    size = np.array([outline(mark.text).width * _TEXT_SIZE + 8, _LABEL_HEIGHT])
    offsets = np.concatenate([_DIRECTIONS * distance for distance in _DISTANCES])
    corners = mark.at + offsets + (np.sign(offsets) - 1) * size / 2
    corners = np.clip(corners, np.add(paper.box[:2], 2), np.subtract(paper.box[2:], size + 2))
    return np.round(np.hstack([corners, corners + size]))


def _overlaps(boxes: Array, others: Array) -> Array:
    """The area that each box shares with the others."""
    low = np.maximum(boxes[:, None, :2], others[None, :, :2])
    high = np.minimum(boxes[:, None, 2:], others[None, :, 2:])
    return np.asarray(np.maximum(high - low, 0).prod(axis=2).sum(axis=1))


def _ink_table(strokes: Sequence[Array], paper: GraphPaper) -> Array:
    """Running sums of the pixels that curves and axes pass through."""
    right, top = int(paper.box[2]), int(paper.box[3])
    ink = np.zeros((top + 1, right + 1), dtype=np.int32)
    along = np.linspace(0, 1, 4)[:, None, None]
    for stroke in strokes:
        points = (stroke[:-1] + (stroke[1:] - stroke[:-1]) * along).reshape(-1, 2)
        points = points[((points >= 0) & (points <= [right, top])).all(axis=1)].astype(int)
        ink[points[:, 1], points[:, 0]] = 1
    x, y = paper.pixels(np.zeros(2))
    if 0 <= x <= right:
        ink[:, int(x)] = 1
    if 0 <= y <= top:
        ink[int(y), :] = 1
    return np.asarray(ink.cumsum(axis=0, dtype=np.int32).cumsum(axis=1, dtype=np.int32))
