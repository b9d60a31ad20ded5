"""Inscribed angles, chords and tangents."""

from math import cos, radians
from random import Random

from lm_eval_tasks.generated.draft import Draft, Family, angle_of, length_of, require
from lm_eval_tasks.generated.exact import root
from lm_eval_tasks.generated.figure import Figure, polar
from lm_eval_tasks.generated.language import Step, Text
from lm_eval_tasks.generated.theorems import pythagoras


def inscribed(rng: Random) -> Draft:
    a, b = rng.randint(26, 48), rng.randint(26, 48)
    require(a != b and a + b <= 76)
    points = {"O": 0, "A": polar(1, 270 - 2 * a), "B": polar(1, 270 + 2 * b), "C": 1j}
    return Draft(
        Figure(points, "OA OB OC AC BC", circle="OABC"),
        Text(
            "Points A, B and C lie on a circle with centre O, and OC lies inside ∠ACB.",
            "如图，点A、B、C在⊙O上，半径OC在∠ACB的内部，连接OA、OB。",
        ),
        given=[f"∠OAC = {a}°", f"∠OBC = {b}°"],
        derived=["OA = OB = OC", "∠AOB = 2∠ACB"],
        goal=angle_of("AOB"),
        steps=[
            Step(
                "Equal radii face equal angles", "半径相等，等边对等角", f"∠OCA = {a}°, ∠OCB = {b}°"
            ),
            Step("OC divides ∠ACB", "OC在∠ACB的内部", f"∠ACB = {a}° + {b}° = {a + b}°"),
            Step(
                "The angle at the centre is twice the inscribed angle",
                "同弧所对的圆心角是圆周角的两倍",
                f"∠AOB = 2∠ACB = {2 * (a + b)}°",
            ),
        ],
        answer=2 * (a + b),
        slips=[a + b, 180 - a - b, 180 - 2 * a, 180 - 2 * b, 90 + a + b],
    )


def chord(rng: Random) -> Draft:
    near, far = rng.randint(3, 14), rng.randint(2, 12)
    radius = near + far
    require(0.4 <= near / radius <= 0.72)
    half = root(radius**2 - near**2)
    require(half.radicand < 40)
    middle = -1j * near
    points = {
        "O": 0,
        "A": middle - float(half),
        "B": middle + float(half),
        "C": -1j * radius,
        "D": middle,
    }
    return Draft(
        Figure(points, "ADB ODC OA", circle="OABC"),
        Text(
            "In a circle with centre O, radius OC crosses chord AB at D, and OA is drawn.",
            "如图，⊙O的半径OC与弦AB交于点D，连接OA。",
        ),
        given=["OC ⊥ AB", f"OD = {near}", f"CD = {far}"],
        derived=["AD = BD"],
        goal=length_of("AB"),
        steps=[
            Step("OA and OC are radii", "OA、OC都是半径", f"OA = {near} + {far} = {radius}"),
            pythagoras("OAD", f"AD = √({radius}² - {near}²) = {half}"),
            Step(
                "The perpendicular from the centre bisects a chord",
                "垂直于弦的半径平分这条弦",
                f"AB = 2AD = {half * 2}",
            ),
        ],
        answer=half * 2,
        slips=[half, 2 * radius, root(radius**2 + near**2) * 2, root(radius**2 - far**2) * 2],
    )


def tangent(rng: Random) -> Draft:
    p = 2 * rng.randint(13, 25)
    centre = 90 - p
    points = {"O": 0, "A": polar(1, centre), "B": -1, "C": 1, "D": 1 / cos(radians(centre))}
    return Draft(
        Figure(points, "BOCD OA AD AB", circle="OABC"),
        Text(
            "Diameter BC of a circle with centre O is extended beyond C to D. Point A lies on "
            "the circle and is joined to B, O and D.",
            "如图，点D在⊙O的直径BC的延长线上，点A在⊙O上，连接AB、AO、AD。",
        ),
        given=["OA ⊥ AD", f"∠ADB = {p}°"],
        derived=["OA = OB", "∠OAB = ∠OBA"],
        goal=angle_of("ABD"),
        steps=[
            Step(
                "The acute angles of △OAD are complementary",
                "Rt△OAD的两个锐角互余",
                f"∠AOD = 90° - {p}° = {centre}°",
            ),
            Step(
                "An inscribed angle is half the angle at the centre",
                "同弧所对的圆周角是圆心角的一半",
                f"∠ABD = ∠AOD/2 = {centre // 2}°",
            ),
        ],
        answer=centre // 2,
        slips=[centre, p, p // 2, 45 + p // 2],
    )


FAMILY = Family("plane", "Circles", (inscribed, chord, tangent))
