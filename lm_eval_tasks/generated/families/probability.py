"""Spinners and points chosen at random."""

from fractions import Fraction
from random import Random

from lm_eval_tasks.generated.draft import Draft, Family, Goal, require
from lm_eval_tasks.generated.exact import bracketed
from lm_eval_tasks.generated.figure import Figure, polar
from lm_eval_tasks.generated.language import Step, Text


def spinner(rng: Random) -> Draft:
    first, second, third = (5 * rng.randint(8, 28) for _ in range(3))
    last = 360 - first - second - third
    once = Fraction(first + last, 360)
    require(60 <= last <= 150 and once.denominator <= 12)
    turns = {"A": 0, "B": first, "C": first + second, "D": first + second + last}
    points = {"O": 0j} | {name: polar(1, turn) for name, turn in turns.items()}
    return Draft(
        Figure(points, "OA OB OC OD", circle="OABCD", sectors="AOB COD"),
        Text(
            "Radii OA, OB, OC and OD, in that order, divide a spinner into four sectors. "
            "Sectors AOB and COD are shaded.",
            "如图，半径OA、OB、OC、OD依次把转盘分成四个扇形，其中扇形AOB和扇形COD涂有阴影。",
        ),
        given=[f"∠AOB = {first}°", f"∠BOC = {second}°", f"∠AOD = {third}°"],
        derived=[f"∠AOD + ∠COD = {third + last}°"],
        goal=Goal(
            "((∠AOB + ∠COD)/360)²",
            Text(
                "the probability that it stops on a shaded sector both times",
                "两次都停在阴影区域的概率",
            ),
            "probability",
            Text("The spinner is spun twice.", "自由转动转盘两次，"),
        ),
        steps=[
            Step(
                "The four angles add up to 360°",
                "四个圆心角的和为360°",
                f"∠COD = 360° - {first}° - {second}° - {third}° = {last}°",
            ),
            Step(
                "The chance on one spin is the shaded share of the full turn",
                "转动一次的概率是阴影圆心角占周角的比",
                f"({first} + {last})/360 = {once}",
            ),
            Step("The spins are independent", "两次转动相互独立", f"({once})² = {once**2}"),
        ],
        answer=once**2,
        slips=[
            once,
            (1 - once) ** 2,
            2 * once * (1 - once),
            once * (1 - once),
            1 - (1 - once) ** 2,
        ],
    )


def dart(rng: Random) -> Draft:
    left, right, low, high = (rng.randint(2, 9) for _ in range(4))
    width, height = left + right, low + high
    require(
        1 <= width / height <= 1.8 and 0.3 <= left / width <= 0.7 and 0.3 <= low / height <= 0.7
    )
    whole = width * height
    corners = Fraction(left * height + right * low + width * high, 2)
    answer = 1 - corners / whole
    require(answer.denominator <= 60)
    points = {
        "A": height * 1j,
        "B": 0,
        "C": width,
        "D": complex(width, height),
        "E": left,
        "F": complex(width, low),
    }
    return Draft(
        Figure(points, "AB BEC CFD AD AE EF AF", shaded="AEF", kind="upright"),
        Text(
            "Point E lies on side BC and point F on side CD of ABCD, and △AEF is shaded.",
            "如图，点E、F分别在四边形ABCD的边BC、CD上，△AEF涂有阴影。",
        ),
        given=[
            "AB ⊥ BC",
            "BC ⊥ CD",
            "CD ⊥ AD",
            f"BE = {left}",
            f"CE = {right}",
            f"CF = {low}",
            f"DF = {high}",
        ],
        derived=[f"AB = {height}"],
        goal=Goal(
            "area(AEF)/area(ABCD)",
            Text("the probability that it lies in the shaded region", "该点落在阴影区域的概率"),
            "probability",
            Text("One point is chosen at random inside ABCD.", "在四边形ABCD内随机取一点，"),
        ),
        steps=[
            Step("ABCD is a rectangle", "四边形ABCD是矩形", f"AB·BC = {height}·{width} = {whole}"),
            Step(
                "The unshaded part is three right triangles",
                "空白部分是三个直角三角形",
                f"(AB·BE + CE·CF + AD·DF)/2 = {corners}",
            ),
            Step(
                "The probability is the shaded share of the area",
                "所求概率是阴影面积占总面积的比",
                f"1 - {bracketed(corners)}/{whole} = {answer}",
            ),
        ],
        answer=answer,
        slips=[1 - answer, answer / 2, 2 * answer, answer / (1 - answer)],
    )


FAMILY = Family("algebra", "Probability", (spinner, dart))
