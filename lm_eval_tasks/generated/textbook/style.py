"""The look of one diagram: that of Geometry3K's annotated textbook, or of any other publisher."""

from dataclasses import dataclass
from math import exp, log
from random import Random
from typing import Self

from lm_eval_tasks.generated.textbook.lettering import Typeface
from lm_eval_tasks.generated.textbook.page import Colour

_SHARE_ANNOTATED = 0.28
_WHITE: Colour = (255, 255, 255)
_PRINT_BLACK: Colour = (30, 26, 27)
_MAGENTA: Colour = (236, 20, 120)
# How often each face is used.
_TEXTBOOK_FACES = {"grotesque": 45, "humanist": 35, "oblique": 8, "modern sans": 6, "times": 6}
_FACES = {
    "times": 36,
    "modern": 20,
    "bold times": 11,
    "humanist": 10,
    "grotesque": 8,
    "serif": 4,
    "oblique": 4,
    "bold sans": 3,
    "modern sans": 2,
    "typewriter": 2,
}
# The textbook's fills, each with its outline.
_FILLS: list[tuple[Colour, Colour]] = [
    ((254, 226, 172), (205, 140, 35)),
    ((155, 192, 216), (0, 95, 150)),
    ((178, 212, 152), (60, 130, 55)),
    ((198, 174, 202), (105, 50, 120)),
    ((200, 200, 200), _PRINT_BLACK),
]


@dataclass(frozen=True)
class TextbookStyle:
    """The colours, sizes and typefaces of one diagram, whose figure is about 300 units wide."""

    paper: Colour
    line: Colour
    mark: Colour
    ink: Colour
    """Of text."""
    fill: Colour | None
    width: float
    text: float
    values: Typeface
    letters: Typeface | None
    """For the letters that are printed beside the points."""
    stamps: Typeface | None = None
    """For the blue letters that annotators put on top, each with a red dot."""

    @classmethod
    def draw(cls, rng: Random, largest_text: float = 36) -> Self:
        """Choose a style at random."""
        choose = cls._annotated if rng.random() < _SHARE_ANNOTATED else cls._published
        return choose(rng, largest_text)

    @classmethod
    def _annotated(cls, rng: Random, largest_text: float) -> Self:
        lines = [(0, 114, 188), (0, 92, 155), _PRINT_BLACK, (170, 40, 40)]
        [line] = rng.choices(lines, (60, 25, 13, 2))
        fill, line = rng.choice(_FILLS) if rng.random() < 0.17 else (None, line)
        largest_text = min(40, largest_text * 0.9)
        text = rng.triangular(8, largest_text, largest_text * 0.6)
        [face] = rng.choices(list(_TEXTBOOK_FACES), list(_TEXTBOOK_FACES.values()))
        typeface = Typeface(face, text, rng.uniform(0.9, 1.1), rng.choice((0, 0, 0.4, 0.8)))
        is_printed = rng.random() < 0.55
        stamps = Typeface(
            rng.choice(("modern", "modern", "times", "serif")),
            max(7.5, text * rng.uniform(0.5 if is_printed else 0.65, 1.35)),
            rng.uniform(0.65, 1),
            italic=False,
        )
        return cls(
            paper=(250, 246, 228) if rng.random() < 0.05 else _WHITE,
            line=line,
            mark=line if line == _PRINT_BLACK and rng.random() < 0.7 else _MAGENTA,
            ink=_PRINT_BLACK,
            fill=fill,
            width=text * rng.uniform(0.08, 0.17),
            text=text,
            values=typeface._replace(narrow=rng.uniform(0.72, 1), spacing=rng.uniform(0.5, 1.4)),
            letters=typeface._replace(italic=rng.random() < 0.9) if is_printed else None,
            stamps=stamps,
        )

    @classmethod
    def _published(cls, rng: Random, largest_text: float) -> Self:
        black = _grey(rng.choice((0, 0, rng.randint(0, 50))))
        [line] = rng.choices((black, _grey(rng.randint(60, 140)), _hue(rng, 0, 190)), (78, 10, 12))
        text = rng.triangular(6, largest_text, largest_text * 0.4)
        faces = rng.choices(list(_FACES), list(_FACES.values()), k=2)
        bold = rng.choice((0, 0, 0, 0.4, 0.8))
        letters = Typeface(faces[0], text, rng.uniform(0.85, 1.15), bold, rng.random() < 0.55)
        values = letters._replace(
            face=faces[rng.random() < 0.15],
            height=max(min(text, 7), text * rng.uniform(0.72, 1.1)),
            italic=rng.random() < 0.8,
            spacing=rng.uniform(0.4, 1.5),
            italic_units=rng.random() < 0.2,
        )
        return cls(
            paper=_hue(rng, 228, 255) if rng.random() < 0.05 else _WHITE,
            line=line,
            mark=_hue(rng, 0, 220) if rng.random() < 0.15 else line,
            ink=_hue(rng, 0, 150) if rng.random() < 0.06 else black,
            fill=_hue(rng, 170, 255) if rng.random() < 0.08 else None,
            width=min(text * 0.2, exp(rng.uniform(log(0.45), log(5.5)))),
            text=text,
            values=values,
            letters=letters,
        )


def shade(rng: Random) -> Colour:
    """A grey or a tint, on which black lines and text can still be seen."""
    return _grey(rng.randint(150, 235)) if rng.random() < 0.6 else _hue(rng, 140, 255)


def _grey(level: int) -> Colour:
    return level, level, level


def _hue(rng: Random, darkest: int, lightest: int) -> Colour:
    red, green, blue = (rng.randint(darkest, lightest) for _ in range(3))
    return red, green, blue
