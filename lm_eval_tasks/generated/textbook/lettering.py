"""Set a label as a mask of ink, which can then be printed at any size."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from PIL import Image, ImageDraw

from lm_eval_tasks.generated.drawing.typesetting import FACES, Glyph, typeset, write

# Masks are set at this size, in pixels.
_EM, _CAPITAL = 44, 32
_BASELINE, _HEIGHT = 54, 84
_INDENT = 14
_SLANT = 0.21
# A stacked fraction, a subscript, a unit, a space, or a run of anything else.
_UNIT = r"(?:(?<=\d)|(?<= )|(?<=\}))(?:[cmdk]?m|in\.?|ft|yd|mi)[²³]?$"
_PIECE = re.compile(rf"\{{(\w+)/(\w+)\}}|_(\w+)|({_UNIT})|( )|((?:(?!{_UNIT})[^{{_ ])+)")


class Typeface(NamedTuple):
    """How labels are set: a face, its size, and its distortions."""

    face: str
    height: float
    """Of a capital."""
    narrow: float = 1
    bold: float = 0
    italic: bool = True
    spacing: float = 1
    """How wide a space is."""
    italic_units: bool = False


class Lettering(NamedTuple):
    """A label's ink, and half of the width and height at which it is to be printed."""

    mask: Image.Image
    half: complex


def set_label(text: str, typeface: Typeface) -> Lettering:
    """Set a label, in which `{1/2}` is a stacked fraction and `_1` a subscript."""
    spacing = typeface.spacing if " " in text else 1
    mask = _mask(text, typeface._replace(height=0, narrow=1, spacing=spacing))
    size = complex(mask.width * typeface.narrow, mask.height)
    return Lettering(mask, size * typeface.height / _CAPITAL / 2)


@lru_cache(maxsize=8192)
def _mask(text: str, typeface: Typeface) -> Image.Image:
    mask = Image.new("L", (50 * len(text) + 2 * _INDENT, _HEIGHT))
    pen = ImageDraw.Draw(mask)
    left: float = _INDENT

    def put(run: str, em: int, baseline: int, italic: bool, start: float) -> float:
        """Write a run of characters, and return where it ends."""
        glyphs = typeset(run, typeface.face, em, italics=italic)
        face = FACES[typeface.face]
        lacks_italics = italic and face.italic == face.upright
        slanted = [glyph for glyph in glyphs if lacks_italics and glyph.character.isalpha()]
        if slanted:
            _write_slanted(mask, slanted, (start, baseline), typeface.bold)
        upright = [glyph for glyph in glyphs if glyph not in slanted]
        write(pen, upright, (start, baseline), 255, typeface.bold)
        return start + glyphs[-1].right + typeface.bold

    for above, below, subscript, unit, space, run in _PIECE.findall(text):
        if above:
            ends = [put(part, 34, y, False, left + 3) for part, y in ((above, 36), (below, 74))]
            pen.line((left + 1, 43, max(ends) + 2, 43), 255, 2)
            left = max(ends) + 4
        elif subscript:
            left = put(subscript, 28, _BASELINE + 8, False, left)
        elif space:
            left += 10 * typeface.spacing
        else:
            italic = typeface.italic_units if unit else typeface.italic
            left = put(unit or run, _EM, _BASELINE, italic, left)
    return mask.crop(mask.getbbox())


def _write_slanted(
    mask: Image.Image, glyphs: Sequence[Glyph], start: tuple[float, int], bold: float
) -> None:
    """Make italics for a face that has none."""
    upright = Image.new("L", mask.size)
    write(ImageDraw.Draw(upright), glyphs, start, 255, bold)
    shear = 1, _SLANT, -_SLANT * (start[1] - 8), 0, 1, 0
    slanted = upright.transform(mask.size, Image.Transform.AFFINE, shear, Image.Resampling.BILINEAR)
    mask.paste(255, mask=slanted)
