"""Set a label as a mask of ink, in fonts that ship with Matplotlib or Pillow."""

import re
import unicodedata
from functools import cache
from typing import Any, NamedTuple

from PIL import Image, ImageDraw, ImageFont

from lm_eval_tasks.generated.drawing import bundled

_STIX = "STIXGeneral.ttf"
_PILLOW = ""  # Pillow's own font, which has no file.
# The upright and the italic file. Without an italic one, the upright letters are slanted.
_FILES = {
    "grotesque": (_PILLOW, None),
    "humanist": (_STIX, None),
    "sans": ("DejaVuSans.ttf", "DejaVuSans-Oblique.ttf"),
    "modern sans": ("cmss10.ttf", None),
    "times": (_STIX, "STIXGeneralItalic.ttf"),
    "modern": ("cmr10.ttf", "cmti10.ttf"),
    "serif": ("DejaVuSerif.ttf", "DejaVuSerif-Italic.ttf"),
}
# Glyphs are set at this size, in pixels, and whole labels are then scaled.
_CAPITAL = 40
_BASELINE = 52
_HEIGHT = 68
_INDENT = 8
_SLANT = 0.21


class Typeface(NamedTuple):
    """How labels are set: a font, its size, and its distortions."""

    face: str
    height: float
    """Of a capital."""
    narrow: float = 1
    bold: float = 0
    italic: bool = True
    spacing: float = 1
    """How wide a space is."""


def set_label(text: str, typeface: Typeface) -> Image.Image:
    """A label as a mask of ink. Digits and units are always upright."""
    unit = re.search(r"(?<=\d) [a-z]+\.?$", text)
    unit_start = unit.start() if unit else len(text)
    mask = Image.new("L", (60 * len(text) + 40, _HEIGHT))
    left = 0
    for index, character in enumerate(text.replace("-", "−")):
        italic = typeface.italic and character.isalpha() and index < unit_start
        glyph, width = _glyph(character, typeface.face, italic, typeface.bold)
        mask.paste(255, (left, 0), glyph)
        left += round(width * typeface.spacing) if character == " " else width
        if character == "√":
            ImageDraw.Draw(mask).line((left + _INDENT, 4, left + 40, 4), 255, 3)
    mask = mask.crop(mask.getbbox())
    scale = typeface.height / _CAPITAL
    size = max(2, round(mask.width * scale * typeface.narrow)), max(2, round(mask.height * scale))
    return mask.resize(size, Image.Resampling.BILINEAR)


@cache
def _glyph(character: str, face: str, italic: bool, bold: float) -> tuple[Image.Image, int]:
    """A character's mask, at the size `_CAPITAL`, and its width."""
    mask = Image.new("L", (96, _HEIGHT))
    pen = ImageDraw.Draw(mask)
    if character == "√":
        pen.line((8, 36, 15, 32, 25, 56, 42, 4), 255, 4)
        return mask, 34
    upright, slanted = _FILES[face]
    file = slanted if italic and slanted else upright
    font = _font(file if character.isascii() else _STIX)
    if face == "humanist" and character.isalnum():
        # STIX keeps its sans-serif alphabet among the mathematical symbols.
        name = unicodedata.name(character).replace("LATIN ", "").replace("LETTER ", "")
        character = unicodedata.lookup(f"MATHEMATICAL SANS-SERIF {name}")
    pen.text((_INDENT, _BASELINE), character, 255, font, "ls", stroke_width=bold)
    if italic and not slanted:
        shear = 1, _SLANT, -_SLANT * (_BASELINE - 10), 0, 1, 0
        mask = mask.transform(mask.size, Image.Transform.AFFINE, shear, Image.Resampling.BILINEAR)
    return mask, round(font.getlength(character) + bold)


@cache
def _font(name: str) -> Any:
    font: Any = ImageFont.truetype(bundled(name), 100) if name else ImageFont.load_default(100)
    size = 100 * _CAPITAL / -font.getbbox("H", anchor="ls")[1]
    return font.font_variant(size=size, layout_engine=ImageFont.Layout.BASIC)
