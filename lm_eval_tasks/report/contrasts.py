"""Differences between two ways of asking, as table cells and as sentences."""

from lm_eval_tasks.report.document import Cell, Column, points
from lm_eval_tasks.runs.intervals import Difference
from mathflow_models.errors import counted


def sentence(change: str, difference: Difference) -> str:
    """`change` is the sentence's subject. No effect is claimed that could be chance."""
    low, high = (points(end, signed=True) for end in (difference.low, difference.high))
    evidence = f"95% interval {low} to {high}, {counted(difference.problems, 'problem')}"
    if difference.clear:
        verb = "raises" if difference.value > 0 else "lowers"
        return f"{change} {verb} accuracy by {points(abs(difference.value))} points ({evidence})."
    if not difference.low <= 0 <= difference.high:
        evidence += f", but McNemar's p is {difference.p:.2f}"
    observed = points(difference.value, signed=True)
    return f"{change} shows no clear effect on accuracy: {observed} points ({evidence})."


def flip_cells(heading: str, difference: Difference | None) -> dict[Column, Cell]:
    return {
        (heading, "Gained"): difference and difference.gained,
        (heading, "Lost"): difference and difference.lost,
        (heading, "McNemar p"): difference and difference.p,
    }
