"""Straight lines in the coordinate plane."""

from fractions import Fraction
from random import Random

from lm_eval_tasks.generated.draft import Draft, Family, area_of, require
from lm_eval_tasks.generated.exact import linear
from lm_eval_tasks.generated.figure import Curve, Figure
from lm_eval_tasks.generated.language import Step, Text, graph, located
from lm_eval_tasks.generated.theorems import area_by_height, area_by_legs


def through_two_points(rng: Random) -> Draft:
    k = Fraction(rng.choice((-3, -2, -1, 1, 2, 3)), rng.randint(1, 2))
    b = rng.choice((-1, 1)) * rng.randint(2, 8)
    x1, x2 = rng.randint(-8, -2), rng.randint(2, 8)
    y1, y2 = k * x1 + b, k * x2 + b
    zero = -b / k
    require(y1.denominator == y2.denominator == 1 and y1 * y2 < 0 and max(abs(y1), abs(y2)) <= 12)
    points = {"O": 0, "A": complex(x1, y1), "B": complex(x2, y2), "C": float(zero), "D": b * 1j}
    line = Curve("y = kx + b", lambda x: float(k) * x + b, "ABCD")
    answer = abs(zero * b) / 2
    return Draft(
        Figure(
            points, shaded="COD", curves=(line,), unknowns={"k": float(k), "b": b}, kind="graph"
        ),
        Text(
            "The line through A and B meets the x-axis at C and the y-axis at D, and O is the "
            "origin.",
            "如图，在以O为原点的平面直角坐标系中，直线AB与x轴交于点C，与y轴交于点D。",
        ),
        given=[located("A", x1, y1), located("B", x2, y2)],
        derived=[located("D", 0, b)],
        goal=area_of("COD"),
        steps=[
            Step(
                "The line y = kx + b passes through A and B",
                "设直线为y = kx + b，代入A、B的坐标",
                f"k = {k}, b = {b}",
            ),
            Step(
                "The line meets the axes where y = 0 and where x = 0",
                "分别令y = 0和x = 0",
                f"C({zero}, 0), D(0, {b})",
            ),
            area_by_legs(f"OC·OD/2 = {answer}"),
        ],
        answer=answer,
        slips=[2 * answer, answer / 2, abs(k) * b * b / 2, Fraction(b * b, 2)],
    )


def two_lines(rng: Random) -> Draft:
    up, down = rng.randint(1, 3), rng.randint(1, 3)
    x, y = rng.randint(1, 6), rng.randint(3, 12)
    left, right = x - Fraction(y, up), x + Fraction(y, down)
    require(left.denominator == right.denominator == 1 and left < 0)
    curves = (
        Curve(f"y = {linear(up, y - up * x)}", lambda t: y + up * (t - x), "AC"),
        Curve(f"y = {linear(-down, y + down * x)}", lambda t: y - down * (t - x), "BC"),
    )
    points = {"O": 0, "A": float(left), "B": float(right), "C": complex(x, y)}
    answer = (right - left) * y / 2
    return Draft(
        Figure(points, shaded="ABC", curves=curves, kind="graph"),
        Text(
            "Two lines cross at C and meet the x-axis at A and B.",
            "如图，两条直线相交于点C，且分别与x轴交于点A、B。",
        ),
        given=[
            graph(curves[0].equation, "line AC", "直线AC"),
            graph(curves[1].equation, "line BC", "直线BC"),
        ],
        derived=[located("A", left, 0)],
        goal=area_of("ABC"),
        steps=[
            Step(
                "The lines meet the x-axis where y = 0",
                "在两个解析式中分别令y = 0",
                f"A({left}, 0), B({right}, 0)",
            ),
            Step("Both equations hold at C", "联立两个解析式", f"C({x}, {y})"),
            area_by_height(f"AB·{y}/2 = {answer}"),
        ],
        answer=answer,
        slips=[2 * answer, right * y / 2, (right - left) * x / 2, abs(right + left) * y / 2],
    )


FAMILY = Family("functions", "Linear Functions", (through_two_points, two_lines))
