"""How numbers and colours appear in the picture."""

import math
from typing import NamedTuple


class Colour(NamedTuple):
    """A colour, as a model is told it and as it is drawn."""

    name: str
    code: str


CURVE_COLOURS = ("#c74440", "#2d70b3", "#388c46", "#6042a6", "#000000")
LABEL_COLOURS = {
    "intersections": Colour("blue", "#1c7ed6"),
    "extrema": Colour("red", "#e03131"),
    "intercepts": Colour("green", "#2b8a3e"),
    "zeros": Colour("orange", "#f08c00"),
    "probes": Colour("grey", "#495057"),
}


def significant(value: float, digits: int) -> str:
    """A number to so many significant digits, with a true minus sign and a raised exponent."""
    if math.isnan(value):
        return "undefined"
    if math.isinf(value):
        return "too large"
    text = f"{value + 0.0:.{digits}g}"
    if "e" in text and 1e-6 <= abs(value) < 1e10:
        decimals = max(0, digits - 1 - math.floor(math.log10(abs(value))))
        text = f"{value:.{decimals}f}".rstrip("0") if decimals else f"{value:.0f}"
    mantissa, _, exponent = text.partition("e")
    if exponent:
        raised = str(int(exponent)).translate(str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"))
        text = f"{mantissa}×10{raised}"
    return text.replace("-", "−")


def coordinate(value: float, span: float) -> str:
    """Four significant digits, or more where four could not tell two places in view apart."""
    if abs(value) < 1e-6 * min(1, span):
        return "0"
    return significant(value, max(4, math.ceil(math.log10(abs(value) / span)) + 3))


def computed(value: float, error: float) -> str:
    """Ten significant digits, less those that the error bound puts in doubt."""
    if value and error and math.isfinite(value / error):
        return significant(value, min(10, max(1, int(math.log10(abs(value) / error)))))
    return significant(value, 16 if value.is_integer() and abs(value) < 2**53 else 10)
