"""Add what real diagrams hold beside their geometry: captions, compass arrows and clip art."""

from cmath import rect
from math import tau
from random import Random
from string import ascii_lowercase

from lm_eval_tasks.generated.textbook.page import Box, arc, arrowhead, hatching
from lm_eval_tasks.generated.textbook.placing import Placer
from lm_eval_tasks.generated.textbook.signs import Annotations
from lm_eval_tasks.generated.textbook.style import shade

_CAPTIONS = ("Figure {}", "Fig. {}", "({})", "Area = {}0 cm²", "S={}2cm²", "Not to scale", "平均数")
_DIRECTIONS = ("North", "North", "north", "East")


def add_clutter(annotations: Annotations, placer: Placer, rng: Random) -> None:
    """None of it states a fact."""
    if annotations.figure.tips and rng.random() < 0.4:
        _name_lines(annotations, placer, rng)
    often = 0.3 if annotations.style.stamps else 1
    for chance, add in ((0.06, _caption), (0.05, _compass), (0.08, _words), (0.05, _clip_art)):
        if rng.random() < chance * often:
            add(annotations, placer, rng)


def _record(annotations: Annotations, box: Box | None) -> None:
    if box:
        annotations.add("clutter", [], box)


def _name_lines(annotations: Annotations, placer: Placer, rng: Random) -> None:
    names = rng.choice((rng.sample("lmnpqrtab", 2), ["l_1", "l_2"], ["①", "②"]))
    tips = [annotations.figure.points[tip] for tip in annotations.figure.tips]
    for name, tip in zip(names, rng.sample(tips, len(tips)), strict=False):
        around = [tip + rect(annotations.style.text * 1.1, rng.uniform(0, tau)) for _ in range(4)]
        box = placer.write(name, lambda _, places=around: places)  # type: ignore[misc]
        if box and name.isalpha():  # It looks like any other variable.
            annotations.add("name", [], box, name)
        else:
            _record(annotations, box)


def _caption(annotations: Annotations, placer: Placer, rng: Random) -> None:
    _record(annotations, placer.outside(rng.choice(_CAPTIONS).format(rng.randint(1, 9))))


def _compass(annotations: Annotations, placer: Placer, rng: Random) -> None:
    page, style = annotations.page, annotations.style
    low, high = page.bounds()
    side = rng.choice((low.real - style.text * 3, high.real + style.text * 3))
    top = complex(side, low.imag + rng.uniform(0, 60))
    _record(annotations, placer.write(rng.choice(_DIRECTIONS), lambda _: [top - style.text * 1j]))
    page.line([top + 4j, top + rng.uniform(35, 80) * 1j], style.ink, style.width)
    arrowhead(page, top, -1j, max(9, style.text * 0.8), style.ink)


def _words(annotations: Annotations, placer: Placer, rng: Random) -> None:
    """Write circled numbers or words into empty places."""
    words = ["".join(rng.choices(ascii_lowercase, k=rng.randint(4, 7))) for _ in range(2)]
    names = rng.choice(("①②③", words, map(str.capitalize, words), ["S_1", "S_2"]))
    for name in names:
        places = [_anywhere(annotations, rng) for _ in range(4)]
        _record(annotations, placer.write(name, lambda _, at=places: at))  # type: ignore[misc]


def _clip_art(annotations: Annotations, _: Placer, rng: Random) -> None:
    """Scribble small things, such as might be trees, houses or people, into empty places."""
    page, style = annotations.page, annotations.style
    for _attempt in range(4):
        centre, radius = _anywhere(annotations, rng), rng.uniform(10, 28)
        if page.is_clear(Box(centre, complex(radius, radius))):
            rim = arc(0, radius, 0, tau)[:: rng.randint(1, 6)]
            blob = [centre + z * rng.uniform(0.5, 1) for z in rim]
            page.shade(blob, shade(rng))
            for stroke in hatching(blob, rect(1, rng.uniform(0, tau)), rng.uniform(3, 12)):
                page.shade(stroke, style.line, style.width * 0.6)
            page.line([*blob, blob[0]], style.line, style.width * 0.7)


def _anywhere(annotations: Annotations, rng: Random) -> complex:
    low, high = annotations.figure.bounds()
    return complex(rng.uniform(low.real, high.real), rng.uniform(low.imag, high.imag))
