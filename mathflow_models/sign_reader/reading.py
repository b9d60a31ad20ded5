"""Read each sign from an upright crop, so that small or turned type is as legible as any."""

import torch
from torch import Tensor, nn

from mathflow_models.sign_reader import CHARACTERS, GLYPHS
from mathflow_models.sign_reader.layers import Residual, convolution, lattice, perceptron, probe
from mathflow_models.sign_reader.spotting import SPOT, Boxes

READING = 112
"""How many features describe what a sign looks like."""
_HEIGHT, _WIDTH = 24, 72


class CropReader(nn.Module):
    """Tells a sign's glyph, and spells it from the crop's columns in case it is a label."""

    def __init__(self) -> None:
        super().__init__()
        self.columns = nn.Sequential(
            convolution(3, 24, stride=2, kernel=4),
            convolution(24, 48, stride=2, kernel=4),
            Residual(48),
            convolution(48, 64, stride=(2, 1)),
            convolution(64, READING, padding=(0, 1)),
            Residual(READING, kernel=(1, 5), padding=(0, 2)),
        )
        self.character = nn.Linear(READING, len(CHARACTERS))
        self.glyph = perceptron(2 * READING + SPOT, 128, len(GLYPHS))

    def forward(
        self, ink: Tensor, pictures: Tensor, boxes: Boxes, features: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Logits of each sign's glyph and of its columns' characters, and how it looks."""
        columns = self.columns(_crops(ink, pictures, boxes))[:, :, 0].transpose(1, 2)
        middle = columns.shape[1] // 2
        look = columns.amax(1)
        seen = [look, columns[:, middle - 1 : middle + 1].mean(1), features]
        return self.glyph(torch.cat(seen, -1)), self.character(columns), look


def _crops(ink: Tensor, pictures: Tensor, boxes: Boxes) -> Tensor:
    """Each box with a margin, at one height. Only text that is too long for it is squeezed."""
    half_width, half_height = boxes.size.exp()[:, None, None].unbind(-1)
    reach_down = half_height * 1.35 + 1.5
    reach_across = half_width * 1.1 + half_height * 0.7 + 2
    grid = lattice(*(torch.linspace(-1, 1, n, device=ink.device) for n in (_WIDTH, _HEIGHT)))
    across = grid.real * torch.maximum(reach_across, reach_down * _WIDTH / _HEIGHT)
    offsets = torch.complex(across, grid.imag * reach_down) * (boxes.turn * 1j).exp()[:, None, None]
    crops = probe(ink, pictures, boxes.centre[:, None, None] + offsets)
    return (crops * (across.abs() < reach_across)[..., None]).permute(0, 3, 1, 2)
