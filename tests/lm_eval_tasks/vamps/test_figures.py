"""Self-drawn plots: which formulas are found in a question, and how they are framed."""

import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lm_eval_tasks.vamps.figures import draw_question, plot_arguments
from mathflow_models.errors import UserError
from mathflow_models.plotting import plot

FOUND = [
    (r"Where does $f(x)=x^2-4x$ meet the line $y=5$?", ["f(x)=x^2-4x", "y=5"]),
    (r"Let f(x) = x^3 - 3x. Find a local maximum of f.", ["f(x)=x^3-3x"]),
    (r"The curve y = \frac{x+1}{x-2} has a vertical asymptote.", [r"y=\frac{x+1}{x-2}"]),
    (r"If y = 2sin x + cos 2x, what is the y-intercept?", ["y=2sinx+cos2x"]),
    (r"How often does y = x² − 2 cut y = √(x+2)?", ["y=x^{2}-2", r"y=\sqrt(x+2)"]),
    (r"Consider \(y=e^{x}\) and \[y=3-x.\]", ["y=e^{x}", "y=3-x"]),
    ("نمودار تابع y = x² − ۴x + ۳ محور xها را در چند نقطه قطع می‌کند؟", ["y=x^{2}-4x+3"]),
    ("اگر f(x)=۲x+۱، g(x)=x^۲ باشد، نمودار fog کدام است؟", ["f(x)=2x+1", "g(x)=x^2", "y=f(g(x))"]),
    (r"$f(x)=x^2$, $g(x)=x-1$. Find $(f\circ g)(x)$.", ["f(x)=x^2", "g(x)=x-1", "y=f(g(x))"]),
    (r"How many roots has $2^x=x^2$?", ["y=2^x", "y=x^2"]),
    (r"Solve $|x-1|<2x$.", ["y=|x-1|", "y=2x"]),
    (r"Solve $x^2-5x+6=0$.", ["y=x^2-5x+6"]),
    (r"With $f(x)=x^2$, solve $f(x)=x+2$.", ["f(x)=x^2", "y=x+2"]),
    (r"Range of $y=x-[x]$? ([ ] is the floor.)", [r"y=x-\lfloorx\rfloor"]),
    (r"$f(x)=\sqrt[3]{x}$; find $f^{-1}(2)$.", [r"f(x)=\sqrt[3]{x}", "x=f(y)"]),
    (r"$f(x)=x^2-2x$ for $x\ge1$. Find its range.", [r"f(x)=x^2-2x\{x\ge1\}"]),
    (r"$f(x)=x^2-2x,\quad x\ge1$", [r"f(x)=x^2-2x\{x\ge1\}"]),
    (r"Find the slope of $y=x^3$ at $x=2$.", ["y=x^3"]),
    (r"The area between $y=x^3$ and the line $x=2$.", ["y=x^3", "x=2"]),
    (r"If $a=2$ and $b=7$, sketch $y=ax^2$.", ["a=2", "y=ax^2"]),
    (r"Find $\lim_{x\to 0^{+}}\frac{\sin x}{x}$.", [r"y=\frac{\sinx}{x}"]),
    (r"The circle x^2+y^2=25 (see the figure) passes through (3,4).", ["x^2+y^2=25"]),
    ("نمودار y=3-2xرا رسم کنید.", ["y=3-2x"]),
    (r"Where does y = 4 - x^2 cross the x-axis?", ["y=4-x^2"]),
    (r"$f(x)=x^3-x$. Where is $f'(x)=0$?", ["f(x)=x^3-x", "y=f'(x)"]),
    (r"$y=f(x)=x^2$", ["f(x)=x^2"]),
    (
        r"$f(x)=\begin{cases}x^2 & x<1\\ 3-x & x\ge 1\end{cases}$ is continuous where?",
        [r"f(x)=\{x<1:x^2,x\ge1:3-x\}"],
    ),
]
NOTHING = [
    "",
    "A bag holds 3 red and 5 blue balls. What is the chance of red?",
    "The figure shows $y=f(x)$. Where is $f(x)=0$?",
    "For which $m$ does $y=x^2+mx+1$ touch the line $y=2$?",
    "If y=ax+b and x=3, find b.",
    "If $f(2x+1)=x^2$, find $f(3)$.",
    r"What is $\log_2 8+3$?",
    "It costs $5 and then $7 for x people.",
    "The curve y = x^2 + kx has its vertex at x = 1.",
    "The curve y = x^2 + abx is shown.",
    "Suppose y = x plus a constant.",
    "The curve y = x^2 + 2ab is shown.",
    "For which $m$ has $x^2+m=2x$ one root?",
]


@pytest.mark.parametrize(("question", "expected"), FOUND)
def test_formulas_found(question, expected):
    arguments = plot_arguments(question, "curves")
    assert [e["latex"].replace(" ", "") for e in arguments["expressions"]] == expected


@pytest.mark.parametrize("question", NOTHING)
def test_nothing_is_drawn_without_a_complete_formula(question):
    assert plot_arguments(question, "labelled") is None
    assert draw_question(question, "labelled") is None


@pytest.mark.parametrize(
    ("question", "points", "widest"),
    [
        ("$y=x^3-12x$", [(-2, 16), (2, -16), (3.47, 0)], 15),
        ("$y=(x-100)^2-25$", [(95, 0), (100, -25), (105, 0)], 200),
        (r"$y=\frac{2x+1}{x-7}$", [(-0.5, 0), (9, 2)], 20),
        ("$(x-8)^2+(y-9)^2=4$", [(6, 9), (10, 9), (8, 11)], 25),
        (r"$y=\sin x$", [(-math.pi, 0), (math.pi / 2, 1)], 22),
        (r"$y=\cos 2x$ on the interval $[0,2\pi]$", [(0, 1), (2 * math.pi, 1)], 8),
        (r"$y=2^x$", [(0, 1), (2, 4)], 10),
    ],
)
def test_the_window_shows_the_features(question, points, widest):
    bounds = plot_arguments(question, "curves")["bounds"]
    assert bounds["right"] - bounds["left"] <= widest
    for x, y in points:
        assert bounds["left"] < x < bounds["right"]
        assert bounds["bottom"] < y < bounds["top"]


def test_each_level_shows_more():
    question = "$y=x^2-2$"
    assert len({draw_question(question, level) for level in ("curves", "marked", "labelled")}) == 3
    assert plot(plot_arguments(question, "curves")).points["zeros"] == []
    assert len(plot(plot_arguments(question, "marked")).points["zeros"]) == 2
    assert plot(plot_arguments(question, "marked")).png == draw_question(question, "marked").read()
    with pytest.raises(UserError, match="labelled"):
        plot_arguments(question, "labeled")


FRAGMENTS = [
    *"$$xy=+-^()[]{},2 ",
    "f(x)=",
    "y=x",
    r"\frac",
    " for ",
    "x>1",
    " خط ",
    r"\text{",
    "f'",
]


@settings(max_examples=200)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=12).map("".join))
def test_any_text_gives_usable_arguments_or_none(question):
    arguments = plot_arguments(question, "curves")
    assert arguments is None or plot(arguments).ok
