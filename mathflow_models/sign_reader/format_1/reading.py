"""Read letters and labels from crops, so that small type is as legible as large."""

import torch
from torch import Tensor, nn

from mathflow_models.sign_reader.format_1 import CHARACTERS, LETTERS
from mathflow_models.sign_reader.format_1.spotting import sample
from mathflow_models.sign_reader.layers import Residual, convolution

_HEIGHT, _LABEL_WIDTH = 24, 96


class LetterReader(nn.Module):
    """Classifies the letter in a square crop around each point's box."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            convolution(3, 16, stride=2, kernel=4),
            convolution(16, 32),
            convolution(32, 48, stride=2),
            convolution(48, 64, stride=2),
            nn.Flatten(),
            nn.Linear(64 * 9, 128),
            nn.GELU(),
            nn.Linear(128, len(LETTERS)),
        )

    def forward(self, ink: Tensor, boxes: Tensor, wanted: Tensor) -> Tensor:
        """Logits for the boxes that are wanted, and zeros for the rest."""
        squares = boxes[..., [0, 1, 3, 3]]  # The height serves as the width too.
        return _scatter(self.layers(_crops(ink, squares, _HEIGHT)[wanted]), wanted)


class LabelReader(nn.Module):
    """Reads a label's characters from the columns of a wide crop."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.columns = nn.Sequential(
            convolution(3, 16, stride=2, kernel=4),
            convolution(16, 32, stride=2),
            convolution(32, 48, stride=(2, 1)),
            convolution(48, 96, padding=(0, 1)),
            Residual(96, kernel=(1, 5), padding=(0, 2)),
        )
        self.character = nn.Linear(96, len(CHARACTERS))
        self.whole = nn.Linear(96, width)

    def forward(self, ink: Tensor, boxes: Tensor, wanted: Tensor) -> tuple[Tensor, Tensor]:
        """Logits for each column of each label, and what each label looks like as a whole."""
        crops = _crops(ink, boxes, _LABEL_WIDTH)[wanted]
        columns = self.columns(crops)[:, :, 0].transpose(1, 2)
        whole = self.whole(columns.amax(1))
        return _scatter(self.character(columns), wanted), _scatter(whole, wanted)


def _crops(ink: Tensor, boxes: Tensor, width: int) -> Tensor:
    """Each box with a margin, stretched to one size."""
    across, down = (torch.linspace(-1, 1, n, device=ink.device) for n in (width, _HEIGHT))
    half = boxes[..., None, 2:].exp()
    grid = torch.cartesian_prod(down, across).flip(-1) * (half + half[..., 1:] / 2)
    crops = sample(ink, boxes[..., None, :2] + grid)
    return crops.unflatten(2, (_HEIGHT, width)).permute(0, 1, 4, 2, 3)


def _scatter(rows: Tensor, wanted: Tensor) -> Tensor:
    """Put the rows back where `wanted` is true, with zeros between them."""
    return rows.new_zeros(*wanted.shape, *rows.shape[1:]).index_put((wanted,), rows)
