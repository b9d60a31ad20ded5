"""Separate a value from the unit or noun that follows it."""

import math
import re
from dataclasses import dataclass
from fractions import Fraction

from lm_eval_tasks.grading.language import OPERATES, words_in
from mathflow_models.text import HAN, PERSIAN

ANGLE = (("angle", 1),)


@dataclass(frozen=True, slots=True)
class Unit:
    """A multiple of a product of base dimensions. Per cent and millions have no dimension."""

    scale: Fraction
    dimensions: tuple[tuple[str, int], ...] = ()

    def times(self, other: "Unit", power: int = 1) -> "Unit":
        """This unit multiplied by a power of another."""
        powers = dict(self.dimensions)
        for name, exponent in other.dimensions:
            powers[name] = powers.get(name, 0) + exponent * power
        dimensions = tuple(sorted(item for item in powers.items() if item[1]))
        return Unit(self.scale * other.scale**power, dimensions)

    def is_unrelated_to(self, other: "Unit") -> bool:
        """Whether two units share no dimension, as kg and m. cm and cm², often confused, do."""
        return bool(self.dimensions) and not dict(self.dimensions).keys() & dict(other.dimensions)


def _units(dimension: str, power: int, scales: dict[str, str | float]) -> dict[str, Unit]:
    """A unit for each name in `scales`, whose keys join the names of one unit with `|`."""
    dimensions = ((dimension, power),) if dimension else ()
    return {
        name: Unit(Fraction(scale), dimensions)
        for names, scale in scales.items()
        for name in names.split("|")
    }


_UNITS = {
    **_units("length", 1, {
        "mm|millimeter|millimetre|毫米|میلی متر|میلیمتر": "1/1000",
        "cm|centimeter|centimetre|厘米|公分|سانتی متر|سانتیمتر": "1/100",
        "dm|decimeter|decimetre|分米": "1/10",
        "m|meter|metre|米|متر": "1",
        "km|kilometer|kilometre|千米|公里|کیلومتر": "1000",
        "in|inch|inches|英寸": "0.0254", "ft|foot|feet|英尺": "0.3048", "yd|yard": "0.9144",
        "mi|mile|英里": "1609.344", "nautical mile|海里": "1852",
    }),
    **_units("length", 2, {"ha|hectare|公顷": "10000"}),
    **_units("length", 3, {
        "L|liter|litre|升|لیتر": "1/1000", "mL|ml|milliliter|millilitre|毫升": "1/1000000",
    }),
    **_units("mass", 1, {
        "mg|milligram|毫克": "1/1000", "g|gram|克|گرم": "1", "斤": "500",
        "kg|kilogram|千克|公斤|کیلوگرم": "1000", "t|ton|tonne|吨": "1000000",
        "lb|lbs|pound": "453.59237", "oz|ounce": "28.349523125",
    }),
    **_units("time", 1, {
        "ms|millisecond": "1/1000", "s|second|秒|秒钟|ثانیه": "1",
        "min|minute|分钟|دقیقه": "60", "h|hr|hrs|hour|小时|ساعت": "3600",
        "day|天|روز": "86400", "week|周": "604800",
    }),
    **_units("angle", 1, {
        "°|°T|° T|deg|degree|度|درجه": "1", "rad|radian|弧度|رادیان": 180 / math.pi,
    }),
    **_units("money", 1, {"dollar|euro|yuan|元|€|£|¥": "1", "角": "1/10", "cent": "1/100"}),
    **_units("force", 1, {"N|newton|牛": "1", "kN": "1000"}),
    **_units("energy", 1, {"J|joule|焦": "1", "kJ": "1000"}),
    **_units("electronvolt", 1, {"eV": "1", "keV": "1e3", "MeV": "1e6"}),
    **_units("power", 1, {"W|watt": "1", "kW": "1000"}),
    **_units("pressure", 1, {"Pa": "1", "kPa": "1e3", "MPa": "1e6"}),
    **_units("frequency", 1, {"Hz": "1", "kHz": "1e3", "MHz": "1e6"}),
    **_units("voltage", 1, {"V|volt": "1", "mV": "1/1000", "kV": "1000"}),
    **_units("current", 1, {"A|ampere": "1", "mA": "1/1000"}),
    **_units("resistance", 1, {"Ω|ohm": "1"}),
    **_units("charge", 1, {"C": "1"}),
    **_units("kelvin", 1, {"K": "1"}),
    **_units("celsius", 1, {"°C|° C|摄氏度|degrees Celsius": "1"}),
    **_units("fahrenheit", 1, {"°F|° F|degrees Fahrenheit": "1"}),
    **_units("", 0, {
        "%|percent|per cent|درصد": "1/100", "‰": "1/1000", "dozen": "12", "hundred": "100",
        "thousand|هزار": "1e3", "万": "1e4", "million|میلیون": "1e6", "亿": "1e8", "billion": "1e9",
    }),
}  # fmt: skip
_UNITS["mph"] = _UNITS["mi"].times(_UNITS["h"], -1)
_NAMES = "|".join(
    f"(?i:{name})s?" if len(name) > 3 and name.isascii() else name
    for name in sorted(_UNITS, key=len, reverse=True)
)
_FACTOR = re.compile(
    r" ?(?P<join>/|per |每|بر |\*)? ?(?P<before>square ?|sq\.? ?|cubic |平方|立方)?"
    rf"(?P<name>{_NAMES}|days|tons)(?![A-Za-z{PERSIAN}_])"
    r"(?: ?\^ ?\{? ?(?P<power>-?[1-4]) ?\}?| (?P<after>squared|cubed|مربع|مکعب)|(?P<digit>[23])\b)?"
)
_POWERS = {"square": 2, "sq": 2, "平方": 2, "squared": 2, "مربع": 2}
_SUFFIX = re.compile(rf"(?<![A-Za-z\\_^∠△])(?:[A-Za-z]+|[°%‰€£¥Ω]|[{HAN}{PERSIAN}]+)")
_ONLY_WORDS = re.compile(
    rf"(?:[A-Za-z{HAN}{PERSIAN}'\" -]|/(?=[{HAN}]|[a-z]{{3}}))+(?:\^ ?\{{?[23]\}}?)?"
)
_OPERATES = re.compile(OPERATES)
_SEXAGESIMAL = re.compile(r"(\d+) ?[°度] ?(\d+) ?['分](?: ?(\d+) ?(?:''|\"|秒))?")


def read_unit(text: str, start: int = 0) -> tuple[Unit | None, int]:
    """The longest unit, such as `km/h` or `平方米`, at a position, and where it ends."""
    unit = None
    while factor := _FACTOR.match(text, start):
        name = factor["name"]
        # "in" is a unit in "5 in" and a preposition in "5 in total".
        if name == "in" and re.match(r" \w", text[factor.end() :]):
            break
        if unit is None and factor["join"]:
            break
        base = _UNITS.get(name) or _UNITS.get(name.lower()) or _UNITS.get(name.lower()[:-1])
        if base is None:
            break
        power = int(factor["power"] or factor["digit"] or 1)
        if word := factor["before"] or factor["after"]:
            power = _POWERS.get(word.strip(". "), 3)
        if factor["join"] not in (None, "*"):
            power = -power
        unit = (unit or Unit(Fraction(1))).times(base, power)
        start = factor.end()
    return unit, start


def mentioned_units(text: str) -> set[Unit]:
    """The units that a question names."""
    starts = re.finditer(rf"(?<![A-Za-z])[A-Za-z]|[{HAN}]", text)
    readings = (read_unit(text, start.start()) for start in starts)
    return {unit for unit, _ in readings if unit}


def is_harmless(remark: str) -> bool:
    """Whether what follows a value can be dropped: words that do not change it, and no formula."""
    if not _ONLY_WORDS.fullmatch(remark) or _OPERATES.search(remark):
        return False
    first = next(words_in(remark.lstrip("/")), None)
    return (first is not None and first.start() == 0) or read_unit(remark)[1] == len(remark)


def split_unit(text: str) -> tuple[str, Unit | None, str]:
    """The amount, the unit and the harmless remark in a flattened text, which may be all amount."""
    if angle := _SEXAGESIMAL.fullmatch(text):
        return f"{angle[1]}+{angle[2]}/60+{angle[3] or 0}/3600", _UNITS["°"], ""
    if text[:1] in ("€", "£", "¥"):
        text = f"{text[1:].strip()} {text[0]}"
    for suffix in _SUFFIX.finditer(text, 1):
        amount = text[: suffix.start()].strip()
        if not amount or amount[-1] in "+-*/^({=√" or amount.count("{") != amount.count("}"):
            continue
        unit, end = read_unit(text, suffix.start())
        remark = text[end:].strip()
        if unit and _is_variable(text, suffix, amount):
            continue
        if (unit and not remark) or is_harmless(remark):
            return amount, unit, remark
    return text, None, ""


def _is_variable(text: str, suffix: re.Match[str], value: str) -> bool:
    """Whether a letter that could be a unit is part of the expression, as in `2t` or `n + 2 m`."""
    if "°" in suffix[0]:
        return bool(re.search(r"sin|cos|tan|cot|°", value))
    if not re.fullmatch("[A-Za-z]", suffix[0]):
        return False
    letters = re.findall(r"[A-Za-z]", re.sub(r"\\[a-z]+", "", value))
    # Nobody writes the last term of a polynomial in x as "60 m^3".
    is_set_off = text[suffix.start() - 1] == " " and text[suffix.end() :].startswith("^")
    algebraic = letters and not (is_set_off and suffix[0] == "m" and set(letters) <= set("xyrh"))
    # "5m" and "500g" are measurements, while "2t" is as likely a product.
    measured = suffix[0] == "m" or re.fullmatch(r"\d{2,}|\d+\.\d+", value)
    attached = text[suffix.start() - 1] != " " and not measured
    return bool(algebraic) or attached
