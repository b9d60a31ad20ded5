"""Find where a diagram's points, labels and marks are. Places are shares of the picture's side."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from mathflow_models.sign_reader.format_1 import MOST_LABELS, MOST_MARKS, MOST_POINTS, SIDE
from mathflow_models.sign_reader.layers import Residual, convolution

_GRID = 32
_COUNTS = (MOST_POINTS, MOST_LABELS, MOST_MARKS)
_GROUPS = [group for group, count in enumerate(_COUNTS) for _ in range(count)]
"""For each spot: 0 for a point, 1 for a label and 2 for a mark."""


class Spots(NamedTuple):
    """The places in each picture that most likely hold a point, a label or a mark."""

    heat: Tensor
    """A map of logits for each group. The spots are its highest peaks."""
    places: Tensor
    confidence: Tensor
    features: Tensor
    boxes: Tensor
    """Of a label or a point's letter: its centre, and the logarithms of its half sides."""


class Spotter(nn.Module):
    """A convolutional detector, which takes the peaks of a heat map for each group of spots."""

    def __init__(self, width: int) -> None:
        super().__init__()
        patch = SIDE // _GRID // 2
        self.fine = nn.Sequential(
            convolution(3, 24, stride=patch, kernel=patch, padding=0),
            convolution(24, 48, stride=2),
            Residual(48),
        )
        self.coarse = nn.Sequential(convolution(48, 96, stride=2), Residual(96), Residual(96))
        self.enlarge = nn.Sequential(nn.Conv2d(96, 48 * 4, 1), nn.PixelShuffle(2))
        self.blend = convolution(48, 48)
        self.heat = nn.Conv2d(48, len(_COUNTS), 1)
        self.describe = nn.Linear(48 * 9 + 96, width)
        self.group = nn.Embedding(len(_COUNTS), width)
        self.standing = nn.Linear(3, width)
        self.box = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, width), nn.GELU(), nn.Linear(width, 4)
        )

    def forward(self, ink: Tensor) -> Spots:
        fine = self.fine(ink)
        coarse = self.coarse(fine)
        fine = self.blend(fine + self.enlarge(coarse))
        # The offsets here and in `boxes` make an untrained model's guesses typical ones.
        heat = self.heat(fine) - 4
        below_a_neighbour = heat < functional.max_pool2d(heat, 3, 1, 1)
        peaks = heat.detach().masked_fill(below_a_neighbour, -20)
        tops = [peaks[:, group].flatten(1).topk(count) for group, count in enumerate(_COUNTS)]
        cells = torch.cat([top.indices for top in tops], 1)
        confidence = torch.cat([top.values for top in tops], 1).sigmoid()
        places = (torch.stack([cells % _GRID, cells // _GRID], -1) + 0.5) / _GRID

        steps = torch.tensor([-1, 0, 1], device=ink.device) / _GRID
        around = sample(fine, places[:, :, None] + torch.cartesian_prod(steps, steps))
        seen = [around.flatten(2), sample(coarse, places[:, :, None]).flatten(2)]
        features = (
            self.describe(torch.cat(seen, -1))
            + self.group(torch.tensor(_GROUPS, device=ink.device))
            + self.standing(torch.cat([confidence[..., None] * 4, places * 2 - 1], -1))
        )
        shift, size = self.box(features).chunk(2, -1)
        boxes = torch.cat([places + shift / 20, size / 2 - 3.5], -1)
        return Spots(heat, places, confidence, features, boxes)


def sample(maps: Tensor, places: Tensor) -> Tensor:
    """The channels at each of a table of places."""
    return functional.grid_sample(maps, places * 2 - 1, align_corners=False).permute(0, 2, 3, 1)
