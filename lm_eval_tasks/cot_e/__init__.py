"""CoT-E, the score that asks a problem again after each step of its solution."""

from lm_eval_tasks.cot_e.hinted import (
    HINT,
    PAPER_ALPHA,
    CotOptions,
    Hinted,
    cot_e,
    gives_away,
    hints,
    scores,
    script_alpha,
    steps_to_ask,
)

__all__ = [
    "HINT",
    "PAPER_ALPHA",
    "CotOptions",
    "Hinted",
    "cot_e",
    "gives_away",
    "hints",
    "scores",
    "script_alpha",
    "steps_to_ask",
]
