"""DynaMath's records as tables for the Hub, one for each variant."""

from dataclasses import replace
from typing import Any

from lm_eval_tasks.dynamath.data import VARIANTS, DynaMathProblem, load_dynamath, their_type
from lm_eval_tasks.kit import exporting
from lm_eval_tasks.kit.exporting import IMAGE, Layout, Table, texts

_PREFIX = "sample_variant"


def _read(source: str, split: str, _: str | None) -> Table:
    whole, ending = exporting.checked(load_dynamath(source)), f"-{split.removeprefix(_PREFIX)}"
    data = replace(whole, problems=[p for p in whole.problems if p.id.endswith(ending)])

    def convert(problem: DynaMathProblem) -> dict[str, Any]:
        return {
            "id": problem.id.removesuffix(ending),
            "question": problem.question,
            "decoded_image": exporting.picture(data, problem.image),
            "ground_truth": problem.answer,
            "answer_type": their_type(problem.tags["answer_type"]),
            "subject": problem.tags["subject"],
            "knowledge_level": problem.tags["level"],
        }

    return exporting.table_of(data, convert, data.problems, "image")


LAYOUT = Layout(
    _read,
    {
        **texts("id", "question"),
        "decoded_image": IMAGE,
        **texts("ground_truth", "answer_type", "subject", "knowledge_level"),
    },
    {f"{_PREFIX}{number}": "default" for number in VARIANTS},
)
