"""Compare two numbers, expressions or ratios, with their units."""

import math
import re
from dataclasses import replace
from fractions import Fraction
from itertools import product
from typing import NamedTuple

from lm_eval_tasks.grading.comparing import symbolic
from lm_eval_tasks.grading.comparing.precision import Precision
from lm_eval_tasks.grading.comparing.relations import substituted
from lm_eval_tasks.grading.language import IN_ORDER, words
from lm_eval_tasks.grading.notation import compact
from lm_eval_tasks.grading.reading.evaluation import Number, close, evaluate, identical, overflows
from lm_eval_tasks.grading.reading.expressions import Expression, apply, is_figure, parse, variables
from lm_eval_tasks.grading.reading.questions import ParsedQuestion
from lm_eval_tasks.grading.reading.units import ANGLE, Unit, mentioned_units
from lm_eval_tasks.grading.reading.values import Quantity, Ratio, Value
from lm_eval_tasks.grading.verdict import Match, all_true, best

_ASKS_ROUNDING = re.compile(
    words(r"round\w*|nearest|decimal places?|significant|تقریب\w*", "精确到|保留|近似")
)
_DECIMAL = re.compile(r"-?\d*\.(\d+)")
_SCIENTIFIC = re.compile(r"(-?\d+\.\d+) ?\* ?10 ?\^ ?\{?(-?\d{1,2})\}?")
_COMMON_LOGARITHM = re.compile(r"lg|log ?_ ?\{?10|base 10|common log|常用对数")
_LETTER_AS_UNIT = re.compile(r"( ?)([A-Za-z])(?:\^\{?\d\}?)?")
_IN_A_BASE = re.compile(r"\(?(\d+)\)?_\{?\(?\d+\)?\}?")
_RANGE = re.compile(r"(\d+(?:\.\d+)?) ?- ?(\d+(?:\.\d+)?)")
_CLOCK = re.compile(r"(?i)0?(\d{1,2}:[0-5]\d)(?: ?([ap])\.?m)?")


class Context(NamedTuple):
    """What a comparison may know besides the two values."""

    question: ParsedQuestion = ParsedQuestion()
    #: Whether the slow, symbolic comparison may be used.
    thorough: bool = True
    precision: Precision | None = None


def compare_amounts(answer: Value, gold: Value, context: Context) -> Match | None:
    """Compare two quantities or ratios. The result is None if either value is of another kind."""
    if isinstance(answer, Ratio) and isinstance(gold, Ratio):
        return _compare_ratios(answer, gold)
    given, wanted = _as_quotient(answer), _as_quotient(gold)
    if not isinstance(given, Quantity) or not isinstance(wanted, Quantity):
        return None
    spelt = all(x.text[0].isupper() and is_figure(x.tree) for x in (given, wanted))
    # BA is the segment AB, but not the ordering AB.
    if spelt and sorted(compact(given.text)) == sorted(compact(wanted.text)):
        segment = len(compact(wanted.text)) == 2 and not re.search(IN_ORDER, context.question.text)
        is_the_same = segment or compact(given.text) == compact(wanted.text)
        return Match(True if is_the_same else None, "name")
    readings = _readings(given, wanted, context.question)
    matches = [_compare_quantities(*pair, context) for pair in readings]
    return matches[0] if len({x.same for x in matches}) == 1 else Match(None, "reading")


def _as_quotient(value: Value) -> Value:
    """A ratio of two terms as a quantity, and any other value as it is."""
    if isinstance(value, Ratio) and len(value.terms) <= 2:
        return Quantity(value.text, value.text, _quotients(value)[0])
    return value


def _readings(
    given: Quantity, wanted: Quantity, question: ParsedQuestion
) -> list[tuple[Quantity, Quantity]]:
    """Each way to read two quantities that the question leaves open."""
    both = given.amount + wanted.amount
    if "log" in both and "ln" in both and not _COMMON_LOGARITHM.search(question.text):
        given, wanted = _with_natural_log(given), _with_natural_log(wanted)
    if given.unit or wanted.unit:
        return list(product(_lettered(given, question), _lettered(wanted, question)))
    return [(given, wanted)]


def _with_natural_log(quantity: Quantity) -> Quantity:
    amount = re.sub(r"log(?! ?_)", "ln", quantity.amount)
    return replace(quantity, amount=amount, tree=parse(amount))


def _lettered(quantity: Quantity, question: ParsedQuestion) -> list[Quantity]:
    """The readings of a quantity. If the question has a variable m, `2m` is a product."""
    suffix = _LETTER_AS_UNIT.fullmatch(quantity.text, len(quantity.amount))
    if not quantity.unit or not suffix or suffix[2] not in question.variables:
        return [quantity]
    algebraic = replace(quantity, amount=quantity.text, tree=parse(quantity.text), unit=None)
    is_spaced = bool(suffix[1])
    return [quantity, algebraic] if is_spaced else [algebraic]


def _compare_ratios(answer: Ratio, gold: Ratio) -> Match:
    first, second = _CLOCK.fullmatch(answer.text), _CLOCK.fullmatch(gold.text)
    if first and second and first[1] == second[1]:
        halves_of_day = {half.lower() for half in (first[2], second[2]) if half}
        return Match(len(halves_of_day) < 2, "time")
    if len(answer.terms) != len(gold.terms):
        return Match(False, "ratio")
    same = all_true(map(identical, _quotients(answer), _quotients(gold)))
    # 4:30 and 2:15 are one ratio, but two times of day.
    return Match(None if same and first and second else same, "ratio")


def _quotients(ratio: Ratio) -> list[Expression]:
    return [apply("*", term, apply("reciprocal", ratio.terms[-1])) for term in ratio.terms[:-1]]


def _compare_quantities(given: Quantity, wanted: Quantity, context: Context) -> Match:
    # The "2m" that seemed to be metres may be the product that the other side has.
    if (given.unit or wanted.unit) and identical(parse(given.text), parse(wanted.text)):
        return Match(True, "expression")
    if in_bases := _compare_bases(given, wanted, context.question):
        return in_bases
    if as_ranges := _compare_ranges(given, wanted):
        return as_ranges
    a = None if given.tree is None else evaluate(given.tree)
    b = None if wanted.tree is None else evaluate(wanted.tree)
    if a is None or b is None:
        match = _compare_expressions(given, wanted, context)
    else:
        match = _compare_numbers(a, b, given, wanted, context)
    return Match(None, "remark") if match.same and _remarks_differ(given, wanted) else match


def _compare_ranges(given: Quantity, wanted: Quantity) -> Match | None:
    """Compare with a gold such as 11-15, which is no subtraction: 21-25 and -4 are not it."""
    ends = _RANGE.fullmatch(wanted.amount)
    if not ends or float(ends[1]) >= float(ends[2]):
        return None
    if ours := _RANGE.fullmatch(given.amount):
        is_alike = [*map(float, ours.groups())] == [*map(float, ends.groups())]
        units_differ = given.unit and wanted.unit and given.unit != wanted.unit
        return Match(None if is_alike and units_differ else is_alike, "range")
    return Match(None if identical(given.tree, wanted.tree) else False, "range")


def _compare_bases(given: Quantity, wanted: Quantity, question: ParsedQuestion) -> Match | None:
    """Compare a number written like 111_8 with a plain one, which may be its digits or value."""
    ours, theirs = _IN_A_BASE.fullmatch(given.amount), _IN_A_BASE.fullmatch(wanted.amount)
    based, plain = (ours, wanted) if ours else (theirs, given)
    if not based or (ours and theirs):
        return None
    asks_for_base = bool(re.search(r"\bbase|进制|binary|octal", " ".join(question.sentences[-2:])))
    if based[1] == plain.amount:
        return Match(asks_for_base or None, "base")
    same = identical(given.tree, wanted.tree)
    return Match(None if same and asks_for_base else same, "base")


def _remarks_differ(given: Quantity, wanted: Quantity) -> bool:
    ours, theirs = (compact(x.remark).casefold().removesuffix("s") for x in (given, wanted))
    return ours not in theirs and theirs not in ours and not re.search("unit|单位", ours + theirs)


def _compare_expressions(given: Quantity, wanted: Quantity, context: Context) -> Match:
    first, second = given.tree, wanted.tree
    if given.unit and wanted.unit and given.unit != wanted.unit:
        return Match(None, "unit")
    same = identical(first, second)
    if same is None or first is None or second is None:
        if any(tree is not None and overflows(tree) for tree in (first, second)):
            return Match(None, "too_large")
        same = symbolic.equivalent(given.amount, wanted.amount) if context.thorough else None
        return Match(same, "symbolic")
    if same:
        return Match(True, "expression")
    if ("°" in given.amount) != ("°" in wanted.amount):
        plain = [parse(x.amount.replace("°", "")) for x in (given, wanted)]
        if identical(*plain):
            return Match(True, "expression")
    ours, theirs = variables(first) - variables(second), variables(second) - variables(first)
    # A letter straight after a number may be a unit, and several may be a word.
    added = given.amount.removeprefix(wanted.amount)
    if not theirs and re.fullmatch(r"[ghsLNJVW]|[a-z]{3,}", added):
        return Match(None, "unit")
    # After an expression and a space, a lone m is as likely a unit as a factor.
    for longer, shorter in ((given, wanted), (wanted, given)):
        rest, _, letter = longer.amount.rpartition(" ")
        could_be_unit = letter in ("m", "s", "g", "h") and letter not in context.question.variables
        if could_be_unit and identical(parse(rest), shorter.tree):
            return Match(None, "unit")
    if len(ours) == len(theirs) == 1:
        old, new = min(ours), min(theirs)
        # ∠1, ∠B and ∠ABC may be one angle, but two names of three letters are not.
        aliases = old[0] == new[0] == "∠" and len(old) != len(new)
        renamed = not is_figure(old) and not isinstance(first, str)
        if (aliases or renamed) and identical(substituted(first, {old: new}), second):
            return Match(None, "variable")
    return Match(False, "expression")


def _compare_numbers(
    a: Number, b: Number, given: Quantity, wanted: Quantity, context: Context
) -> Match:
    """Compare two constants, of which `a` is the answer's value and `b` the gold's."""
    if bool(given.unit) != bool(wanted.unit) and (asked := context.question.unit):
        stated = given.unit or wanted.unit
        if stated and stated.dimensions == asked.dimensions != ANGLE:
            given, wanted = (replace(x, unit=x.unit or asked) for x in (given, wanted))
        elif stated and given.unit and stated.is_unrelated_to(asked):
            return Match(None if close(a, b) else False, "unit")
    factors = _conversions(given, wanted)
    if not factors:
        return Match(False, "unit")
    try:
        angle = any(unit and unit.dimensions == ANGLE for unit in (given.unit, wanted.unit))
        if any(close(_converted(a, factor, is_angle=angle), b) for factor in factors):
            return Match(True, "unit" if given.unit or wanted.unit else "number")
        if context.precision and any(context.precision.accepts(a * x, b) for x in factors):
            return Match(True, "precision")
        if given.unit and not wanted.unit:
            for asked in mentioned_units(context.question.text):
                comparable = asked.dimensions == given.unit.dimensions
                if comparable and close(a * given.unit.scale / asked.scale, b):
                    return Match(None, "unit")
        if context.precision:
            return Match(False, "precision")
        return best(_compare_rounded(a, b, factor, given, wanted, context) for factor in factors)
    except OverflowError:
        return Match(False, "number")


def _converted(number: Number, factor: Fraction, *, is_angle: bool) -> Number:
    if is_angle:
        return complex(number * factor)  # The factor may hold π, and so is not exact.
    return number if factor == 1 else number * factor


def _conversions(given: Quantity, wanted: Quantity) -> list[Fraction]:
    """The factors that may turn the answer's number into the gold's."""
    if given.unit and wanted.unit and given.unit.dimensions == wanted.unit.dimensions:
        return [given.unit.scale / wanted.unit.scale]
    if given.unit and wanted.unit and not (given.remark or wanted.remark):
        return []
    if given.unit and not given.unit.dimensions and given.unit.scale > 1:
        return [given.unit.scale]
    inverses = [1 / factor for factor in _unit_as_factor(wanted.unit, given)]
    return [Fraction(1), *_unit_as_factor(given.unit, wanted), *inverses]


def _unit_as_factor(unit: Unit | None, other: Quantity) -> list[Fraction]:
    """The factor that drops a unit, since a bare number may be a fraction for % or radians."""
    if unit is None or other.unit:
        return []
    if unit.dimensions == ANGLE and re.search("π|arc", other.amount):
        return [unit.scale * Fraction(math.pi / 180)]
    return [] if unit.dimensions else [unit.scale]


def _compare_rounded(
    a: Number, b: Number, factor: Fraction, given: Quantity, wanted: Quantity, context: Context
) -> Match:
    """Compare two numbers that differ, of which one may be the other rounded."""
    noise = min(1e-12 * abs(complex(b)), 1e-5) if _is_noisy(wanted.amount) else None
    if noise and abs(complex(a * factor - b)) <= noise:
        return Match(True, "rounded")
    if digits := _rounds_to(a * factor, b, wanted.amount):
        # A gold such as 14.14 is itself a rounding of the exact answer 4.5π, or of "about 14.137".
        exact = not re.fullmatch(r"-?[\d.,]+", given.amount)
        asked = bool(_ASKS_ROUNDING.search(context.question.text))
        close_enough = digits >= 4 or (digits == 3 and len(wanted.amount.partition(".")[2]) > 1)
        if ((exact or given.approximate) and close_enough) or digits >= 6 or (asked and exact):
            return Match(True, "rounded")
        if digits >= 3 or asked:
            return Match(None, "rounded")
    # Or else the answer may be a rounding of the gold.
    digits = _rounds_to(b / factor, a, given.amount)
    endless = not _DECIMAL.fullmatch(wanted.amount)
    if digits >= 3 or (digits == 2 and endless):
        return Match(True if digits >= 6 and endless else None, "rounded")
    return Match(False, "number")


def _is_noisy(spelling: str) -> bool:
    """Whether a program printed every digit of a float, as in 0.30000000000000004."""
    number = float(spelling) if _DECIMAL.fullmatch(spelling) else 0.0
    return spelling == repr(number) and number != float(f"{number:.15g}")


def _rounds_to(value: Number, rounded: Number, spelling: str) -> int:
    """The significant digits of the decimal `spelling` if `value` rounds to it, or else 0."""
    exponent = 0
    if scientific := _SCIENTIFIC.fullmatch(spelling):
        spelling, exponent = scientific[1], int(scientific[2])
    decimal = _DECIMAL.fullmatch(spelling.replace(",", ""))
    if not decimal or abs(complex(value - rounded)) > 0.5 * 10.0 ** (exponent - len(decimal[1])):
        return 0
    return len(re.sub(r"\D", "", spelling).lstrip("0"))
