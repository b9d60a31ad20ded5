"""Set labels in fonts that ship with Matplotlib, Pillow or this package, never the system's.

Widths come from the fonts' own tables, so a layout does not depend on the FreeType version.
"""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from PIL import ImageDraw

_PILLOWS = "Aileron"  # Pillow's own font, which has no file.
_CHINESE = "chinese-subset.otf"
_STIX = "STIXGeneral.ttf"


class Face(NamedTuple):
    """The fonts for upright and for italic characters."""

    upright: str
    italic: str
    factor: float = 1.0
    """Gives the capitals of all faces about the same height."""
    alphabets: tuple[str, str] | None = None
    """STIX keeps its sans-serif type among Unicode's mathematical alphabets."""


FACES = {
    "sans": Face("DejaVuSans.ttf", "DejaVuSans.ttf"),
    "oblique": Face("DejaVuSans.ttf", "DejaVuSans-Oblique.ttf"),
    "bold sans": Face("DejaVuSans-Bold.ttf", "DejaVuSans-BoldOblique.ttf"),
    "serif": Face("DejaVuSerif.ttf", "DejaVuSerif-Italic.ttf"),
    "times": Face(_STIX, "STIXGeneralItalic.ttf", 1.2),
    "bold times": Face("STIXGeneralBol.ttf", "STIXGeneralBolIta.ttf", 1.1),
    "modern": Face("cmr10.ttf", "cmmi10.ttf", 1.07),
    "modern sans": Face("cmss10.ttf", "cmss10.ttf", 1.05),
    "typewriter": Face("DejaVuSansMono.ttf", "DejaVuSansMono-Oblique.ttf"),
    "grotesque": Face(_PILLOWS, _PILLOWS, 1.05),
    "humanist": Face(_STIX, "STIXGeneralItalic.ttf", 1.1, ("SANS-SERIF", "SANS-SERIF ITALIC")),
}


class Glyph(NamedTuple):
    """A character with its font, and where it begins and ends in its label."""

    character: str
    font: str
    size: int
    left: float
    right: float


def typeset(text: str, face: str, size: int, *, italics: bool = True) -> list[Glyph]:
    """Lay a label's characters side by side. With `italics`, variables and points are italic.

    A character that no font has is an error, so that no diagram shows an empty box.
    """
    upright, italic, factor, alphabets = FACES[face]
    text = text.replace("-", "−").replace("∽", "∼").replace("≌", "≅")
    words = re.finditer("[A-Z]?[a-z]{3,}| of ", text)
    in_a_word = {index for word in words for index in range(*word.span())}
    glyphs: list[Glyph] = []
    left = 0.0
    for index, plain in enumerate(text):
        slanted = italics and plain.isalpha() and index not in in_a_word
        character = _in_alphabet(plain, alphabets[slanted]) if alphabets else plain
        own = italic if slanted else upright
        if own.startswith("cm") and not character.isascii():  # TeX's fonts have their own codes.
            own = "STIXGeneralItalic.ttf" if slanted else _STIX
        fonts = [(own, round(size * factor)), ("DejaVuSans.ttf", size), (_CHINESE, size)]
        usable = next(((font, em) for font, em in fonts if character in _widths(font)), None)
        if usable is None:
            raise LookupError(f"No bundled font has {character!r}, in the label {text!r}.")
        font, em = usable
        width = _widths(font)[character] * em
        if character == " ":
            width *= 0.75
        glyphs.append(Glyph(character, font, em, left, left + width))
        left += width
    return glyphs


def write(
    pen: "ImageDraw.ImageDraw",
    glyphs: Sequence[Glyph],
    start: tuple[float, int],
    ink: str | int,
    bold: float = 0,
) -> None:
    """Write glyphs from the left end of their baseline. `bold` spreads the ink by that much."""
    left, baseline = start
    for glyph in glyphs:
        font = _font(glyph.font, glyph.size)
        place = left + glyph.left, baseline
        pen.text(place, glyph.character, ink, font, anchor="ls", stroke_width=bold)
    # A font's radical sign has no bar over its number.
    for match in re.finditer(r"√\d+", "".join(glyph.character for glyph in glyphs)):
        sign, last = glyphs[match.start()], glyphs[match.end() - 1]
        top = baseline + _font(sign.font, sign.size).getbbox("√", anchor="ls")[1]
        bar = [(left + sign.right - 1, top), (left + last.right, top)]
        pen.line(bar, ink, max(1, sign.size // 24))


def _in_alphabet(character: str, alphabet: str) -> str:
    if not (character.isascii() and character.isalnum()):
        return character
    name = unicodedata.name(character).replace("LATIN ", "").replace("LETTER ", "")
    return unicodedata.lookup(f"MATHEMATICAL {alphabet} {name}")


@cache
def _font_file(name: str) -> bytes:
    if name == _PILLOWS:
        from PIL import ImageFont

        default: Any = ImageFont.load_default(10)
        return bytes(default.font_bytes)
    if name == _CHINESE:
        return (Path(__file__).parent / "fonts" / name).read_bytes()
    # Importing Matplotlib for its data folder would cost more than drawing ten problems.
    spec = find_spec("matplotlib")
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError("Diagrams use Matplotlib's fonts: pip install matplotlib")
    return (Path(spec.origin).parent / "mpl-data" / "fonts" / "ttf" / name).read_bytes()


@cache
def _widths(name: str) -> dict[str, float]:
    from fontTools.ttLib import TTFont  # type: ignore[import-untyped]

    with TTFont(BytesIO(_font_file(name)), lazy=True) as font:
        # The units to the em. Parsing the whole header would warn of the dates in TeX's fonts.
        em = int.from_bytes(font.getTableData("head")[18:20])
        metrics = font["hmtx"]
        return {chr(code): metrics[glyph][0] / em for code, glyph in font.getBestCmap().items()}


@cache
def _font(name: str, size: int) -> Any:
    from PIL import ImageFont

    return ImageFont.truetype(BytesIO(_font_file(name)), size, layout_engine=ImageFont.Layout.BASIC)
