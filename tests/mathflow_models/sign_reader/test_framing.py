"""Pictures as people save them look the same to the sign reader."""

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps

from mathflow_models.sign_reader import SIDE
from mathflow_models.sign_reader.framing import framed


def triangle(paper="white", ink="black"):
    picture = Image.new("RGB", (200, 120), paper)
    ImageDraw.Draw(picture).line([(10, 110), (190, 110), (60, 10), (10, 110)], ink, 3)
    return picture


@pytest.mark.parametrize(
    "variant",
    [
        ImageOps.expand(triangle(), (300, 20, 5, 150), "white"),
        triangle(paper=(225, 225, 225)),
        triangle(ink=(150, 150, 150)),
    ],
    ids=["wide margins", "grey paper", "faint ink"],
)
def test_margins_paper_and_faint_ink_make_no_difference(variant):
    clean, other = (np.asarray(framed(picture).picture, int) for picture in (triangle(), variant))
    assert abs(clean - other).max() < 6


def test_a_place_is_found_again():
    frame = framed(ImageOps.expand(triangle(), (300, 20, 5, 150), "white"))
    apex = frame.place(360.5 + 30.5j)
    assert frame.picture.getpixel((round(apex.real), round(apex.imag))) == (0, 0, 0)


@pytest.mark.parametrize("size", [(1, 1), (3000, 1), (2, 900)])
@pytest.mark.parametrize("colour", ["white", "black", "red"])
def test_a_blank_picture_of_any_shape_is_white(size, colour):
    picture = framed(Image.new("RGB", size, colour)).picture
    assert picture.size == (SIDE, SIDE) and picture.getcolors() == [(SIDE**2, (255, 255, 255))]
