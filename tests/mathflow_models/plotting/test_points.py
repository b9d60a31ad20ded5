"""Points of interest on awkward curves, against values worked out by hand or with NumPy."""

from math import e, pi, sqrt

import numpy as np
import pytest

from mathflow_models.plotting.features import find_features
from mathflow_models.plotting.request import Window
from mathflow_models.plotting.rows import read_rows

R2, R3 = sqrt(2), sqrt(3)
WINDOW = (-5.2, 5.3, -5.1, 5.4)


def find(latex, category, window=WINDOW):
    window = Window(*window)
    with np.errstate(all="ignore"):
        rows = read_rows(latex.split(" ; "), window)
        assert [row.error for row in rows if row.error] == []
        findings = find_features([t for r in rows for t in r.shapes.traces], window, [category])
    return [(f.x, f.y) for f in findings.features], findings.warnings


def assert_points(found, expected, tolerance=1e-6):
    def ordered(points):
        return np.reshape(sorted(points, key=lambda p: (round(p[0], 4), p[1])), (-1, 2))

    np.testing.assert_allclose(ordered(found), ordered(expected), rtol=0, atol=tolerance)


ZEROS = [
    (r"y=\frac{(x^2-2)^2}{x^2-2}", []),
    (r"y=\frac{x^2-2x+1}{x-1}", []),
    (r"y=\frac{x^3-3x^2+3x-1}{x^2-2x+1}", []),
    (r"y=\frac{\sin^2x}{x}", [-pi, pi]),
    (r"y=x\ln x", [1]),
    (r"y=x\ln|x|", [-1, 1]),
    (r"y=e^{-1/x^2}", []),
    (r"y=e^{-40x^2}", []),
    (r"y=\tanh(9x)-1", []),
    (r"y=\cos x\tan x", [-pi, 0, pi]),
    (r"y=\frac{1}{\tan x}", []),
    (r"y=\frac{|x-1|}{x-1}", []),
    (r"y=\sqrt{2-x^2}", [-R2, R2]),
    (r"y=\sqrt{\sin x}", [-pi, 0, pi]),
    (r"y=(x-2)\sqrt{x-3}", [3]),
    (r"y=\sqrt{x^2(x-1)}", [0, 1]),
    (r"y=\arccos(x/3)", [3]),
    (r"y=x^2-2\{x>\sqrt2\}", []),
    (r"y=x^2-2\{x\ge\sqrt2\}", [R2]),
    (r"y=x-0.3\{x\le0.1+0.2\}", [0.3]),
    (r"y=x-1\{x\ne1\}", []),
    (r"y=x^2-1, x>0", [1]),
    (r"y=x^0-x\{x<0\}", []),
    (r"y=x^4-4x^3+6x^2-4x+1", [1]),
    (r"y=x^5-5x^4+10x^3-10x^2+5x-1", [1]),
    (r"y=(x-1)(x-1.0001)", [1, 1.0001]),
    (r"y=(x-1)^2+10^{-9}", []),
    (r"y=1-\sin x", [-3 * pi / 2, pi / 2]),
    (r"y=e^x-x-1", [0]),
    (r"y=\ln x+10", [e**-10]),
    (r"y=\sqrt[5]{x^2-2}", [-R2, R2]),
    (r"y=\lfloor x\rfloor-0.5", []),
    (r"y=x-floor(x)\{|x|<2.5\}", [-2, -1, 0, 1, 2]),
    (r"y=x-floor(x)-1", []),
    (r"y=mod(x,3)-1", [-5, -2, 1, 4]),
    (r"y=sign(x-1)", [1]),
    (r"y=\{x<0:x,x=0:1,x\}", []),
    (r"y=\begin{cases}x+2&x<0\\x-1&\text{otherwise}\end{cases}", [-2, 1]),
    (r"f(x)=|x-1|+1 ; f'(x)=0", []),
    (r"f(x)=x|x|+99 ; f'(x)=0", [0]),
    (r"f(x)=\ln x+99 ; y=f'(x)+1", []),
    (r"f(x)=0 ; f(x)=x^2-4", [-2, 2]),
    (r"y=\int_0^x(t^2-1)dt", [-R3, 0, R3]),
    (r"y=\int_0^x floor(t)dt-2", [-1.5, 2.5]),
    (r"y=\int_0^1(xt-1)dt", [2]),
    (r"y=\sum_{n=0}^{2}x^n-3", [-2, 1]),
    (r"|x-1|+|x+1|=4", [-2, 2]),
    (r"x^2-2x+1=0", [1]),
    (r"\tan x=0", [-pi, 0, pi]),
    (r"x^2<4", []),
    (r"x^2\le4", [-2, 2]),
    (r"(x-1)^2+(y-2)^2=4", [1]),
    (r"y^2=x^3-x", [-1, 0, 1]),
    (r"x=\ln y", []),
    (r"(2\cos t,\sin t)\{0\le t\le2\pi\}", [-2, 2]),
    (r"r=1+\cos\theta", [0, 2]),
]
EXTREMA = [
    (r"y=x^3", []),
    (r"y=x^4-4x^3+6x^2-4x+1", [(1, 0)]),
    (r"y=3x^4-4x^3", [(1, -1)]),
    (r"y=x+\sin x", []),
    (r"y=\sin^2x+\cos^2x", []),
    (r"y=|x-1|+|x+2|", []),
    (r"y=floor(x)", []),
    (r"y=\frac{1}{x^2}", []),
    (r"y=\ln|x^2-2x+1|", []),
    (r"y=\frac{x^3}{x}", []),
    (r"y=\frac{\sin x}{x}\{|x|<4\}", []),
    (r"y=\sqrt{4-x^2}", [(0, 2)]),
    (r"y=x\sqrt{4-x^2}", [(-R2, -2), (R2, 2)]),
    (r"y=\sqrt{|x^2-2|}", [(-R2, 0), (0, R2), (R2, 0)]),
    (r"y=(x^2-1)^{2/3}", [(-1, 0), (0, 1), (1, 0)]),
    (r"y=x^2|x|+1", [(0, 1)]),
    (r"y=x|x-2|", [(1, 1), (2, 0)]),
    (r"y=x^x", [(1 / e, e ** (-1 / e))]),
    (r"y=e^{-40x^2}", [(0, 1)]),
    (r"y=\max(x^2,2-x)", [(1, 1)]),
    (r"y=\arcsin(\sin x)\{|x|<4\}", [(-pi / 2, -pi / 2), (pi / 2, pi / 2)]),
    (r"y=x-floor(x)\{|x|<1.5\}", [(-1, 0), (0, 0), (1, 0)]),
    (r"y=\int_1^x sign(t-2)dt", [(2, -1)]),
    (r"(x-1)^2+y^2=4", [(1, -2), (1, 2)]),
    (r"x^2-y^2=0", []),
    (r"x=y^2", []),
]
INTERSECTIONS = [
    (r"y=e^x ; y=x+1", [(0, 1)]),
    (r"y=\ln x ; y=x/e", [(e, 1)]),
    (r"y=\sin x ; y=x", [(0, 0)]),
    (r"y=\frac{x^2-1}{x-1} ; y=2", []),
    (r"y=\frac1x ; y=\frac1{x^3}", [(-1, -1), (1, 1)]),
    (r"y=\sqrt x ; y=\sqrt{-x}", [(0, 0)]),
    (r"y=floor(x) ; x=2", [(2, 2)]),
    (r"y=x^2 ; x^2=2", [(-R2, 2), (R2, 2)]),
    (r"y=x\{y<1\} ; y=2-x", []),
    (r"x=1\{0<y<3\} ; y=[2,4]", [(1, 2)]),
    (r"2x+3y=6 ; x-y=3", [(3, 0)]),
    (r"x=y^2 ; x=2-y^2", [(1, -1), (1, 1)]),
    (r"y=\sqrt[3]x ; x=\sqrt[3]y", [(-1, -1), (0, 0), (1, 1)]),
    (r"x^2+y^2=2 ; x+y=2", [(1, 1)]),
    (r"x^2+y^2=4 ; x=2", [(2, 0)]),
    (r"x^2+y^2=1 ; (x-3)^2+y^2=4", [(1, 0)]),
    (r"x^2+y^2=2 ; xy=1", [(-1, -1), (1, 1)]),
    (r"x^2+y^2=1 ; (x-2)^2+(y-2)^2=(2\sqrt2-1)^2", [(1 / R2, 1 / R2)]),
    (r"x^2+y^2=1 ; (x-3.001)^2+y^2=4", []),
    (r"x^2+y^2=4 ; |x|+|y|=2", [(-2, 0), (0, -2), (0, 2), (2, 0)]),
    (r"x^2+y^2=4\{y\ge0\} ; x^2-y^2=4", [(-2, 0), (2, 0)]),
    (r"x^2+y^2=4\{y>0\} ; x^2-y^2=2", [(-R3, 1), (R3, 1)]),
    (r"x^2+y^2=4 ; x^2+y^2=9", []),
    (r"y^2=4x ; x^2+y^2=5", [(1, -2), (1, 2)]),
    (r"r=1 ; y=rx^2 ; y=1", [(-1, 1), (1, 1)]),
    (r"(t,t^2)\{-3<t<3\} ; (t+1,t+3)\{-4<t<4\}", [(-1, 1), (2, 4)]),
]


@pytest.mark.parametrize(("latex", "xs"), ZEROS)
def test_zeros(latex, xs):
    assert_points(find(latex, "zeros")[0], [(x, 0) for x in xs])


@pytest.mark.parametrize(("latex", "points"), EXTREMA)
def test_extrema(latex, points):
    assert_points(find(latex, "extrema")[0], points)


@pytest.mark.parametrize(("latex", "points"), INTERSECTIONS)
def test_intersections(latex, points):
    assert_points(find(latex, "intersections")[0], points)


@pytest.mark.parametrize(
    ("latex", "ys"),
    [
        (r"y=\frac{\sin x}{x}", []),
        (r"y=\sqrt{x}+1", [1]),
        (r"y=x+1\{x>0\}", []),
        (r"y=ceil(x)+2", [2]),
        (r"x=(y-1)^2", [1]),
        (r"y^2=4", [-2, 2]),
        (r"\sqrt x+\sqrt y=2", [4]),
    ],
)
def test_intercepts(latex, ys):
    assert_points(find(latex, "intercepts")[0], [(0, y) for y in ys])


@pytest.mark.parametrize(
    ("latex", "window", "xs"),
    [
        ("y=x^3-x", (-5000, 5000, -9, 9), [-1, 0, 1]),
        ("y=x^2-4", (-2, 2, -9, 9), [-2, 2]),
        ("y=x^2-4", (-9, 9, 1, 9), []),
        ("y=x^2-2", (1.41421, 1.41422, -1e-5, 1e-5), [R2]),
        ("y=(x-1000.5)^2", (1000, 1001, -1, 1), [1000.5]),
        ("y=10^{-20}(x-1)", (-3, 3, -1e-9, 1e-9), [1]),
    ],
)
def test_zeros_at_any_scale(latex, window, xs):
    assert_points(find(latex, "zeros", window)[0], [(x, 0) for x in xs], 1e-9)


@pytest.mark.parametrize(
    ("latex", "category"),
    [
        ("y=floor(x)", "zeros"),
        (r"r=2+0\theta ; (2\sin t,2\cos t)\{0<t<7\}", "intersections"),
        ("y=(x+1)^2 ; y=x^2+2x+1", "intersections"),
        ("x^2+y^2=4 ; 2x^2+2y^2=8", "intersections"),
    ],
)
def test_a_shared_stretch_is_reported_and_not_labelled(latex, category):
    points, warnings = find(latex, category)
    assert points == []
    assert "along a stretch" in warnings[0]


def test_unresolved_detail_is_admitted_and_adds_no_false_point():
    points, warnings = find(r"y=\sin(1/x)", "zeros")
    assert "may be missing" in warnings[0]
    assert np.abs(np.sin([1 / x for x, _ in points])).max() < 1e-5


@pytest.mark.parametrize("seed", range(25))
def test_expanded_rational_functions_with_repeated_and_shared_roots(seed):
    random = np.random.default_rng(seed)
    top, bottom = (random.integers(-4, 5, size) for size in (5, 2))

    def expanded(roots):
        return "+".join(f"({c:.0f})x^{n}" for n, c in enumerate(np.poly(roots)[::-1]))

    points, _ = find(rf"y=\frac{{{expanded(top)}}}{{{expanded(bottom)}}}", "zeros")
    assert_points(points, [(x, 0) for x in set(top) - set(bottom)])
