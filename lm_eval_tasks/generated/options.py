"""Choose a problem's options. The wrong ones are values that a careless solver would reach."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from random import Random

from lm_eval_tasks.generated.draft import Draft, Scale
from lm_eval_tasks.generated.exact import Exact, exact

WRONG = 3
_RANGES = {"positive": (0, 1e9), "signed": (-1e9, 1e9), "angle": (0, 180), "probability": (0, 1)}


def options(draft: Draft, rng: Random) -> list[Exact]:
    """The answer and three other values, shuffled.

    The number of smaller options is drawn first. Otherwise mistakes would lie on both sides of the
    answer, and choosing a middle value would beat chance.
    """
    answer = exact(draft.answer)
    slips = [exact(slip) for slip in draft.slips]
    # A lone fraction among whole numbers is ruled out at a glance.
    slips = [s for s in slips if answer.factor.denominator > 1 or s.factor.denominator == 1]
    near = list(_neighbours(answer, draft.goal.scale))
    rng.shuffle(slips)
    rng.shuffle(near)
    low, high = _RANGES[draft.goal.scale]
    values = [v for v in dict.fromkeys(slips + near) if low < float(v) < high]
    smaller = [value for value in values if float(value) < float(answer)]
    larger = [value for value in values if float(value) > float(answer)]
    below = min(rng.randint(0, WRONG), len(smaller))
    below = max(below, WRONG - len(larger))
    chosen = [answer, *smaller[:below], *larger[: WRONG - below]]
    rng.shuffle(chosen)
    return chosen


def _neighbours(answer: Exact, scale: Scale) -> Iterator[Exact]:
    """Values near the answer, for when too few slips are usable."""
    size, denominator = abs(answer.factor), answer.factor.denominator
    if scale == "angle":
        step = Fraction(5, denominator)
    elif size >= 20 and size % 2 == 0:
        step = Fraction(2, denominator)
    else:
        step = Fraction(1, denominator)
    if scale == "probability" and denominator < 6:
        step /= 3
    for count in (-4, -3, -2, -1, 1, 2, 3, 4):
        factor = answer.factor + count * step
        yield replace(answer, factor=factor) if factor else exact(0)
