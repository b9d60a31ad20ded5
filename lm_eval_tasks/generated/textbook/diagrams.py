"""Draw one diagram, and say what is in it and where."""

from dataclasses import dataclass, replace
from random import Random
from string import ascii_uppercase
from typing import NamedTuple

from PIL import Image

from lm_eval_tasks.facts import read_facts
from lm_eval_tasks.generated.textbook.labels import Labeller
from lm_eval_tasks.generated.textbook.marks import MarkDrawer
from lm_eval_tasks.generated.textbook.page import Box, Page
from lm_eval_tasks.generated.textbook.shapes import draw_sketch
from lm_eval_tasks.generated.textbook.signs import Annotations, Sign
from lm_eval_tasks.generated.textbook.sketch import Sketch
from lm_eval_tasks.generated.textbook.style import TextbookStyle, draw_figure, draw_letters

VERSION = 1
QUESTION = "Look at the diagram."


class DiagramLayout(NamedTuple):
    """Where a diagram's points and signs are, in the picture's pixels."""

    size: tuple[int, int]
    points: dict[str, tuple[complex, Box]]
    """Where each point is, and its letter."""
    signs: list[Sign]


@dataclass(frozen=True)
class TextbookDiagram:
    """A picture, what its labels and marks state, and what its bare figure shows."""

    picture: Image.Image
    statements: list[str]
    structure: list[str]
    layout: DiagramLayout

    @property
    def facts(self) -> dict[str, list[str]]:
        """The statements and the structure, in the form in which a record holds them."""
        ei, neutral = (read_facts("\n".join(lines)) for lines in (self.statements, self.structure))
        return {"ei": sorted(ei), "rp": [], "neutral": sorted(neutral)}


def draw_diagram(seed: int, split: str, number: int) -> TextbookDiagram:
    """Draw the diagram that these arguments stand for. It has at least one value."""
    rng = Random(f"textbook/{seed}/{split}/{number}")
    while True:
        sketch = draw_sketch(rng)
        names = _names(rng, len(sketch.points))
        style = TextbookStyle.draw(rng, sketch)
        page = Page(style.paper)
        annotations = Annotations(page, sketch, names, style)
        draw_figure(page, sketch, style, rng)
        MarkDrawer(annotations, rng).mark()
        letters = draw_letters(page, sketch, names, style, rng)
        Labeller(annotations, rng).label()
        if any(sign.value for sign in annotations.signs):
            break
    margins = [complex(rng.uniform(4, 26), rng.uniform(4, 26)) for _ in range(2)]
    picture, origin = page.paint(*margins)
    points = {
        name: (place - origin, box.moved(-origin))
        for name, place, box in zip(names, sketch.points, letters, strict=True)
    }
    signs = [replace(sign, box=sign.box.moved(-origin)) for sign in annotations.signs]
    layout = DiagramLayout(picture.size, points, signs)
    return TextbookDiagram(picture, annotations.statements(), _structure(sketch, names), layout)


def _names(rng: Random, count: int) -> str:
    """A run of the alphabet, often in no order, and often with a stray letter."""
    alphabet = ascii_uppercase
    if rng.random() >= 0.3:
        alphabet = alphabet.replace("I", "").replace("O", "")
    last = len(alphabet) - count
    anywhere = rng.randint(0, last)
    customary = rng.choice((9, 15, last, last))  # About J, about P, or the alphabet's end.
    start = min(last, rng.choice((0, anywhere, customary)))
    names = list(alphabet[start : start + count])
    for _ in range(rng.choice((0, 0, 1, 2))):
        names[rng.randrange(count)] = rng.choice(sorted(set(ascii_uppercase) - set(names)))
    if rng.random() < 0.85:
        rng.shuffle(names)
    return "".join(names)


def _structure(sketch: Sketch, names: str) -> list[str]:
    """Which points share a line, and which lie on a circle."""
    lines = ["".join(names[point] for point in line) for line in sketch.lines() if len(line) > 2]
    on = [f"{names[p]} ∈ ⊙{names[c]}" for c in sketch.circles for p in sketch.on_circle(c)]
    return [*(f"collinear({line})" for line in lines), *on]
