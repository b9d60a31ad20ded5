"""Similar triangles and their ratios."""

from fractions import Fraction
from random import Random

from lm_eval_tasks.generated.draft import Draft, Family, length_of, require
from lm_eval_tasks.generated.exact import root
from lm_eval_tasks.generated.figure import Figure, along, polar
from lm_eval_tasks.generated.language import Step, Text
from lm_eval_tasks.generated.theorems import in_proportion


def parallel_cut(rng: Random) -> Draft:
    upper, lower, cut = rng.randint(2, 12), rng.randint(2, 12), rng.randint(3, 15)
    whole = upper + lower
    answer = Fraction(cut * whole, upper)
    require(
        answer.denominator == 1 and 0.4 <= upper / whole <= 0.72 and 0.7 <= answer / whole <= 1.5
    )
    top = polar(whole, rng.uniform(48, 74))
    end = int(answer)
    share = upper / whole
    points = {"A": top, "B": 0, "C": end, "D": along(top, 0, share), "E": along(top, end, share)}
    return Draft(
        Figure(points, "ADB AEC BC DE"),
        Text(
            "In △ABC, point D lies on AB and point E lies on AC.",
            "如图，在△ABC中，点D在AB上，点E在AC上，连接DE。",
        ),
        given=["DE ∥ BC", f"AD = {upper}", f"BD = {lower}", f"DE = {cut}"],
        derived=["∠ADE = ∠ABC", "△ADE ∽ △ABC"],
        goal=length_of("BC"),
        steps=[
            Step("Corresponding angles are equal", "两直线平行，同位角相等", "△ADE ∽ △ABC"),
            Step("D lies on AB", "点D在AB上", f"AB = {upper} + {lower} = {whole}"),
            in_proportion(f"BC = {cut}·{whole}/{upper} = {answer}"),
        ],
        answer=answer,
        slips=[Fraction(cut * lower, upper), Fraction(cut * whole, lower), cut + lower, 2 * cut],
    )


def hourglass(rng: Random) -> Draft:
    near, far, short = rng.randint(3, 18), rng.randint(4, 30), rng.randint(3, 24)
    answer = Fraction(short * far, near)
    require(
        answer.denominator == 1
        and 1.2 <= far / near <= 2
        and 0.8 <= short / near <= 1.6
        and short != near
    )
    a = polar(near, rng.uniform(115, 138))
    points = {"A": a, "B": a + short, "C": -(a + short) * far / near, "D": -a * far / near, "E": 0}
    return Draft(
        Figure(points, "AED BEC AB CD"),
        Text(
            "Segments AD and BC cross at E, and AB and CD are drawn.",
            "如图，AD与BC相交于点E，连接AB、CD。",
        ),
        given=["AB ∥ CD", f"AE = {near}", f"DE = {far}", f"AB = {short}"],
        derived=["∠BAE = ∠CDE", "△ABE ∽ △DCE"],
        goal=length_of("CD"),
        steps=[
            Step(
                "Both pairs of alternate angles are equal", "两直线平行，内错角相等", "△ABE ∽ △DCE"
            ),
            in_proportion(f"CD/AB = DE/AE = {far}/{near}"),
            Step(
                "CD is that multiple of AB", "AB的长已知", f"CD = {short}·{far}/{near} = {answer}"
            ),
        ],
        answer=answer,
        slips=[
            Fraction(short * near, far),
            short + far - near,
            Fraction(near * far, short),
            answer + short,
        ],
    )


def right_altitude(rng: Random) -> Draft:
    left, right = rng.randint(2, 20), rng.randint(2, 20)
    answer = root(left * right)
    require(left != right and 1 / 3 <= left / right <= 3 and answer.radicand < 40)
    return Draft(
        Figure({"A": -left, "B": right, "C": 1j * float(answer), "D": 0}, "ADB AC BC CD"),
        Text(
            "In △ABC, point D lies on AB and is joined to C.", "如图，在△ABC中，点D在AB上，连接CD。"
        ),
        given=["∠ACB = 90°", "CD ⊥ AB", f"AD = {left}", f"BD = {right}"],
        derived=["△ACD ∽ △CBD"],
        goal=length_of("CD"),
        steps=[
            Step(
                "∠ACD and ∠CBD are both complements of ∠BCD",
                "∠ACD与∠CBD都是∠BCD的余角",
                "△ACD ∽ △CBD",
            ),
            in_proportion(f"CD² = AD·BD = {left * right}"),
            Step("Lengths are positive", "线段的长为正数", f"CD = {answer}"),
        ],
        answer=answer,
        slips=[
            root(left * (left + right)),
            root(right * (left + right)),
            Fraction(left + right, 2),
            root(left + right),
        ],
    )


FAMILY = Family("plane", "Similarity of Figures", (parallel_cut, hourglass, right_altitude))
