"""Turn a page into a picture as it reaches a benchmark: crisp, or as a small and poor scan."""

from io import BytesIO
from random import Random
from typing import NamedTuple

from PIL import Image, ImageChops, ImageFilter

from lm_eval_tasks.generated.textbook.lettering import Typeface, set_label
from lm_eval_tasks.generated.textbook.page import Page

_SHARE_OF_SCANS = 0.3
_LEGIBLE = 8  # The least height of text, in pixels.
_LARGEST = 640


class Print(NamedTuple):
    """A picture of a page, and where the page lies in it."""

    picture: Image.Image
    origin: complex
    scale: float

    def place(self, on_page: complex) -> complex:
        return (on_page - self.origin) * self.scale


def print_page(page: Page, rng: Random) -> Print:
    """Paint a page with margins, a resolution and faults that are chosen at random."""
    low, high = page.bounds()
    widest = rng.choice((4, 12, 26, 26, 90))
    before, after = (complex(rng.uniform(2, widest), rng.uniform(2, widest)) for _ in range(2))
    extent = high - low + before + after
    side = max((high - low).real, (high - low).imag, 1)
    text = page.text_height() or side / 15
    is_scan = rng.random() < _SHARE_OF_SCANS
    scale = rng.uniform(_LEGIBLE, 15) / text if is_scan else rng.uniform(280, 480) / side
    scale = min(max(scale, _LEGIBLE / text, 64 / side), _LARGEST / side)
    is_small = side * scale < 260
    oversample = rng.choice((1, 2, 3, 3)) if is_small else rng.choice((1, 2, 2, 2, 2, 2))
    picture = page.paint(low - before, extent, scale, oversample)
    if is_scan:
        picture = _scanned(picture, rng)
    if rng.random() < (0.4 if is_small else 0.08):
        stored = BytesIO()
        picture.save(stored, "JPEG", quality=rng.randint(35, 90))
        picture = Image.open(stored).convert("RGB")
    return Print(picture, low - before, scale)


def _scanned(picture: Image.Image, rng: Random) -> Image.Image:
    """The picture with ink that has spread or faded, and perhaps with specks and a watermark."""
    if rng.random() < 0.3:
        picture = picture.filter(ImageFilter.BoxBlur(rng.uniform(0.1, 0.45)))
    gamma = rng.choice((1, rng.uniform(0.75, 2.4)))
    picture = picture.point([round(255 * (level / 255) ** gamma) for level in range(256)] * 3)
    if rng.random() < 0.2:
        name = "".join(rng.choices("aeioucjmnstxy", k=rng.randint(4, 7))).capitalize() + ".com"
        mark = set_label(name, Typeface("sans", 1, italic=False)).mask
        mark.thumbnail((max(8, round(picture.width * rng.uniform(0.3, 0.7))), picture.height))
        sheet = Image.new("RGB", picture.size, "white")
        corner = rng.randrange(picture.width // 2 + 1), rng.randrange(picture.height)
        sheet.paste((rng.randint(215, 250),) * 3, corner, mark)
        picture = ImageChops.multiply(picture, sheet)
    if rng.random() < 0.2:
        grain = Image.frombytes("L", picture.size, rng.randbytes(picture.width * picture.height))
        strength, speck = rng.uniform(0, 0.1), rng.choice((0, 0, 60))
        levels = [255 - round(strength * level) - speck * (level > 253) for level in range(256)]
        picture = ImageChops.multiply(picture, grain.point(levels).convert("RGB"))
    return picture
