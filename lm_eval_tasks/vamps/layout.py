"""VAMPS's records as a table for the Hub."""

from typing import Any

from lm_eval_tasks.kit.exporting import (
    FLAG,
    IMAGE,
    TEXT,
    Layout,
    Table,
    checked,
    picture,
    table_of,
    texts,
)
from lm_eval_tasks.vamps.data import SPLITS, VampsProblem, load_vamps


def _read(source: str, split: str, _: str | None) -> Table:
    data = checked(load_vamps(source, split.lower()))

    def convert(problem: VampsProblem) -> dict[str, Any]:
        record = {
            "id": problem.id,
            "question_text": problem.question,
            "question_image": picture(data, problem.question_image),
            "question_images": [picture(data, image) for image in problem.stem_images],
            "visualization_images": [picture(data, image) for image in problem.visualizations],
            "answer": str(problem.answer),
            "generated": data.sample,
        }
        for number, (text, image) in enumerate(problem.options, 1):
            record[f"option_{number}_text"] = text
            record[f"option_{number}_image"] = picture(data, image)
        return record

    images = ("question_image", "stem_images", "visualizations", "options")
    return table_of(data, convert, data.problems, *images)


LAYOUT = Layout(
    _read,
    {
        **texts("id", "question_text"),
        "question_image": IMAGE,
        **{
            f"option_{number}_{part}": kind
            for number in "1234"
            for part, kind in (("text", TEXT), ("image", IMAGE))
        },
        "answer": TEXT,
        "question_images": [IMAGE],
        "visualization_images": [IMAGE],
        "generated": FLAG,
    },
    dict.fromkeys(SPLITS.values(), "default"),
    ("question_images", "visualization_images", "generated"),
    tasks={stored: f"vamps_direct_{split}" for split, stored in SPLITS.items()},
)
