"""Angle sums, isosceles triangles and the Pythagorean theorem."""

from math import sqrt
from random import Random

from lm_eval_tasks.generated.draft import Draft, Family, angle_of, length_of, require
from lm_eval_tasks.generated.exact import root
from lm_eval_tasks.generated.figure import Figure, apex, meet, polar
from lm_eval_tasks.generated.language import Step, bisects
from lm_eval_tasks.generated.theorems import CEVIAN, angle_sum, exterior, pythagoras


def bisector(rng: Random) -> Draft:
    half, c = rng.randint(24, 42), rng.randint(30, 75)
    b = 180 - 2 * half - c
    require(32 <= b <= 85 and abs(b - c) >= 6)
    top = apex(1, b, c)
    points = {"A": top, "B": 0, "C": 1, "D": meet(top, top + polar(1, b + half), 0, 1)}
    return Draft(
        Figure(points, "AB AC BDC AD"),
        CEVIAN,
        given=[f"∠ABC = {b}°", f"∠ACB = {c}°", bisects("AD", "BAC")],
        derived=["∠ADC = ∠ABC + ∠BAD"],
        goal=angle_of("ADC"),
        steps=[
            angle_sum("ABC", f"∠BAC = 180° - {b}° - {c}° = {2 * half}°"),
            Step("AD bisects ∠BAC", "AD平分∠BAC", f"∠BAD = ∠BAC/2 = {half}°"),
            exterior("ADC", "ABD", f"∠ADC = {b}° + {half}° = {b + half}°"),
        ],
        answer=b + half,
        slips=[c + half, b + c, b + 2 * half, 2 * half, 90 - half],
    )


def isosceles(rng: Random) -> Draft:
    b, c = rng.randint(26, 44), rng.randint(30, 70)
    answer = 180 - 2 * b - c
    require(28 <= answer <= 85 and answer not in (b, c))
    top = apex(1, 2 * b, c)
    return Draft(
        Figure({"A": top, "B": -abs(top), "C": 1, "D": 0}, "AB AC BDC AD"),
        CEVIAN,
        given=["AD = BD", f"∠ABC = {b}°", f"∠ACB = {c}°"],
        derived=["∠BAD = ∠ABC"],
        goal=angle_of("DAC"),
        steps=[
            Step("Equal sides face equal angles", "等边对等角", f"∠BAD = ∠ABC = {b}°"),
            angle_sum("ABC", f"∠BAC = 180° - {b}° - {c}° = {answer + b}°"),
            Step("AD divides ∠BAC", "AD在∠BAC的内部", f"∠DAC = {answer + b}° - {b}° = {answer}°"),
        ],
        answer=answer,
        slips=[answer + b, 2 * b, 90 - c, 180 - b - 2 * c, b + c],
    )


def altitude(rng: Random) -> Draft:
    left, right, side = rng.randint(3, 12), rng.randint(3, 16), rng.randint(5, 17)
    square = side**2 - left**2
    require(left != right and 0.6 * max(left, right) ** 2 < square < 6 * min(left, right) ** 2)
    answer = root(square + right**2)
    require(answer.radicand < 40)
    points = {"A": sqrt(square) * 1j, "B": -left, "C": right, "D": 0}
    return Draft(
        Figure(points, "AB AC BDC AD"),
        CEVIAN,
        given=["AD ⊥ BC", f"AB = {side}", f"BD = {left}", f"CD = {right}"],
        derived=["AB² = AD² + BD²"],
        goal=length_of("AC"),
        steps=[
            pythagoras("ABD", f"AD² = {side}² - {left}² = {square}"),
            Step(
                "It also holds in △ACD",
                "在Rt△ACD中应用勾股定理",
                f"AC = √({square} + {right}²) = {answer}",
            ),
        ],
        answer=answer,
        slips=[root(square), root(side**2 + right**2), root(left**2 + right**2), left + right],
    )


FAMILY = Family("plane", "Triangles", (bisector, isosceles, altitude))
