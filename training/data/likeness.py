"""Recognise a picture that was resized, recoloured or given other margins."""

import math
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import islice

import numpy as np
import PIL.Image
from numpy.typing import NDArray
from PIL import ImageChops
from scipy import ndimage

from mathflow_models.images import paper_colour

_GRID = 16
_VIEWS = 2
_LARGEST = 512
_BLOCK = 256
_ALIKE = 0.9
# benchmarks/picture_copies.py shows what a change to these does.
_DETAIL = 256  # The longest side at which two pictures are compared.
_BLUR = 0.8
_PATCH = 7
_FADING = 3  # How many times lower a patch's variance may be in one of them.
_NOISE = 0.003
_SAME = 0.6  # The least correlation of any patch in a copy.


def sketch(picture: PIL.Image.Image) -> bytes:
    """Where the ink lies, on a coarse grid. Corpora store it, so a change needs a new format."""
    grids = (
        view.convert("F").resize((_GRID, _GRID), PIL.Image.Resampling.BILINEAR)
        for view in _views(picture)
    )
    levels = np.sqrt([np.asarray(grid) for grid in grids])
    return (levels * (255 / max(levels.max(), 1))).astype(np.uint8).tobytes()


def closest(wanted: Sequence[bytes], known: Iterable[bytes], most: int) -> list[list[int]]:
    """For each wanted sketch, the numbers of the known ones that look like it, the best first."""
    directions = _directions(wanted)
    unread = iter(known)
    start = 0
    scores = np.zeros((len(wanted), most), np.float32)
    numbers = np.zeros((len(wanted), most), np.int64)
    while block := list(islice(unread, _BLOCK)):
        found = (directions @ _directions(block).transpose(0, 2, 1)).max(axis=0)
        [rows] = np.nonzero(found.max(axis=1) >= scores[:, -1].clip(_ALIKE))
        places = np.tile(np.arange(start, start + len(block)), (len(rows), 1))
        start += len(block)
        pooled = np.hstack([scores[rows], found[rows]])
        best = np.argsort(-pooled, axis=1, kind="stable")[:, :most]
        scores[rows] = np.take_along_axis(pooled, best, 1)
        numbers[rows] = np.take_along_axis(np.hstack([numbers[rows], places]), best, 1)
    return [row[close].tolist() for row, close in zip(numbers, scores >= _ALIKE, strict=True)]


def is_copy(one: PIL.Image.Image, other: PIL.Image.Image) -> bool:
    """Whether two pictures show the same, patch by patch.

    Sketches cannot tell one triangle from the next, so here every small patch must agree.
    """
    return any(_agreement(*pair) >= _SAME for pair in zip(_views(one), _views(other), strict=True))


def _agreement(one: PIL.Image.Image, other: PIL.Image.Image) -> float:
    """The correlation of the worst patch, in which either's ink may be somewhat the fainter."""
    if not 0.95 < one.width * other.height / (one.height * other.width) < 1.05:
        return 0
    width, height = min(one.size, other.size)
    shrink = max(1, max(width, height) / _DETAIL)
    size = math.ceil(width / shrink), math.ceil(height / shrink)
    a, b = (
        ndimage.gaussian_filter(np.asarray(ink.convert("F").resize(size)), _BLUR)
        for ink in (one, other)
    )
    a, b = a / max(a.max(), 1), b / max(b.max(), 1)
    mean = partial(ndimage.uniform_filter, size=_PATCH)
    mean_a, mean_b = mean(a), mean(b)
    variance_a, variance_b = mean(a * a) - mean_a**2, mean(b * b) - mean_b**2
    covariance = mean(a * b) - mean_a * mean_b
    expected = np.maximum(
        np.sqrt(np.abs(variance_a * variance_b)), np.maximum(variance_a, variance_b) / _FADING
    )
    return float(((covariance + _NOISE) / (expected + _NOISE)).min())


def _directions(sketches: Sequence[bytes]) -> NDArray[np.float32]:
    """Sketches as centred unit vectors for each view, whose products are correlations."""
    levels = np.frombuffer(b"".join(sketches), np.uint8).reshape(-1, _VIEWS, _GRID**2)
    centred = levels.transpose(1, 0, 2).astype(np.float32, order="C")
    centred -= centred.mean(axis=2, keepdims=True)
    centred /= np.linalg.norm(centred, axis=2, keepdims=True).clip(1)
    return centred


def _views(picture: PIL.Image.Image) -> tuple[PIL.Image.Image, PIL.Image.Image]:
    """How far each pixel is from the paper's colour: all of them, and without the margins."""
    picture = picture.reduce(max(1, max(picture.size) // _LARGEST))
    paper = PIL.Image.new("RGB", picture.size, paper_colour(picture))
    red, green, blue = ImageChops.difference(picture, paper).split()
    ink = ImageChops.lighter(ImageChops.lighter(red, green), blue)
    faint = int(np.asarray(ink).max()) // 4
    inked = ink.point(lambda level: 255 if level > faint else 0)
    return ink, ink.crop(inked.getbbox())
