"""Set labels in fonts that ship with Matplotlib or with this package, never the system's.

Widths come from the fonts' own tables, so a layout does not depend on the FreeType version.
"""

import re
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

# Upright and italic files, and the factor that gives their capitals the same height.
FACES = {
    "sans": ("DejaVuSans.ttf", "DejaVuSans.ttf", 1.0),
    "oblique": ("DejaVuSans.ttf", "DejaVuSans-Oblique.ttf", 1.0),
    "serif": ("DejaVuSerif.ttf", "DejaVuSerif-Italic.ttf", 1.0),
    "times": ("STIXGeneral.ttf", "STIXGeneralItalic.ttf", 1.2),
}
_CHINESE = Path(__file__).parent / "fonts" / "chinese-subset.otf"


class Glyph(NamedTuple):
    """A character with its font, and where it begins and ends in its label."""

    character: str
    font: Path
    size: int
    left: float
    right: float


@cache
def bundled(name: str) -> Path:
    """The file of one of Matplotlib's fonts."""
    # Importing Matplotlib for its data folder would cost more than drawing ten problems.
    spec = find_spec("matplotlib")
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError("Diagrams use Matplotlib's fonts: pip install matplotlib")
    return Path(spec.origin).parent / "mpl-data" / "fonts" / "ttf" / name


@cache
def _widths(path: Path) -> dict[str, float]:
    from fontTools.ttLib import TTFont  # type: ignore[import-untyped]

    with TTFont(path, lazy=True) as font:
        metrics, em = font["hmtx"], font["head"].unitsPerEm
        return {chr(code): metrics[name][0] / em for code, name in font.getBestCmap().items()}


def typeset(text: str, face: str, size: int) -> list[Glyph]:
    """Lay a label's characters side by side. Variables and points are italic.

    A character that no font has is an error, so that no diagram shows an empty box.
    """
    upright, italic, factor = FACES[face]
    text = text.replace("-", "−").replace("∽", "∼").replace("≌", "≅")
    words = re.finditer("[A-Z]?[a-z]{3,}| of ", text)
    in_a_word = {index for word in words for index in range(*word.span())}
    glyphs: list[Glyph] = []
    left = 0.0
    for index, character in enumerate(text):
        slanted = character.isalpha() and index not in in_a_word
        fonts = [
            (bundled(italic if slanted else upright), round(size * factor)),
            (bundled("DejaVuSans.ttf"), size),
            (_CHINESE, size),
        ]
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
