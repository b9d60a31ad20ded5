"""Diagrams with known facts as a table for the Hub."""

from lm_eval_tasks.core.hub_layout import FACTS, FLAG, IMAGE, TAGS, Column, copied, layout_of
from lm_eval_tasks.perception.data import load_diagrams

_FACTS = {"ei": "ei", "rp": "rp", "neutral": "given"}
LAYOUT = layout_of(
    lambda source, _: load_diagrams(source),
    {
        "id": Column("id"),
        "only_question": Column("question"),
        "img_5": Column("image", IMAGE),
        "facts": Column(lambda p: {name: p.facts[ours] for name, ours in _FACTS.items()}, FACTS),
        **copied(*TAGS),
        "generated": Column("generated", FLAG),
    },
    {"test": "default"},
    optional=(*TAGS, "generated"),
    tasks={"test": "mathflow_perception"},
)
