"""Angles between parallel lines."""

from random import Random

from lm_eval_tasks.generated.draft import Draft, Family, angle_of, require
from lm_eval_tasks.generated.figure import Figure, apex, polar
from lm_eval_tasks.generated.language import Step, Text, bisects
from lm_eval_tasks.generated.theorems import alternate_angles, exterior


def bend(rng: Random) -> Draft:
    upper, lower = rng.randint(28, 65), rng.randint(115, 152)
    answer = upper + 180 - lower
    require(answer != 90)
    a, c = polar(1, 180 - upper), polar(1, 360 - lower)
    points = {"A": a, "B": complex(0.9, a.imag), "C": complex(-1.7, c.imag), "D": c, "E": 0}
    points["F"] = complex(0.9, c.imag)
    return Draft(
        Figure(points, "AB CDF AE DE"),
        Text(
            "Point D lies on CF. Point E lies between lines AB and CF, on the same side of AD "
            "as B and F, and is joined to A and D.",
            "如图，点D在CF上，点E在直线AB与CF之间，且与点B、F在AD的同侧，连接AE、DE。",
        ),
        given=["AB ∥ CF", f"∠BAE = {upper}°", f"∠CDE = {lower}°"],
        derived=["∠AED = ∠BAE + ∠EDF"],
        goal=angle_of("AED"),
        steps=[
            Step(
                "Angles on a straight line add up to 180°",
                "邻补角互补",
                f"∠EDF = 180° - {lower}° = {180 - lower}°",
            ),
            Step(
                "The parallel to AB through E makes two pairs of alternate angles",
                "过点E作AB的平行线，两组内错角分别相等",
                f"∠AED = {upper}° + {180 - lower}° = {answer}°",
            ),
        ],
        answer=answer,
        slips=[lower - upper, 180 - lower, 2 * upper, 180 - upper, lower],
    )


def triangle_between(rng: Random) -> Draft:
    left, right = rng.randint(38, 75), rng.randint(108, 142)
    answer = right - left
    require(35 <= answer != 90 and answer != left)
    top = apex(1, left, 180 - right)
    points = {"A": top, "B": 0, "C": 1, "D": top - 0.8, "E": top + 0.8, "F": 1.5}
    return Draft(
        Figure(points, "DAE BCF AB AC"),
        Text(
            "Side BC of △ABC is extended to F. Line DE passes through A, with D on the other "
            "side of AB from C.",
            "如图，延长△ABC的边BC至点F，直线DE经过点A，点D与点C在AB的两侧。",
        ),
        given=["DE ∥ BF", f"∠DAB = {left}°", f"∠ACF = {right}°"],
        derived=["∠ABC = ∠DAB"],
        goal=angle_of("BAC"),
        steps=[
            alternate_angles(f"∠ABC = ∠DAB = {left}°"),
            exterior("ACF", "ABC", f"∠BAC = {right}° - {left}° = {answer}°"),
        ],
        answer=answer,
        slips=[left, 180 - right, 180 - answer, 180 - 2 * left],
    )


def bisected_transversal(rng: Random) -> Draft:
    half = rng.randint(27, 66)
    require(half != 45)
    top = polar(1, 2 * half)
    points = {
        "F": 0,
        "A": top - 0.8,
        "B": top + 1.6,
        "C": -0.8,
        "D": top.real + 1.6,
        "E": top,
        "G": top + 1,
    }
    return Draft(
        Figure(points, "AEGB CFD EF FG"),
        Text(
            "Points A, E, G and B lie on a line in that order. Point F lies on CD, with D on "
            "the same side of EF as B, and is joined to E and G.",
            "如图，点A、E、G、B依次在同一条直线上，点F在CD上，点D与点B在EF的同侧，连接EF、FG。",
        ),
        given=["AB ∥ CD", bisects("FG", "EFD"), f"∠AEF = {2 * half}°"],
        derived=["∠EGF = ∠GFD", "EF = EG"],
        goal=angle_of("FGB"),
        steps=[
            alternate_angles(f"∠EFD = ∠AEF = {2 * half}°"),
            Step("FG bisects ∠EFD", "FG平分∠EFD", f"∠GFD = ∠EFD/2 = {half}°"),
            Step(
                "Co-interior angles are supplementary",
                "两直线平行，同旁内角互补",
                f"∠FGB = 180° - {half}° = {180 - half}°",
            ),
        ],
        answer=180 - half,
        slips=[half, 180 - 2 * half, 90 + half, 2 * half],
    )


FAMILY = Family("plane", "Parallel Lines", (bend, triangle_between, bisected_transversal))
