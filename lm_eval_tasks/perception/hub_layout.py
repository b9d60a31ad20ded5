"""Diagrams with known facts as a table for the Hub."""

from functools import partial

from lm_eval_tasks.core.hub_layout import FACTS, FLAG, IMAGE, TAGS, TEXT, Column, copied, layout_of
from lm_eval_tasks.perception.data import Diagram, load_diagrams

_FACTS = {"ei": "ei", "rp": "rp", "neutral": "given"}
_DRAWN = {"drawn_lines": [TEXT], "drawn_circles": [{"centre": TEXT, "points": TEXT}]}


def _drawn(name: str, problem: Diagram) -> object:
    return problem.drawn.model_dump()[name] if problem.drawn else None


LAYOUT = layout_of(
    lambda source, _: load_diagrams(source),
    {
        "id": Column("id"),
        "only_question": Column("question"),
        "img_5": Column("image", IMAGE),
        "facts": Column(lambda p: {name: p.facts[ours] for name, ours in _FACTS.items()}, FACTS),
        **{name: Column(partial(_drawn, name), kind) for name, kind in _DRAWN.items()},
        **copied(*TAGS),
        "generated": Column("generated", FLAG),
    },
    {"test": "default"},
    optional=(*_DRAWN, *TAGS, "generated"),
    tasks={"test": "mathflow_perception"},
)
