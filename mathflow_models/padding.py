"""Fit a picture into a square without stretching it."""

import numpy as np
import PIL.Image


def paper_colour(picture: PIL.Image.Image) -> tuple[int, ...]:
    """The colour of a picture's background, judged by its rim."""
    grid = np.asarray(picture.resize((32, 32), PIL.Image.Resampling.NEAREST))
    rim = np.concatenate([grid[0], grid[-1], grid[:, 0], grid[:, -1]])
    return tuple(int(level) for level in np.median(rim, axis=0))


def squared(picture: PIL.Image.Image, side: int) -> PIL.Image.Image:
    """The picture as large as fits, in the middle of a square of its own background."""
    width, height = (max(1, round(length * side / max(picture.size))) for length in picture.size)
    sheet = PIL.Image.new("RGB", (side, side), paper_colour(picture))
    fitted = picture.resize((width, height), PIL.Image.Resampling.BILINEAR)
    sheet.paste(fitted, ((side - width) // 2, (side - height) // 2))
    return sheet
