"""Equations and inequalities set by a figure."""

from fractions import Fraction
from math import sqrt
from random import Random

from lm_eval_tasks.generated.draft import Draft, Family, Goal, perimeter_of, require
from lm_eval_tasks.generated.exact import coefficient, linear
from lm_eval_tasks.generated.figure import Curve, Figure
from lm_eval_tasks.generated.language import Step, Text, area, graph, located
from lm_eval_tasks.generated.theorems import area_by_legs


def equal_sides(rng: Random) -> Draft:
    x, slope, steeper = rng.randint(3, 12), rng.randint(1, 3), rng.randint(2, 5)
    shift, base_shift = rng.randint(1, 12), rng.randint(1, 15)
    side, base = slope * x + shift, x + base_shift
    drop = steeper * x - side
    require(slope < steeper and 0 < drop < 30 and 0.6 <= base / side <= 1.5 and base != side)
    one, other = linear(slope, shift), linear(steeper, -drop)
    points = {"A": complex(base / 2, sqrt(side**2 - base**2 / 4)), "B": 0, "C": base}
    return Draft(
        Figure(points, "AB BC AC", unknowns={"x": x}),
        Text("The sides of △ABC depend on a number x.", "如图，△ABC的三边长都与x有关。"),
        given=["∠ABC = ∠ACB", f"AB = {one}", f"AC = {other}", f"BC = {linear(1, base_shift)}"],
        derived=["AB = AC"],
        goal=perimeter_of("ABC"),
        steps=[
            Step("Equal angles face equal sides", "等角对等边", f"{one} = {other}"),
            Step("The equation is linear", "解这个一元一次方程", f"x = {x}"),
            Step(
                "The perimeter is the sum of the sides",
                "周长是三边之和",
                f"AB + AC + BC = {side} + {side} + {base} = {2 * side + base}",
            ),
        ],
        answer=2 * side + base,
        slips=[3 * side, side + 2 * base, side + base, 2 * side + x],
    )


def right_triangle(rng: Random) -> Draft:
    x, short, long = rng.randint(3, 14), rng.randint(-2, 4), rng.randint(1, 9)
    a, b = x + short, x + long
    require(short < long and a >= 3 and b <= 2 * a and a * b % 2 == 0)
    one, other = linear(1, short), linear(1, long)
    rejected = -x - short - long
    return Draft(
        Figure({"A": a * 1j, "B": b, "C": 0}, "AB BC AC", unknowns={"x": x}),
        Text("Two sides of △ABC depend on a number x.", "如图，△ABC的两条边长与x有关。"),
        given=["∠ACB = 90°", f"AC = {one}", f"BC = {other}", area("ABC", a * b // 2)],
        derived=[f"AC·BC = {a * b}"],
        goal=Goal("x", Text("the value of x", "x的值")),
        steps=[
            area_by_legs(f"({one})({other}) = {a * b}"),
            Step(
                "The quadratic factorises",
                "整理并因式分解",
                f"(x - {x})({linear(1, -rejected)}) = 0",
            ),
            Step("The other root makes the sides negative", "另一个根使边长为负，舍去", f"x = {x}"),
        ],
        answer=x,
        slips=[a, b, -rejected],
    )


def inequality(rng: Random) -> Draft:
    x, y = rng.randint(2, 8), rng.randint(3, 9)
    up, down = rng.randint(1, 2), rng.randint(1, 2)
    b, zero = y - up * x, x + Fraction(y, down)
    require(abs(b) >= 2 and zero.denominator == 1)
    curves = (
        Curve(f"y = {linear(up, b)}", lambda t: up * t + b, "A"),
        Curve(f"y = {coefficient(-down)}x + c", lambda t: y - down * (t - x), "AB"),
    )
    c = y + down * x
    between = Text(
        "the falling line is above the x-axis and below the rising line",
        "下降的直线在x轴上方且在上升的直线下方",
    )
    require(zero - x >= 3)
    solutions = range(x + 1, int(zero))
    return Draft(
        Figure(
            {"O": 0, "A": complex(x, y), "B": float(zero)},
            curves=curves,
            unknowns={"c": c},
            kind="graph",
        ),
        Text(
            "Two lines cross at A, and the falling one meets the x-axis at B.",
            "如图，两条直线相交于点A，其中下降的直线与x轴交于点B。",
        ),
        given=[
            graph(curves[0].equation, "rising line", "上升的直线"),
            graph(curves[1].equation, "falling line", "下降的直线"),
            located("B", zero, 0),
        ],
        derived=[f"c = {c}"],
        goal=Goal(
            lambda figure: sum(
                n
                for n in range(-99, 99)
                if 0 < figure.curves[1].function(n) < figure.curves[0].function(n)
            ),
            Text(
                f"the sum of all integers x for which {between.en}",
                f"使{between.zh}的所有整数x的和",
            ),
        ),
        steps=[
            Step("The falling line passes through B", "下降的直线经过点B", f"c = {c}"),
            Step("Both equations hold at A", "联立两个解析式", f"A({x}, {y})"),
            Step(
                f"The inequalities hold for {x} < x < {zero}",
                f"不等式组的解集为{x} < x < {zero}",
                f"{' + '.join(map(str, solutions))} = {sum(solutions)}",
            ),
        ],
        answer=sum(solutions),
        slips=[
            sum(range(x + start, int(zero) + end))
            for start, end in ((0, 0), (0, 1), (1, 1), (2, 0), (1, -1))
        ],
    )


FAMILY = Family("algebra", "Equations and Inequalities", (equal_sides, right_triangle, inequality))
