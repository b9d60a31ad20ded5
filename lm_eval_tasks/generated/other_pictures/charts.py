"""Charts, tables and prose."""

from itertools import accumulate, pairwise
from math import tau

from lm_eval_tasks.generated.other_pictures.pen import Pen, mix, rectangle
from lm_eval_tasks.generated.textbook.page import arc

_WORDS = (
    "the of a is and each number total Find Year Sales Time price May June red blue pupils "
    "Monday shown which value How many are in = + 12 2019 3.5 40%"
)


def bar_or_line_chart(pen: Pen) -> None:
    rng, count = pen.rng, pen.rng.randint(3, 8)
    step, rise, scale = 360 / count, rng.uniform(30, 50), rng.choice((1, 2, 5, 10, 20, 100))
    ruled, bars, series = pen.chance(0.6), pen.chance(0.65), rng.randint(1, 2)
    pen.line([-5.5j * rise, 0, 360], pen.style.ink)
    for level in range(6):
        pen.write(str(level * scale), -1j * level * rise, -1, 12)
        ends = [x - 1j * level * rise for x in (0, 360 if ruled else 5)]
        pen.line(ends, mix(pen.style.ink, pen.style.paper, 0.5), 0.5)
    for number in range(series):
        colour = pen.tint() if bars else pen.hue()
        tops = [complex((n + 0.5) * step, -rise * rng.uniform(0.5, 5.3)) for n in range(count)]
        if not bars:
            pen.line(tops, colour, 1.3)
        for top in tops:
            if bars:
                width = 0.6 * step / series
                corner = top - 0.3 * step + number * width
                pen.shape(rectangle(corner, complex(width, -top.imag)), colour)
            else:
                pen.dot(top, colour)
    for n in range(count):
        pen.write(_words(pen, 1)[:4], (n + 0.5) * step, 1j, 11)
    pen.write(_words(pen, 3), 180 - 5.6j * rise, -1j, 14)


def pie_chart(pen: Pen) -> None:
    shares = [pen.rng.uniform(1, 4) for _ in range(pen.rng.randint(3, 7))]
    for start, end in pairwise([0, *accumulate(tau * share / sum(shares) for share in shares)]):
        rim = arc(0, 130, start, end - start)
        pen.shape([0, *rim], pen.tint())
        middle = rim[len(rim) // 2]
        pen.write(f"{(end - start) / tau:.0%}", middle * 0.65, 0, 12)
        pen.write(_words(pen, 1), middle, middle / 130, 13)


def table(pen: Pen) -> None:
    rng = pen.rng
    rows, columns = rng.randint(2, 7), rng.randint(2, 5)
    width, height = rng.uniform(80, 110), rng.uniform(26, 42)
    if pen.chance(0.5):
        pen.page.fill(rectangle(0, complex(columns * width, height)), pen.tint())
    for row in range(rows + 1):
        pen.line([row * height * 1j, complex(columns * width, row * height)], weight=0.6)
    for column in range(columns + 1 if pen.chance(0.7) else 0):
        pen.line([column * width, complex(column * width, rows * height)], weight=0.6)
    for row in range(rows):
        for column in range(columns):
            text = str(rng.randint(0, 400)) if row and column else _words(pen, 1)
            pen.write(text, complex((column + 0.5) * width, (row + 0.5) * height), 0, 12)


def prose(pen: Pen) -> None:
    lines, side = pen.rng.randint(1, 7), pen.rng.choice((0, 1, 1))
    for line in range(lines):
        pen.write(_words(pen, pen.rng.randint(3, 7)), 26j * line, side, 13)
    if pen.chance(0.4):
        pen.shape(rectangle(complex(-15 if side else -210, -25), complex(420, 26 * lines + 24)))


def _words(pen: Pen, count: int) -> str:
    return " ".join(pen.rng.choices(_WORDS.split(), k=count))
