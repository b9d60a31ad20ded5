"""Fields of colour with objects and grain, which stand in for photographs, and plain noise."""

from random import Random

from PIL import Image, ImageDraw


def photograph(rng: Random) -> Image.Image:
    size = rng.randint(160, 400), rng.randint(160, 400)
    picture = _noise(rng, size, rng.randint(2, 8))
    pen = ImageDraw.Draw(picture)
    for _ in range(rng.randint(0, 25)):
        x, y = rng.randrange(size[0]), rng.randrange(size[1])
        box = x, y, x + rng.randint(5, 120), y + rng.randint(5, 120)
        rng.choice((pen.ellipse, pen.rectangle, pen.line))(box, tuple(rng.randbytes(3)))
    grain = _noise(rng, size, rng.choice((20, 60, 160)))
    picture = Image.blend(picture, grain, rng.choice((0.1, 0.2, 0.3, 0.9)))
    # Photographs are duller than random colours are.
    return Image.blend(picture, picture.convert("L").convert("RGB"), rng.uniform(0.2, 1))


def _noise(rng: Random, size: tuple[int, int], cells: int) -> Image.Image:
    coarse = Image.frombytes("RGB", (cells, cells), rng.randbytes(3 * cells * cells))
    return coarse.resize(size, Image.Resampling.BILINEAR)
