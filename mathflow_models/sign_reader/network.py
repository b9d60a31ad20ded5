"""The whole network, from a picture to predictions of what is in it."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from mathflow_models.sign_reader import LETTERS, MOST_POINTS, MOST_SIGNS
from mathflow_models.sign_reader.joining import ON_LINE, CornerReader, Graph, Joiner, graph_of
from mathflow_models.sign_reader.linking import Linker, Signs
from mathflow_models.sign_reader.reading import CropReader
from mathflow_models.sign_reader.spotting import SPOT, Boxes, Locator, Maps, Spotter, peaks

_FAINTEST = 0.15
_SURE = 0.4  # A fainter point is kept only if a letter names it.


class Guide(NamedTuple):
    """What is known of drawn diagrams in training.

    With it, each step starts from nearly the right result of the step before, so that all learn
    from the first batch on. Pictures that are not `known` go through as they would in use.
    """

    known: Tensor
    points: Tensor
    is_point: Tensor
    is_lettered: Tensor
    joined: Tensor
    boxes: Boxes
    is_sign: Tensor
    is_letter: Tensor


class Predictions(NamedTuple):
    """What the network makes of a batch. Points have slots in each picture, and signs have rows."""

    maps: Maps
    places: Tensor
    is_point: Tensor
    located: tuple[Tensor, Boxes]
    """The points and the signs' boxes, before any guide corrects them."""
    joins: Tensor
    graph: Graph
    corner_marks: Tensor
    signs: Signs
    confidence: Tensor
    glyphs: Tensor
    spellings: Tensor
    owners: Tensor
    parts: Tensor

    def letter_chances(self) -> Tensor:
        """For each point of each picture, how much speaks for each letter."""
        return _letter_chances(self.signs, self.confidence, self.glyphs, self.owners, self.places)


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
        rough_points, point_chances = peaks(maps.heat[:, 0], MOST_POINTS)
        rough_signs, sign_chances = peaks(maps.heat[:, 1:].amax(1), MOST_SIGNS)
        if guide:
            known = guide.known[:, None]
            rough_points = torch.where(known, _near(guide.points, 6, 6), rough_points)
            spread = 5 + guide.boxes.size[..., 0].exp() / 4
            rough_signs = torch.where(known, _near(guide.boxes.centre, spread, 6), rough_signs)
            point_chances = torch.where(known, guide.is_point.float(), point_chances)
            sign_chances = torch.where(known, guide.is_sign.float(), sign_chances)
        is_point, is_sign = point_chances > _FAINTEST, sign_chances > _FAINTEST
        spots, points, sign_spots, found_boxes = self._locate(
            maps, rough_points, is_point, rough_signs, is_sign
        )
        pictures, slots = is_sign.nonzero().unbind(1)
        places, boxes = points.detach(), Boxes(*(part.detach() for part in found_boxes))
        if guide:
            places = torch.where(known, _nearly(guide.points, places, 2), places)
            boxes = _nearly_right(boxes, guide.boxes.at(pictures, slots), guide.known[pictures])

        glyphs, spellings, look = self.reader(ink, pictures, boxes, sign_spots)
        signs = Signs(pictures, slots, boxes, self.linker.features(look, sign_spots, boxes))
        confidence = sign_chances[pictures, slots]
        owners = self.linker.owners(signs, places, is_point, spots)
        is_lettered = _letter_chances(signs, confidence, glyphs, owners, places).sum(-1) > 0.4
        is_point &= is_lettered | (point_chances > _SURE)
        joins = self.joiner(maps, places, is_point)

        joined, exact, tolerance = joins > 0, places, torch.full_like(maps.in_scope, ON_LINE)
        may_measure = torch.ones_like(pictures, dtype=torch.bool)
        if guide:
            is_lettered = torch.where(known, guide.is_lettered, is_lettered)
            joined = torch.where(known[..., None], guide.joined, joined)
            exact = torch.where(known, guide.points, places)
            tolerance = tolerance.masked_fill(guide.known, 0.1)
            may_measure = ~guide.is_letter[pictures, slots]
        graph = graph_of(exact, is_point, joined, tolerance)
        marks, corners = self.corners(maps, places, graph.corners)
        parts = self.linker.parts(maps, signs, may_measure, places, is_lettered, graph, corners)
        return Predictions(
            maps=maps,
            places=places,
            is_point=is_point,
            located=(points, found_boxes),
            joins=joins,
            graph=graph,
            corner_marks=marks,
            signs=signs,
            confidence=confidence,
            glyphs=glyphs,
            spellings=spellings,
            owners=owners,
            parts=parts,
        )

    def _locate(
        self, maps: Maps, points: Tensor, is_point: Tensor, signs: Tensor, is_sign: Tensor
    ) -> tuple[Tensor, Tensor, Tensor, Boxes]:
        """The features and places of the points by slot, and those of the signs by row."""
        point_slots = is_point.nonzero(as_tuple=True)
        count = len(point_slots[0])
        pictures = torch.cat([point_slots[0], is_sign.nonzero()[:, 0]])
        rough = torch.cat([points[is_point], signs[is_sign]])
        features, exact, boxes = self.locator(maps, pictures, rough)
        if not self.training:  # A second look, from nearer, is more exact.
            rough = torch.cat([exact[:count], boxes.centre[count:]])
            features, exact, boxes = self.locator(maps, pictures, rough)
        spots = features.new_zeros(*is_point.shape, SPOT).index_put(point_slots, features[:count])
        places = points.index_put(point_slots, exact[:count])
        return spots, places, features[count:], Boxes(*(part[count:] for part in boxes))


def _letter_chances(
    signs: Signs, confidence: Tensor, glyphs: Tensor, owners: Tensor, places: Tensor
) -> Tensor:
    letters = glyphs.softmax(-1)[:, : len(LETTERS)] * (confidence / _SURE).clamp(max=1)[:, None]
    votes = owners.softmax(-1)[:, :-1, None] * letters[:, None]
    return votes.new_zeros(*places.shape, len(LETTERS)).index_add(0, signs.pictures, votes)


def _near(places: Tensor, across: Tensor | float, down: float) -> Tensor:
    """Places as rough as a heat map's peaks, or as those of a second look."""
    x, y, share = (torch.rand_like(places.real) for _ in range(3))
    return places + torch.complex((2 * x - 1) * across, (2 * y - 1) * down) * (2 * share).clamp(max=1)


def _nearly(right: Tensor, guess: Tensor, most: Tensor | float) -> Tensor:
    """The guess, moved to within `most` of what is right, and then shaken a little."""
    error = guess - right
    return right + error.sgn() * error.abs().clamp(max=most) + torch.randn_like(right) * most / 4


def _nearly_right(guess: Boxes, right: Boxes, known: Tensor) -> Boxes:
    corrected = Boxes(
        _nearly(right.centre, guess.centre, 1 + right.size[:, 1].exp() * 0.3),
        _nearly(right.size, guess.size, 0.22),
        _nearly(right.turn, guess.turn, 0.15),
        guess.anchor,
    )
    return Boxes(
        *(
            torch.where(known[:, None] if own.ndim > 1 else known, better, own)
            for better, own in zip(corrected, guess, strict=True)
        )
    )
