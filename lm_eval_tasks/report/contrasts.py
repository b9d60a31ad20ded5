"""Differences between two ways of asking, as table cells and as sentences."""

from lm_eval_tasks.report.document import Cell, Column, points
from lm_eval_tasks.runs.intervals import Difference
from mathflow_models.errors import counted


def sentence(change: str, difference: Difference) -> str:
    """Say what a `change` does to accuracy, without claiming an effect that could be chance."""
    low = points(difference.low, signed=True)
    high = points(difference.high, signed=True)
    evidence = f"95% interval {low} to {high}, {counted(difference.problems, 'problem')}"
    if difference.clear:
        verb = "raises" if difference.value > 0 else "lowers"
        return f"{change} {verb} accuracy by {points(abs(difference.value))} points ({evidence})."
    if not difference.low <= 0 <= difference.high:
        evidence += f", but McNemar's p is {difference.p:.2f}"
    observed = points(difference.value, signed=True)
    return f"{change} shows no clear effect on accuracy: {observed} points ({evidence})."


def flip_cells(heading: str, difference: Difference | None) -> dict[Column, Cell]:
    """How many problems were gained and lost, and McNemar's p."""
    return {
        (heading, "Gained"): difference.gained if difference else None,
        (heading, "Lost"): difference.lost if difference else None,
        (heading, "McNemar p"): difference.p if difference else None,
    }
