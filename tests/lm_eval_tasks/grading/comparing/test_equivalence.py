"""Whether a boxed answer equals the gold."""

import pytest

from lm_eval_tasks.grading import grade

SAME = [
    ("１２", "12"), ("۱۲", "12"), (r"\frac34", "0.75"), (r"\sqrt[3]{27}", "3"), ("∛-8", "-2"),
    ("1½", "1.5"), (r"1\frac{1}{2}", "3/2"), ("1 1/2", "1.5"), (r"0.\overline{3}", "1/3"),
    ("10,000", "10{,}000"), (r"1.5\times10^{3}", "1500"), ("2³", "8"), ("2**3", "8"),
    (r"\frac{1}{\sqrt3}", r"\frac{\sqrt{3}}{3}"), ("sqrt(8)", "2√2"), (r"\log_2 8", "3"),
    (r"\sin 30^\circ", "0.5"), (r"\binom{5}{2}", "10"), ("5!", "120"), ("(1+i)^2", "2i"),
    (r"2^{2006}", r"4^{1003}"), ("-0", "0"),
    ("30°", "30"), ("30度", "30"), ("5厘米", "5"), ("0.5 m", "50 cm"), ("30", r"30^{\circ}"),
    ("30°", r"\frac{\pi}{6}"), (r"\frac{\pi}{6}", "30°"), ("30°30'", "30.5°"),
    (r"24\%", "0.24"), ("0.24", "24%"), ("24", "24%"), (r"\$13.80", "13.8"), ("3万", "30000"),
    (r"12\text{ square units}", "12"), ("1 m²", "10000 cm^2"), ("36 km/h", "10 m/s"),
    ("5 平方厘米", r"5 \mathrm{~cm}^{2}"), ("۵ سانتی‌متر", "5 cm"), ("12个", "12"),
    ("2:4", "1:2"), ("1:2", "1/2"), ("2:4:6", "1:2:3"), ("04:30", "4:30"),
    ("(x+1)^2", "x^2+2x+1"), (r"\frac{2n}{n+1}", r"2-\frac{2}{n+1}"),
    (r"\sin 2x", r"2\sin x\cos x"),
    ("y=x+1", "x-y+1=0"), ("x-y+1=0", "y=x+1"), ("f(x)=2x", "y=2 x"), ("2x", "y=2x"),
    (r"\frac{x^2}{4}+y^2=1", "x^2+4y^2=4"), (r"y=\pm 2x", "y=2x, y=-2x"), ("S_{10}=25", "25"),
    (r"\angle A = 180^\circ-110^\circ=70^\circ", "70"), ("c>b>a", "a<b<c"),
    (r"x>-\frac14", r"(-\frac14, +\infty)"), (r"\{x \mid 0<x\le 2\}", "(0,2]"),
    (r"x<1 \text{ or } x>3", r"(-\infty,1)\cup(3,\infty)"), (r"x\in[0,2]", r"0\le x\le 2"),
    (r"x\ne1", r"(-\infty,1)\cup(1,\infty)"), (r"\mathbb{R}", r"(-\infty,\infty)"),
    ("x=1或x=3", "1, 3"), ("3, 1", "1, 3"), (r"\{3,1\}", r"\{1,3\}"), (r"\pm2", "2, -2"),
    ("y=4, x=3", "x=3, y=4"), ("x=3, y=4", "(3,4)"), ("P(3, 4)", "(3,4)"), ("③②", "②③"),
    (r"x_1=1, x_2=3", "3或1"), (r"\begin{pmatrix}3\\4\end{pmatrix}", "(3,4)"),
    ("0.98", "0. 98."), ("36", "36}"), ("0.3", r"$\frac{3}{10} \# \# 0.3$"),
    ("113.1", r"Volume $=113.10 \mathrm{~cm}^{3}$"),
    (r"36\pi", r"Volume $=113.10 \mathrm{~cm}^{3}$"),
    ("7", "$h=7$"), ("12", "Area: 12 square units"), (r"4.5\pi\approx14.1", r"\frac{9\pi}{2}"),
    ("x=2, y=3", "$x=2$\n$y=3$"), (r"\text{True}", "true"), (r"\text{gray}", "Grey"),
    ("b=-9, a=-3", r"\left\{ \begin{matrix} a=-3 \\ b=-9 \end{matrix} \right."),
    (r"[k\pi, k\pi+1], k\in Z", r"[k\pi, k\pi+1]\left( k\in Z \right)"),
    ("a_n = 2n - 1", "{{a}_{n}}=2n-1"), ("S_n=3^n-1", "{S}_{n}={3}^{n}-1"),
    (r"\hat y=0.4+2x", r"\widehat{y}=2x+0.4"), ("-2<k<-1", r"\left( { - 2, - 1} \right)"),
    (r"\sin(2B-\frac\pi6)=\frac{71}{98}\approx0.724", r"\frac{{71}}{{98}}"),
    (r"\sum_{k=1}^{n} k", "n(n+1)/2"), (r"\prod_{i=1}^{n} i", "n!"), ("11 - 15 years", "11-15"),
    (r"\sum_{k=1}^{1000} k", "500500"),
    (r"\sum_{k=1}^{4} k", "10"), (r"\int_0^1 2x dx", "1"),
    (r"\begin{pmatrix}1&\frac12\\0&1\end{pmatrix}", r"\begin{pmatrix}1&0.5\\0&1\end{pmatrix}"),
]  # fmt: skip
DIFFERENT = [
    ("5 cm", "5 m"), ("5 cm", "5 cm^2"), ("2³", "23"), ("1 2/3", "12/3"), ("②③", "23"),
    ("3", r"\pi"), ("0.3", "1/3"), ("1000001", "1000000"), ("2^{2006}+1", "2^{2006}"),
    (r"1.6\times10^{-19}", r"3.2\times10^{-19}"), ("2a", "2"), ("2t", "2"), (r"2\pi", "2"),
    ("240%", "0.24"), ("2:1", "1:2"), ("|x|", "x"), ("x^2", "2x"), ("y=3", "x=3"),
    ("y=x-1", "x-y+1=0"), ("x+y=0", "x-y=0"), ("y=2x", r"y=\pm2x"), ("x>1", r"x\ge1"), ("x>1", "1"),
    ("[0,2)", "[0,2]"), ("(0,2)", "[0,2]"), ("(4,3)", "(3,4)"), ("a<c<b", "a<b<c"),
    ("1", "1, 3"), ("1, 3, 5", "1, 3"), ("1, 1", "1, 3"), ("5, 3", "3; 5"),
    ("x=4, y=3", "x=3, y=4"),
    (r"x=1\text{ or }x=3", "(1,3)"), (r"\text{no}", "yes"), (r"\text{Monday}", "Friday"),
    (r"\sum_{k=0}^{n} 2^k", "2^n"), (r"\binom{k}{n}", r"2\binom{k}{n}"), ("21-25", "11-15"),
    (r"\sum_{k=1}^{4} k", "11"), (r"-\infty", r"\infty"),
]  # fmt: skip
UNDECIDED = [
    ("3.14", r"\pi"), ("0.33", "1/3"), ("2:15", "4:30"), ("x=3, y=4", "3"), ("xy=1", "y=1/x"),
    ("x^2+y^2=2", "2"), (r"5\text{ km north}", "5 km south"), (r"\text{rhombus}", "parallelogram"),
]  # fmt: skip


@pytest.mark.parametrize(
    ("answer", "gold", "status"),
    [(*pair, "correct") for pair in SAME]
    + [(*pair, "wrong") for pair in DIFFERENT]
    + [(*pair, "undecided") for pair in UNDECIDED],
)
def test_boxed_answer(answer, gold, status):
    assert grade(rf"\boxed{{{answer}}}", gold).status == status


@pytest.mark.parametrize(
    ("response", "gold", "question", "status"),
    [
        ("0.5 m", "50 cm", None, "correct"),
        ("5 cm", "5 m", None, "wrong"),
        (r"\boxed{5, 3}", "3, 5", "Find a and b, respectively.", "wrong"),
        (r"\boxed{\sqrt2}", "1.4", "Round to one decimal place.", "correct"),
        (r"\boxed{\sqrt2}", "1.4", "Find x.", "wrong"),
        (r"\boxed{0.3米}", "30", "绳子长多少厘米？", "correct"),
        (r"\boxed{x+y=7}", "7", "Find $x + y$.", "correct"),
    ],
)
def test_with_the_question(response, gold, question, status):
    assert grade(response, gold, question=question).status == status


@pytest.mark.parametrize(
    ("answer", "status"), [("September", "correct"), ("Sept.", "correct"), ("October", "wrong")]
)
def test_months(answer, status):
    assert grade(f"Answer: {answer}", "Sep").status == status


@pytest.mark.parametrize(
    ("answer", "gold", "correct"),
    [
        ("0.3", str(0.1 + 0.2), True),
        (r"\frac{3}{10}", str(0.1 + 0.2), True),
        ("3", "2.9999999999999996", True),
        ("-2", "x = -1.999999999999993", True),
        ("12 cm", "12.000000000000002", True),
        ("(1, 0.3)", "(1, 0.30000000000000004)", True),
        ("4812932.8", "4812932.800000001", True),
        ("0.3000001", "0.30000000000000004", False),
        ("1", "1.0000000000001", False),
        ("1", "1.00000000000000000001", False),
        ("123456789012346", "123456789012345.67", False),
    ],
)
def test_a_gold_that_a_program_printed_as_a_float(answer, gold, correct):
    assert grade(f"Answer: {answer}", gold).correct == correct
