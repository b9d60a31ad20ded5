"""One function for each kind of question. Answers follow from the parameters in closed form."""

import math
from collections.abc import Callable, Iterable
from fractions import Fraction
from random import Random

from lm_eval_tasks.generated.graph_questions.question import Graph, GraphQuestion, plus, polynomial

_SHOWN = "The figure shows the graph of $y=f(x)$. "
_SHOWN_FA = "شکل زیر نمودار $y=f(x)$ را نشان می‌دهد. "


def _numbers(
    rng: Random, right: int, tempting: Iterable[int] = (), least: float = -math.inf
) -> tuple[str, tuple[str, ...]]:
    """The answer and three wrong ones: likely slips, then a run in which it has no fixed place."""
    start = int(max(least, right - rng.randrange(4)))
    wrong = [n for n in dict.fromkeys([*tempting, *range(start, start + 4)]) if n != right]
    return f"${right}$", tuple(f"${n}$" for n in wrong[:3])


def _distinct_sizes(rng: Random) -> tuple[int, int]:
    """Two non-zero numbers that stay different under any swap or change of sign."""
    a, b = rng.sample([1, 2, 3], 2)
    return a * rng.choice([-1, 1]), b * rng.choice([-1, 1])


def _cubic(low: int, high: int, scale: Fraction, height: Fraction) -> str:
    """The cubic with derivative 6 * scale * (x - low)(x - high) and the given value at 0."""
    return polynomial(2 * scale, -3 * (low + high) * scale, 6 * low * high * scale, height)


def _drawn_cubic(rng: Random) -> tuple[Graph, int, int, int]:
    """A cubic that fits the picture, with its turning points and the sign of its leading term."""
    low = rng.randint(-3, 0)
    gap = rng.choice([2, 3, 4])
    sign = rng.choice([-1, 1])
    high = low + gap
    scale = Fraction(4 * sign, gap**3)
    at_low = scale * (3 * low**2 * high - low**3)
    height = rng.randint(-1, 1) + 2 * sign - at_low
    return Graph(_cubic(low, high, scale, height)), low, high, sign


def count_intersections(rng: Random) -> GraphQuestion:
    centre, half = rng.randint(-3, 3), rng.randint(2, 3)
    peak = half**2
    level, count = rng.choice(
        [(-rng.randint(1, 3), 0), (rng.randint(1, peak - 1), 4), (peak, 3), (peak + 1, 2)]
    )
    curve = rf"$y=\left|{polynomial(1, -2 * centre, centre**2 - peak)}\right|$"
    return GraphQuestion(
        "intersections",
        f"How many points does the curve {curve} share with the line $y={level}$?",
        f"منحنی {curve} و خط $y={level}$ چند نقطهٔ مشترک دارند؟",
        *_numbers(rng, count, (0, 2, 3, 4)),
    )


def read_maximum(rng: Random) -> GraphQuestion:
    graph, low, high, sign = _drawn_cubic(rng)
    maximum, minimum = (low, high) if sign > 0 else (high, low)
    return GraphQuestion(
        "extrema",
        _SHOWN + "At which value of $x$ does $f$ have a local maximum?",
        _SHOWN_FA + "طول نقطهٔ ماکزیمم نسبی تابع $f$ کدام است؟",
        *_numbers(rng, maximum, [minimum]),
        stem=graph,
    )


def _hyperbola(pole: int, level: int, strength: int) -> str:
    return rf"\frac{{{polynomial(level, strength - level * pole)}}}{{{polynomial(1, -pole)}}}"


def pick_hyperbola(rng: Random) -> GraphQuestion:
    pole, level = _distinct_sizes(rng)
    strength = rng.choice([-2, -1, 1, 2])
    formula = _hyperbola(pole, level, strength)
    others = ((-pole, level), (pole, -level), (-pole, -level))
    return GraphQuestion(
        "asymptotes",
        f"Which figure shows the graph of $y={formula}$?",
        f"کدام شکل نمودار $y={formula}$ را نشان می‌دهد؟",
        Graph(formula),
        tuple(Graph(_hyperbola(*other, strength)) for other in others),
    )


def pick_inverse(rng: Random) -> GraphQuestion:
    a, b = _distinct_sizes(rng)

    def half_parabola(x: int, y: int, side: str) -> Graph:
        return Graph(rf"({polynomial(1, -x)})^{{2}}{plus(y)}\{{x{side} {x}\}}")

    return GraphQuestion(
        "inverses",
        _SHOWN + "Which figure shows the graph of its inverse?",
        _SHOWN_FA + "کدام شکل نمودار وارون آن است؟",
        half_parabola(b, a, r"\ge"),
        (half_parabola(b, a, r"\le"), half_parabola(a, b, r"\ge"), half_parabola(a, b, r"\le")),
        stem=Graph(rf"\sqrt{{{polynomial(1, -a)}}}{plus(b)}"),
    )


def _intervals(rng: Random, low: int, high: int) -> tuple[str, tuple[str, ...]]:
    """The stretch between the turning points, and three equally long ones that overshoot it."""
    first = -rng.randrange(4)
    shifts = [shift for shift in range(first, first + 4) if shift]
    return f"$({low},{high})$", tuple(f"$({low + k},{high + k})$" for k in shifts)


def find_decreasing(rng: Random) -> GraphQuestion:
    low = rng.randint(-3, 1)
    high = low + rng.randint(2, 4)
    function = f"$f(x)={_cubic(low, high, Fraction(1), Fraction(rng.randint(-5, 5)))}$"
    return GraphQuestion(
        "monotonicity",
        f"On which interval is {function} strictly decreasing?",
        f"تابع {function} روی کدام بازه اکیداً نزولی است؟",
        *_intervals(rng, low, high),
    )


def count_floor_solutions(rng: Random) -> GraphQuestion:
    n = rng.randint(2, 5)
    rate = Fraction(n + rng.choice([-1, 1]), n)
    shift = Fraction(rng.randrange(-5, 6, 2), 4)
    # On the step at height k the line has one crossing, which counts if it lies over that step.
    count = sum(k <= (k - shift) / rate < k + 1 for k in range(-50, 50))
    equation = rf"$\lfloor x\rfloor={polynomial(rate, shift)}$"
    return GraphQuestion(
        "floor",
        f"How many real solutions does the equation {equation} have?",
        f"معادلهٔ {equation} چند جواب حقیقی دارد؟",
        *_numbers(rng, count, least=0),
    )


def pick_absolute_value(rng: Random) -> GraphQuestion:
    centre, depth = rng.choice([-2, -1, 1, 2]), rng.randint(2, 4)

    def f(argument: str) -> str:
        return f"({argument}{plus(-centre)})^{{2}}-{depth}"

    graphs = {
        "|f(x)|": Graph(f"abs({f('x')})"),
        "f(|x|)": Graph(f("abs(x)")),
        "-|f(x)|": Graph(f"-abs({f('x')})"),
        "|f(-x)|": Graph(f"abs({f('-x')})"),
    }
    asked = rng.choice(list(graphs))
    return GraphQuestion(
        "absolute value",
        _SHOWN + f"Which figure shows the graph of $y={asked}$?",
        _SHOWN_FA + f"کدام شکل نمودار $y={asked}$ است؟",
        graphs.pop(asked),
        tuple(graphs.values()),
        stem=Graph(f("x")),
    )


def read_asymptotes(rng: Random) -> GraphQuestion:
    pole, level = _distinct_sizes(rng)
    return GraphQuestion(
        "asymptotes",
        _SHOWN + "Its asymptotes are $x=a$ and $y=b$, for integers $a$ and $b$. What is $a-b$?",
        _SHOWN_FA + "مجانب‌های آن $x=a$ و $y=b$ هستند و $a$ و $b$ صحیح‌اند. مقدار $a-b$ کدام است؟",
        *_numbers(rng, pole - level, (level - pole, pole + level, -pole - level)),
        stem=Graph(_hyperbola(pole, level, rng.choice([-1, 1]))),
    )


def least_distance_sum(rng: Random) -> GraphQuestion:
    corners = rng.sample(range(-5, 6), 3)
    function = "$f(x)=" + "+".join(f"|{polynomial(1, -corner)}|" for corner in corners) + "$"
    return GraphQuestion(
        "absolute value",
        f"What is the least value of {function}?",
        f"کمترین مقدار تابع {function} کدام است؟",
        *_numbers(rng, max(corners) - min(corners), least=0),
    )


def meet_inverse(rng: Random) -> GraphQuestion:
    # An increasing function meets its inverse only on y = x; a root of 2 or more makes it once.
    meeting, root = rng.randint(1, 6), rng.randint(2, 3)
    function = rf"$f(x)=\sqrt{{{polynomial(1, root**2 - meeting)}}}{plus(meeting - root)}$"
    return GraphQuestion(
        "inverses",
        f"At which value of $x$ does the graph of {function} meet the graph of $f^{{-1}}$?",
        f"طول نقطهٔ برخورد نمودار {function} با نمودار $f^{{-1}}$ کدام است؟",
        *_numbers(rng, meeting),
    )


def pick_staircase(rng: Random) -> GraphQuestion:
    shift = plus(rng.randint(-2, 2))
    formulas = [
        rf"{sign}\left\lfloor {inside}\right\rfloor{shift}"
        for sign in ("", "-")
        for inside in ("x", polynomial(Fraction(1, 2), 0))
    ]
    asked = formulas.pop(rng.randrange(4))
    return GraphQuestion(
        "floor",
        f"Which figure shows the graph of $y={asked}$?",
        f"کدام شکل نمودار $y={asked}$ را نشان می‌دهد؟",
        Graph(asked),
        tuple(map(Graph, formulas)),
    )


def read_monotonicity(rng: Random) -> GraphQuestion:
    graph, low, high, sign = _drawn_cubic(rng)
    english, persian = ("decreasing", "نزولی") if sign > 0 else ("increasing", "صعودی")
    return GraphQuestion(
        "monotonicity",
        _SHOWN + f"On which interval is $f$ strictly {english}?",
        _SHOWN_FA + f"تابع $f$ روی کدام بازه اکیداً {persian} است؟",
        *_intervals(rng, low, high),
        stem=graph,
    )


# The first four already have every layout: text only, a stem image, option images, and both.
KINDS: tuple[Callable[[Random], GraphQuestion], ...] = (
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
