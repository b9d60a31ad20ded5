"""Freely shaped diagrams in the styles of many publishers, with every drawn fact known."""

from lm_eval_tasks.generated.textbook.diagrams import QUESTION, VERSION, DiagramLayout, draw_diagram

__all__ = [
    "QUESTION",
    "VERSION",
    "DiagramLayout",
    "diagrams",
    "draw_diagram",
    "lettering",
    "page",
    "printing",
    "style",
]
