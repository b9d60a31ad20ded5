"""The whole network, from a picture to predictions of what is in it."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from mathflow_models.sign_reader import LETTERS, MOST_POINTS, MOST_SIGNS
from mathflow_models.sign_reader.guiding import Guide
from mathflow_models.sign_reader.joining import ON_LINE, CornerReader, Graph, Joiner, graph_of
from mathflow_models.sign_reader.linking import Linker, Signs
from mathflow_models.sign_reader.reading import CropReader
from mathflow_models.sign_reader.spotting import Located, Locator, Maps, Peaks, Spotter, peaks

_FAINTEST = 0.12  # Of the peaks that are looked at.
_SURE = 0.4
_APART = 8  # Points that are nearer to each other, in pixels, are one.


class Predictions(NamedTuple):
    """What the network makes of a batch. Points have slots in each picture, and signs have rows."""

    maps: Maps
    located_points: Located
    located_signs: Located
    """These two are as they were before any guide corrected them."""
    places: Tensor
    is_point: Tensor
    letters: Tensor
    """For each point, how much speaks for each letter."""
    joins: Tensor
    graph: Graph
    corner_marks: Tensor
    signs: Signs
    confidence: Tensor
    glyphs: Tensor
    spellings: Tensor
    owners: Tensor
    parts: Tensor


class Finder(nn.Module):
    """Spots points and signs, reads the signs, joins the points, and links the two."""

    def __init__(self) -> None:
        super().__init__()
        self.spotter = Spotter()
        self.locator = Locator()
        self.reader = CropReader()
        self.joiner = Joiner()
        self.corners = CornerReader()
        self.linker = Linker()

    def forward(self, ink: Tensor, guide: Guide | None = None) -> Predictions:
        maps = self.spotter(ink)
        point_peaks = peaks(maps.heat[:, 0], MOST_POINTS)
        sign_peaks = peaks(maps.heat[:, 1:].amax(1), MOST_SIGNS)
        if guide:
            point_peaks, sign_peaks = guide.rough_points(point_peaks), guide.rough_signs(sign_peaks)
        at_points, at_signs = self._locate(maps, point_peaks, sign_peaks)
        point_slots, sign_slots = (
            (at_points.pictures, at_points.slots),
            (at_signs.pictures, at_signs.slots),
        )

        def by_slot(rows: Tensor) -> Tensor:
            table = rows.new_zeros(*point_peaks.places.shape, *rows.shape[1:])
            return table.index_put(point_slots, rows)

        places, boxes = by_slot(at_points.point.detach()), at_signs.boxes.detached()
        if guide:
            places = guide.nearly_right_points(places)
            boxes = guide.nearly_right_boxes(boxes, *sign_slots)
        is_point = _distinct(places, point_peaks.chances > _FAINTEST)

        glyphs, spellings, look = self.reader(ink, at_signs.pictures, boxes, at_signs.features)
        signs = Signs(*sign_slots, boxes, self.linker.features(look, at_signs.features, boxes))
        confidence = (sign_peaks.chances[sign_slots] / _SURE).clamp(max=1)
        owners = self.linker.owners(signs, places, is_point, by_slot(at_points.features))
        read = glyphs.softmax(-1)[:, None, : len(LETTERS)] * confidence[:, None, None]
        votes = owners.softmax(-1)[:, :-1, None] * read
        letters = votes.new_zeros(*places.shape, len(LETTERS)).index_add(0, signs.pictures, votes)

        # A doubtful point is kept only if a letter names it.
        is_lettered = letters.sum(-1) > _SURE
        is_sure = by_slot(at_points.is_point.sigmoid()) * point_peaks.chances > 0.3
        is_point = is_point & (is_lettered | is_sure)
        if guide:
            is_point = torch.where(guide.known[:, None], guide.is_point, is_point)
        joins = self.joiner(maps, places, is_point)

        joined, exact, tolerance = joins > 0, places, torch.full_like(maps.in_scope, ON_LINE)
        may_measure = torch.ones_like(signs.pictures, dtype=torch.bool)
        if guide:
            known = guide.known[:, None]
            is_lettered = torch.where(known, guide.is_lettered, is_lettered)
            joined = torch.where(known[..., None], guide.joined, joined)
            exact = torch.where(known, guide.points, places)
            tolerance = tolerance.masked_fill(guide.known, 0.1)
            may_measure = ~guide.is_letter[sign_slots]
        graph = graph_of(exact, is_point, joined, tolerance)
        marks, corners = self.corners(maps, places, graph.corners)
        return Predictions(
            maps=maps,
            located_points=at_points,
            located_signs=at_signs,
            places=places,
            is_point=is_point,
            letters=letters,
            joins=joins,
            graph=graph,
            corner_marks=marks,
            signs=signs,
            confidence=confidence,
            glyphs=glyphs,
            spellings=spellings,
            owners=owners,
            parts=self.linker.parts(maps, signs, may_measure, places, is_lettered, graph, corners),
        )

    def _locate(self, maps: Maps, points: Peaks, signs: Peaks) -> tuple[Located, Located]:
        """Look closely at the peaks that are not too faint, at those of both kinds in one go."""
        slots = [(found.chances > _FAINTEST).nonzero() for found in (points, signs)]
        count, both = len(slots[0]), torch.cat(slots)
        rough = torch.cat([points.places[slots[0].unbind(1)], signs.places[slots[1].unbind(1)]])
        located = self.locator(maps, *both.unbind(1), rough)
        if not self.training:  # A second look, from nearer, is more exact.
            rough = torch.cat([located.point[:count], located.boxes.centre[count:]])
            located = self.locator(maps, *both.unbind(1), rough)
        return located.at(slice(count)), located.at(slice(count, None))


def _distinct(places: Tensor, is_point: Tensor) -> Tensor:
    """Which points are not just an earlier one again."""
    is_same = (places[..., None] - places[:, None]).abs() < _APART
    return is_point & ~(is_same & is_point[:, None]).tril(-1).any(-1)
