"""The whole network, from a picture to the chances of what is in it."""

from typing import NamedTuple

from torch import Tensor, nn
from torch.nn import functional

from mathflow_models.sign_reader import MOST_LABELS, MOST_MARKS, MOST_POINTS
from mathflow_models.sign_reader.linking import Linker
from mathflow_models.sign_reader.reading import LabelReader, LetterReader
from mathflow_models.sign_reader.spotting import Spots, Spotter

POINT_SPOTS, SIGN_SPOTS = slice(MOST_POINTS), slice(MOST_POINTS, None)
LABEL_SPOTS = slice(MOST_POINTS, MOST_POINTS + MOST_LABELS)
_FAINTEST = 0.08


class Predictions(NamedTuple):
    """All but `spots` and `read` are logits."""

    spots: Spots
    read: Tensor
    """Which spots were clear enough to be looked at."""
    kinds: Tensor
    letters: Tensor
    labels: Tensor
    pointers: Tensor
    """From each sign to its first point, its vertex and its last point."""


class Finder(nn.Module):
    def __init__(self, width: int, layers: int) -> None:
        super().__init__()
        self.spotter, self.linker = Spotter(width), Linker(width, layers)
        self.letters, self.labels = LetterReader(), LabelReader(width)

    def forward(self, ink: Tensor) -> Predictions:
        spots = self.spotter(ink)
        boxes, read = spots.boxes.detach(), spots.confidence > _FAINTEST
        read[:, [0, MOST_POINTS]] = True  # Neither reader can take an empty batch.
        letters = self.letters(ink, boxes[:, POINT_SPOTS], read[:, POINT_SPOTS])
        labels, looks = self.labels(ink, boxes[:, LABEL_SPOTS], read[:, LABEL_SPOTS])
        features = spots.features + functional.pad(looks, (0, 0, MOST_POINTS, MOST_MARKS)) * 0.3
        kinds, pointers = self.linker(features, spots.places, spots.confidence)
        return Predictions(spots, read, kinds, letters, labels, pointers)
