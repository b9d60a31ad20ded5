"""How well and how fast the overlap check finds altered copies of pictures.

python benchmarks/picture_copies.py FOLDER_OF_PICTURES [--copies 100] [--sheet pairs.png]

The sheet shows the folder's own pictures that are taken for copies of each other, to be judged
by eye.
"""

import argparse
import io
import time
from itertools import cycle, islice
from pathlib import Path
from random import Random

import PIL.Image
from PIL import ImageOps

from mathflow_models.images import FileImage, paper_colour
from training.data.likeness import closest, is_copy, sketch
from training.data.overlap import CANDIDATES
from training.data.screening import pixel_key

Picture = PIL.Image.Image


def hue_turned(picture: Picture) -> Picture:
    hue, *rest = picture.convert("HSV").split()
    return PIL.Image.merge("HSV", (hue.point(lambda h: (h + 60) % 256), *rest)).convert("RGB")


def as_jpeg(picture: Picture) -> Picture:
    buffer = io.BytesIO()
    picture.save(buffer, "JPEG", quality=70)
    return PIL.Image.open(buffer)


CHANGES = {
    "a third of the size": lambda p: ImageOps.scale(p, 1 / 3),
    "twice the size": lambda p: ImageOps.scale(p, 2),
    "other hues": hue_turned,
    "grey": lambda p: p.convert("L"),
    "half the size, grey, JPEG": lambda p: as_jpeg(ImageOps.scale(p.convert("L"), 0.5)),
    "margins, then resized": lambda p: ImageOps.scale(ImageOps.expand(p, 30, paper_colour(p)), 0.7),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--copies", type=int, default=100)
    parser.add_argument("--sheet", type=Path)
    arguments = parser.parse_args()
    distinct = {}
    for image in map(FileImage.at, sorted(arguments.folder.iterdir())):
        picture = image.open()
        distinct[pixel_key(picture)] = image, sketch(picture)
    images, sketches = zip(*distinct.values(), strict=True)

    chosen = Random(0).sample(range(len(images)), arguments.copies)
    for name, change in CHANGES.items():
        copies = [change(images[n].open()).convert("RGB") for n in chosen]
        began = time.process_time()
        alike = closest(list(map(sketch, copies)), sketches, CANDIDATES)
        found = sum(
            n in numbers and is_copy(copy, images[n].open())
            for n, copy, numbers in zip(chosen, copies, alike, strict=True)
        )
        each = (time.process_time() - began) / len(chosen)
        print(f"{name}: {found} of {len(chosen)} found, {1000 * each:.0f} ms each")

    alike = closest(sketches, sketches, CANDIDATES)
    pairs = [(images[n], images[m]) for n, numbers in enumerate(alike) for m in numbers if n < m]
    same = [pair for pair in pairs if is_copy(pair[0].open(), pair[1].open())]
    print(f"{len(images):,} distinct pictures: {len(pairs)} pairs alike, {len(same)} confirmed")
    if arguments.sheet:
        sheet = PIL.Image.new("RGB", (2000, 200 * (len(same) // 5 + 1)), "grey")
        for n, image in enumerate(image for pair in same for image in pair):
            sheet.paste(image.open(196), (n % 10 * 200, n // 10 * 200))
        sheet.save(arguments.sheet)

    began = time.process_time()
    closest(list(islice(cycle(sketches), 5000)), islice(cycle(sketches), 50000), CANDIDATES)
    print(f"Searching 50,000 sketches for 5,000: {time.process_time() - began:.1f} s")


if __name__ == "__main__":
    main()
