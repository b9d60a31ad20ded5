"""Score what a description says is drawn against the figure's own strokes and circles."""

from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from typing import Any

from lm_eval_tasks.facts.drawing import Drawing
from lm_eval_tasks.facts.drawing_reader import named_in, read_drawing


@dataclass(frozen=True)
class StructureScore:
    """Three F1 scores. Each is None where neither the figure nor the text has such a relation."""

    joined: float | None
    """Of the pairs of points on one stroke."""
    collinear: float | None
    """Of the triples of points on one stroke, each with the right point in the middle."""
    circles: float | None
    """Of the points on circles, each with its circle's centre."""


def score_structure(
    text: str, lines: Iterable[str], circles: Iterable[Mapping[str, Any]], question: str = ""
) -> StructureScore:
    """How well `text` says which points are joined, on one line, and on a circle.

    `lines` has each straight stroke with its points in order, as in `["BDC", "AB"]`. A circle is
    `{"centre": "O", "points": "ABC"}`, with None for a centre that has no letter. What `question`
    states or names could be copied, so it neither earns nor costs.
    """
    said, gold, given = read_drawing(text), Drawing.of(lines, circles), named_in(question)
    pairs, triples = given.joined(), given.between()
    return StructureScore(
        joined=_f1(said.joined() - pairs, gold.joined() - pairs),
        collinear=_f1(said.between() - triples, gold.between() - triples),
        circles=_f1(_without(given, said), _without(given, gold)),
    )


def _without(given: Drawing, drawing: Drawing) -> set[tuple[str, str]]:
    """The points on circles that are not given. A question need not name its circle's centre."""
    return {
        (centre, point)
        for centre, point in drawing.on_circles
        if not {(centre, point), ("", point)} & given.on_circles
    }


def _f1(said: Set[tuple[str, ...]], gold: Set[tuple[str, ...]]) -> float | None:
    return 2 * len(said & gold) / (len(said) + len(gold)) if said or gold else None
