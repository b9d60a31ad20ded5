"""MathVision's records as a table for the Hub."""

from lm_eval_tasks.core.hub_layout import IMAGE, TEXT, Column, copied, layout_of
from lm_eval_tasks.mathvision.data import SPLITS, load_mathvision

LAYOUT = layout_of(
    load_mathvision,
    {
        **copied("id", "question"),
        "options": Column("choices", [TEXT]),
        "decoded_image": Column("image", IMAGE),
        **copied("answer", "solution", "level", "subject"),
    },
    dict.fromkeys(SPLITS, "default"),
    tasks={split: f"mathvision_{split}" for split in SPLITS},
)
