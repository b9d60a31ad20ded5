"""The result of a comparison, in which None stands for "the rules cannot tell"."""

from collections.abc import Iterable
from typing import NamedTuple

from lm_eval_tasks.grading.verdict import PartVerdict, Status

STATUS: dict[bool | None, Status] = {True: "correct", False: "wrong", None: "undecided"}


class Match(NamedTuple):
    same: bool | None
    rule: str
    parts: tuple[PartVerdict, ...] = ()


class Context(NamedTuple):
    question: str = ""
    #: Whether the slow, symbolic comparison may be used.
    thorough: bool = True


def all_true(results: Iterable[bool | None]) -> bool | None:
    seen = set(results)
    return False if False in seen else None if None in seen else True


def any_true(results: Iterable[bool | None]) -> bool | None:
    seen = set(results)
    return True if True in seen else None if None in seen else False


def best(matches: Iterable[Match]) -> Match:
    """The most favourable match; the first among equals."""
    return min(matches, key=lambda match: (True, None, False).index(match.same))
