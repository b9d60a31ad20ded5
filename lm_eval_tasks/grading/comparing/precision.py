"""How near a number must come to the gold, where a benchmark has a rule of its own for that."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Self

from lm_eval_tasks.grading.reading.evaluation import Number
from mathflow_models.errors import UserError


@dataclass(frozen=True, slots=True)
class Precision:
    """How near a number must come to the gold. It replaces the grader's own rules on rounding.

    Make one with `within` or `decimals`.
    """

    tolerance: Fraction
    places: int | None = None

    @classmethod
    def within(cls, tolerance: float) -> Self:
        """An absolute difference of at most `tolerance` is right."""
        if not 0 <= tolerance < float("inf"):
            raise UserError(f"A tolerance must be 0 or more, not {tolerance}.")
        return cls(Fraction(str(tolerance)))

    @classmethod
    def decimals(cls, places: int) -> Self:
        """What rounds to the gold is right. Halves round away from zero."""
        if not 0 <= places <= 15:
            raise UserError(f"A precision must be 0 to 15 decimal places, not {places}.")
        return cls(Fraction(1, 2 * 10**places), places)

    def accepts(self, answer: Number, gold: Number) -> bool:
        """Whether an answer is near enough to the gold."""
        if isinstance(answer, complex) or isinstance(gold, complex):
            return abs(complex(answer - gold)) <= self.tolerance
        gap = abs(answer - gold)
        if gap == self.tolerance and self.places is not None:
            return abs(answer) < abs(gold)  # A half rounds away from zero.
        return gap <= self.tolerance
