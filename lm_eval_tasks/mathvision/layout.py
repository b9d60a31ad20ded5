"""MathVision's records as a table for the Hub."""

from typing import Any

from lm_eval_tasks.kit.exporting import (
    IMAGE,
    TEXT,
    Layout,
    Table,
    checked,
    picture,
    table_of,
    texts,
)
from lm_eval_tasks.mathvision.data import SPLITS, MathVisionProblem, load_mathvision


def _read(source: str, split: str, _: str | None) -> Table:
    data = checked(load_mathvision(source, split))

    def convert(problem: MathVisionProblem) -> dict[str, Any]:
        return {
            "id": problem.id,
            "question": problem.question,
            "options": problem.choices,
            "answer": problem.answer,
            "solution": problem.solution,
            "level": problem.tags["level"],
            "subject": problem.tags["subject"],
            "decoded_image": picture(data, problem.image),
        }

    return table_of(data, convert, data.problems, "image")


LAYOUT = Layout(
    _read,
    {
        **texts("id", "question"),
        "options": [TEXT],
        "decoded_image": IMAGE,
        **texts("answer", "solution", "level", "subject"),
    },
    dict.fromkeys(SPLITS, "default"),
    tasks={split: f"mathvision_{split}" for split in SPLITS},
)
