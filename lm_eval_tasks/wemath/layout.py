"""We-Math's records as a table for the Hub."""

from typing import Any

from lm_eval_tasks.kit import exporting
from lm_eval_tasks.kit.exporting import IMAGE, Layout, Table, texts
from lm_eval_tasks.wemath.data import SPLIT, WeMathProblem, load_wemath


def _read(source: str, split: str, _: str | None) -> Table:
    data = exporting.checked(load_wemath(source))

    def convert(problem: WeMathProblem) -> dict[str, Any]:
        group, _, part = problem.id.rpartition("-")
        return {
            "ID": group,
            "split": split,
            "knowledge concept": ";".join(problem.tags["concept"]),
            "question": problem.question,
            "option": problem.option,
            "answer": problem.answer,
            "image_path": exporting.picture(data, problem.image),
            "key": f"{group.partition('_')[0]}_{part}",
            "question number": int(problem.number) if problem.number.isdecimal() else None,
            "knowledge concept description": problem.description,
        }

    return exporting.table_of(data, convert, data.problems, "image")


LAYOUT = Layout(
    _read,
    {
        **texts("ID", "split", "knowledge concept", "question", "option", "answer"),
        "image_path": IMAGE,
        **texts("key", "knowledge concept description"),
        "question number": exporting.INTEGER,
    },
    {SPLIT: "default"},
)
