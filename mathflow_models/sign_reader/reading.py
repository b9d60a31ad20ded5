"""Read letters and labels from crops, so that small type is as legible as large."""

import torch
from torch import Tensor, nn

from mathflow_models.sign_reader import CHARACTERS, LETTERS
from mathflow_models.sign_reader.spotting import Residual, convolution, sample

_HEIGHT, _LABEL_WIDTH = 24, 96


class LetterReader(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            *(convolution(3, 16, 2, 4), convolution(16, 32)),
            *(convolution(32, 48, 2), convolution(48, 64, 2), nn.Flatten()),
            *(nn.Linear(64 * 9, 128), nn.GELU(), nn.Linear(128, len(LETTERS))),
        )

    def forward(self, ink: Tensor, boxes: Tensor, wanted: Tensor) -> Tensor:
        """Logits for the boxes that are wanted, and zeros for the rest."""
        squares = boxes[..., [0, 1, 3, 3]]
        return _spread(self.layers(_crops(ink, squares, _HEIGHT)[wanted]), wanted)


class LabelReader(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.columns = nn.Sequential(
            *(convolution(3, 16, 2, 4), convolution(16, 32, 2), convolution(32, 48, (2, 1))),
            *(convolution(48, 96, 1, 3, (0, 1)), Residual(96, (1, 5), (0, 2))),
        )
        self.character = nn.Linear(96, len(CHARACTERS))
        self.whole = nn.Linear(96, width)

    def forward(self, ink: Tensor, boxes: Tensor, wanted: Tensor) -> tuple[Tensor, Tensor]:
        """Logits for each column of each label, and what each label looks like as a whole."""
        columns = self.columns(_crops(ink, boxes, _LABEL_WIDTH)[wanted])[:, :, 0].transpose(1, 2)
        whole = self.whole(columns.amax(1))
        return _spread(self.character(columns), wanted), _spread(whole, wanted)


def ctc_loss(logits: Tensor, spellings: Tensor) -> Tensor:
    """Each row's CTC loss, which sums over all ways to lay its characters along the columns."""
    lengths = (spellings > 0).sum(1)
    if not len(logits):
        return logits.sum((1, 2))
    columns = torch.full_like(lengths, logits.shape[1])
    chances = logits.log_softmax(-1).transpose(0, 1)
    return nn.functional.ctc_loss(
        chances, spellings.clamp(min=0), columns, lengths, reduction="none"
    )


def _crops(ink: Tensor, boxes: Tensor, width: int) -> Tensor:
    """Each box with a margin, stretched to one size."""
    across, down = (torch.linspace(-1, 1, n, device=ink.device) for n in (width, _HEIGHT))
    half = boxes[..., None, 2:].exp()
    grid = torch.cartesian_prod(down, across).flip(-1) * (half + half[..., 1:] / 2)
    crops = sample(ink, boxes[..., None, :2] + grid)
    return crops.unflatten(2, (_HEIGHT, width)).permute(0, 1, 4, 2, 3)


def _spread(rows: Tensor, wanted: Tensor) -> Tensor:
    return rows.new_zeros(*wanted.shape, *rows.shape[1:]).index_put((wanted,), rows)
