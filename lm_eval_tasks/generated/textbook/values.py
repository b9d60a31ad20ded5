"""What a label says: a number, a radical, a variable or an expression."""

import re
from random import Random
from typing import NamedTuple

_UNITS = ("cm", "m", "in.", "ft", "mm", "yd", "km")
# With the brackets and the degree sign. Taking it from "(2x + 3)°" leaves "2x".
_CONSTANT_TERM = re.compile(r"[()°]| [+-] \d+\b|^\(?\d+ (\+ |(?=-))")


class ValueText(NamedTuple):
    """A label's text, as the diagram shows it and as a fact states it."""

    shown: str
    stated: str
    """Without the unit, as a fact has it."""


def can_be_equal(one: str, other: str) -> bool:
    """Whether some value of a variable makes two labels agree."""
    terms = {_CONSTANT_TERM.sub("", text) for text in (one, other)}
    return len(terms) == 2 and any(re.search("[a-z]", term) for term in terms)


class ValueChooser:
    """Chooses the values of one diagram. They share a manner, as a textbook's do."""

    def __init__(self, rng: Random) -> None:
        self._rng = rng
        # The chances that a label is an expression, or else a lone unknown.
        self._expressions = rng.choices((0.0, 0.5, 0.95), (55, 17, 28))[0]
        self._unknowns = 0.0 if self._expressions > 0.9 else rng.choice((0.0, 0.35, 0.55))
        has_unit = not self._expressions and rng.random() < 0.2
        self._unit = f" {rng.choice(_UNITS)}" if has_unit else ""
        self._scale = rng.choice((9, 14, 14, 22, 22, 35, 70))
        seldom = [0.0] * 7 + [0.55]
        self._decimals = rng.choice(seldom)
        self._radicals = rng.choice(seldom)
        rare = rng.sample("abcdfhknpqrstuvw", 3)
        self._variables = rng.choices(("xyzw", "abcd", "yxzw", rare), (72, 10, 9, 9))[0]
        self._unused = list(self._variables)

    def length(self, drawn: float) -> ValueText:
        """A value for a side that is this share of the figure's size. It is not to scale."""
        rng = self._rng
        size = drawn * self._scale * rng.uniform(0.7, 1.4)
        if text := self._algebra(12):
            return ValueText(text, text)
        if rng.random() < self._radicals:
            text = f"{rng.choice(('', *range(2, 19)))}√{rng.choice((2, 2, 2, 3, 3, 3, 5, 6, 7))}"
        elif rng.random() < self._decimals:
            text = f"{int(size)}.{rng.choice((5, rng.randint(1, 9)))}"
        else:
            text = str(max(2, round(size)))
        return ValueText(text + self._unit, text)

    def angle(self, drawn: float) -> ValueText:
        """A value for an angle that is drawn with this many degrees. A number is near that."""
        rng = self._rng
        if text := self._algebra(60):
            stated = f"({text})°" if " " in text else f"{text}°"
            return ValueText(
                f"({text})°" if len(text) > 1 and rng.random() < 0.4 else stated, stated
            )
        step = rng.choice((1, 1, 1, 5, 15))
        size = max(step, round((drawn + rng.uniform(-5, 5)) / step) * step)
        # Drawn even where it is not used, since a seed must keep giving the same diagram.
        nudge = rng.choice((-4, -2, 2, 5))
        if size % 90 == 0:  # It would state a right angle or a straight line.
            size += nudge
        text = f"{size}°"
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
