"""What a label says: a number, a fraction, a radical, a variable or an expression."""

import re
from random import Random
from typing import NamedTuple

from mathflow_models.sign_reader.statements import spelling_of

_UNITS = {"cm": 9, "m": 4, "in.": 1.5, "ft": 1.5, "mm": 1, "yd": 0.5, "km": 1, "dm": 1, "mi": 0.3}
# With the degree sign. Taking it from "2x+3°" leaves "2x".
_CONSTANT_TERM = re.compile(r"°|[+-]\d+\b|^\d+(\+|(?=-))")
_GREEK = "αβθγ"


class ValueText(NamedTuple):
    """A label's text as the diagram shows it, and as the sign reader spells it."""

    shown: str
    spelling: str


def can_be_equal(one: str, other: str) -> bool:
    """Whether some value of a variable makes two spellings agree."""
    terms = {_CONSTANT_TERM.sub("", text) for text in (one, other)}
    return len(terms) == 2 and any(re.search("[a-z]", term) for term in terms)


class ValueChooser:
    """Chooses the values of one diagram. They share a manner, as a textbook's do."""

    def __init__(self, rng: Random, is_algebra_course: bool) -> None:
        self._rng = rng
        # The chances that a label is an expression, or else a lone unknown.
        weights = (55, 17, 28) if is_algebra_course else (86, 8, 6)
        self._expressions = rng.choices((0.0, 0.5, 0.95), weights)[0]
        self._unknowns = 0.0 if self._expressions > 0.9 else rng.choice((0, 0, 0.3, 0.6))
        self._unit = ""
        if not self._expressions and rng.random() < (0.2 if is_algebra_course else 0.42):
            space = " " if is_algebra_course or rng.random() < 0.4 else ""
            self._unit = space + rng.choices(list(_UNITS), list(_UNITS.values()))[0]
        self._scale = rng.choice((5, 9, 9, 14, 14, 22, 22, 35, 70, rng.choice((100, 300, 2500))))
        seldom = [0.0] * 7 + [0.55]
        self._decimals = rng.choice([*seldom, 0.6])
        self._radicals = rng.choice(seldom) * (1 if is_algebra_course else 0.6)
        self._fractions = rng.choice(seldom) / 2
        rare = rng.sample("abcdfhknpqrstuvwy", 4)
        weights_of_names = (72, 10, 9, 9) if is_algebra_course else (40, 25, 5, 30)
        self._variables = rng.choices(("xyzw", "abcd", "yxzw", rare), weights_of_names)[0]
        self._unused = list(self._variables)
        self._greek = list(_GREEK) if not is_algebra_course and rng.random() < 0.12 else []
        self._has_bare_angles = not is_algebra_course and rng.random() < 0.6

    def length(self, drawn: float) -> ValueText:
        """A value for a side that is this share of the figure's size. It is not to scale."""
        rng = self._rng
        size = drawn * self._scale * rng.uniform(0.7, 1.4)
        if text := self._algebra(12):
            unit = f" {self._unit.strip()}" if self._unit and rng.random() < 0.6 else ""
            return ValueText(text + unit, spelling_of(text))
        if rng.random() < self._fractions:
            below = rng.choice((2, 2, 3, 4, 5, 8))
            whole = rng.choice(("", str(rng.randint(1, 12))))
            fraction = f"{rng.randint(1, below - 1 if whole else 9)}/{below}"
            spelling = f"{whole}+{fraction}" if whole else fraction
            return ValueText(f"{whole}{{{fraction}}}{self._unit}", spelling)
        if rng.random() < self._radicals:
            factor = rng.choice(("", rng.randint(2, 6), rng.randint(2, 18)))
            text = f"{factor}√{rng.choice((2, 2, 2, 3, 3, 3, 5, 6, 7, rng.randint(10, 15)))}"
        elif rng.random() < self._decimals:
            text = (
                f"{int(size)}.{rng.choice((5, *rng.sample(range(1, 10), 2), rng.randint(11, 99)))}"
            )
        else:
            text = str(max(1, round(size)))
        return ValueText(text + self._unit, text)

    def angle(self, drawn: float) -> ValueText:
        """A value for an angle that is drawn with this many degrees. A number is near that."""
        rng = self._rng
        if self._greek and rng.random() < 0.7:
            greek = f"{rng.choice(('', '', '', rng.randint(2, 5)))}{self._greek.pop(0)}"
            return ValueText(greek, greek)
        if text := self._algebra(60):
            if self._has_bare_angles:
                return ValueText(text, spelling_of(text))
            if " " in text or (len(text) > 1 and rng.random() < 0.4):
                text = f"({text})"
            return ValueText(f"{text}°", spelling_of(f"{text}°"))
        step = rng.choice((1, 1, 1, 5, 15))
        size = max(step, round((drawn + rng.uniform(-5, 5)) / step) * step)
        if size % 90 == 0:  # It would state a right angle or a straight line.
            size += rng.choice((-4, -2, 2, 5))
        text = f"{size}.{rng.randint(1, 9)}°" if rng.random() < self._decimals / 4 else f"{size}°"
        return ValueText(text, text)

    def _algebra(self, largest: int) -> str | None:
        """An expression or an unknown, or None if this label is to be a number."""
        rng = self._rng
        if rng.random() < self._expressions:
            factor = rng.choice(
                ("", "", "", 2, 2, 2, 3, 3, 4, 4, 5, 6, 7, 8, 9, rng.randint(10, 20))
            )
            term = f"{factor}{rng.choice(self._variables[: rng.choice((1, 2, 2))])}"
            number = rng.randint(1, rng.choice((9, largest, 2 * largest)))
            forms = (
                f"{term} + {number}",
                f"{term} - {number}",
                term,
                f"{number} - {term}",
                f"{number} + {term}",
            )
            return rng.choices(forms, (42, 35, 20, 3, 2))[0]
        if self._unused and rng.random() < self._unknowns:
            return self._unused.pop(0)
        return None
