"""Compare two single values: numbers, quantities, ratios, expressions or phrases."""

import math
import re
from fractions import Fraction
from typing import NamedTuple

from lm_eval_tasks.grading import symbolic
from lm_eval_tasks.grading.evaluation import (
    Number,
    close,
    evaluate,
    identical,
    overflows,
    real_value,
)
from lm_eval_tasks.grading.expressions import parse, variables
from lm_eval_tasks.grading.notation import compact, split
from lm_eval_tasks.grading.units import Quantity, Unit, mentioned_units, read_quantity
from lm_eval_tasks.grading.words import has_words


class Match(NamedTuple):
    """Whether two answers are the same (None if the rules cannot tell), and by which rule."""

    same: bool | None
    rule: str


class Context(NamedTuple):
    question: str = ""
    #: Whether the slow, symbolic comparison may be used.
    thorough: bool = True


_ASKS_ROUNDING = re.compile(r"(?i)\bround|nearest|decimal place|significant|精确到|保留|近似|تقریب")
_DECIMAL = re.compile(r"-?\d*\.(\d+)")
_CLOCK = re.compile(r"(\d{1,2}):([0-5]\d)(?: ?([ap])\.?m\.?)?", re.IGNORECASE)
_ADVANCED = re.compile(
    r"\\(?:sum|prod|i?int|lim|begin|det|gcd|lcm|max|min|Gamma|choose|over)(?![a-z])"
)
_DOUBTS = re.compile(r"(?i)\b(?:not?|if|whether|neither|none|nor)\b|n't|[不否若]|如果|可能")
_SYNONYMS = {
    **dict.fromkeys(["yes", "true", "是", "是的", "对", "正确", "بله", "درست"], "yes"),
    **dict.fromkeys(["no", "false", "否", "不是", "错", "错误", "خیر", "نادرست"], "no"),
    "gray": "grey",
}
_EXCLUSIVE = [
    set(words.split())
    for words in (
        "yes no",
        "odd even neither",
        "increasing decreasing constant",
        "monday tuesday wednesday thursday friday saturday sunday",
        "red green blue yellow black white grey orange purple brown pink",
    )
]


def compare_values(answer: str, gold: str, context: Context) -> Match:
    if compact(answer) == compact(gold):
        return Match(True, "exact")
    if re.fullmatch("[A-Z ]{2,}", gold) and re.fullmatch("[A-Z ]+", answer) and not has_words(gold):
        # BA is the segment AB, but not the ordering AB.
        return Match(None if sorted(compact(answer)) == sorted(compact(gold)) else False, "name")
    if ":" in answer + gold and not has_words(answer + " " + gold):
        return _compare_ratios(answer, gold, context)
    given, wanted = read_quantity(answer), read_quantity(gold)
    if has_words(given.value) or has_words(wanted.value):
        return _compare_phrases(answer, gold)
    if given.unit or wanted.unit:
        whole = parse(answer), parse(gold)
        if whole[0] is not None and whole[1] is not None and identical(whole[0], whole[1]):
            return Match(True, "expression")
    match = _compare_quantities(given, wanted, context)
    if match.same and given.remark and wanted.remark:
        remarks = {_phrase(remark).removesuffix("s") for remark in (given.remark, wanted.remark)}
        if len(remarks) > 1 and not any("unit" in remark for remark in remarks):
            return Match(None, "remark")
    return match


def _phrase(text: str) -> str:
    words = re.findall(r"[^\s.,;!?'\"。、]+", text.casefold())
    phrase = "".join(word for word in words if word not in ("the", "a", "an", "is", "are"))
    return _SYNONYMS.get(phrase, phrase or text)


def _compare_phrases(answer: str, gold: str) -> Match:
    phrases = {_phrase(answer), _phrase(gold)}
    if len(phrases) == 1:
        return Match(True, "text")
    subject, *predicate = re.split(r"\b(?:is|are) |[是为]", answer)
    if len(predicate) == 1 and _phrase(predicate[0]) == _phrase(gold):
        return Match(None if _DOUBTS.search(subject) else True, "text")
    return Match(False if any(phrases <= kind for kind in _EXCLUSIVE) else None, "text")


def _compare_ratios(answer: str, gold: str, context: Context) -> Match:
    first, second = _CLOCK.fullmatch(answer), _CLOCK.fullmatch(gold)
    if first and second:
        if first[3] and second[3] and first[3].lower() != second[3].lower():
            return Match(False, "time")
        if (int(first[1]), first[2]) == (int(second[1]), second[2]):
            return Match(True, "time")
    given, wanted = (_ratio_terms(text) for text in (answer, gold))
    if len(given) != len(wanted):
        return Match(False, "ratio")
    same = all_of([compare_values(a, b, context) for a, b in zip(given, wanted, strict=True)])
    # 4:30 and 2:15 are one ratio, but two times of day.
    return Match(None if same and first and second else same, "ratio")


def _ratio_terms(text: str) -> list[str]:
    *terms, last = (term.replace(":", "/") for term in split(re.compile(":"), text)[0])
    return [f"({term})/({last})" for term in terms] or [last]


def all_of(matches: list[Match]) -> bool | None:
    results = {match.same for match in matches}
    return False if False in results else None if None in results else True


def any_of(matches: list[Match]) -> Match:
    """The most favourable match; the first among equals."""
    return min(matches, key=lambda match: (True, None, False).index(match.same))


def _compare_quantities(given: Quantity, wanted: Quantity, context: Context) -> Match:
    first, second = parse(given.value), parse(wanted.value)
    if first is None or second is None:
        if given.unit and wanted.unit and given.unit != wanted.unit:
            return Match(None, "unit")
        if compact(given.value) == compact(wanted.value):
            return Match(True, "exact")
        if context.thorough and _ADVANCED.search(given.value + " " + wanted.value):
            return Match(symbolic.equivalent(given.value, wanted.value), "symbolic")
        return Match(None, "unreadable")
    a, b = evaluate(first), evaluate(second)
    if a is not None and b is not None:
        return _compare_numbers(a, b, given, wanted, context)
    if given.unit and wanted.unit and given.unit != wanted.unit:
        return Match(None, "unit")
    same = identical(first, second)
    if same is None and (overflows(first) or overflows(second)):
        return Match(None, "too_large")
    if same is None and context.thorough:
        return Match(symbolic.equivalent(given.value, wanted.value), "symbolic")
    if not same and given.value[:-1] == wanted.value and given.value[-1] in "ghsLNJVW":
        return Match(None, "unit")
    if not same and ("°" in given.value) != ("°" in wanted.value):
        bare = (Quantity(quantity.value.replace("°", "")) for quantity in (given, wanted))
        return _compare_quantities(next(bare), next(bare), context)
    if same is False and variables(first) and variables(second):
        renamed = len(variables(first)) == len(variables(second)) == 1
        old, new = min(variables(first)), min(variables(second))
        if renamed and compact(given.value).replace(old, new) == compact(wanted.value) != new:
            return Match(None, "variable")
    return Match(same, "expression")


def _compare_numbers(
    a: Number, b: Number, given: Quantity, wanted: Quantity, context: Context
) -> Match:
    factors = _conversions(given, wanted)
    if not factors:
        return Match(False, "unit")
    try:
        readings = [a * factor if factor != 1 else a for factor in factors]
        angle = any(
            unit and unit.dimensions == (("angle", 1),) for unit in (given.unit, wanted.unit)
        )
        if any(close(complex(reading) if angle else reading, b) for reading in readings):
            return Match(True, "unit" if given.unit or wanted.unit else "number")
        rounded = [_compare_rounded(x, b, given, wanted, context) for x in readings]
        if given.unit and not wanted.unit:
            for asked in mentioned_units(context.question):
                comparable = asked.dimensions == given.unit.dimensions
                if comparable and close(a * given.unit.scale / asked.scale, b):
                    return Match(None, "unit")
    except OverflowError:
        return Match(False, "number")
    return any_of(rounded)


def _conversions(given: Quantity, wanted: Quantity) -> list[Fraction]:
    """The factors that may turn the answer's number into the gold's."""
    one = Fraction(1)
    if given.unit and wanted.unit and given.unit.dimensions == wanted.unit.dimensions:
        return [given.unit.scale / wanted.unit.scale]
    if given.unit and wanted.unit and not (given.remark or wanted.remark):
        return []
    return [
        one,
        *_unit_as_factor(given.unit, wanted),
        *(1 / x for x in _unit_as_factor(wanted.unit, given)),
    ]


def _unit_as_factor(unit: Unit | None, other: Quantity) -> list[Fraction]:
    """A bare number may be the fraction for a percentage, or the radians for degrees."""
    if unit is None or other.unit:
        return []
    if unit.dimensions == (("angle", 1),) and "π" in other.value:
        return [unit.scale * Fraction(math.pi / 180)]
    return [] if unit.dimensions else [unit.scale]


def _compare_rounded(
    a: Number, b: Number, given: Quantity, wanted: Quantity, context: Context
) -> Match:
    if "." not in given.value + wanted.value:
        return Match(False, "number")
    asked = bool(_ASKS_ROUNDING.search(context.question))
    if digits := _rounds_to(a, b, wanted.value):
        # A gold such as 14.14 is itself a rounding of the exact answer 4.5π.
        exact = not _DECIMAL.fullmatch(given.value) and not given.value.isdecimal()
        if (exact and digits >= 4) or digits >= 6 or (asked and exact):
            return Match(True, "rounded")
        if digits >= 3 or asked:
            return Match(None, "rounded")
    original = real_value(parse(given.value))
    if original and a and not a.imag:
        digits = _rounds_to(b * original / a, complex(original), given.value)
        if digits >= 3 or (digits == 2 and not _DECIMAL.fullmatch(wanted.value)):
            endless = not _DECIMAL.fullmatch(wanted.value)
            return Match(True if digits >= 6 and endless else None, "rounded")
    return Match(False, "number")


def _rounds_to(value: Number, rounded: Number, spelling: str) -> int:
    """The significant digits of the decimal `spelling` if `value` rounds to it, or else 0."""
    decimal = _DECIMAL.fullmatch(spelling)
    if not decimal or abs(complex(value - rounded)) > 0.5 * 10.0 ** -len(decimal[1]):
        return 0
    return len(re.sub(r"\D", "", spelling).lstrip("0"))
