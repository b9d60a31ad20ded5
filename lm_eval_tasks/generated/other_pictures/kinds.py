"""The kinds of picture, and how often each is drawn."""

from collections.abc import Callable
from random import Random

from PIL import Image

from lm_eval_tasks.generated.other_pictures import charts, graphs, puzzles, solids
from lm_eval_tasks.generated.other_pictures.pen import Pen
from lm_eval_tasks.generated.other_pictures.photographs import photograph
from lm_eval_tasks.generated.textbook.printing import print_page

# Solids and graphs weigh most, since they are the most like plane diagrams.
_DRAWINGS: dict[str, tuple[Callable[[Pen], None], float]] = {
    "polyhedron": (solids.polyhedron, 22),
    "round solid": (solids.round_solid, 12),
    "several solids": (solids.several_solids, 4),
    "cubes": (solids.cubes, 3),
    "net": (solids.net, 2),
    "function graph": (graphs.function_graph, 14),
    "figure on axes": (graphs.figure_on_axes, 11),
    "number line": (graphs.number_line, 1.5),
    "bar or line chart": (charts.bar_or_line_chart, 3),
    "pie chart": (charts.pie_chart, 1),
    "table": (charts.table, 2),
    "prose": (charts.prose, 1.5),
    "board": (puzzles.board, 6),
    "options": (puzzles.options, 6),
    "network": (puzzles.network, 2.5),
    "clock": (puzzles.clock, 1.5),
    "clip art": (puzzles.clip_art, 4),
}
KINDS = {kind: weight for kind, (_, weight) in _DRAWINGS.items()} | {"photograph": 3}
"""Each kind's share, in per cent."""


def draw_other_picture(rng: Random) -> Image.Image:
    """An RGB picture of a random kind, which depends on nothing but `rng`."""
    [kind] = rng.choices(list(KINDS), list(KINDS.values()))
    return draw_kind(kind, rng)


def draw_kind(kind: str, rng: Random) -> Image.Image:
    """An RGB picture of one of `KINDS`."""
    if kind == "photograph":
        return photograph(rng)
    draw, _ = _DRAWINGS[kind]
    pen = Pen(rng)
    draw(pen)
    return print_page(pen.page, rng).picture
