"""What must stand beside a score, so that it cannot pass for something else."""

from lm_eval_tasks.caveats.of_scores import (
    COPY,
    OWN_PROMPTS,
    PUBLISHED,
    corrected,
    explained,
    incomplete,
    is_release,
    joined,
    meanings_of,
    odd,
    of_metrics,
    of_task,
    skipped,
    why_unofficial,
)

__all__ = [
    "COPY",
    "OWN_PROMPTS",
    "PUBLISHED",
    "corrected",
    "explained",
    "incomplete",
    "is_release",
    "joined",
    "meanings_of",
    "odd",
    "of_metrics",
    "of_task",
    "skipped",
    "why_unofficial",
]
