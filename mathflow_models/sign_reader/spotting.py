"""Find where a diagram's points, signs and curves are, and whether it is a diagram at all."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from mathflow_models.sign_reader import SIDE
from mathflow_models.sign_reader.layers import Residual, convolution, lattice, perceptron, probe

CELL, CURVE_CELL = 10, 5
"""The pixels to a cell of a heat map, and to one of the map of curves."""
CONTEXT, SPOT = 16, 128
"""How many features describe any place, and how many a point or a sign."""
_PATCH = 12


class Maps(NamedTuple):
    """What the convolutions make of a batch of pictures."""

    ink: Tensor
    fine: Tensor
    coarse: Tensor
    context: Tensor
    heat: Tensor
    """Logits for points, for text, and for ticks and arrows on lines."""
    curves: Tensor
    """Logits for a circle or an arc passing through each cell."""
    in_scope: Tensor
    """The logit for each picture being a plane geometry diagram."""


class Spotter(nn.Module):
    """A small U-Net over the whole picture."""

    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(
            convolution(3, 24, stride=CURVE_CELL, kernel=CURVE_CELL, padding=0),
            convolution(24, 48, stride=2, kernel=4),
            Residual(48),
        )
        self.coarse = nn.Sequential(convolution(48, 80, stride=2), Residual(80))
        self.whole = nn.Sequential(convolution(80, 128, stride=2), Residual(128), Residual(128))
        self.to_coarse = nn.Conv2d(128, 80, 1)
        self.blend_coarse = Residual(80)
        self.to_fine = nn.Conv2d(80, 48, 1)
        self.blend_fine = convolution(48, 48)
        self.outputs = nn.Conv2d(48, CONTEXT + 3 + 4, 1)
        self.outline = nn.Sequential(convolution(128, 128, stride=2), Residual(128))
        self.in_scope = perceptron(2 * 128, 64, 1)

    def forward(self, ink: Tensor) -> Maps:
        fine = self.fine(ink)
        coarse = self.coarse(fine)
        whole = self.whole(coarse)
        coarse = self.blend_coarse(coarse + _doubled(self.to_coarse(whole)))
        fine = self.blend_fine(fine + _doubled(self.to_fine(coarse)))
        context, heat, curves = self.outputs(fine).split((CONTEXT, 3, 4), 1)
        context = context.contiguous(memory_format=torch.channels_last)
        outline = self.outline(whole)
        in_scope = self.in_scope(torch.cat([outline.mean((2, 3)), outline.amax((2, 3))], 1))
        # The offsets make an untrained model's guesses typical ones.
        curves = functional.pixel_shuffle(curves, 2)[:, 0] - 4
        return Maps(ink, fine, coarse, context, heat - 4, curves, in_scope[:, 0])


def _doubled(maps: Tensor) -> Tensor:
    return functional.interpolate(maps, scale_factor=2)


class Peaks(NamedTuple):
    """The rough places of a fixed number of finds in each picture."""

    places: Tensor
    chances: Tensor


def peaks(heat: Tensor, count: int) -> Peaks:
    """The highest peaks in each picture's map of logits, from the highest down."""
    heat = heat.detach()
    is_peak = heat == functional.max_pool2d(heat[:, None], 3, 1, 1)[:, 0]
    logits, cells = heat.masked_fill(~is_peak, -20).flatten(1).topk(count)
    side = SIDE // CELL
    return Peaks(torch.complex(cells % side + 0.5, cells // side + 0.5) * CELL, logits.sigmoid())


class Boxes(NamedTuple):
    """Where some signs are, in pixels."""

    centre: Tensor
    size: Tensor
    """The logarithms of half the width and half the height."""
    turn: Tensor
    anchor: Tensor
    """The place that each points to."""

    def at(self, *rows: Tensor | slice) -> "Boxes":
        return Boxes(*(part[rows] for part in self))

    def detached(self) -> "Boxes":
        return Boxes(*(part.detach() for part in self))


class Located(NamedTuple):
    """What a close look at some peaks shows, with a row for each."""

    pictures: Tensor
    slots: Tensor
    features: Tensor
    is_point: Tensor
    """A logit."""
    point: Tensor
    """Where exactly it is if it is a point, and below, if it is a sign."""
    boxes: Boxes

    def at(self, rows: slice) -> "Located":
        pictures, slots, features, is_point, point = (part[rows] for part in self[:-1])
        return Located(pictures, slots, features, is_point, point, self.boxes.at(rows))


class Locator(nn.Module):
    """Describes the surroundings of a rough place, and tells where exactly its point or sign is."""

    def __init__(self) -> None:
        super().__init__()
        self.describe = nn.Sequential(
            nn.Linear((48 + 80) * 9 + _PATCH**2, SPOT), nn.LayerNorm(SPOT), nn.SiLU()
        )
        self.point = perceptron(SPOT, SPOT, 3)
        self.box = perceptron(SPOT, SPOT, 7)

    def forward(self, maps: Maps, pictures: Tensor, slots: Tensor, places: Tensor) -> Located:
        steps = torch.linspace(-1, 1, 3, device=places.device)
        pixels = torch.linspace(-9, 9, _PATCH, device=places.device)
        seen = [
            probe(maps.fine, pictures, places[:, None, None] + lattice(steps, steps) * CELL),
            probe(maps.coarse, pictures, places[:, None, None] + lattice(steps, steps) * 4 * CELL),
            probe(maps.ink, pictures, places[:, None, None] + lattice(pixels, pixels)).amax(-1) * 3,
        ]
        features = self.describe(torch.cat([part.flatten(1) for part in seen], 1))
        shift, size, turn, anchor = self.box(features).split((2, 2, 1, 2), -1)
        centre = places + _complex(shift) * 8
        boxes = Boxes(centre, size / 2 + 2.4, turn[:, 0] / 2, places + _complex(anchor) * 40)
        point = self.point(features)
        return Located(
            pictures, slots, features, point[:, 2], places + _complex(point[:, :2]) * 5, boxes
        )


def _complex(pairs: Tensor) -> Tensor:
    return torch.complex(*pairs.unbind(-1))
