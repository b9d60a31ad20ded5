"""Rule-based grading of maths answers in English, Chinese and Persian."""

from lm_eval_tasks.grading.comparing.precision import Precision
from lm_eval_tasks.grading.deciding.numbered_parts import asks_for_proof
from lm_eval_tasks.grading.golds import gold_parts, needs_judge
from lm_eval_tasks.grading.grader import grade
from lm_eval_tasks.grading.hints import states_answer
from lm_eval_tasks.grading.options import resolve_gold, split_choices
from lm_eval_tasks.grading.rewards.trainers import compute_score, reward
from lm_eval_tasks.grading.verdict import (
    GRADER_VERSION,
    UNCHECKED_PROOF,
    Labels,
    PartVerdict,
    Status,
    Verdict,
)

__all__ = [
    "GRADER_VERSION",
    "UNCHECKED_PROOF",
    "Labels",
    "PartVerdict",
    "Precision",
    "Status",
    "Verdict",
    "asks_for_proof",
    "compute_score",
    "gold_parts",
    "grade",
    "needs_judge",
    "resolve_gold",
    "reward",
    "split_choices",
    "states_answer",
]
