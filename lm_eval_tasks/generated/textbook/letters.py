"""Choose the points' letters, and write them."""

from cmath import phase, rect
from math import tau
from random import Random
from string import ascii_uppercase

from lm_eval_tasks.generated.drawing import beside
from lm_eval_tasks.generated.textbook.figure import Figure
from lm_eval_tasks.generated.textbook.lettering import Typeface, set_label
from lm_eval_tasks.generated.textbook.page import Box
from lm_eval_tasks.generated.textbook.signs import Annotations
from lm_eval_tasks.generated.textbook.style import TextbookStyle


def choose_letters(figure: Figure, style: TextbookStyle, rng: Random) -> dict[int, str]:
    """The letters of the points that get one. Annotators letter more than publishers do."""
    if style.stamps:
        vertices, crossings, tips = rng.choice(((1, 1, 1), (1, 1, 1), (0.9, 0.7, 0.6)))
    else:
        [vertices] = rng.choices((1, 0.75, 0.4, 0), (82, 11, 4, 3))
        crossings, tips = (vertices * rng.choice((0, 0.5, 1)) for _ in range(2))
    chances = dict.fromkeys(figure.crossings, crossings) | dict.fromkeys(figure.tips, tips)
    points = [p for p in range(len(figure.points)) if rng.random() < chances.get(p, vertices)]
    letters = dict(zip(points, _alphabet(rng, len(points)), strict=True))
    centres = [figure.ring(circle).centre for circle in figure.circles]
    for point in [*centres, *figure.crossings][:1]:
        if point in letters and "O" not in letters.values() and rng.random() < 0.55:
            letters[point] = "O"
    return letters


def _alphabet(rng: Random, count: int) -> list[str]:
    """A run of the alphabet, often in no order, and often with a stray letter."""
    alphabet = ascii_uppercase
    if rng.random() >= 0.4:
        alphabet = alphabet.replace("I", "").replace("O", "")
    last = len(alphabet) - count
    customary = rng.choice((9, 15, last))  # About J, about P, or the alphabet's end.
    start = min(last, rng.choice((0, 0, rng.randint(0, last), customary)))
    names = list(alphabet[start : start + count])
    for _ in range(rng.choice((0, 0, 1, 2)) if count else 0):
        names[rng.randrange(count)] = rng.choice(sorted(set(ascii_uppercase) - set(names)))
    rng.shuffle(names)
    return names


def draw_letters(annotations: Annotations, rng: Random) -> None:
    """Print each letter, or stamp it as an annotator does, or both."""
    style = annotations.style
    usual_gap = rng.uniform(0.2, 0.45) if style.stamps else rng.triangular(0.05, 0.95, 0.3)
    for point, letter in annotations.letters.items():
        boxes = []
        is_only_stamped = style.stamps and (point in annotations.figure.tips or rng.random() < 0.1)
        if style.letters and not is_only_stamped:
            boxes.append(_print(annotations, point, letter, style.letters, usual_gap, rng))
        if style.stamps:
            stamp = _stamp(annotations, point, letter, style.stamps, rng)
            # Where the two overlap, they are one sign.
            boxes = [box for box in boxes if abs(box.centre - stamp.centre) > style.text * 0.7]
            boxes.append(stamp)
        for box in boxes:
            annotations.add("letter", [point], box, letter, annotations.figure.points[point])
    if style.letters and not style.stamps and rng.random() < 0.15:
        # A prime or a subscript makes a name that no fact here can use.
        for point in set(range(len(annotations.figure.points))) - annotations.letters.keys():
            name = rng.choice("ABCDEFOP") + rng.choice(("′", "′", "_1", "_2"))
            box = _print(annotations, point, name, style.letters, usual_gap, rng)
            annotations.add("clutter", [], box)


def _print(
    annotations: Annotations, point: int, name: str, typeface: Typeface, gap: float, rng: Random
) -> Box:
    """Write a name beside its point, facing away from the point's lines if there is room."""
    figure, page = annotations.figure, annotations.page
    place = figure.points[point]
    if rng.random() < 0.04:  # It was added later, in another type.
        typeface = typeface._replace(face=rng.choice(("sans", "bold sans")), italic=False)
    text = set_label(name, typeface)
    arms = sum(rect(1, phase(figure.span((point, end)))) for end in figure.neighbours(point))
    away = phase(place / 200 - arms + rect(0.1, rng.uniform(0, tau))) + rng.uniform(-0.9, 0.9)
    if rng.random() < 0.3:  # Many programs put a letter straight above, below or beside.
        away = round(away / tau * 4) * tau / 4
    headings = [rect(1, away + turn * 0.4) for turn in sorted(range(-7, 9), key=abs)]
    gap *= typeface.height * rng.uniform(0.7, 1.3)
    centres = [
        beside(place, heading, text.half, apart)
        for apart in (gap, typeface.height * 0.6)
        for heading in headings
    ]
    own = [z for z in centres if min(figure.points, key=lambda other: abs(other - z)) == place]
    # Where there is no room, a letter touches lines, as in print.
    places = (
        z for share in (1, 0.6, 0) for z in own if page.is_clear(Box(z, text.half * share), 0.5)
    )
    return page.write(text, next(places, centres[0]), annotations.style.ink)


def _stamp(annotations: Annotations, point: int, name: str, typeface: Typeface, rng: Random) -> Box:
    """Put a red dot near a point and a blue letter above it."""
    slip = complex(rng.gauss(0, 1), rng.gauss(0, 1)) * rng.choice((1, 1.5, 3))
    dot = annotations.figure.points[point] + slip
    annotations.page.fill([dot + typeface.height * 0.23 * 1j**n for n in range(4)], (250, 10, 10))
    text = set_label(name, typeface)
    centre = dot + text.half.conjugate() + complex(rng.uniform(0, 2), rng.uniform(-1, 1))
    return annotations.page.stamp(text, centre, (15, 15, 250))
