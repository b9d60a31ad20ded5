"""Set a label as a mask of ink, in fonts that ship with Matplotlib."""

import re
import unicodedata
from functools import cache
from typing import Literal

from PIL import Image, ImageDraw, ImageFont

from lm_eval_tasks.generated.drawing.typesetting import bundled

Face = Literal["grotesque", "sans", "times", "thin"]
_FILES: dict[Face, tuple[str, str]] = {
    "grotesque": ("STIXGeneral.ttf", "STIXGeneral.ttf"),
    "sans": ("DejaVuSans.ttf", "DejaVuSans-Oblique.ttf"),
    "times": ("STIXGeneral.ttf", "STIXGeneralItalic.ttf"),
    "thin": ("cmr10.ttf", "cmr10.ttf"),
}
_CAPITAL, _BASELINE, _HEIGHT = 40, 52, 68


def set_label(text: str, face: Face, height: float, narrow: float) -> Image.Image:
    """`height` is that of a capital. Letters are italic, except in a unit."""
    unit = re.search(r"(?<=\d) [a-z]+\.?$", text)
    upright = unit.start() if unit else len(text)
    glyphs = [
        _glyph(character, face, character.isalpha() and index < upright)
        for index, character in enumerate(text.replace("-", "−"))
    ]
    mask, left = Image.new("L", (sum(width for _, width in glyphs) + 24, _HEIGHT)), 0
    for character, (glyph, width) in zip(text, glyphs, strict=True):
        mask.paste(255, (left, 0), glyph)
        left += width
        if character == "√":
            ImageDraw.Draw(mask).line((left + 8, 4, left + 40, 4), 255, 3)
    mask, scale = mask.crop(mask.getbbox()), height / _CAPITAL
    size = max(2, round(mask.width * scale * narrow)), max(2, round(mask.height * scale))
    return mask.resize(size, Image.Resampling.BILINEAR)


@cache
def _glyph(character: str, face: Face, italic: bool) -> tuple[Image.Image, int]:
    mask = Image.new("L", (96, _HEIGHT))
    pen = ImageDraw.Draw(mask)
    if character == "√":
        pen.line((8, 36, 15, 32, 25, 56, 42, 4), 255, 4)
        return mask, 34
    font = _font(_FILES[face][italic])
    if face == "grotesque" and character.isalnum():
        # STIX keeps its sans-serif alphabets among the mathematical symbols.
        name = unicodedata.name(character).replace("LATIN ", "").replace("LETTER ", "")
        character = unicodedata.lookup(f"MATHEMATICAL SANS-SERIF {'ITALIC ' * italic}{name}")
    pen.text((8, _BASELINE), character, 255, font, anchor="ls")
    return mask, round(font.getlength(character))


@cache
def _font(name: str) -> ImageFont.FreeTypeFont:
    font = ImageFont.truetype(bundled(name), 100, layout_engine=ImageFont.Layout.BASIC)
    return font.font_variant(size=100 * _CAPITAL / -font.getbbox("H", anchor="ls")[1])
