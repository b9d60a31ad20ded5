"""Published DynaMath scores."""

from lm_eval_tasks.report.sections.published import Published

TABLES = [
    Published(
        "dynamath",
        "DynaMath paper (arXiv:2411.00836), GPT4o-result.csv in its repository at 598c3c3",
        [("dynamath", "acc"), ("dynamath", "acc_worst")],
        "GPT-4o | 63.3 34.7",
        "Counted from the authors' published marks for each variant.",
    )
]
