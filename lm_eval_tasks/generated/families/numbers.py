"""Numbers on a line, and identities shown by areas."""

from random import Random

from lm_eval_tasks.generated.draft import Draft, Family, Goal, require
from lm_eval_tasks.generated.exact import bracketed
from lm_eval_tasks.generated.figure import Figure
from lm_eval_tasks.generated.language import Step, Text, area, midpoint, represents


def number_line(rng: Random) -> Draft:
    a, gap, rest = rng.randint(-20, -2), rng.randint(3, 14), rng.randint(3, 14)
    b, c = a + gap, a + 2 * gap
    d = c + rest
    require(0 not in (b, c, d) and rest != gap and 0.4 <= rest / gap <= 2)
    return Draft(
        Figure({"A": a, "B": b, "C": c, "D": d}, "ABCD", kind="number_line"),
        Text(
            "Points A, B, C and D lie on a number line, from left to right.",
            "如图，点A、B、C、D从左到右依次在数轴上。",
        ),
        given=[represents("A", a), represents("B", b), midpoint("B", "AC"), f"CD = {rest}"],
        derived=[f"AC = {2 * gap}"],
        goal=Goal(
            "C·D",
            Text("the product of the numbers that C and D represent", "点C与点D所表示的数的积"),
            "signed",
        ),
        steps=[
            Step("B is the midpoint of AC", "B是AC的中点", f"C = 2·{bracketed(b)} - ({a}) = {c}"),
            Step("D lies to the right of C", "点D在点C的右侧", f"D = {c} + {rest} = {d}"),
            Step("Both numbers are now known", "把两数相乘", f"{c}·{bracketed(d)} = {c * d}"),
        ],
        answer=c * d,
        slips=[-c * d, c * (c - rest), b * d, c * rest, b * (b + rest)],
    )


def sum_of_squares(rng: Random) -> Draft:
    a, b = rng.randint(3, 16), rng.randint(3, 16)
    require(a != b and 0.45 <= a / b <= 2.2 and a * b % 2 == 0)
    points = {
        "A": -a,
        "B": b,
        "C": 0,
        "D": complex(-a, a),
        "E": a * 1j,
        "F": -b * 1j,
        "G": complex(b, -b),
    }
    return Draft(
        Figure(points, "ACB ECF AD DE FG BG BE", shaded="BCE", unknowns={"a": a, "b": b}),
        Text(
            "Point C lies on AB, and ACED and BCFG lie on opposite sides of AB.",
            "如图，点C在AB上，四边形ACED与BCFG在AB的两侧，连接BE。",
        ),
        given=["AC = a", "BC = b", f"AB = {a + b}", area("BCE", a * b // 2)],
        derived=[f"ab = {a * b}"],
        goal=Goal(
            "a² + b²",
            Text("the value of a² + b²", "a² + b²的值"),
            setting=Text("ACED and BCFG are both squares.", "四边形ACED与BCFG都是正方形，"),
        ),
        steps=[
            Step("C lies on AB", "点C在AB上", f"a + b = {a + b}"),
            Step(
                "△BCE has legs a and b", "Rt△BCE的两直角边为a和b", f"ab = 2·{a * b // 2} = {a * b}"
            ),
            Step(
                "The square of a + b is a² + 2ab + b²",
                "由完全平方公式",
                f"a² + b² = {a + b}² - 2·{a * b} = {a * a + b * b}",
            ),
        ],
        answer=a * a + b * b,
        slips=[(a + b) ** 2, (a + b) ** 2 - a * b, (a - b) ** 2, 2 * a * b],
    )


FAMILY = Family("algebra", "Numbers and Expressions", (number_line, sum_of_squares))
