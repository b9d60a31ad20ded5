"""Translations, midpoints and distances in the coordinate plane."""

from random import Random

from lm_eval_tasks.generated.draft import Draft, Family, Goal, length_of, require
from lm_eval_tasks.generated.exact import bracketed, root
from lm_eval_tasks.generated.figure import Figure
from lm_eval_tasks.generated.language import Step, Text, located, midpoint
from lm_eval_tasks.generated.theorems import by_distance


def translation(rng: Random) -> Draft:
    ax, ay = rng.randint(-7, -2), rng.randint(2, 6)
    bx, by = rng.randint(-6, -1), rng.randint(-6, -2)
    dx, dy = rng.randint(7, 12), rng.randint(-3, 4)
    x, y = bx + dx, by + dy
    require(dy and ax != bx and min(ax + dx, x, abs(y), abs(ay + dy)) >= 2)
    answer = root(x * x + y * y)
    require(answer.radicand < 70)
    a, b, shift = complex(ax, ay), complex(bx, by), complex(dx, dy)
    return Draft(
        Figure(
            {"O": 0, "A": a, "B": b, "C": b + shift, "D": a + shift}, "AB BC CD AD", kind="graph"
        ),
        Text(
            "Quadrilateral ABCD lies in a coordinate plane with origin O.",
            "如图，四边形ABCD在以O为原点的平面直角坐标系中。",
        ),
        given=[
            "AB ∥ CD",
            "AD ∥ BC",
            located("A", ax, ay),
            located("B", bx, by),
            located("D", ax + dx, ay + dy),
        ],
        derived=["AD = BC"],
        goal=Goal("OC", Text("the distance from C to the origin", "点C到原点的距离")),
        steps=[
            Step(
                f"The translation by ({dx}, {dy}) that takes A to D also takes B to C",
                f"把A移到D的平移({dx}, {dy})也把B移到C",
                f"C({x}, {y})",
            ),
            by_distance(f"OC = √({x}² + {bracketed(y)}²) = {answer}"),
        ],
        answer=answer,
        slips=[
            x + abs(y),
            root(dx * dx + dy * dy),
            root(x * x + (by - dy) ** 2),
            root(x * x + by * by),
        ],
    )


def median_length(rng: Random) -> Draft:
    mx, my = rng.randint(-3, 3), rng.randint(-4, -2)
    dx, dy = rng.randint(4, 7), rng.randint(-1, 1)
    x, y = rng.randint(-5, 5), rng.randint(3, 7)
    answer = root((x - mx) ** 2 + (y - my) ** 2)
    require(mx * x > 0 and x != mx and abs(mx) < dx - 1 and answer.radicand < 70)
    middle, half = complex(mx, my), complex(dx, dy)
    points = {"O": 0, "A": complex(x, y), "B": middle - half, "C": middle + half, "D": middle}
    return Draft(
        Figure(points, "AB AC BDC AD", kind="graph"),
        Text(
            "△ABC lies in a coordinate plane, and point D lies on BC.",
            "如图，△ABC在平面直角坐标系中，点D在BC上。",
        ),
        given=[
            located("A", x, y),
            located("B", mx - dx, my - dy),
            located("C", mx + dx, my + dy),
            midpoint("D", "BC"),
        ],
        derived=[located("D", mx, my)],
        goal=length_of("AD"),
        steps=[
            Step(
                "The midpoint has the mean coordinates of B and C",
                "中点的坐标是两端点坐标的平均数",
                f"D({mx}, {my})",
            ),
            by_distance(f"AD = √({abs(x - mx)}² + {y - my}²) = {answer}"),
        ],
        answer=answer,
        slips=[
            y - my,
            abs(x - mx) + y - my,
            root(x * x + y * y),
            root((x + mx) ** 2 + (y - my) ** 2),
        ],
    )


FAMILY = Family("functions", "Coordinate Systems and Functions", (translation, median_length))
