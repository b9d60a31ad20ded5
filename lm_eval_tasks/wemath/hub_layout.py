"""We-Math's records as a table for the Hub."""

from lm_eval_tasks.core.hub_layout import IMAGE, INTEGER, Column, copied, layout_of
from lm_eval_tasks.wemath.data import SPLIT, load_wemath

LAYOUT = layout_of(
    lambda source, _: load_wemath(source),
    {
        "ID": Column(lambda p: p.id.rpartition("-")[0]),
        "split": Column("split"),
        "knowledge concept": Column(lambda p: ";".join(p.tags["concept"])),
        **copied("question", "option", "answer"),
        "image_path": Column("image", IMAGE),
        "key": Column(lambda p: f"{p.id.partition('_')[0]}_{p.id.rpartition('-')[2]}"),
        "knowledge concept description": Column("description"),
        "question number": Column(
            lambda p: int(p.number) if p.number.isdecimal() else None, INTEGER
        ),
    },
    {SPLIT: "default"},
)
