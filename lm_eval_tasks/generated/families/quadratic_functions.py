"""Parabolas, their intercepts and their vertices."""

from fractions import Fraction
from random import Random

from lm_eval_tasks.generated.draft import Draft, Family, Goal, require
from lm_eval_tasks.generated.exact import signed
from lm_eval_tasks.generated.figure import Curve, Figure
from lm_eval_tasks.generated.language import Step, Text, located
from lm_eval_tasks.generated.theorems import area_by_height

_PARABOLA = Text(
    "The graph of a quadratic function has vertex D, and meets the x-axis at A and B "
    "and the y-axis at C.",
    "如图，二次函数的图象与x轴交于点A、B，与y轴交于点C，顶点为D。",
)


def intercepts(rng: Random) -> Draft:
    left, right, sign = rng.randint(-12, -2), rng.randint(2, 12), rng.choice((-1, 1))
    height = rng.randint(3, 15) * sign
    a = Fraction(height, left * right)
    axis = Fraction(left + right, 2)
    peak = a * (axis - left) * (axis - right)
    require(axis.denominator == 1 and axis and peak.denominator <= 8 and abs(peak) <= 20)
    points = {"O": 0, "A": left, "B": right, "C": height * 1j, "D": complex(axis, peak)}
    curve = Curve("", lambda x: float(a) * (x - left) * (x - right), "ABCD")
    return Draft(
        Figure(points, curves=(curve,), unknowns={"a": float(a)}, kind="graph"),
        _PARABOLA,
        given=[located("A", left, 0), located("B", right, 0), located("C", 0, height)],
        derived=[f"AB = {right - left}"],
        goal=Goal(
            lambda figure: figure.points["D"].imag,
            Text("the y-coordinate of the parabola's vertex D", "抛物线顶点D的纵坐标"),
            "signed",
        ),
        steps=[
            Step(
                "The roots are known",
                "已知抛物线与x轴的两个交点",
                f"y = a(x{signed(-left)})(x{signed(-right)})",
            ),
            Step(
                "The parabola passes through C",
                "抛物线经过点C",
                f"a = {height}/({left * right}) = {a}",
            ),
            Step(
                "The vertex lies midway between the roots",
                "顶点的横坐标是两根的平均数",
                f"D({axis}, {peak})",
            ),
        ],
        answer=peak,
        slips=[peak - height, peak + sign, 2 * peak, peak + axis, peak - axis],
    )


def vertex_form(rng: Random) -> Draft:
    h, half = rng.choice((-1, 1)) * rng.randint(1, 7), rng.randint(3, 12)
    k = rng.choice((-1, 1)) * rng.randint(4, 20)
    a = Fraction(-k, half**2)
    c = a * h * h + k
    require(abs(h) < half - 1 and c.denominator <= 9 and (c * half).denominator <= 3)
    points = {"O": 0, "A": h - half, "B": h + half, "C": complex(0, c), "D": complex(h, k)}
    curve = Curve("", lambda x: float(a) * (x - h) ** 2 + k, "ABCD")
    answer = half * abs(c)
    return Draft(
        Figure(
            points, "AC BC", shaded="ABC", curves=(curve,), unknowns={"a": float(a)}, kind="graph"
        ),
        _PARABOLA,
        given=[located("D", h, k), located("B", h + half, 0)],
        derived=[located("A", h - half, 0)],
        goal=Goal(
            "area(ABC)",
            Text("the area of △ABC", "△ABC的面积"),
            setting=Text("The curve is a parabola with vertex D.", "图中曲线是顶点为D的抛物线，"),
        ),
        steps=[
            Step(
                "The parabola is symmetric about the vertical line through D",
                "抛物线关于过点D的竖直直线对称",
                f"A({h - half}, 0), AB = {2 * half}",
            ),
            Step(
                f"B lies on y = a(x{signed(-h)})²{signed(k)}",
                f"点B在y = a(x{signed(-h)})²{signed(k)}上",
                f"a = {a}",
            ),
            Step("At C, x = 0", "令x = 0", f"C(0, {c})"),
            area_by_height(f"AB·OC/2 = {answer}"),
        ],
        answer=answer,
        slips=[2 * answer, half * abs(k), answer / 2, (h + half) * abs(c) / 2],
    )


FAMILY = Family("functions", "Quadratic Functions", (intercepts, vertex_form))
