"""The hyperbola y = k/x."""

from dataclasses import replace
from fractions import Fraction
from random import Random

from lm_eval_tasks.generated.draft import Draft, Family, area_of, require, value_of
from lm_eval_tasks.generated.figure import Curve, Figure
from lm_eval_tasks.generated.language import Step, Text, area, located

_SETTING = Text("The curve is the graph of y = k/x.", "图中曲线是反比例函数y = k/x的图象，")


def two_points(rng: Random) -> Draft:
    near, far, high = rng.randint(2, 6), rng.randint(4, 14), rng.randint(4, 14)
    k, low = near * high, Fraction(near * high, far)
    require(low.denominator == 1 and 1.6 <= far / near <= 4 and 0.5 <= far / high <= 2)
    points = {"O": 0, "A": complex(near, high), "B": complex(far, low), "C": near, "D": far}
    curve = Curve("y = k/x", lambda x: k / x, "AB")
    answer = (high + low) * (far - near) / 2
    return Draft(
        Figure(
            points, "AB", "AC BD", shaded="ACDB", curves=(curve,), unknowns={"k": k}, kind="graph"
        ),
        Text(
            "Points A and B lie on a hyperbola. The perpendiculars from A and B to the x-axis "
            "meet it at C and D.",
            "如图，点A、B在双曲线上，过A、B分别作x轴的垂线，垂足为C、D。",
        ),
        given=[
            located("A", near, high),
            located("D", far, 0),
        ],
        derived=["OC·AC = OD·BD"],
        goal=replace(area_of("ACDB"), setting=_SETTING),
        steps=[
            Step("The hyperbola passes through A", "点A在双曲线上", f"k = {near}·{high} = {k}"),
            Step(
                "B lies on the hyperbola above D",
                "点B在双曲线上，且横坐标与点D相同",
                f"BD = {k}/{far} = {low}",
            ),
            Step(
                "The area is that of a trapezoid",
                "由梯形的面积公式",
                f"(AC + BD)·CD/2 = ({high} + {low})·{far - near}/2 = {answer}",
            ),
        ],
        answer=answer,
        slips=[2 * answer, k, Fraction(k, 2), (high + low) * far / 2, high * (far - near)],
    )


def line_through_origin(rng: Random) -> Draft:
    x, y = rng.randint(2, 12), rng.choice((-1, 1)) * rng.randint(2, 12)
    require(0.5 <= abs(y) / x <= 2)
    k = x * y
    points = {"O": 0, "A": complex(x, y), "B": complex(-x, -y), "C": x}
    curve = Curve("y = k/x", lambda t: k / t, "AB")
    quadrants = Text("first and third", "一、三") if k > 0 else Text("second and fourth", "二、四")
    return Draft(
        Figure(points, "AOB BC AC", shaded="ABC", curves=(curve,), unknowns={"k": k}, kind="graph"),
        Text(
            f"The hyperbola in the {quadrants.en} quadrants meets a line through the origin O at "
            "A and B. The perpendicular from A to the x-axis meets it at C.",
            f"如图，位于第{quadrants.zh}象限的双曲线与过原点O的直线交于点A、B，过A作x轴的垂线，垂足为C。",
        ),
        given=[area("BOC", Fraction(abs(k), 2))],
        derived=["OA = OB"],
        goal=replace(value_of("k"), setting=_SETTING),
        steps=[
            Step("The hyperbola is symmetric about O", "双曲线关于原点对称", "OA = OB"),
            Step(
                "△AOC and △BOC have equal bases and heights",
                "△AOC与△BOC等底同高",
                f"OC·AC/2 = {Fraction(abs(k), 2)}",
            ),
            Step(
                f"|k| = OC·AC and the hyperbola lies in the {quadrants.en} quadrants",
                f"|k| = OC·AC，且双曲线位于第{quadrants.zh}象限",
                f"k = {k}",
            ),
        ],
        answer=k,
        slips=[Fraction(k, 2), 2 * k, Fraction(3 * k, 2), 4 * k],
    )


FAMILY = Family("functions", "Inverse Proportional Functions", (two_points, line_through_origin))
