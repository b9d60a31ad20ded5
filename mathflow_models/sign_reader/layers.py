"""The layers and operations that the network's parts share."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from mathflow_models.sign_reader import SIDE

_Size = int | tuple[int, int]


def convolution(
    inputs: int, outputs: int, stride: _Size = 1, kernel: _Size = 3, padding: _Size = 1
) -> nn.Module:
    """A convolution with batch normalisation and a ReLU."""
    layer = nn.Conv2d(inputs, outputs, kernel, stride, padding, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class Residual(nn.Module):
    """A convolution whose output is added to its input."""

    def __init__(self, width: int, kernel: _Size = 3, padding: _Size = 1) -> None:
        super().__init__()
        self.change = convolution(width, width, 1, kernel, padding)

    def forward(self, features: Tensor) -> Tensor:
        return features + self.change(features)


def perceptron(inputs: int, hidden: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.SiLU(), nn.Linear(hidden, outputs))


def probe(maps: Tensor, pictures: Tensor, places: Tensor) -> Tensor:
    """The channels of square maps at some places, which are complex numbers in pixels.

    Each row of `places`, whatever its shape, lies in the picture that `pictures` gives for it.
    """
    batch, channels, cells, _ = maps.shape
    # Rows belong to any picture, so the pictures are stacked into a single tall one.
    stacked = maps.transpose(0, 1).reshape(1, channels, batch * cells, cells)
    shares = (torch.view_as_real(places) / SIDE).clamp(0.5 / cells, 1 - 0.5 / cells).flatten(1, -2)
    down = (shares[..., 1] + pictures[:, None]) / batch
    grid = torch.stack([shares[..., 0], down], -1) * 2 - 1
    probed = functional.grid_sample(stacked, grid[None], align_corners=False)
    return probed[0].permute(1, 2, 0).reshape(*places.shape, channels)


def lattice(across: Tensor, down: Tensor) -> Tensor:
    """A table of complex numbers, with a row for each of `down`."""
    return across + down[:, None] * 1j


def ctc_loss(logits: Tensor, spellings: Tensor) -> Tensor:
    """Each row's CTC loss, which sums over all ways to lay its characters along the columns."""
    lengths = (spellings > 0).sum(1)
    if not len(logits):
        return logits.sum((1, 2))
    columns = torch.full_like(lengths, logits.shape[1])
    log_chances = logits.log_softmax(-1).transpose(0, 1)
    return functional.ctc_loss(
        log_chances, spellings.clamp(min=0), columns, lengths, reduction="none"
    )
