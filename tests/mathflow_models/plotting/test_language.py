"""What the notation means, and what a model is told when it means nothing."""

import math

import numpy as np
import pytest

from mathflow_models.plotting.request import Window
from mathflow_models.plotting.rows import read_rows


def read(latex):
    with np.errstate(all="ignore"):
        return read_rows(latex.split(" ; "), Window(-10, 10, -10, 10))


# With a=2 and b=3 defined.
VALUES = [
    ("1/2a", 1),
    ("2^3^2", 512),
    ("-a^2", -4),
    ("a^-1", 0.5),
    ("a^10", 1024),
    ("a^(1+b)", 16),
    ("a**b", 8),
    ("a^2b", 12),
    ("a(b)^2", 18),
    ("2--3", 5),
    ("2e", 2 * math.e),
    ("2e-1", 0.2),
    ("2e^{-1}", 2 / math.e),
    (r"\frac12a", 1),
    (r"\dfrac ab", 2 / 3),
    (r"2sqrt(9)", 6),
    (r"\sqrt4a", 4),
    (r"\sqrt[b]{-8}", -2),
    (r"(-32)^{0.2}", -2),
    (r"\sin2a\cos b", math.sin(4) * math.cos(3)),
    (r"\sin a^2", math.sin(4)),
    (r"\sin(a)^2", math.sin(2) ** 2),
    (r"\sin^2a", math.sin(2) ** 2),
    (r"\sin2(a+1)", math.sin(6)),
    (r"\sin a(b+1)", 4 * math.sin(2)),
    (r"\ln a/a", math.log(2) / 2),
    (r"\ln\ln b", math.log(math.log(3))),
    (r"\ln|-a|b", math.log(6)),
    (r"\cos60^\circ", 0.5),
    (r"\cos^{-1}(0)", math.pi / 2),
    (r"asin(1)", 2 * math.sin(1)),
    (r"\log1000", 3),
    (r"\log_2 8", 3),
    (r"\log_{\frac12}(8)", -3),
    (r"log2(8)+log10(100)", 5),
    (r"floor(\log(1000))", 3),
    (r"\left\lfloor-0.5\right\rfloor+\lceil0.5\rceil", 0),
    (r"\lvert-a\rvert|-b|", 6),
    (r"|a-2|-b||", 4),
    (r"\left|a\left|-b\right|\right|", 6),
    (r"\operatorname{mod}(-1,3)+min(a,b)+max([1,7])", 11),
    (r"5!+nCr(5,2)", 130),
    (r"\{a>b:1,a=2:5,9\}", 5),
    (r"{1<a<=2:\frac{1}{4}}", 0.25),
    (r"c_{1}=4 ; c_1a", 8),
    (r"L=[1,3,...,9] ; L[2]+total(L)", 28),
    (r"f(x,y)=x-y ; f(b,a)", 1),
    (r"f(a)=a^2 ; f(b)+a", 11),
    (r"f(x)=x^2 ; f^2(b)", 81),
    (r"f(x)=|x|^3 ; f''(0)", 0),
    (r"f(x)=\{x<1:x^2,2x-1\} ; f'(1)", 2),
    (r"f(x)=\int_0^{x^2}t dt ; f'(2)", 16),
    (r"f(x)=\frac{d^2}{dx^2}x^4 ; f(1)", 12),
    (r"\sum_{n=1}^{100}n+1", 5051),
    (r"\prod_{k=1}^{b}\sum_{j=1}^{k}j", 18),
    (r"\int_0^\pi\sin x\,dx", 2),
    (r"\int_{3}^{0}floor(x)\mathrm{d}x", -3),
    (r"\int_0^1\ln x dx", -1),
    (r"\int_{-1}^1\frac{1}{\sqrt{1-x^2}}dx", math.pi),
    (r"\int_{-\infty}^{\infty}e^{-x^2}dx", math.sqrt(math.pi)),
    (r"\int_0^1\int_0^x xy\,dy\,dx", 1 / 8),
    ("\frac{1}{2}+\tan(0)", 0.5),
    ("\tan(1)", math.tan(1)),
    ("\\left(1\right)\times\\\\pi", math.pi),
    ("`$۲×a²−√۹$`", 5),
]
UNDEFINED = [
    r"\tan(\pi/2)",
    r"\frac{1}{0.1+0.2-0.3}",
    r"(-4)^{1/2}",
    r"\ln0",
    r"(-1)!",
    r"f(x)=|x| ; f'(0)",
    r"f(x)=floor(x) ; f'(1)",
    r"f(x)=\ln x ; f'(-1)",
    r"\int_{-1}^{1}\frac1x dx",
    r"\int_{-1}^{2}\frac1{x^2}dx",
    r"\int_{-1}^{1}\sqrt x dx",
    r"\int_1^\infty\frac1x dx",
]
ERRORS = [
    ("", "empty"),
    ("y=", "incomplete after '='"),
    ("y=(x]", "closed by"),
    ("y=x)", "no opening"),
    ("y=|x", "bars"),
    ("y=x2", "between x and 2"),
    (r"y=2\frac{1}{2}", "mixed number"),
    (r"y=\sqr{x}", r"Did you mean \sqrt"),
    (r"y=\sin", "needs an argument"),
    (r"y=\log(x,2)", r"\log_{2}"),
    ("y=kx", "Undefined: k"),
    ("y=g(x)", "g(x)=x^2"),
    ("y=g'(x)", "prime needs a defined function"),
    ("x^2+y^2", "Write an equation"),
    ("y=x=2", "one ="),
    ("y=x, y=2", "own expression"),
    (r"f(x)=x ; y=(f\circ f)(x)", "f(g(x))"),
    ("f(x)=x ; y=f^{-1}(x)", "x=f(y)"),
    ("f(x)=f(x-1)", "itself"),
    ("c=d ; d=c", "itself"),
    ("c=1 ; c=2", "already defines c"),
    ("f(x)=(x ; y=f(x)", "definition was rejected"),
    ("[1,2]+[1,2,3]", "same length"),
    ("(1,2)+3", "point"),
    (r"\int x dx", "both limits"),
    (r"\int_0^1x", "differential"),
    (r"y=\sum_{n=1}^{x}n", "whole number"),
    ("mod(3^{100},7)", "accurately"),
    ("__import__('os')", "cannot start"),
    ("x+" * 600 + "x", "longer than"),
    ("(" * 30 + "x" + ")" * 30, "nested"),
    ("-" * 500 + "x", "nested"),
    ("[1...1000000]", "at most 100"),
    ("y=x+[1...50]", "at most 40 curves"),
    (r"\sum_{n=1}^{10^9}n", "at most 2000 terms"),
    (r"y=\sum_{n=1}^{1500}\sin(nx)/n", "operations"),
    ("f(x)=x ; f'''''''(x)", "order"),
    (r"\sin(40x)=0", "Zoom in"),
]


@pytest.mark.parametrize(("latex", "expected"), VALUES)
def test_value(latex, expected):
    row = read("a=2 ; b=3 ; " + latex)[-1]
    assert row.error == ""
    assert row.shapes.numbers[0][0] == pytest.approx(expected, rel=1e-6 if "int" in latex else 1e-8)


@pytest.mark.parametrize("latex", UNDEFINED)
def test_undefined(latex):
    assert math.isnan(read(latex)[-1].shapes.numbers[0][0])


@pytest.mark.parametrize(("latex", "advice"), ERRORS, ids=[latex[:30] for latex, _ in ERRORS])
def test_error_says_what_to_fix(latex, advice):
    assert advice in read(latex)[-1].error


@pytest.mark.parametrize(
    ("latex", "warning"),
    [
        ("y=[x]", "floor(x)"),
        ("f(x)=x^2 ; f(x)=x", "read as an equation"),
        ("(t,t^2)", "t runs from 0 to 1"),
        ("floor(x)=2", "whole region"),
        (r"y=\sin(300x)", "finer detail"),
    ],
)
def test_a_likely_misunderstanding_is_warned_of(latex, warning):
    assert warning in " ".join(read(latex)[-1].warnings)
