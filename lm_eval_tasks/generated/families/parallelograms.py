"""Parallelograms, rhombuses and their diagonals."""

from random import Random

from lm_eval_tasks.generated.draft import Draft, Family, angle_of, area_of, perimeter_of, require
from lm_eval_tasks.generated.exact import root
from lm_eval_tasks.generated.figure import Figure, apex, polar
from lm_eval_tasks.generated.language import Step, Text, bisects
from lm_eval_tasks.generated.theorems import angle_sum, pythagoras


def bisected_corner(rng: Random) -> Draft:
    side, rest = rng.randint(4, 16), rng.randint(2, 12)
    require(0.35 <= rest / side <= 1.2 and rest != side)
    top = polar(side, rng.uniform(56, 76))
    base = side + rest
    points = {"A": top, "B": 0, "C": base, "D": top + base, "E": top + side}
    return Draft(
        Figure(points, "AB BC CD AED BE"),
        Text(
            "In quadrilateral ABCD, point E lies on AD and is joined to B.",
            "如图，在四边形ABCD中，点E在AD上，连接BE。",
        ),
        given=["AB ∥ CD", "AD ∥ BC", bisects("BE", "ABC"), f"CD = {side}", f"DE = {rest}"],
        derived=["∠AEB = ∠EBC", "AB = AE"],
        goal=perimeter_of("ABCD"),
        steps=[
            Step(
                "Alternate angles are equal and BE bisects ∠ABC",
                "内错角相等，且BE平分∠ABC",
                "∠AEB = ∠EBC = ∠ABE",
            ),
            Step(
                "△ABE is isosceles and ABCD is a parallelogram",
                "等角对等边，且平行四边形的对边相等",
                f"AE = AB = CD = {side}",
            ),
            Step("E lies on AD", "点E在AD上", f"AD = {side} + {rest} = {base}"),
            Step(
                "Opposite sides are equal",
                "平行四边形的对边相等",
                f"2(AB + AD) = {2 * (side + base)}",
            ),
        ],
        answer=2 * (side + base),
        slips=[side + base, 2 * base, 2 * (base + rest), 4 * base, 3 * side + rest],
    )


def diagonal(rng: Random) -> Draft:
    b, cut = rng.randint(48, 82), rng.randint(28, 60)
    answer = 180 - b - cut
    require(45 <= answer != 90 and answer != b)
    top = apex(1, b, cut)
    return Draft(
        Figure({"A": top, "B": 0, "C": 1, "D": top + 1}, "AB BC CD AD AC"),
        Text("AC is a diagonal of quadrilateral ABCD.", "如图，AC是四边形ABCD的对角线。"),
        given=["AB ∥ CD", "AD ∥ BC", f"∠ABC = {b}°", f"∠CAD = {cut}°"],
        derived=["∠ADC = ∠ABC"],
        goal=angle_of("ACD"),
        steps=[
            Step(
                "Opposite angles of a parallelogram are equal",
                "平行四边形的对角相等",
                f"∠ADC = ∠ABC = {b}°",
            ),
            angle_sum("ACD", f"∠ACD = 180° - {b}° - {cut}° = {answer}°"),
        ],
        answer=answer,
        slips=[b, cut, b + cut, 180 - b, 90 - cut],
    )


def rhombus(rng: Random) -> Draft:
    side, half = rng.randint(5, 20), rng.randint(3, 16)
    require(0.5 <= half / side <= 0.85)
    other = root(side**2 - half**2)
    require(other.radicand < 25)
    up = 1j * float(other)
    return Draft(
        Figure({"A": -half, "B": -up, "C": half, "D": up, "E": 0}, "AB BC CD AD AEC BED"),
        Text(
            "The diagonals of quadrilateral ABCD meet at E.", "如图，四边形ABCD的对角线相交于点E。"
        ),
        given=["AB = BC = CD = AD", f"AB = {side}", f"CE = {half}"],
        derived=["AC ⊥ BD", "AE = CE"],
        goal=area_of("ABCD"),
        steps=[
            Step(
                "The diagonals of a rhombus bisect each other at right angles",
                "菱形的对角线互相垂直平分",
                f"AC ⊥ BD, AE = {half}",
            ),
            pythagoras("ABE", f"BE = √({side}² - {half}²) = {other}"),
            Step(
                "The area is half the product of the diagonals",
                "菱形的面积是对角线乘积的一半",
                f"AC·BD/2 = {2 * half}·{other * 2}/2 = {other * (2 * half)}",
            ),
        ],
        answer=other * (2 * half),
        slips=[other * half, other * (4 * half), other * (2 * side), other * side],
    )


FAMILY = Family("plane", "Parallelograms", (bisected_corner, diagonal, rhombus))
