"""Problems built from exact geometry and algebra, so that their ground truth is known."""

from lm_eval_tasks.generated.catalog import family_names
from lm_eval_tasks.generated.problems import GENERATOR_VERSION
from lm_eval_tasks.generated.writer import write_diagrams, write_problems

__all__ = [
    "GENERATOR_VERSION",
    "cached",
    "command",
    "draft",
    "family_names",
    "figure",
    "language",
    "write_diagrams",
    "write_problems",
]
