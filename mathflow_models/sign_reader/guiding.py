"""Teacher forcing: in training, each step starts from nearly the right result of the one before.

So all steps learn from the first batch on. They still meet the network's own errors, up to a
limit, and a few of its false finds, which they learn to turn down.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from mathflow_models.sign_reader.spotting import Boxes, Peaks

DECOYS = 2
"""The last slots for points, and the last for signs, hold false finds."""


class Guide(NamedTuple):
    """What is known of a batch. Pictures that are not `known` go through as they would in use."""

    known: Tensor
    points: Tensor
    is_point: Tensor
    is_lettered: Tensor
    joined: Tensor
    boxes: Boxes
    is_sign: Tensor
    is_letter: Tensor

    def rough_points(self, found: Peaks) -> Peaks:
        is_near = (found.places[..., None] - self.points[:, None]).abs() < 12
        return self._with_decoys(_near(self.points, 6), self.is_point, found, is_near)

    def rough_signs(self, found: Peaks) -> Peaks:
        offsets = found.places[..., None] - self.boxes.centre[:, None]
        upright = torch.view_as_real(offsets * (self.boxes.turn[:, None] * -1j).exp())
        is_near = (upright.abs() < self.boxes.size[:, None].exp() + 7).all(-1)
        places = _near(self.boxes.centre, 5 + self.boxes.size[..., 0].exp() / 4)
        return self._with_decoys(places, self.is_sign, found, is_near)

    def nearly_right_points(self, guess: Tensor) -> Tensor:
        return torch.where(self.is_point, _nearly(self.points, guess, 2), guess)

    def nearly_right_boxes(self, guess: Boxes, pictures: Tensor, slots: Tensor) -> Boxes:
        right, is_known = self.boxes.at(pictures, slots), self.is_sign[pictures, slots]
        centre = _nearly(right.centre, guess.centre, 1 + right.size[:, 1].exp() * 0.3)
        return guess._replace(
            centre=torch.where(is_known, centre, guess.centre),
            size=torch.where(is_known[:, None], _nearly(right.size, guess.size, 0.22), guess.size),
            turn=torch.where(is_known, _nearly(right.turn, guess.turn, 0.15), guess.turn),
        )

    def _with_decoys(self, places: Tensor, is_real: Tensor, found: Peaks, is_near: Tensor) -> Peaks:
        """The real places, and then the highest of the peaks that are near none of them."""
        is_false = ~(is_near & is_real[:, None]).any(-1) & is_real.any(-1, keepdim=True)
        chances, worst = (found.chances * is_false).topk(DECOYS)
        chances = torch.cat([is_real[:, :-DECOYS].float(), chances], 1)
        places = torch.cat([places[:, :-DECOYS], found.places.gather(1, worst)], 1)
        known = self.known[:, None]
        return Peaks(
            torch.where(known, places, found.places), torch.where(known, chances, found.chances)
        )


def _near(places: Tensor, across: Tensor | float) -> Tensor:
    """Places as rough as a heat map's peaks, or as those of a second look."""
    x, y, share = (torch.rand_like(places.real) for _ in range(3))
    return places + torch.complex((2 * x - 1) * across, (2 * y - 1) * 6) * (2 * share).clamp(max=1)


def _nearly(right: Tensor, guess: Tensor, most: Tensor | float) -> Tensor:
    """The guess, moved to within `most` of what is right, and then shaken a little."""
    error = guess - right
    return right + error.sgn() * error.abs().clamp(max=most) + torch.randn_like(right) * most / 4
