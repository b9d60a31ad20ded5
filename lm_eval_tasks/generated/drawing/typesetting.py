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
    character: str
    font: Path
    size: int
    left: float
    right: float


@cache
def bundled(name: str) -> Path:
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
    """Variables and points are italic. A character that no font has is an error, not a box."""
    upright, italic, factor = FACES[face]
    text = text.replace("-", "−").replace("∽", "∼").replace("≌", "≅")
    words = {i for m in re.finditer("[A-Z]?[a-z]{3,}| of ", text) for i in range(*m.span())}
    glyphs: list[Glyph] = []
    left = 0.0
    for index, character in enumerate(text):
        slanted = character.isalpha() and index not in words
        for font, scaled in (
            (bundled(italic if slanted else upright), round(size * factor)),
            (bundled("DejaVuSans.ttf"), size),
            (_CHINESE, size),
        ):
            if character in _widths(font):
                width = _widths(font)[character] * scaled * (0.75 if character == " " else 1)
                glyphs.append(Glyph(character, font, scaled, left, left + width))
                left += width
                break
        else:
            raise LookupError(f"No bundled font has {character!r}, in the label {text!r}.")
    return glyphs
