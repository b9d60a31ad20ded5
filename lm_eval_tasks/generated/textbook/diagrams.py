"""Draw one diagram, and say what is in it and where."""

from dataclasses import dataclass
from random import Random
from typing import NamedTuple

from PIL import Image

from lm_eval_tasks.facts import read_facts
from lm_eval_tasks.generated.textbook.clutter import add_clutter
from lm_eval_tasks.generated.textbook.composing import compose
from lm_eval_tasks.generated.textbook.labels import Labeller
from lm_eval_tasks.generated.textbook.letters import choose_letters, draw_letters
from lm_eval_tasks.generated.textbook.marks import MarkDrawer
from lm_eval_tasks.generated.textbook.outline import draw_outline, draw_shading
from lm_eval_tasks.generated.textbook.page import Box, Page
from lm_eval_tasks.generated.textbook.placing import Placer
from lm_eval_tasks.generated.textbook.printing import print_page
from lm_eval_tasks.generated.textbook.signs import Annotations, DrawnSign
from lm_eval_tasks.generated.textbook.sketch import Circle
from lm_eval_tasks.generated.textbook.style import TextbookStyle
from mathflow_models.sign_reader.statements import Structure

VERSION = 2
QUESTION = "Look at the diagram."


class DiagramLayout(NamedTuple):
    """Where a diagram's points, circles and signs are, in the picture's pixels."""

    points: list[complex]
    circles: list[Circle]
    signs: list[DrawnSign]
    structure: Structure


@dataclass(frozen=True)
class TextbookDiagram:
    """A picture, what its labels and marks state, and how it is laid out."""

    picture: Image.Image
    statements: list[str]
    layout: DiagramLayout

    @property
    def facts(self) -> dict[str, list[str]]:
        """The statements and the figure's make-up, in the form in which a record holds them."""
        structure = self.layout.structure
        make_up = [f"collinear({line})" for line in structure.drawn_lines() if line[2:]]
        circles = structure.drawn_circles()
        make_up += (f"{point} ∈ ⊙{centre}" for centre, on in circles if centre for point in on)
        ei, neutral = (read_facts("\n".join(lines)) for lines in (self.statements, make_up))
        return {"ei": sorted(ei), "rp": [], "neutral": sorted(neutral)}


def draw_diagram(seed: int, split: str, number: int, *, with_facts: bool = True) -> TextbookDiagram:
    """Draw the diagram that these arguments stand for.

    It states at least one fact. Without `with_facts` it may state none, as many real ones do.
    """
    rng = Random(f"textbook/{seed}/{split}/{number}")
    annotations = _annotated(rng)
    while with_facts and not annotations.statements():
        annotations = _annotated(rng)
    printed = print_page(annotations.page, rng)
    place, scale = printed.place, printed.scale
    layout = DiagramLayout(
        points=list(map(place, annotations.figure.points)),
        circles=[
            circle._replace(centre=place(circle.centre), radius=circle.radius * scale)
            for circle in annotations.figure.circles
        ],
        signs=[
            DrawnSign(sign, Box(place(box.centre), box.half * scale, box.turn), place(anchor))
            for sign, box, anchor in annotations.drawn
        ],
        structure=annotations.structure(),
    )
    return TextbookDiagram(printed.picture, annotations.statements(), layout)


def _annotated(rng: Random) -> Annotations:
    figure = compose(rng)
    style = TextbookStyle.draw(rng, largest_text=min(54, 13 + figure.closest * 0.42))
    annotations = Annotations(Page(style.paper), figure, choose_letters(figure, style, rng), style)
    marks, placer = MarkDrawer(annotations, rng), Placer(annotations, rng)
    draw_outline(annotations, rng)
    marks.mark()
    draw_letters(annotations, rng)
    Labeller(annotations, marks, placer, rng).label()
    add_clutter(annotations, placer, rng)
    draw_shading(annotations, rng)
    return annotations
