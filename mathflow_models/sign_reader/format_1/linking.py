"""Work out what each spot is, and which points each sign is about."""

import torch
from torch import Tensor, nn

from mathflow_models.sign_reader.format_1 import KINDS, MOST_POINTS

_HEADS = 4
_BEARING = 16  # How many features of a bearing each head passes on.


class _Layer(nn.Module):
    """Attention in which each spot sees in what direction and how far the others are."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.attend = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.merge = nn.Linear(width + _HEADS * _BEARING, width)
        self.think = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width)
        )

    def forward(self, spots: Tensor, bearings: Tensor, prior: Tensor) -> Tensor:
        query, key, value = self.attend(spots).unflatten(-1, (3, _HEADS, -1)).permute(2, 0, 3, 1, 4)
        scores = query @ key.mT + torch.einsum("bhid,bijd->bhij", query, bearings)
        weights = (scores * query.shape[-1] ** -0.5 + prior[:, None, None]).softmax(-1)
        attended_bearings = torch.einsum("bhij,bijd->bihd", weights, bearings[..., :_BEARING])
        attended = (weights @ value).transpose(1, 2)
        both = torch.cat([attended.flatten(2), attended_bearings.flatten(2)], -1)
        spots = spots + self.merge(both)
        return spots + self.think(spots)


class Linker(nn.Module):
    """A transformer over the spots, which classifies each and points from signs to points."""

    def __init__(self, width: int, layers: int) -> None:
        super().__init__()
        self.bearing = nn.Sequential(nn.Linear(6, 32), nn.GELU(), nn.Linear(32, width // _HEADS))
        self.layers = nn.ModuleList(_Layer(width) for _ in range(layers))
        self.norm = nn.LayerNorm(width)
        self.kind = nn.Linear(width, len(KINDS))
        self.sign = nn.Linear(width, 64)
        self.point = nn.Linear(width, 64)
        self.between = nn.Linear(width // _HEADS, 64)
        self.fit = nn.Sequential(nn.GELU(), nn.Linear(64, 64), nn.GELU(), nn.Linear(64, 3))

    def forward(self, spots: Tensor, places: Tensor, confidence: Tensor) -> tuple[Tensor, Tensor]:
        """Logits of each spot's kind, and of each sign's first point, vertex and last point."""
        offset = places[:, None] - places[:, :, None]
        distance = offset.norm(dim=-1, keepdim=True) + 0.01
        geometry = [offset * 4, offset / distance * 2, distance.log() + 1, distance * 4]
        bearings = self.bearing(torch.cat(geometry, -1))
        prior = (confidence + 1e-3).log()
        for layer in self.layers:
            spots = layer(spots, bearings, prior)
        spots = self.norm(spots)
        pairs = (
            self.sign(spots[:, MOST_POINTS:, None])
            + self.point(spots[:, None, :MOST_POINTS])
            + self.between(bearings[:, MOST_POINTS:, :MOST_POINTS])
        )
        return self.kind(spots), self.fit(pairs).mT * 3 + prior[:, None, None, :MOST_POINTS]
