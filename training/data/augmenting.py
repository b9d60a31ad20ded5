"""Change how a picture looks, and nothing that it says."""

import io
import math
from dataclasses import dataclass
from random import Random

import numpy as np
import PIL.Image
from PIL import ImageChops, ImageFilter

from mathflow_models.images import Image, paper_colour
from mathflow_models.support.hashing import digest
from training.data.samples import Sample

# In a smaller picture, a pixel more or less decides whether a digit can be read.
_ROOMY = 300
_TO_YIQ = np.array([[0.299, 0.587, 0.114], [0.596, -0.274, -0.322], [0.211, -0.523, 0.312]])


@dataclass(frozen=True, slots=True)
class AugmentedImage(Image):
    """An image that is altered each time it is opened. Its `digest` is the seed for that."""

    original: Image

    def open(self, max_side: int | None = None) -> PIL.Image.Image:
        picture = augment(self.original.open(), Random(self.digest))
        if max_side:
            picture.thumbnail((max_side, max_side), PIL.Image.Resampling.LANCZOS)
        return picture

    def read(self) -> bytes:
        buffer = io.BytesIO()
        self.open().save(buffer, "PNG")
        return buffer.getvalue()


def augmented(sample: Sample, seed: str) -> Sample:
    """The sample with each of its images augmented."""
    return sample.with_images(lambda image: AugmentedImage(digest([image.digest, seed]), image))


def augment(picture: PIL.Image.Image, rng: Random) -> PIL.Image.Image:
    """A copy of a picture with another shape, weight of line and colours."""
    roomy = max(picture.size) >= _ROOMY
    picture = _moved(picture, rng, rng.uniform(0.75, 1) if roomy else 1)
    chance = rng.random()
    if roomy and chance < 0.3:
        picture = _bolder(picture, rng.uniform(0.3, 0.8))
    elif roomy and chance < 0.5:
        picture = picture.filter(ImageFilter.BoxBlur(rng.uniform(0.2, 0.6)))
    return _recoloured(picture, rng)


def _moved(picture: PIL.Image.Image, rng: Random, scale: float) -> PIL.Image.Image:
    """The picture stretched, sheared and turned, on a sheet that holds all of its corners."""
    stretch = rng.uniform(0.94, 1.06)
    # Real diagrams are upright, so half the draws stay so.
    tilted = rng.random() < 0.5
    shear, turn = rng.uniform(-0.05, 0.05), rng.uniform(-3, 3)
    if not tilted:
        shear = turn = 0
    forward = scale * _rotation(turn) @ [[stretch, shear], [0, 1 / stretch]]
    right, bottom = picture.size
    corners = forward @ [[0, right, 0, right], [0, 0, bottom, bottom]]
    low, extent = corners.min(axis=1), np.ptp(corners, axis=1)
    before, after = (2 + extent * [rng.uniform(0, 0.04), rng.uniform(0, 0.04)] for _ in range(2))
    width, height = map(math.ceil, before + extent + after)
    back = np.linalg.inv(forward)
    return picture.transform(
        (width, height),
        PIL.Image.Transform.AFFINE,
        np.column_stack([back, back @ (low - before)]).ravel().tolist(),
        PIL.Image.Resampling.BILINEAR,
        fillcolor=paper_colour(picture),
    )


def _bolder(picture: PIL.Image.Image, amount: float) -> PIL.Image.Image:
    """Ink spreads by up to a pixel. Only the margin wraps round."""
    inkier = ImageChops.darker if sum(paper_colour(picture)) > 384 else ImageChops.lighter
    return PIL.Image.blend(picture, inkier(picture, ImageChops.offset(picture, 1, 1)), amount)


def _recoloured(picture: PIL.Image.Image, rng: Random) -> PIL.Image.Image:
    """Hues turn at an even brightness, so that what stood out from the paper still does."""
    colours = np.eye(3)
    saturation = 0 if rng.random() < 0.2 else rng.uniform(0.6, 1.1)
    colours[1:, 1:] = saturation * _rotation(rng.choice([0, rng.uniform(-180, 180)]))
    tinted = rng.random() < 0.3
    tint = np.array([[rng.uniform(0, 0.1)] for _ in range(3)])
    white = 1 - tint if tinted else np.ones((3, 1))
    black = np.full((3, 1), rng.choice([0, rng.uniform(0, 0.2)]))
    mixing = (white - black) * (np.linalg.inv(_TO_YIQ) @ colours @ _TO_YIQ)
    return picture.convert("RGB", tuple(np.hstack([mixing, 255 * black]).ravel().tolist()))


def _rotation(degrees: float) -> np.ndarray:
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return np.array([[cos, -sin], [sin, cos]])
