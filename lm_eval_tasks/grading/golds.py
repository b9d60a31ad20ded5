"""What can be told from a gold alone, before there is a response."""

from decimal import Context, Decimal
from numbers import Rational, Real
from typing import SupportsFloat

from lm_eval_tasks.grading.reading.numbering import part_name
from lm_eval_tasks.grading.reading.reader import are_named_apart, gold_texts, read
from lm_eval_tasks.grading.reading.values import Parts, Proof, is_read, members
from mathflow_models.errors import UserError

Gold = str | SupportsFloat
"""Text, or a number of any of Python's or NumPy's types."""
MISSING_VALUES = ("nan", "NaN", "<NA>")
"""What pandas and NumPy print in place of a value that is missing."""
# Further digits of a float are noise, as in 0.1 + 0.2.
_FLOAT_DIGITS = Context(prec=15)


def written(gold: object, name: str = "The gold") -> str:
    """A number as a person would write it, and text as it is."""
    if isinstance(gold, str | Rational):
        return str(gold)
    if isinstance(gold, Real | Decimal):
        number = Decimal(str(gold))
        if number.is_finite():
            if not isinstance(gold, Decimal):
                number = number.normalize(_FLOAT_DIGITS)
            return f"{number:f}"
    raise UserError(
        f"{name} is {gold!r:.60}. Give one text or one finite number, and join the parts of an "
        'answer in one text, such as "2, 3".'
    )


def gold_parts(gold: str) -> list[str]:
    """The answers to separate questions in a gold; none if it answers one, as `1 or 3` does."""
    value = read(gold_texts(gold)[0])
    if not isinstance(value, Parts) or len(value.items) < 2:
        return []
    if value.numbers:
        pairs = zip(value.numbers, value.items, strict=True)
        return [f"{part_name(number)} {item.source}" for number, item in pairs]
    apart = value.joint == "sequence" or (value.joint == "list" and are_named_apart(value.items))
    return [item.source for item in value.items] if apart else []


def needs_judge(gold: str) -> bool:
    """Whether the rules cannot read a free-form gold, and so can accept only its own wording."""
    value = read(gold_texts(gold)[0])
    return not is_read(value) or all(isinstance(item, Proof) for item in members(value))
