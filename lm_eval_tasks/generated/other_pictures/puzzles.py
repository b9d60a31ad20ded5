"""Boards, rows of options, networks, clocks and clip art."""

from cmath import rect
from itertools import combinations, product
from math import cos, tau

from lm_eval_tasks.generated.other_pictures.pen import Pen, circle, rectangle, regular
from lm_eval_tasks.generated.other_pictures.solids import cubes, net


def board(pen: Pen, place: complex = 0, size: float = 300) -> None:
    """Cells, in full rows or as a wall of bricks, with shading, numbers, letters or tokens."""
    rng, large = pen.rng, size > 200
    columns = rng.randint(3, 7 if large else 4)
    rows, edge, fill = rng.randint(1 if large else 2, columns), size / columns, pen.tint()
    bricks, kept = pen.chance(0.15), rng.choice((1, 1, 1, 0.7))
    shaded, filled = rng.choice((0, 0, 0.3, 0.5)), rng.choice((0, 0.4, 1)) * large
    signs = rng.choice(("123456789?", "123456789?", "ABCDEFGH", ""))
    for row, column in product(range(rows), range(columns)):
        if column and (column > row if bricks else not pen.chance(kept)):
            continue
        corner = place + edge * complex(column - bricks * row / 2, row) - size * (0.5 + 0.5j)
        pen.shape(rectangle(corner, edge * (1 + 1j)), fill if pen.chance(shaded) else None)
        if pen.chance(filled):
            centre = corner + edge * (0.5 + 0.5j)
            if signs:
                pen.write(rng.choice(signs), centre, 0, edge * 0.4)
            else:
                _token(pen, centre, edge * 0.7)


def options(pen: Pen) -> None:
    """A row of small pictures with captions, or with signs between them."""
    rng = pen.rng
    draw = rng.choice((board, board, cubes, net, clock, _token, _token, _blob, _die))
    count, size = rng.randint(3, 5), rng.uniform(50, 75)
    step, height = size * rng.uniform(1.4, 1.7), rng.uniform(9, 16)
    caption = rng.choice(("({})", "({})", "{})", "{}", ""))
    for number, name in enumerate(rng.choice(("ABCDE", "ABCDE", "12345"))[:count]):
        draw(pen, number * step, size)
        if caption:
            pen.write(caption.format(name), complex(number * step, size * 0.6), 1j, height)
        elif number:
            pen.write(rng.choice("+−×="), (number - 0.5) * step)
    if pen.chance(0.5):
        draw(pen, complex(step * (count - 1) / 2, -2.3 * size), size)
        pen.line([complex(x, -1.3 * size) for x in (-size, step * count - size / 2)], pen.hue())
        for level in (-3, -1):
            pen.write("Figure", complex(-size, level * size), 1, height)


def network(pen: Pen) -> None:
    """Ringed nodes, with edges or arrows between them."""
    rng, radius = pen.rng, pen.rng.uniform(15, 25)
    nodes = [140 * z for z in regular(rng.randint(5, 8), rng.uniform(0, tau))]
    if pen.chance(0.5):
        nodes = rng.sample([complex(x, y) * 95 for x in range(4) for y in range(3)], 8)
    directed, fill = pen.chance(0.3), pen.tint() if pen.chance(0.4) else pen.style.paper
    for a, b in combinations(nodes, 2):
        if pen.chance(0.75 if abs(a - b) < 170 else 0.15):
            gap = (b - a) / abs(b - a) * radius
            if directed:
                pen.arrow(a + gap, b - gap)
            else:
                pen.line([a, b])
    for node, name in zip(nodes, rng.choice(("ABCDEFGH", "31?85926", " " * 8)), strict=False):
        pen.shape(circle(node, radius), fill)
        if name.strip():
            pen.write(name, node, 0, radius * 0.8)


def clock(pen: Pen, place: complex = 0, size: float = 280) -> None:
    radius = size / 2
    pen.shape(circle(place, radius), pen.tint() if pen.chance(0.2) else None)
    for hour, heading in enumerate(regular(12, -tau / 6), 1):
        pen.line([place + heading * radius * reach for reach in (0.9, 1)])
        if size > 200:
            pen.write(str(hour), place + heading * radius * 0.76, 0, size / 17)
    for reach in (0.4, 0.62):
        pen.line([place, place + rect(radius * reach, pen.rng.uniform(0, tau))], weight=1.6)
    pen.dot(place)


def clip_art(pen: Pen) -> None:
    """Blobs and tokens, in a heap or strewn about."""
    rng, spread = pen.rng, pen.rng.uniform(50, 150)
    for number in range(rng.randint(4, 12)):
        place = complex(rng.uniform(-1.3, 1.3), rng.uniform(-1, 1)) * spread
        rng.choice((_blob, _blob, _blob, _token, _die))(pen, place, 220 / (1.3 + number * 0.4))


def _blob(pen: Pen, place: complex, size: float) -> None:
    rng = pen.rng
    waves = [(rng.randint(2, 9), rng.uniform(0, 0.2), rng.uniform(0, tau)) for _ in range(3)]
    turns = [tau * step / 48 for step in range(48)]
    radii = [1 + sum(depth * cos(n * turn + lag) for n, depth, lag in waves) for turn in turns]
    outline = [place + rect(size * 0.4 * r, turn) for r, turn in zip(radii, turns, strict=True)]
    pen.shape(outline, rng.choice((pen.tint(), pen.hue(), pen.style.paper)))
    for _ in range(rng.randrange(4)):
        pen.dot(place + rect(size * 0.2, rng.uniform(0, tau)))


def _token(pen: Pen, place: complex, size: float) -> None:
    """A disc, a regular polygon or a star."""
    sides = pen.rng.choice((3, 4, 5, 6, 10, 24, 24))
    dent = 0.55 * (sides == 10)
    corners = [z * (1 - dent * (n % 2)) for n, z in enumerate(regular(sides, -tau / 4))]
    pen.shape([place + z * size / 2 for z in corners], pen.tint() if pen.chance(0.6) else None)


def _die(pen: Pen, place: complex, size: float) -> None:
    pen.shape(rectangle(place - size * (0.4 + 0.4j), size * (0.8 + 0.8j)), pen.style.paper)
    pips = pen.rng.randint(1, 6)
    pairs = [side * z for z in (1 + 1j, 1 - 1j, 1)[: pips // 2] for side in (1, -1)]
    for pip in pairs + [0] * (pips % 2):
        pen.page.fill(circle(place + pip * size * 0.22, size * 0.07), pen.style.ink)
