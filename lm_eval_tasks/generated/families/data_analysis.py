"""Charts with one value missing."""

from fractions import Fraction
from random import Random
from statistics import pvariance

from lm_eval_tasks.generated.draft import Draft, Family, Goal, require
from lm_eval_tasks.generated.figure import Figure
from lm_eval_tasks.generated.language import Statement, Step, Text


def _value(name: str, value: int, en: str, zh: str) -> Statement:
    return Statement(f"{name} = {value}", Text(en.format(name, value), zh.format(name, value)))


def _summary(name: str, zh: str, value: int) -> Statement:
    words = Text(f"the {name} is {value}", f"{zh}为{value}")
    return Statement(f"{name} = {value}", words, Text(f"{name} = {value}", f"{zh} = {value}"))


def survey(rng: Random) -> Draft:
    counts = {name: rng.randint(6, 45) for name in "ABCD"}
    total = sum(counts.values())
    hidden, other = rng.sample("ABCD", 2)
    both = counts[hidden] + counts[other]
    answer = Fraction(360 * both, total)
    require(total % 10 == 0 and answer.denominator == 1 and answer < 180)
    shown = {name: count for name, count in counts.items() if name != hidden}
    pair = sorted((hidden, other))
    return Draft(
        Figure(
            {name: count * 1j for name, count in counts.items()},
            kind="bars",
            title=Text("Students", "人数"),
        ),
        Text(
            "The bar chart shows how many students are in each of the groups A, B, C and D.",
            "如图，条形统计图表示A、B、C、D四个小组的学生人数。",
        ),
        given=[
            *(_value(*item, "group {} has {} students", "{}组有{}人") for item in shown.items()),
            _summary("total", "总人数", total),
        ],
        derived=[_value(hidden, counts[hidden], "group {} has {} students", "{}组有{}人")],
        goal=Goal(
            f"360({hidden} + {other})/total",
            Text(
                "the sum of the central angles for groups {} and {}".format(*pair),
                "{}、{}两组所对圆心角的度数之和".format(*pair),
            ),
            "angle",
            Text("The data are redrawn as a pie chart.", "将这些数据改画成扇形统计图，"),
        ),
        steps=[
            Step(
                "The groups add up to the total",
                "各组人数之和等于总人数",
                f"{hidden} = {total} - {total - counts[hidden]} = {counts[hidden]}",
            ),
            Step(
                "The two groups are taken together",
                "把两组人数相加",
                f"{hidden} + {other} = {both}",
            ),
            Step(
                "Central angles are in proportion to the counts",
                "圆心角与人数成正比",
                f"360°·{both}/{total} = {answer}°",
            ),
        ],
        answer=answer,
        slips=[
            Fraction(360 * counts[hidden], total),
            Fraction(360 * counts[other], total),
            Fraction(100 * both, total),
            answer / 2,
        ],
    )


def variance(rng: Random) -> Draft:
    scores = {name: rng.randint(3, 15) for name in "ABCDE"}
    mean, remainder = divmod(sum(scores.values()), 5)
    squares = [(score - mean) ** 2 for score in scores.values()]
    require(remainder == 0 and 10 <= sum(squares) <= 70)
    hidden = rng.choice("ABCDE")
    answer = Fraction(sum(squares), 5)
    rest = 5 * mean - scores[hidden]
    facts = {
        name: _value(name, score, "{} scored {}", "{}的得分为{}") for name, score in scores.items()
    }
    return Draft(
        Figure(
            {name: score * 1j for name, score in scores.items()},
            kind="trend",
            title=Text("Score", "得分"),
        ),
        Text(
            "The chart shows the scores of five players, A, B, C, D and E.",
            "如图，折线统计图表示A、B、C、D、E五名选手的得分。",
        ),
        given=[
            *(fact for name, fact in facts.items() if name != hidden),
            _summary("mean", "平均数", mean),
        ],
        derived=[facts[hidden]],
        goal=Goal(
            lambda figure: pvariance([point.imag for point in figure.points.values()]),
            Text("the population variance of the five scores", "这五个得分的方差"),
        ),
        steps=[
            Step(
                "The scores add up to five times their mean",
                "总分是平均数的5倍",
                f"{hidden} = {5 * mean} - {rest} = {scores[hidden]}",
            ),
            Step(
                "The deviations from the mean are squared and added",
                "求各得分与平均数之差的平方和",
                f"{' + '.join(map(str, squares))} = {sum(squares)}",
            ),
            Step(
                "The variance is the mean of these squares",
                "方差是这些平方的平均数",
                f"{sum(squares)}/5 = {answer}",
            ),
        ],
        answer=answer,
        slips=[
            Fraction(sum(squares), 4),
            Fraction(sum(abs(s - mean) for s in scores.values()), 5),
            Fraction(sum(squares) - (scores[hidden] - mean) ** 2, 5),
            2 * answer,
        ],
    )


FAMILY = Family("algebra", "Data Analysis", (survey, variance))
