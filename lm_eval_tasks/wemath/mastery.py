"""What the verdicts on a problem and on its steps say together."""

from collections.abc import Sequence
from typing import Literal

from lm_eval_tasks.core.records import Record

Kind = Literal[
    "Insufficient knowledge", "Inadequate generalisation", "Complete mastery", "Rote memorisation"
]
CREDIT: dict[Kind, float] = {
    "Insufficient knowledge": 0.0,
    "Inadequate generalisation": 0.5,
    "Complete mastery": 1.0,
    "Rote memorisation": 0.0,
}
STANDARDS = ("strict", "loose")


def kind_of(group: Sequence[Record], standard: str) -> Kind:
    """Classify a bundle, whose steps come first and whose whole problem comes last."""
    *steps, whole = (record.attempts[0].correct for record in group)
    if not whole:
        return "Inadequate generalisation" if all(steps) else "Insufficient knowledge"
    supported = all(steps) if standard == "strict" else any(steps)
    return "Complete mastery" if supported else "Rote memorisation"
