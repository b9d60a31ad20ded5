"""Rule-based grading of maths answers in English, Chinese and Persian."""

from lm_eval_tasks.grading.grader import grade, resolve_gold, split_choices, states_answer
from lm_eval_tasks.grading.verdict import GRADER_VERSION, Labels, Status, Verdict

__all__ = [
    "GRADER_VERSION",
    "Labels",
    "Status",
    "Verdict",
    "grade",
    "resolve_gold",
    "split_choices",
    "states_answer",
]
