"""Rays, crossing lines and segments."""

from random import Random

from lm_eval_tasks.generated.draft import Draft, Family, angle_of, length_of, require
from lm_eval_tasks.generated.figure import Figure, polar
from lm_eval_tasks.generated.language import Step, Text, bisects, midpoint


def rays(rng: Random) -> Draft:
    half, last = rng.randint(27, 58), rng.randint(32, 80)
    first = 180 - 2 * half - last
    require(first >= 30 and half + last != 90)
    points = {
        "A": -1,
        "B": 1,
        "O": 0,
        "C": polar(1, 180 - first),
        "D": polar(1, last),
        "E": polar(1, last + half),
    }
    return Draft(
        Figure(points, "AOB OC OD OE"),
        Text(
            "Point O lies on line AB. Rays OC, OE and OD lie on one side of AB, in that order "
            "from OA.",
            "如图，点O在直线AB上，射线OC、OE、OD在AB的同侧，且从OA起依次排列。",
        ),
        given=[f"∠AOC = {first}°", f"∠BOD = {last}°", bisects("OE", "COD")],
        derived=["∠AOC + ∠COD + ∠BOD = 180°"],
        goal=angle_of("BOE"),
        steps=[
            Step(
                "∠AOB is a straight angle",
                "∠AOB是平角",
                f"∠COD = 180° - {first}° - {last}° = {2 * half}°",
            ),
            Step("OE bisects ∠COD", "OE平分∠COD", f"∠DOE = ∠COD/2 = {half}°"),
            Step("OD divides ∠BOE", "OD在∠BOE的内部", f"∠BOE = {half}° + {last}° = {half + last}°"),
        ],
        answer=half + last,
        slips=[half, 2 * half, half + first, 180 - first, first + last],
    )


def crossing(rng: Random) -> Draft:
    known, part = rng.randint(62, 140), rng.randint(28, 70)
    answer = known - part
    require(answer >= 28 and answer != part and 90 not in (known, answer))
    c = polar(1, 180 + known)
    points = {"A": -1, "B": 1, "O": 0, "C": c, "D": -c, "E": polar(1, part)}
    return Draft(
        Figure(points, "AOB COD OE"),
        Text(
            "Lines AB and CD cross at O, and ray OE lies inside ∠BOD.",
            "如图，直线AB与CD相交于点O，射线OE在∠BOD的内部。",
        ),
        given=[f"∠AOC = {known}°", f"∠BOE = {part}°"],
        derived=["∠BOD = ∠AOC"],
        goal=angle_of("DOE"),
        steps=[
            Step("Vertical angles are equal", "对顶角相等", f"∠BOD = ∠AOC = {known}°"),
            Step("OE divides ∠BOD", "OE在∠BOD的内部", f"∠DOE = {known}° - {part}° = {answer}°"),
        ],
        answer=answer,
        slips=[180 - known, part, 180 - known - part, 90 - part, 180 - answer],
    )


def midpoints(rng: Random) -> Draft:
    left, right = rng.randint(3, 24), rng.randint(3, 24)
    require(left != right and 0.4 <= left / right <= 2.5)
    points = {"A": -2 * left, "B": 2 * right, "C": 0, "D": -left, "E": right}
    return Draft(
        Figure(points, "ADCEB", kind="upright"),
        Text(
            "Points A, D, C, E and B lie on a line in that order.",
            "如图，点A、D、C、E、B依次在同一条直线上。",
        ),
        given=[
            midpoint("D", "AC"),
            midpoint("E", "CB"),
            f"AD = {left}",
            f"AB = {2 * (left + right)}",
        ],
        derived=["AB = 2DE"],
        goal=length_of("AE"),
        steps=[
            Step(
                "DC and CE are the halves of AC and CB",
                "DC、CE分别是AC、CB的一半",
                f"DE = AB/2 = {left + right}",
            ),
            Step(
                "D lies on AE",
                "点D在线段AE上",
                f"AE = {left} + {left + right} = {2 * left + right}",
            ),
        ],
        answer=2 * left + right,
        slips=[left + right, left + 2 * right, 3 * left, 2 * right],
    )


FAMILY = Family("plane", "Primary Geometry", (rays, crossing, midpoints))
