"""Draw one diagram, and say what is in it and where."""

from collections.abc import Iterable
from dataclasses import dataclass
from random import Random
from string import ascii_uppercase
from typing import Any

from PIL import Image

from lm_eval_tasks.generated.textbook.marking import Marker
from lm_eval_tasks.generated.textbook.page import Box, Page
from lm_eval_tasks.generated.textbook.shapes import draw_sketch
from lm_eval_tasks.generated.textbook.sketch import Sketch
from lm_eval_tasks.generated.textbook.style import Style, draw_figure, draw_letters


@dataclass(frozen=True)
class Diagram:
    picture: Image.Image
    facts: list[str]
    structure: list[str]
    layout: dict[str, Any]
    """Where each point, edge and sign is, in shares of the picture's width and height."""


def draw_diagram(rng: Random, reach: float = 1) -> Diagram:
    """`reach`, up to 1, leaves out the harder figures."""
    while True:
        sketch = draw_sketch(rng, reach)
        names, style = _names(rng, len(sketch.points)), Style.draw(rng, sketch)
        draw_figure(page := Page(style.paper), sketch, style)
        marker = Marker(page, sketch, names, style, rng)
        marker.mark()
        letters = draw_letters(page, sketch, names, style, rng)
        marker.label()
        if any(sign.value for sign in marker.signs):
            break
    margins = [complex(rng.uniform(4, 22), rng.uniform(4, 22)) for _ in range(2)]
    picture, origin = page.paint((margins[0], margins[1]))

    def shares(places: Iterable[complex]) -> list[float]:
        pairs = ((z.real / picture.width, z.imag / picture.height) for z in (p - origin for p in places))
        return [round(share, 3) for pair in pairs for share in pair]

    def boxed(box: Box) -> list[float]:
        return shares(box.corners())

    layout = {
        "points": {name: shares([at]) for name, at in zip(names, sketch.points, strict=True)},
        "letters": dict(zip(names, map(boxed, letters), strict=True)),
        "edges": [names[a] + names[b] for a, b in sketch.edges()],
        "signs": [[s.kind, s.letters, s.value, boxed(s.box)] for s in marker.signs],
    }
    return Diagram(picture, marker.facts, _structure(sketch, names), layout)


def _names(rng: Random, count: int) -> str:
    """A run of the alphabet, often in no order, and often with a stray letter."""
    start = rng.choice((0, rng.randrange(27 - count), rng.choice((9, 15, 17, 26 - count))))
    alphabet = ascii_uppercase * 2
    alphabet = alphabet if rng.random() < 0.3 else alphabet.replace("I", "").replace("O", "")
    start = min(start, len(alphabet) // 2 - count)
    names = list(alphabet[start : start + count])
    for _ in range(rng.choice((0, 0, 1, 2))):
        names[rng.randrange(count)] = rng.choice(sorted(set(ascii_uppercase) - set(names)))
    if rng.random() < 0.85:
        rng.shuffle(names)
    return "".join(names)


def _structure(sketch: Sketch, names: str) -> list[str]:
    lines = ["".join(names[point] for point in line) for line in sketch.lines() if line[2:]]
    on = [f"{names[p]} ∈ ⊙{names[c]}" for c in sketch.circles for p in sketch.on_circle(c)]
    return [*(f"collinear({line})" for line in lines), *on]
