"""Generated input: nothing crashes, and the parser agrees with Python's own arithmetic."""

import math

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from mathflow_models.plotting import plot
from mathflow_models.plotting.canvas import outline
from mathflow_models.plotting.request import Window
from mathflow_models.plotting.rows import read_rows
from mathflow_models.plotting.typeset import typeset

FRAGMENTS = [
    *"xxxyyfat012.+-*/^_=<>()[]{}|,:'! \\\t\f√²۳",
    *(r"\frac", r"\sqrt", r"\sin", r"\log", r"\left", r"\right", r"\{", r"\}", r"\le", r"\pi"),
    *(r"\lfloor", r"\rfloor", r"\int_0^x", "dt", r"\sum_{n=1}^3", r"\frac{d}{dx}", r"\theta"),
    *("floor(", "max(", "gcd(", "f(x)=", "f(", "y=", "a=", "r=", "...", "1e308", r"\infty"),
]
soup = st.lists(st.sampled_from(FRAGMENTS), max_size=14).map("".join)

TEMPLATES = [
    *("{}+{}", "{}-{}", "({})({})", r"\frac{{{}}}{{{}}}", "({})^{{{}}}", "({},{})", "[{},{}]"),
    *(r"\sqrt{{{}}}", r"\sqrt[{}]{{{}}}", r"\ln({})", r"\tan({})", r"\arcsin({})", "({})!"),
    *("floor({})", r"\left|{}\right|", "mod({},{})", "min({},{})", "f({})", "f'({})", "[{}...{}]"),
    *(r"\{{{}<{}:{},1\}}", r"({})\{{{}\ge0\}}", r"\frac{{d}}{{dx}}({})", r"\log_{{{}}}({})"),
    *(r"\int_{{{}}}^{{{}}}({})dt", r"\sum_{{t=1}}^{{{}}}({})", "gcd({},{})", "nCr({},{})"),
]
well_formed = st.recursive(
    st.sampled_from([*"xxxxyt0123", "0.5", "-1", "1e300", r"\pi", r"\infty", r"\theta"]),
    lambda parts: st.builds(str.format, st.sampled_from(TEMPLATES), parts, parts, parts),
    max_leaves=9,
)
statement = st.builds(
    str.format,
    st.sampled_from(["y={}", "f(x)={}", "{}", "x={}", "r={}", "{}={}", "{}<{}", r"{}\le y<{}"]),
    well_formed,
    well_formed,
)
json_value = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=6) | soup,
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["latex", "x", "y", "left", "top", "?"]), inner)
    ),
    max_leaves=6,
)
ALL_LABELS = {f"label_{name}": True for name in ("zeros", "extrema", "intersections", "intercepts")}


def rows_of(*expressions):
    with np.errstate(all="ignore"):
        return read_rows(expressions, Window(-10, 10, -10, 10))


def assert_orderly(result):
    assert "Internal error" not in result.feedback
    assert "too long" not in result.feedback
    assert result.ok == (result.png is not None)
    assert result.ok or result.errors
    assert result.feedback.encode()


@settings(max_examples=1200)
@given(st.lists(soup | st.text(max_size=20), min_size=1, max_size=2))
def test_any_text_is_either_read_or_explained(expressions):
    assert all(row.syntax is not None or row.error for row in rows_of(*expressions))


@settings(max_examples=60)
@given(st.lists(statement, min_size=1, max_size=3))
def test_any_well_formed_request_ends_in_order(expressions):
    assert_orderly(plot({"expressions": expressions, "width": 480, "height": 320, **ALL_LABELS}))


@settings(max_examples=120)
@given(
    st.dictionaries(
        st.sampled_from(["expressions", "bounds", "probe_points", "width", "label_zeros", "other"]),
        json_value,
    )
)
def test_any_json_ends_in_order(arguments):
    assert_orderly(plot({"expressions": ["y=x"], "height": 240, **arguments}))


@settings(max_examples=100)
@given(statement)
def test_whatever_parses_can_be_typeset(latex):
    syntax = rows_of(latex, "f(x)=x")[0].syntax
    assume(syntax is not None)
    assert outline("".join(typeset(syntax)), math=True).width > 0


SPELLINGS = [
    (["({})+({})", r"\left({}\right) + {{{}}}"], lambda a, b: a + b),
    (["({})-({})", "({})−({})"], lambda a, b: a - b),
    (["({})({})", r"({})\cdot({})", "({})*({})"], lambda a, b: a * b),
    ([r"\frac{{{}}}{{2+\cos({})}}", "({})/(2+cos({}))"], lambda a, b: a / (2 + math.cos(b))),
    (["({})^2", "({})^{{2}}", "({})²", "({})**2"], lambda a, _: a**2),
    ([r"\sin({})", "sin({})", r"\\sin\\left({}\\right)"], lambda a, _: math.sin(a)),
    (["|{}|", "abs({})", r"\left|{}\right|", r"\lvert {}\rvert"], lambda a, _: abs(a)),
    ([r"\sqrt{{1+({})^2}}", "sqrt(1+({})^2)"], lambda a, _: math.hypot(1, a)),
    (["-({})"], lambda a, _: -a),
]


@st.composite
def combined(draw, parts):
    spellings, operation = draw(st.sampled_from(SPELLINGS))
    (first, a), (second, b) = draw(parts), draw(parts)
    return draw(st.sampled_from(spellings)).format(first, second), operation(a, b)


@settings(max_examples=300)
@given(st.recursive(st.sampled_from([("a", 0.7), ("2", 2), ("1.5", 1.5)]), combined, max_leaves=8))
def test_every_spelling_has_the_value_that_python_gives(case):
    latex, expected = case
    row = rows_of(latex, "a=0.7")[0]
    assert row.shapes.numbers[0][0] == pytest.approx(expected, abs=1e-9)
