"""The kinds of value that an answer can be."""

from dataclasses import KW_ONLY, dataclass
from typing import Literal, NamedTuple

from lm_eval_tasks.grading.reading.expressions import Expression, variables
from lm_eval_tasks.grading.reading.units import Unit


@dataclass(frozen=True, slots=True)
class Value:
    """What a text was read as. Each subclass is one kind of value.

    `Line: y = 6x (x > 0)` has the label `Line`, the name `y`, the text `6x` and a note.
    """

    text: str
    _: KW_ONLY
    #: All that was read.
    source: str = ""
    label: str = ""
    name: str = ""
    #: A side condition, or another form of the value, as in `1/2 (50%)` and `4.5π ≈ 14.1`.
    note: "Value | None" = None


class Words(Value):
    """A phrase, or any other text that could not be read to its end as mathematics."""


class Proof(Value):
    """A part that asks for reasoning or a drawing, and so has no value."""


@dataclass(frozen=True, slots=True)
class Quantity(Value):
    """A number or an expression. `5 km north` has the amount `5`, a unit and the remark `north`."""

    amount: str
    #: None for series, integrals and matrices, which only `symbolic` can read.
    tree: Expression | None
    unit: Unit | None = None
    remark: str = ""
    approximate: bool = False


@dataclass(frozen=True, slots=True)
class Relation(Value):
    """An equation or a chain of inequalities."""

    sides: tuple[Expression, ...]
    signs: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Ratio(Value):
    """Terms between colons, which may also be a time of day."""

    terms: tuple[Expression, ...]


class Interval(NamedTuple):
    """An interval of real numbers, and whether it includes each of its ends."""

    low: float
    high: float
    has_low: bool = False
    has_high: bool = False


@dataclass(frozen=True, slots=True)
class Region(Value):
    """A set of real numbers, as sorted and disjoint intervals."""

    intervals: tuple[Interval, ...]


@dataclass(frozen=True, slots=True)
class Statement(Value):
    """A geometric fact, a bearing, a sign, circled numbers or a word from a closed vocabulary.

    Two of one `sort` say the same if, and only if, they have the same `meaning`.
    """

    sort: str
    meaning: object


Joint = Literal["list", "or", "and", "sequence", "set", "tuple"]


@dataclass(frozen=True, slots=True)
class Parts(Value):
    """Several values. A sequence is joined by `;`, and a tuple may also be an interval."""

    items: tuple[Value, ...]
    joint: Joint = "list"
    #: The number of each item, if they answer numbered questions. Part (2)(i) is `(2, 1)`.
    numbers: tuple[tuple[int, ...], ...] = ()


def members(value: Value) -> list[Value]:
    """The separate answers in a value. A point or a set is one."""
    if isinstance(value, Parts) and value.joint not in ("tuple", "set"):
        return [member for item in value.items for member in members(item)]
    return [value]


def left_side(value: Value) -> str:
    """The `a + b` of `a + b = 5 + 8 = 13`, which gives a number to something that is no name."""
    if isinstance(value, Relation) and value.signs == ("=",) and not variables(value.sides[1]):
        return value.text.partition("=")[0].strip()
    return ""


def is_read(value: Value) -> bool:
    """Whether a value was read to its end, so that no part of it is left as `Words`."""
    if isinstance(value, Parts):
        return all(map(is_read, value.items))
    return not isinstance(value, Words)


def variables_of(value: Value) -> frozenset[str]:
    """The variables in all the expressions of a value."""
    if isinstance(value, Parts):
        return frozenset().union(*map(variables_of, value.items))
    if isinstance(value, Relation):
        return frozenset().union(*map(variables, value.sides))
    return variables(value.tree if isinstance(value, Quantity) else None)
