"""Read the facts in a description of a diagram, and score them against known ones."""

from lm_eval_tasks.facts.algebra import square_root
from lm_eval_tasks.facts.drawing_scores import StructureScore, score_structure
from lm_eval_tasks.facts.expressions import parse
from lm_eval_tasks.facts.names import POINT, points
from lm_eval_tasks.facts.reader import read_facts
from lm_eval_tasks.facts.scoring import FactScore, number_recall, score_facts

FACTS_VERSION = 4
"""Raised whenever a change to the reader or the scorer can change a score."""

__all__ = [
    "FACTS_VERSION",
    "POINT",
    "FactScore",
    "StructureScore",
    "number_recall",
    "parse",
    "points",
    "read_facts",
    "score_facts",
    "score_structure",
    "square_root",
]
