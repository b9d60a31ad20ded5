"""The results of a comparison and of the grader."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

#: Raised whenever a change of rule can change a verdict, so that runs can be told apart.
GRADER_VERSION = 5
#: The rule of a verdict that is correct in its values, and has a proof that only a judge can check.
UNCHECKED_PROOF = "parts/unchecked_proof"

Status = Literal["correct", "wrong", "no_answer", "undecided"]
Labels = Literal["letters", "numbers"]
STATUS: dict[bool | None, Status] = {True: "correct", False: "wrong", None: "undecided"}
#: The three results of a comparison, from the most favourable to the least.
BEST_FIRST = (True, None, False)


@dataclass(frozen=True, slots=True)
class PartVerdict:
    """The grade of one part of an answer. `gold` is that part of the gold, with its number."""

    gold: str
    status: Status
    extracted: str | None = None


@dataclass(frozen=True, slots=True)
class Verdict:
    """The grade of one response. It is true only if the response is correct.

    Attributes:
        status: `undecided` means that there may be an answer, which the rules can neither accept
            nor reject. Those are the responses worth a judge's time.
        extracted: The answer that the response commits to, if one was found.
        rule: Where the answer was found and what decided, such as `box/number`.
        parts: The grade of each part, if the answer was compared part by part.
    """

    status: Status
    extracted: str | None
    rule: str
    parts: tuple[PartVerdict, ...] = ()

    @property
    def correct(self) -> bool:
        return self.status == "correct"

    def __bool__(self) -> bool:
        return self.correct


class Match(NamedTuple):
    """The result of comparing two values, and the name of the rule that decided it."""

    #: None if the rules cannot tell.
    same: bool | None
    rule: str
    parts: tuple[PartVerdict, ...] = ()


def all_true(results: Iterable[bool | None]) -> bool | None:
    """Three-valued "and": False if any result is, and otherwise None if any is unknown."""
    return max(results, key=BEST_FIRST.index, default=True)


def any_true(results: Iterable[bool | None]) -> bool | None:
    """Three-valued "or": True if any result is, and otherwise None if any is unknown."""
    return min(results, key=BEST_FIRST.index, default=False)


def best(matches: Iterable[Match]) -> Match:
    """The most favourable match; the first among equals."""
    return min(matches, key=lambda match: BEST_FIRST.index(match.same))
