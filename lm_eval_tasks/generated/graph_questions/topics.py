"""One function for each kind of question. Answers follow from the parameters in closed form."""

import math
from collections.abc import Callable, Iterable
from fractions import Fraction
from random import Random

from lm_eval_tasks.generated.graph_questions.question import (
    Graph,
    Question,
    plus,
    polynomial,
)

_SHOWN = "The figure shows the graph of $y=f(x)$. "
_SHOWN_FA = "شکل زیر نمودار $y=f(x)$ را نشان می‌دهد. "


def _numbers(
    random: Random, right: int, tempting: Iterable[int] = (), least: float = -math.inf
) -> tuple[str, tuple[str, ...]]:
    """The answer and three wrong ones: likely slips, then a run in which it has no fixed place."""
    start = int(max(least, right - random.randrange(4)))
    wrong = [n for n in dict.fromkeys([*tempting, *range(start, start + 4)]) if n != right]
    return f"${right}$", tuple(f"${n}$" for n in wrong[:3])


def _distinct_sizes(random: Random) -> tuple[int, int]:
    """Two non-zero numbers that stay different under any swap or change of sign."""
    a, b = random.sample([1, 2, 3], 2)
    return a * random.choice([-1, 1]), b * random.choice([-1, 1])


def _cubic(low: int, high: int, scale: Fraction, height: Fraction) -> str:
    """The cubic with derivative 6 * scale * (x - low)(x - high) and the given value at 0."""
    return polynomial(2 * scale, -3 * (low + high) * scale, 6 * low * high * scale, height)


def _drawn_cubic(random: Random) -> tuple[Graph, int, int, int]:
    """A cubic that fits the picture, with its turning points and the sign of its lead."""
    low, gap, sign = random.randint(-3, 0), random.choice([2, 3, 4]), random.choice([-1, 1])
    high, scale = low + gap, Fraction(4 * sign, gap**3)
    at_low = scale * (3 * low**2 * high - low**3)
    return (
        Graph(_cubic(low, high, scale, random.randint(-1, 1) + 2 * sign - at_low)),
        low,
        high,
        sign,
    )


def count_intersections(random: Random) -> Question:
    centre, half = random.randint(-3, 3), random.randint(2, 3)
    peak = half**2
    level, count = random.choice(
        [(-random.randint(1, 3), 0), (random.randint(1, peak - 1), 4), (peak, 3), (peak + 1, 2)]
    )
    curve = rf"$y=\left|{polynomial(1, -2 * centre, centre**2 - peak)}\right|$"
    return Question(
        "intersections",
        f"How many points does the curve {curve} share with the line $y={level}$?",
        f"منحنی {curve} و خط $y={level}$ چند نقطهٔ مشترک دارند؟",
        *_numbers(random, count, (0, 2, 3, 4)),
    )


def read_maximum(random: Random) -> Question:
    graph, low, high, sign = _drawn_cubic(random)
    maximum, minimum = (low, high) if sign > 0 else (high, low)
    return Question(
        "extrema",
        _SHOWN + "At which value of $x$ does $f$ have a local maximum?",
        _SHOWN_FA + "طول نقطهٔ ماکزیمم نسبی تابع $f$ کدام است؟",
        *_numbers(random, maximum, [minimum]),
        stem=graph,
    )


def _hyperbola(pole: int, level: int, strength: int) -> str:
    return rf"\frac{{{polynomial(level, strength - level * pole)}}}{{{polynomial(1, -pole)}}}"


def pick_hyperbola(random: Random) -> Question:
    (pole, level), strength = _distinct_sizes(random), random.choice([-2, -1, 1, 2])
    formula = _hyperbola(pole, level, strength)
    others = ((-pole, level), (pole, -level), (-pole, -level))
    return Question(
        "asymptotes",
        f"Which figure shows the graph of $y={formula}$?",
        f"کدام شکل نمودار $y={formula}$ را نشان می‌دهد؟",
        Graph(formula),
        tuple(Graph(_hyperbola(*other, strength)) for other in others),
    )


def pick_inverse(random: Random) -> Question:
    a, b = _distinct_sizes(random)

    def half_parabola(x: int, y: int, side: str) -> Graph:
        return Graph(rf"({polynomial(1, -x)})^{{2}}{plus(y)}\{{x{side} {x}\}}")

    return Question(
        "inverses",
        _SHOWN + "Which figure shows the graph of its inverse?",
        _SHOWN_FA + "کدام شکل نمودار وارون آن است؟",
        half_parabola(b, a, r"\ge"),
        (half_parabola(b, a, r"\le"), half_parabola(a, b, r"\ge"), half_parabola(a, b, r"\le")),
        stem=Graph(rf"\sqrt{{{polynomial(1, -a)}}}{plus(b)}"),
    )


def _intervals(random: Random, low: int, high: int) -> tuple[str, tuple[str, ...]]:
    """The stretch between the turning points, and three equally long ones that overshoot it."""
    first = -random.randrange(4)
    shifts = [shift for shift in range(first, first + 4) if shift]
    return f"$({low},{high})$", tuple(f"$({low + k},{high + k})$" for k in shifts)


def find_decreasing(random: Random) -> Question:
    low = random.randint(-3, 1)
    high = low + random.randint(2, 4)
    function = f"$f(x)={_cubic(low, high, Fraction(1), Fraction(random.randint(-5, 5)))}$"
    return Question(
        "monotonicity",
        f"On which interval is {function} strictly decreasing?",
        f"تابع {function} روی کدام بازه اکیداً نزولی است؟",
        *_intervals(random, low, high),
    )


def count_floor_solutions(random: Random) -> Question:
    n = random.randint(2, 5)
    rate, shift = Fraction(n + random.choice([-1, 1]), n), Fraction(random.randrange(-5, 6, 2), 4)
    # On the step at height k the line has one crossing, which counts if it lies over that step.
    count = sum(k <= (k - shift) / rate < k + 1 for k in range(-50, 50))
    equation = rf"$\lfloor x\rfloor={polynomial(rate, shift)}$"
    return Question(
        "floor",
        f"How many real solutions does the equation {equation} have?",
        f"معادلهٔ {equation} چند جواب حقیقی دارد؟",
        *_numbers(random, count, least=0),
    )


def pick_absolute_value(random: Random) -> Question:
    centre, depth = random.choice([-2, -1, 1, 2]), random.randint(2, 4)

    def f(argument: str) -> str:
        return f"({argument}{plus(-centre)})^{{2}}-{depth}"

    graphs = {
        "|f(x)|": Graph(f"abs({f('x')})"),
        "f(|x|)": Graph(f("abs(x)")),
        "-|f(x)|": Graph(f"-abs({f('x')})"),
        "|f(-x)|": Graph(f"abs({f('-x')})"),
    }
    asked = random.choice(list(graphs))
    return Question(
        "absolute value",
        _SHOWN + f"Which figure shows the graph of $y={asked}$?",
        _SHOWN_FA + f"کدام شکل نمودار $y={asked}$ است؟",
        graphs.pop(asked),
        tuple(graphs.values()),
        stem=Graph(f("x")),
    )


def read_asymptotes(random: Random) -> Question:
    pole, level = _distinct_sizes(random)
    return Question(
        "asymptotes",
        _SHOWN + "Its asymptotes are $x=a$ and $y=b$, for integers $a$ and $b$. What is $a-b$?",
        _SHOWN_FA + "مجانب‌های آن $x=a$ و $y=b$ هستند و $a$ و $b$ صحیح‌اند. مقدار $a-b$ کدام است؟",
        *_numbers(random, pole - level, (level - pole, pole + level, -pole - level)),
        stem=Graph(_hyperbola(pole, level, random.choice([-1, 1]))),
    )


def least_distance_sum(random: Random) -> Question:
    corners = random.sample(range(-5, 6), 3)
    function = "$f(x)=" + "+".join(f"|{polynomial(1, -corner)}|" for corner in corners) + "$"
    return Question(
        "absolute value",
        f"What is the least value of {function}?",
        f"کمترین مقدار تابع {function} کدام است؟",
        *_numbers(random, max(corners) - min(corners), least=0),
    )


def meet_inverse(random: Random) -> Question:
    # An increasing function meets its inverse only on y = x; a root of 2 or more makes it once.
    meeting, root = random.randint(1, 6), random.randint(2, 3)
    function = rf"$f(x)=\sqrt{{{polynomial(1, root**2 - meeting)}}}{plus(meeting - root)}$"
    return Question(
        "inverses",
        f"At which value of $x$ does the graph of {function} meet the graph of $f^{{-1}}$?",
        f"طول نقطهٔ برخورد نمودار {function} با نمودار $f^{{-1}}$ کدام است؟",
        *_numbers(random, meeting),
    )


def pick_staircase(random: Random) -> Question:
    shift = plus(random.randint(-2, 2))
    formulas = [
        rf"{sign}\left\lfloor {inside}\right\rfloor{shift}"
        for sign in ("", "-")
        for inside in ("x", polynomial(Fraction(1, 2), 0))
    ]
    asked = formulas.pop(random.randrange(4))
    return Question(
        "floor",
        f"Which figure shows the graph of $y={asked}$?",
        f"کدام شکل نمودار $y={asked}$ را نشان می‌دهد؟",
        Graph(asked),
        tuple(map(Graph, formulas)),
    )


def read_monotonicity(random: Random) -> Question:
    graph, low, high, sign = _drawn_cubic(random)
    english, persian = ("decreasing", "نزولی") if sign > 0 else ("increasing", "صعودی")
    return Question(
        "monotonicity",
        _SHOWN + f"On which interval is $f$ strictly {english}?",
        _SHOWN_FA + f"تابع $f$ روی کدام بازه اکیداً {persian} است؟",
        *_intervals(random, low, high),
        stem=graph,
    )


# The first four already have every layout: text only, a stem image, option images, and both.
KINDS: tuple[Callable[[Random], Question], ...] = (
    count_intersections,
    read_maximum,
    pick_hyperbola,
    pick_inverse,
    find_decreasing,
    count_floor_solutions,
    pick_absolute_value,
    read_asymptotes,
    least_distance_sum,
    meet_inverse,
    pick_staircase,
    read_monotonicity,
)
