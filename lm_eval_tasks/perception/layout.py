"""Diagrams with known facts as a table for the Hub."""

from typing import Any

from lm_eval_tasks.kit.exporting import (
    FACTS,
    FLAG,
    IMAGE,
    TAGS,
    Layout,
    Table,
    checked,
    picture,
    table_of,
    texts,
)
from lm_eval_tasks.perception.data import load_diagrams


def _read(source: str, _: str, __: str | None) -> Table:
    data = checked(load_diagrams(source))

    def convert(problem: Any) -> dict[str, Any]:
        facts = problem.facts
        return {
            "id": problem.id,
            "only_question": problem.question,
            "img_5": picture(data, problem.image),
            "facts": {"ei": facts["ei"], "rp": facts["rp"], "neutral": facts["given"]},
            "generated": data.sample,
            **problem.tags,
        }

    return table_of(data, convert, data.problems, "image")


LAYOUT = Layout(
    _read,
    {
        **texts("id", "only_question"),
        "img_5": IMAGE,
        "facts": FACTS,
        **texts(*TAGS),
        "generated": FLAG,
    },
    {"test": "default"},
    (*TAGS, "generated"),
    tasks={"test": "mathflow_perception"},
)
