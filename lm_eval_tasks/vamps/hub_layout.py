"""VAMPS's records as a table for the Hub."""

from lm_eval_tasks.core.hub_layout import FLAG, IMAGE, Column, layout_of
from lm_eval_tasks.vamps.data import SPLITS, load_vamps


def _option(index: int) -> dict[str, Column]:
    return {
        f"option_{index + 1}_text": Column(lambda p: p.options[index][0]),
        f"option_{index + 1}_image": Column(lambda p: p.options[index][1], IMAGE),
    }


LAYOUT = layout_of(
    lambda source, split: load_vamps(source, split.lower()),
    {
        "id": Column("id"),
        "question_text": Column("question"),
        "question_image": Column("question_image", IMAGE),
        **{name: column for index in range(4) for name, column in _option(index).items()},
        "answer": Column(lambda p: str(p.answer)),
        "question_images": Column("stem_images", [IMAGE]),
        "visualization_images": Column("visualizations", [IMAGE]),
        "generated": Column("generated", FLAG),
    },
    dict.fromkeys(SPLITS.values(), "default"),
    unread=("question_image", "stem_images", "visualizations", "options"),
    optional=("question_images", "visualization_images", "generated"),
    tasks={stored: f"vamps_direct_{split}" for split, stored in SPLITS.items()},
)
