"""Work out which point a letter names, and which part of the figure any other sign is about.

Each candidate is scored from where the sign lies in the candidate's own frame, so that what is
learnt of one segment or angle holds for all, however they are turned.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from mathflow_models.sign_reader.joining import CORNER, Graph, arms_of
from mathflow_models.sign_reader.layers import perceptron, probe
from mathflow_models.sign_reader.reading import READING
from mathflow_models.sign_reader.spotting import CONTEXT, SPOT, Boxes, Maps

NO_PART, AN_ARC, FIRST_SEGMENT = 0, 1, 2
"""The columns of a sign's parts. The corners follow the segments."""
_WIDTH = 64
_NEVER = -1e4


class Signs(NamedTuple):
    """The signs of all pictures of a batch."""

    pictures: Tensor
    slots: Tensor
    boxes: Boxes
    features: Tensor


class _Scorer(nn.Module):
    """Scores pairs of a sign and a candidate."""

    def __init__(self, measures: int, seen: int) -> None:
        super().__init__()
        self.sign = nn.Linear(_WIDTH, _WIDTH)
        self.measures = nn.Linear(measures, _WIDTH)
        self.seen = nn.Linear(seen, _WIDTH)
        self.score = nn.Sequential(nn.SiLU(), perceptron(_WIDTH, _WIDTH, 1))

    def forward(self, signs: Tensor, measures: Sequence[Tensor], seen: Tensor) -> Tensor:
        # Small distances matter to the pixel, and large ones hardly at all.
        measured = torch.stack(list(measures), -1).asinh() * 2
        scores: Tensor = self.score(
            self.sign(signs) + self.measures(measured) + self.seen(seen) / 2
        )
        return scores[:, 0] * 3


class Linker(nn.Module):
    """Gives each sign logits over the points, and over the segments and corners."""

    def __init__(self) -> None:
        super().__init__()
        self.describe = nn.Sequential(nn.Linear(READING + SPOT + 2, _WIDTH), nn.LayerNorm(_WIDTH))
        self.alone = perceptron(_WIDTH, _WIDTH, 3)
        self.point = _Scorer(7, SPOT)
        self.segment = _Scorer(15, 5 * CONTEXT)
        self.corner = _Scorer(11, 2 * CONTEXT + CORNER)

    def features(self, look: Tensor, spots: Tensor, boxes: Boxes) -> Tensor:
        features: Tensor = self.describe(torch.cat([look, spots, boxes.size * 3 - 7], -1))
        return features

    def owners(self, signs: Signs, places: Tensor, is_point: Tensor, spots: Tensor) -> Tensor:
        """Logits for the point that each sign names. The last column stands for none."""
        rows, points = is_point[signs.pictures].nonzero().unbind(1)
        pictures, boxes = signs.pictures[rows], signs.boxes.at(rows)
        place, height = places[pictures, points], _height(boxes)
        offset = (place - boxes.centre) / height
        measures = [
            offset.real,
            offset.imag,
            offset.abs(),
            offset.abs() * height / 30,
            (offset.real.abs() - boxes.size[:, 0].exp() / height).clamp(min=0),
            (offset.imag.abs() - 1).clamp(min=0),
            (place - boxes.anchor).abs() / 15,
        ]
        scores = self.point(signs.features[rows], measures, spots[pictures, points])
        table = scores.new_full((len(signs.pictures), is_point.shape[1]), _NEVER)
        return torch.cat([table.index_put((rows, points), scores), self._alone(signs)[:, 2:]], 1)

    def parts(
        self,
        maps: Maps,
        signs: Signs,
        wanted: Tensor,
        places: Tensor,
        is_lettered: Tensor,
        graph: Graph,
        corner_features: Tensor,
    ) -> Tensor:
        """Logits for the part that each wanted sign is about. See `FIRST_SEGMENT`."""
        tables = [self._alone(signs)[:, :2]]
        for candidates in (graph.segments, graph.corners):
            pairs = (signs.pictures[:, None] == candidates[:, 0]) & wanted[:, None]
            rows, columns = pairs.nonzero().unbind(1)
            pictures, boxes = signs.pictures[rows], signs.boxes.at(rows)
            if candidates is graph.segments:
                segments, inner = graph.segments[columns], graph.inner[columns]
                measures, looks = _on_segment(boxes, places, is_lettered, segments, inner)
                seen = probe(maps.context, pictures, looks).flatten(1)
                scores = self.segment(signs.features[rows], measures, seen)
            else:
                measures, looks = _in_corner(boxes, *arms_of(places, graph.corners[columns]))
                seen = probe(maps.context, pictures, looks).flatten(1)
                seen = torch.cat([seen, corner_features[columns]], 1)
                scores = self.corner(signs.features[rows], measures, seen)
            tables.append(scores.new_full(pairs.shape, _NEVER).index_put((rows, columns), scores))
        return torch.cat(tables, 1)

    def _alone(self, signs: Signs) -> Tensor:
        """The logits of no part, of an arc, and of no point."""
        logits: Tensor = self.alone(signs.features) * 3
        return logits


def _height(boxes: Boxes) -> Tensor:
    return boxes.size[:, 1].exp()


def _reach(boxes: Boxes, heading: Tensor) -> Tensor:
    """How far each box extends from its centre, along a heading."""
    turned = torch.view_as_real(heading * (boxes.turn * -1j).exp())
    return (turned.abs() * boxes.size.exp()).sum(-1)


def _on_segment(
    boxes: Boxes, places: Tensor, is_lettered: Tensor, segments: Tensor, inner: Tensor
) -> tuple[list[Tensor], Tensor]:
    """How each sign lies to its segment, and where a dimension line or a leader would show."""
    pictures, ends = segments[:, :1], segments[:, 1:]
    first, last = places[pictures, ends].unbind(1)
    middle, half = (first + last) / 2, (last - first).abs() / 2
    # The segment's direction is taken so that the sign is on its right.
    heading = (last - first).sgn()
    heading = torch.where(((boxes.centre - middle) / heading).imag < 0, -heading, heading)
    offset, pointed = ((place - middle) / heading for place in (boxes.centre, boxes.anchor))
    height = _height(boxes)
    lettered = is_lettered[pictures[:, 0]]
    measures = [
        offset.real.abs() / half * 4,
        offset.real.abs() / height / 2,
        (offset.real.abs() - half) / 20,
        offset.imag / height,
        offset.imag / half * 2,
        (offset.imag - _reach(boxes, heading * 1j)) / height,
        half / height / 4,
        heading.real.abs(),
        (heading * (boxes.turn * -1j).exp()).real.abs(),
        pointed.real.abs() / half * 4,
        pointed.imag.abs() / 15,
        (inner & lettered).sum(1).float(),
        (inner & ~lettered).sum(1).float(),
        lettered.gather(1, ends).sum(1) - 1.0,
        (half - _reach(boxes, heading)) / 40,
    ]
    out, along = heading * 1j * offset.imag, heading * half
    looks = [middle + out + along, middle + out - along, middle + out + along / 2, middle]
    return measures, torch.stack([*looks, (middle + boxes.centre) / 2], 1)


def _in_corner(
    boxes: Boxes, vertex: Tensor, first: Tensor, last: Tensor
) -> tuple[list[Tensor], Tensor]:
    """How each sign lies to its corner, and where a leader would show."""
    half_opening = (last / first).angle() / 2
    bisector = (first.sgn() + last.sgn()).sgn()
    offset, height = (boxes.centre - vertex) / bisector, _height(boxes)
    aside = offset.angle().abs()
    inside = (half_opening - aside).clamp(-1.5, 1.5).sin() * offset.abs()
    measures = [
        offset.abs() / height / 2,
        (offset.abs() - _reach(boxes, bisector)) / 30,
        aside / half_opening * 2,
        aside,
        half_opening * 2,
        inside / height,
        (inside - _reach(boxes, bisector * 1j)) / height,
        offset.abs() / torch.minimum(first.abs(), last.abs()) * 2,
        offset.abs() / torch.maximum(first.abs(), last.abs()) * 2,
        (boxes.anchor - vertex).abs() / 15,
        bisector.real.abs(),
    ]
    within = vertex + bisector * height * 3
    return measures, torch.stack([within, (within + boxes.centre) / 2], 1)
