"""Four-option questions about graphs, in English and Persian, with computed answers."""

from lm_eval_tasks.generated.graph_questions.writing import (
    GRAPH_QUESTIONS_VERSION,
    write_graph_questions,
)

__all__ = ["GRAPH_QUESTIONS_VERSION", "write_graph_questions"]
