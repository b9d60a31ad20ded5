"""What a family writes: one problem in fixed letters, with no wording or drawing decided."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random
from typing import Literal

from lm_eval_tasks.generated.exact import Number
from lm_eval_tasks.generated.figure import Figure
from lm_eval_tasks.generated.language import Statement, Step, Text

Subject = Literal["plane", "functions", "algebra"]
Scale = Literal["positive", "signed", "angle", "probability"]


class Unsuitable(Exception):
    """The numbers drawn make a poor problem, so others are drawn."""


def require(condition: object) -> None:
    """Have the variant draw other numbers unless the condition holds."""
    if not condition:
        raise Unsuitable


@dataclass(frozen=True)
class Goal:
    """What is asked. `measure` computes it from the figure, as a check on the family's answer.

    `setting` comes before the question in every version, so it must give no value away.
    """

    measure: str | Callable[[Figure], float]
    name: Text
    scale: Scale = "positive"
    setting: Text | None = None


def angle_of(name: str) -> Goal:
    """The goal of finding an angle, such as `"ABC"`."""
    return Goal(f"∠{name}", Text(f"the measure of ∠{name}", f"∠{name}的度数"), "angle")


def length_of(name: str) -> Goal:
    """The goal of finding the length of a segment, such as `"AB"`."""
    return Goal(name, Text(f"the length of {name}", f"{name}的长"))


def area_of(name: str) -> Goal:
    """The goal of finding the area of a triangle or quadrilateral."""
    return Goal(f"area({name})", _of_polygon("area", "面积", name))


def perimeter_of(name: str) -> Goal:
    """The goal of finding the perimeter of a triangle or quadrilateral."""
    return Goal(f"perimeter({name})", _of_polygon("perimeter", "周长", name))


def value_of(expression: str) -> Goal:
    """The goal of finding the value of an expression, which may be negative."""
    return Goal(expression, Text(f"the value of {expression}", f"{expression}的值"), "signed")


def _of_polygon(en: str, zh: str, name: str) -> Text:
    kind = Text("△", "△") if len(name) == 3 else Text("quadrilateral ", "四边形")
    return Text(f"the {en} of {kind.en}{name}", f"{kind.zh}{name}的{zh}")


@dataclass(frozen=True)
class Draft:
    """One problem as a family makes it: a figure, facts about it, a question and a solution.

    `description` (DI) says only what the bare figure shows; all else is `given` (EI).
    `derived` (RP) must not settle the answer without `given`. `slips` are the results of
    typical mistakes, from which the wrong options are taken.
    """

    figure: Figure
    description: Text
    given: Sequence[str | Statement]
    derived: Sequence[str | Statement]
    goal: Goal
    steps: Sequence[Step]
    answer: Number
    slips: Sequence[Number]


Variant = Callable[[Random], Draft]
"""One construction: it draws its numbers from the generator that it is given, and no other."""


@dataclass(frozen=True)
class Family:
    """The problems of one topic. A module in `families/` defines one as `FAMILY`.

    The names of the module and of its variants decide which problems are in the test split, so
    renaming one changes what a seed gives.
    """

    subject: Subject
    subfield: str
    variants: tuple[Variant, ...]
