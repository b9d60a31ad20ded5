"""Trigonometric ratios and the sine wave."""

from fractions import Fraction
from math import cos, pi
from random import Random

from lm_eval_tasks.generated.draft import Draft, Family, Goal, require
from lm_eval_tasks.generated.exact import PI, bracketed, root
from lm_eval_tasks.generated.figure import Curve, Figure
from lm_eval_tasks.generated.language import Step, Text, located
from lm_eval_tasks.generated.theorems import CEVIAN, pythagoras


def ratio(rng: Random) -> Draft:
    across, up, slant = rng.choice(
        ((3, 4, 5), (4, 3, 5), (5, 12, 13), (8, 15, 17), (15, 8, 17), (20, 21, 29))
    )
    scale, rest = rng.randint(1, 4), rng.randint(3, 24)
    across, up, slant = across * scale, up * scale, slant * scale
    require(0.5 <= rest / up <= 1.6 and rest not in (across, up))
    answer = Fraction(up, across + rest)
    return Draft(
        Figure({"A": up * 1j, "B": -across - rest, "C": 0, "D": -across}, "AB AC BDC AD"),
        CEVIAN,
        given=["∠ACB = 90°", f"AD = {slant}", f"BD = {rest}", f"sin∠ADC = {Fraction(up, slant)}"],
        derived=["AD² = AC² + CD²"],
        goal=Goal("tan∠ABC", Text("the value of tan∠ABC", "tan∠ABC的值")),
        steps=[
            Step(
                "The sine is the opposite side over the hypotenuse",
                "正弦是对边与斜边的比",
                f"AC = {slant}·{Fraction(up, slant)} = {up}",
            ),
            pythagoras("ACD", f"CD = √({slant}² - {up}²) = {across}"),
            Step(
                "The tangent is the opposite side over the adjacent side",
                "正切是对边与邻边的比",
                f"tan∠ABC = {up}/({rest} + {across}) = {answer}",
            ),
        ],
        answer=answer,
        slips=[
            1 / answer,
            Fraction(up, rest),
            Fraction(up, across),
            Fraction(across, up + rest),
            Fraction(up, slant + rest),
        ],
    )


def wave(rng: Random) -> Draft:
    amplitude, third, crest = rng.randint(2, 9), rng.randint(1, 5), rng.randint(1, 6)
    half = 3 * third
    require(0.2 <= crest / half <= 0.8 and 2 * crest != half)
    thirds = rng.choice((7, 8, 10, 11))
    where = crest + thirds * third
    omega = PI * Fraction(1, half)
    answer = Fraction(amplitude, 2) * (1 if thirds in (7, 11) else -1)
    unknowns = {"a": amplitude, "ω": float(omega), "φ": pi / 2 - float(omega) * crest}
    curve = Curve("y = a sin(ωx + φ)", lambda x: amplitude * cos(pi * (x - crest) / half), "AB")
    points = {"O": 0, "A": complex(crest, amplitude), "B": complex(crest + half, -amplitude)}
    return Draft(
        Figure(points, curves=(curve,), unknowns=unknowns, kind="wave"),
        Text(
            "Point A is a highest point of a curve, and B is the next lowest point.",
            "如图，点A是曲线的一个最高点，点B是与它相邻的最低点。",
        ),
        given=[
            located("A", crest, amplitude),
            located("B", crest + half, -amplitude),
        ],
        derived=[f"ω = {omega}"],
        goal=Goal(
            lambda figure: figure.curves[0].function(where),
            Text(f"the value of y on the curve at x = {where}", f"曲线上x = {where}时y的值"),
            "signed",
            Text(
                f"The curve is {curve.equation}, where a and ω are positive.",
                f"图中曲线是{curve.equation}（a > 0，ω > 0）的图象，",
            ),
        ),
        steps=[
            Step("From A to B is half a period", "从A到B是半个周期", f"ω = {omega}"),
            Step(
                "The curve has its maximum at A",
                "函数在点A处取得最大值",
                f"y = {amplitude}cos({bracketed(Fraction(1, half))}π(x - {crest}))",
            ),
            Step(
                f"This holds at x = {where}",
                f"代入x = {where}",
                f"{amplitude}cos({PI * Fraction(thirds, 3)}) = {answer}",
            ),
        ],
        answer=answer,
        slips=[-answer, 2 * answer, -2 * answer, root(3) * answer, 0],
    )


FAMILY = Family("functions", "Trigonometric Functions", (ratio, wave))
