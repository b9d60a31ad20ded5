"""The kinds of value that an answer can be. Each keeps the text that it was read from."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from lm_eval_tasks.grading.expressions import Expression, variables
from lm_eval_tasks.grading.units import Unit


@dataclass(frozen=True, slots=True)
class Value:
    text: str


class Unread(Value):
    """A text that could not be read to its end."""


class Words(Value):
    """A word, a phrase or a sentence."""


class Proof(Value):
    """A part that asks for reasoning or a drawing, and so has no value."""


class Sign(Value):
    """A comparison sign on its own."""


@dataclass(frozen=True, slots=True)
class Quantity(Value):
    """A number or an expression. `5 km north` has the amount `5`, a unit and the remark `north`."""

    amount: str
    #: None for sums, integrals and matrices, which only `symbolic` can read.
    tree: Expression | None
    unit: Unit | None = None
    remark: str = ""
    approximate: bool = False


@dataclass(frozen=True, slots=True)
class Ratio(Value):
    """Terms between colons, which may also be a time of day."""

    terms: tuple[Expression, ...]


@dataclass(frozen=True, slots=True)
class Relation(Value):
    """An equation, or a chain of inequalities."""

    sides: tuple[Expression, ...]
    signs: tuple[str, ...]


class Interval(NamedTuple):
    low: float
    high: float
    has_low: bool = False
    has_high: bool = False


@dataclass(frozen=True, slots=True)
class Region(Value):
    """A set of real numbers, as sorted and disjoint intervals."""

    intervals: tuple[Interval, ...]
    variable: str | None = None


@dataclass(frozen=True, slots=True)
class Statement(Value):
    """A geometric statement or a bearing. Two that say the same have the same `meaning`."""

    meaning: tuple[object, ...]


@dataclass(frozen=True, slots=True)
class Circled(Value):
    """The numbered statements that are chosen, and those that are called false."""

    chosen: frozenset[int]
    denied: frozenset[int] = frozenset()


@dataclass(frozen=True, slots=True)
class Named(Value):
    """A value under a symbol or a label: `x = 3`, `Area: 12`."""

    name: str
    value: Value


@dataclass(frozen=True, slots=True)
class Restated(Value):
    """One value in several forms, as in `4.5π ≈ 14.1`. The last is the one committed to."""

    forms: tuple[Value, ...]


@dataclass(frozen=True, slots=True)
class Qualified(Value):
    """A value with a side condition or an aside, as in `y = 6/x (x > 0)` and `1/2 (50%)`."""

    value: Value
    note: Value


@dataclass(frozen=True, slots=True)
class Quantified(Value):
    """A value in a dummy variable: `kπ, k ∈ Z`."""

    value: Value
    variable: str
    domain: str


Joint = Literal["list", "or", "and", "sequence", "set", "tuple"]


@dataclass(frozen=True, slots=True)
class Parts(Value):
    """Several values. A sequence is joined by `;`, and a tuple may also be an interval."""

    items: tuple[Value, ...]
    joint: Joint = "list"


@dataclass(frozen=True, slots=True)
class Numbered(Value):
    """The answers to numbered questions. Part (2)(i) has the number `(2, 1)`."""

    items: tuple[Value, ...]
    numbers: tuple[tuple[int, ...], ...]


def core(value: Value) -> Value:
    """The value without its name, its conditions and its working."""
    while isinstance(value, Named | Qualified | Quantified | Restated):
        value = value.forms[-1] if isinstance(value, Restated) else value.value
    return value


def name_of(value: Value) -> str | None:
    while isinstance(value, Qualified | Quantified):
        value = value.value
    return value.name if isinstance(value, Named) else None


def members(value: Value) -> list[Value]:
    """The separate answers in a value. A point or a set is one."""
    if isinstance(value, Numbered) or (
        isinstance(value, Parts) and value.joint not in ("tuple", "set")
    ):
        return [member for item in value.items for member in members(item)]
    return [value]


def leaves(value: Value) -> Iterator[Value]:
    if isinstance(value := core(value), Parts | Numbered):
        for item in value.items:
            yield from leaves(item)
    else:
        yield value


def variables_of(value: Value) -> frozenset[str]:
    trees: list[Expression] = []
    for leaf in leaves(value):
        if isinstance(leaf, Quantity) and leaf.tree is not None:
            trees.append(leaf.tree)
        elif isinstance(leaf, Relation):
            trees += leaf.sides
    return frozenset().union(*map(variables, trees))
