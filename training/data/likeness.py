"""Recognise a picture that was resized, recoloured or given other margins."""

from collections.abc import Iterator, Sequence

import numpy as np
import PIL.Image
from numpy.typing import NDArray
from PIL import ImageChops

_GRID = 16
_VIEWS = 2
_LARGEST = 512
_BLOCK = 256


def paper_colour(picture: PIL.Image.Image) -> tuple[int, ...]:
    grid = np.asarray(picture.resize((32, 32), PIL.Image.Resampling.NEAREST))
    rim = np.concatenate([grid[0], grid[-1], grid[:, 0], grid[:, -1]])
    return tuple(int(level) for level in np.median(rim, axis=0))


def sketch(picture: PIL.Image.Image) -> bytes:
    """Where the ink lies, on a coarse grid. Corpora store it, so a change needs a new format."""
    grids = (
        view.convert("F").resize((_GRID, _GRID), PIL.Image.Resampling.BILINEAR)
        for view in _views(picture)
    )
    levels = np.sqrt([np.asarray(grid) for grid in grids])
    return (levels * (255 / max(levels.max(), 1))).astype(np.uint8).tobytes()


def resemblances(
    these: Sequence[bytes], those: Sequence[bytes], least: float
) -> Iterator[list[int]]:
    """For each of `these`, which of `those` correlate with it at `least`, the closest first."""
    others = _directions(those)
    for start in range(0, len(these), _BLOCK):
        block = _directions(these[start : start + _BLOCK])
        for row in (block @ others.transpose(0, 2, 1)).max(axis=0):
            [close] = np.nonzero(row >= least)
            yield close[np.argsort(-row[close], kind="stable")].tolist()


def _directions(sketches: Sequence[bytes]) -> NDArray[np.float32]:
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
    return ink, ink.crop(ink.point([0] * (faint + 1) + [255] * (255 - faint)).getbbox())
