"""Make any picture look alike to the network: trimmed, square, and dark on white."""

from typing import NamedTuple

from PIL import Image

from mathflow_models.sign_reader import SIDE

_MARGIN = 12
_FAINTEST_INK = 45  # How much darker than the paper it is, of 255.


class Framed(NamedTuple):
    """A picture as the network sees it, and where the original lies in it."""

    picture: Image.Image
    shift: complex
    scale: float

    def place(self, in_original: complex) -> complex:
        return in_original * self.scale + self.shift


def framed(picture: Image.Image) -> Framed:
    """The inked part of an RGB picture, as large as fits, in the middle of a white square."""
    import numpy as np

    samples = np.asarray(picture.resize((32, 32), Image.Resampling.NEAREST)).reshape(-1, 3)
    paper = np.sort(samples, axis=0)[-len(samples) // 8].astype(int)
    is_ink = [255 * (level < paper.mean() - _FAINTEST_INK) for level in range(256)]
    box = picture.convert("L").point(is_ink).getbbox() or (0, 0, *picture.size)
    width, height = box[2] - box[0], box[3] - box[1]
    scale = (SIDE - 2 * _MARGIN) / max(width, height)
    size = max(1, round(width * scale)), max(1, round(height * scale))
    fitted = picture.resize(size, Image.Resampling.BILINEAR, box)
    # Shrinking turns hairlines grey, so the contrast is stretched afterwards.
    darkest = min(int(np.asarray(fitted).min()), int(paper.min()) - _FAINTEST_INK)
    levels = (np.arange(256) - darkest) * 255 // (paper[:, None] - darkest)
    sheet = Image.new("RGB", (SIDE, SIDE), "white")
    corner = (SIDE - size[0]) // 2, (SIDE - size[1]) // 2
    sheet.paste(fitted.point(levels.clip(0, 255).ravel().tolist()), corner)
    return Framed(sheet, complex(*corner) - complex(*box[:2]) * scale, scale)
