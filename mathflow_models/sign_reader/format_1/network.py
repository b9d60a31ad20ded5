"""The whole network, from a picture to predictions of what is in it."""

from typing import NamedTuple

from torch import Tensor, nn
from torch.nn import functional

from mathflow_models.sign_reader.format_1 import MOST_LABELS, MOST_MARKS, MOST_POINTS
from mathflow_models.sign_reader.format_1.linking import Linker
from mathflow_models.sign_reader.format_1.reading import LabelReader, LetterReader
from mathflow_models.sign_reader.format_1.spotting import Spots, Spotter

POINT_SPOTS = slice(MOST_POINTS)
SIGN_SPOTS = slice(MOST_POINTS, None)
_LABEL_SPOTS = slice(MOST_POINTS, MOST_POINTS + MOST_LABELS)
_FAINTEST = 0.08


class Predictions(NamedTuple):
    """What the network makes of a batch of pictures. All but `spots` and `read` are logits.

    Each picture has a fixed number of spots: first those for points, then for labels, then for
    marks. Labels and marks together are its signs.
    """

    spots: Spots
    read: Tensor
    """Which spots were clear enough to be looked at."""
    kinds: Tensor
    letters: Tensor
    labels: Tensor
    pointers: Tensor
    """From each sign to its first point, its vertex and its last point."""


class Finder(nn.Module):
    """Detects spots, reads the letter or label at each, and links each sign to its points."""

    def __init__(self, width: int, layers: int) -> None:
        super().__init__()
        self.spotter = Spotter(width)
        self.linker = Linker(width, layers)
        self.letters = LetterReader()
        self.labels = LabelReader(width)

    def forward(self, ink: Tensor) -> Predictions:
        spots = self.spotter(ink)
        boxes = spots.boxes.detach()
        read = spots.confidence > _FAINTEST
        read[:, [0, MOST_POINTS]] = True  # Neither reader can take an empty batch.
        letters = self.letters(ink, boxes[:, POINT_SPOTS], read[:, POINT_SPOTS])
        labels, label_features = self.labels(ink, boxes[:, _LABEL_SPOTS], read[:, _LABEL_SPOTS])
        at_label_spots = functional.pad(label_features, (0, 0, MOST_POINTS, MOST_MARKS))
        features = spots.features + at_label_spots * 0.3
        kinds, pointers = self.linker(features, spots.places, spots.confidence)
        return Predictions(spots, read, kinds, letters, labels, pointers)
