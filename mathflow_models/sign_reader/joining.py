"""Work out which points are joined, and read the mark in each corner that the lines make."""

from math import pi
from typing import NamedTuple

import torch
from torch import Tensor, nn

from mathflow_models.sign_reader import CORNER_MARKS
from mathflow_models.sign_reader.layers import convolution, lattice, perceptron, probe
from mathflow_models.sign_reader.spotting import CONTEXT, Maps

CORNER = 64
"""How many features describe a corner."""
ON_LINE = 4.0
"""How many pixels a point may lie off a line that passes through it."""
_STATIONS, _TAPS = 24, 9


class Graph(NamedTuple):
    """The segments and corners of all pictures of a batch. Each row starts with its picture."""

    segments: Tensor
    """The two ends of every pair of points on one stroke."""
    inner: Tensor
    """For each segment, which points lie inside it."""
    corners: Tensor
    """A first point, a vertex and a last point, clockwise. Both are the vertex's neighbours."""


def graph_of(places: Tensor, is_point: Tensor, joined: Tensor, tolerance: Tensor) -> Graph:
    """The graph in which a stroke also joins all the points that lie on it."""
    # These are tables of pictures by starts by ends, and then by a third point.
    spans = places[:, None] - places[:, :, None]
    lengths = spans.abs()[..., None]
    relative = spans[:, :, None] * (spans.conj()[..., None] / lengths.clamp(min=1e-3))
    is_inside = (relative.real > 2) & (relative.real < lengths - 2)
    between = is_inside & (relative.imag.abs() < tolerance[:, None, None, None])
    between &= is_point[:, None, None]
    for _ in range(2):
        joined = joined | (joined[..., None] & between).any(2)
        joined = joined | joined.mT
    neighbours = joined & ~between.any(-1)
    opening = relative.angle()
    is_corner = neighbours[..., None] & neighbours[:, :, None] & (opening > 0.1)
    is_corner &= opening < pi - 0.1
    segments = joined.triu(1).nonzero()
    return Graph(segments, between[segments.unbind(1)], is_corner.transpose(1, 2).nonzero())


class Joiner(nn.Module):
    """Looks along the way between two points for a line, solid or dashed."""

    def __init__(self) -> None:
        super().__init__()
        self.station = nn.Sequential(perceptron(_TAPS + CONTEXT + 4, 48, 32), nn.SiLU())
        self.joined = perceptron(3 * 32, 48, 1)

    def forward(self, maps: Maps, places: Tensor, is_point: Tensor) -> Tensor:
        """A symmetric table of logits for each picture."""
        pairs = (is_point[:, None] & is_point[..., None]).triu(1)
        pictures, first, last = pairs.nonzero().unbind(1)
        start = places[pictures, first, None]
        span = places[pictures, last, None] - start
        shares = torch.linspace(0.04, 0.96, _STATIONS, device=places.device)
        stations, heading = start + span * shares, span.sgn()
        taps = torch.linspace(-5, 5, _TAPS, device=places.device) * 1j
        across = probe(maps.ink, pictures, stations[..., None] + heading[..., None] * taps).amax(-1)
        to_an_end = torch.minimum(shares, 1 - shares) * span.abs()
        geometry = [
            (heading**2).real,
            (heading**2).imag,
            span.abs() / 200,
            (to_an_end / 10).asinh(),
        ]
        seen = [
            across * 3,
            probe(maps.context, pictures, stations),
            torch.stack(torch.broadcast_tensors(*geometry), -1),
        ]
        along = self.station(torch.cat(seen, -1))
        # A gap shows in the worst stretch, while a dashed line has some ink in every one.
        stretches = along.unflatten(1, (-1, 3)).mean(2)
        pooled = [along.mean(1), stretches.amax(1), along.amax(1)]
        logits = self.joined(torch.cat(pooled, -1))[:, 0]
        table = logits.new_full(pairs.shape, -30).index_put((pictures, first, last), logits)
        return torch.maximum(table, table.mT)


class CornerReader(nn.Module):
    """Reads a corner from a polar crop, in which every angle has the same width and heading."""

    def __init__(self) -> None:
        super().__init__()
        self.crop = nn.Sequential(
            convolution(3, 16, stride=(1, 2), kernel=(3, 4)),
            convolution(16, 32, stride=2),
            convolution(32, 48, stride=2),
            nn.Flatten(),
        )
        self.describe = nn.Sequential(
            nn.Linear(48 * 3 * 5 + 3 * CONTEXT + 5, CORNER), nn.LayerNorm(CORNER), nn.SiLU()
        )
        self.mark = perceptron(CORNER, CORNER, len(CORNER_MARKS))

    def forward(self, maps: Maps, places: Tensor, corners: Tensor) -> tuple[Tensor, Tensor]:
        """Logits of each corner's mark, and its features."""
        pictures = corners[:, 0]
        vertex, first, last = arms_of(places, corners)
        opening = (last / first).angle()
        steps = torch.linspace(0, 1, 40, device=places.device)
        polar = lattice(2 + steps * (36 + steps * 54), torch.linspace(-0.2, 1.2, 12).to(steps))
        rays = first.sgn()[:, None, None] * (polar.imag * opening[:, None, None] * 1j).exp()
        crops = probe(maps.ink, pictures, vertex[:, None, None] + rays * polar.real)
        bisector = (first.sgn() + last.sgn()).sgn()[:, None]
        context = probe(
            maps.context, pictures, vertex[:, None] + bisector * steps.new_tensor([10, 30, 60])
        )
        if self.training:  # Real figures are not drawn as exactly as generated ones.
            opening = opening * (1 + torch.randn_like(opening) * 0.04)
        is_right = (-(((opening - pi / 2) * 8) ** 2)).exp()
        lengths = [(arm.abs() / 50).log() for arm in (first, last)]
        geometry = torch.stack([opening, opening.log(), is_right * 3, *lengths], -1)
        seen = [self.crop(crops.permute(0, 3, 1, 2)), context.flatten(1), geometry]
        features = self.describe(torch.cat(seen, -1))
        return self.mark(features), features


def arms_of(places: Tensor, corners: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Each corner's vertex, and the vectors from there to its first and its last point."""
    first, vertex, last = places[corners[:, :1], corners[:, 1:]].unbind(1)
    return vertex, first - vertex, last - vertex
