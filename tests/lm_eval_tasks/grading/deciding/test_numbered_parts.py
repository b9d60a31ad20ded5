"""Long solutions in numbered parts, invented in the styles of several models.

Each `@n@` is a place where the answer to a part is written. Every solution is graded as it stands,
with each answer changed in turn, and against a gold with that answer changed.
"""

# The solutions keep the long lines that models write.
# ruff: noqa: E501

import re
from typing import NamedTuple

import pytest

from lm_eval_tasks.grading import PartVerdict, grade


class Solution(NamedTuple):
    text: str
    gold: str
    #: For each place: what the response writes, what the gold writes, and another value.
    answers: list[tuple[str, str, str]]
    question: str | None = None


SOLUTIONS = {
    "boxes in each part": Solution(
        r"""**解：**

**（1）** 由正弦定理，$\sin A\cos B+\sin B\cos A=2\sin C\cos C$，即 $\sin C=2\sin C\cos C$。
因为 $\sin C\neq 0$，所以 $\cos C=\dfrac12$，故
$$\boxed{C=@0@}$$

---

**（2）** 由（1）知 $C=\dfrac{\pi}{3}$，由余弦定理
\[
7=a^2+b^2-ab=(a+b)^2-3ab .
\]
又 $ab=6$，得 $a+b=5$。所以周长为
\[
\boxed{@1@}
\]""",
        "（1）$@0@$；（2）$@1@$",
        [(r"\dfrac{\pi}{3}", r"\frac{\pi}{3}", r"\frac{\pi}{6}"), (r"5+\sqrt7", r"5+\sqrt{7}", "9")],
    ),
    "headings and a summary": Solution(
        r"""我们逐步分析这道题。

### 第（1）问：求椭圆方程

由题意 $2a=4$，$e=\frac{c}{a}=\frac12$，解得：
- $a=2$
- $c=1$

因此 $b^2=3$，椭圆 $C$ 的方程为：
$$
@0@
$$

### 第（2）问

#### 步骤 1：联立方程
设直线 $l: y=kx+1$，代入得 $(3+4k^2)x^2+8kx-8=0$。

#### 步骤 2：求面积
令 $t=\sqrt{2k^2+1}\ge 1$，则 $S=\frac{2\sqrt6}{2t+\frac1t}$。当 $t=1$ 时，面积取得最大值 $@1@$。

---

### ✅ 最终答案：

1. 椭圆 $C$ 的方程为 $\boxed{@0@}$
2. $\triangle AOB$ 面积的最大值为 $\boxed{@1@}$""",
        "(1) $@0@$ (2) $@1@$",
        [
            (r"\frac{x^2}{4}+\frac{y^2}{3}=1", "3x^2+4y^2=12", r"\frac{x^2}{4}+y^2=1"),
            (r"\frac{2\sqrt{6}}{3}", r"\frac{2\sqrt6}{3}", r"\sqrt{6}"),
        ],
    ),
    "a proof, then an angle": Solution(
        r"""## （1）证明 $PB\parallel$ 平面 $AEC$

连接 $BD$ 交 $AC$ 于点 $O$，连接 $OE$。因为 $O$、$E$ 分别为中点，所以 $OE\parallel PB$。
又 $OE\subset$ 平面 $AEC$，所以 $PB\parallel$ 平面 $AEC$。证毕。

## （2）求二面角的正弦值

以 $A$ 为原点建系，则 $A(0,0,0)$，$C(2,2,0)$，$E(0,1,1)$。
设法向量 $\vec n=(x,y,z)$，则
$$\begin{cases}2x+2y=0\\ y+z=0\end{cases}$$
取 $\vec n=(1,-1,1)$。于是
$$\cos\theta=\frac{|\vec m\cdot\vec n|}{|\vec m||\vec n|}=\frac{\sqrt3}{3}$$
所以二面角 $D-AE-C$ 的正弦值为 $@0@$。

**答案：**（1）证明见上；（2）$@0@$。""",
        "（1）证明见解析；（2）$@0@$",
        [(r"\dfrac{\sqrt6}{3}", r"\frac{\sqrt{6}}{3}", r"\frac{\sqrt{3}}{3}")],
    ),
    "plain text with because and therefore": Solution(
        """解：（1）∵抛物线y=x²+bx+c经过点A(-1,0)，B(3,0)，
∴1-b+c=0，9+3b+c=0，解得b=-2，c=-3，
∴抛物线的解析式为y=@0@；
（2）∵y=(x-1)²-4，
∴顶点D的坐标为@1@；
（3）存在．理由如下：
设P(1,m)，由PA=PC得4+m²=1+(m+3)²，
解得m=-1，
∴存在点P，其坐标为@2@，使得PA=PC．""",
        "（1）y=@0@；（2）D@1@；（3）存在，P@2@",
        [("x²-2x-3", "x^2-2x-3", "x²+2x-3"), ("（1，-4）", "(1,-4)", "(1,4)"), ("(1,-1)", "(1,-1)", "(1,2)")],
    ),
    "parts within a part": Solution(
        r"""**(1)** 当 $a=1$ 时，$f'(x)=e^x-1$，$f'(1)=e-1$，$f(1)=e-1$。

切线方程为 $y-(e-1)=(e-1)(x-1)$，即 $@0@$。

**(2)**

**(i)** $f'(x)=e^x-a$。若 $a\le 0$，则 $f(x)$ 单调递增，至多一个零点，不合题意。
若 $a>0$，最小值为 $a-a\ln a<0$，解得 $a>e$。

综上，$a$ 的取值范围是 $@1@$。

**(ii)** 证明：不妨设 $x_1<1<x_2$，构造 $g(x)=f(x)-f(2-x)$，可得 $x_1+x_2>2$。$\blacksquare$""",
        "(1) $@0@$；(2)(i) $@1@$；(ii) 证明见解析",
        [("y=(e-1)x", "(e-1)x-y=0", "y=ex"), (r"(e,+\infty)", "a>e", r"[e,+\infty)")],
    ),
    "one box for all parts": Solution(
        r"""（1）由 $S_n=n^2$ 得 $a_1=1$，当 $n\ge2$ 时 $a_n=S_n-S_{n-1}$。

（2）裂项得 $b_n=\frac12\left(\frac1{2n-1}-\frac1{2n+1}\right)$，求和即可。

$$\boxed{\begin{aligned}&(1)\ a_n=@0@\\&(2)\ T_n=@1@\end{aligned}}$$""",
        "（1）$a_{n}=@0@$；（2）$T_{n}=@1@$",
        [("2n-1", "2n-1", "2n+1"), (r"\dfrac{n}{2n+1}", r"\frac12-\frac{1}{4n+2}", r"\frac{n}{n+1}")],
    ),
    "a last box without numbers": Solution(
        r"""第一问：甲获胜的概率 $P=C_3^2\cdot\left(\frac23\right)^2\cdot\frac13+\left(\frac23\right)^3$。

第二问：$X$ 服从二项分布。

最终答案：$\boxed{@0@;\ @1@}$""",
        "(1) @0@; (2) @1@",
        [(r"\frac{20}{27}", "20/27", r"\frac{8}{27}"), ("2", "2", "3")],
    ),
    "a table, and an answer tag": Solution(
        r"""<answer>
（1）记事件 $A$ 为“恰有 1 人合格”，则 $P(A)=\frac{C_2^1C_3^1}{C_5^2}=@0@$。

（2）$X$ 的所有可能取值为 $0,1,2$。

所以 $X$ 的分布列为

| $X$ | 0 | 1 | 2 |
|---|---|---|---|
| $P$ | $\frac{3}{10}$ | $\frac35$ | $\frac1{10}$ |

数学期望 $E(X)=0\times\frac3{10}+1\times\frac35+2\times\frac1{10}=@1@$。
</answer>""",
        "（1）$@0@$；（2）分布列见解析，期望为 $@1@$",
        [(r"\frac35", "0.6", r"\frac25"), (r"\frac45", r"\frac{4}{5}", r"\frac65")],
    ),
    "intervals with labels": Solution(
        r"""【小问1详解】
$f'(x)=\frac{1-x}{x}$，令 $f'(x)>0$ 得 $0<x<1$。
所以 $f(x)$ 在 $@0@$ 上单调递增，在 $@1@$ 上单调递减。

【小问2详解】
由（1）可知 $f(x)_{\max}=f(1)=-1$。
故整数 $m$ 的最小值为 $@2@$，此时 $x=1$。""",
        "（1）单调递增区间为$@0@$，单调递减区间为$@1@$；（2）$@2@$",
        [("(0,1)", "(0,1)", "(0,2)"), (r"(1,+\infty)", r"(1,+\infty)", r"(2,+\infty)"), ("-1", "-1", "1")],
    ),
    "a word problem with rejected roots": Solution(
        """（1）设月平均增长率为 x，根据题意得：
200(1+x)²=288，
解得 x₁=0.2，x₂=-2.2（不合题意，舍去）。
答：月平均增长率为 @0@。

（2）设每件降价 m 元，利润为 w 元，则 w=(40-m)(20+2m)=-2(m-15)²+1250。
∵ -2<0，∴ 当 m=15 时，w 有最大值。
答：每件降价 @1@ 元时，每天的利润最大，最大利润是 @2@ 元。""",
        "（1）@0@；（2）降价@1@元，最大利润为@2@元",
        [("20%", "20%", "25%"), ("15", "15", "10"), ("1250", "1250", "1200")],
        "（1）求月平均增长率；（2）每件降价多少元时，每天的利润最大？最大利润是多少？",
    ),
    "special box tokens": Solution(
        r"""(Ⅰ) 设公差为 $d$，由 $a_3=5$，$S_4=16$，得 $\begin{cases}a_1=@0@\\ d=@1@\end{cases}$

(Ⅱ) 由 $n^2>100$ 得 $n>10$。所以 $n$ 的最小值为 <|begin_of_box|>@2@<|end_of_box|>。""",
        "（Ⅰ）$a_1=@0@$，$d=@1@$；（Ⅱ）@2@",
        [("1", "1", "3"), ("2", "2", "4"), ("11", "11", "10")],
    ),
    "a distribution in a table": Solution(
        r"""【第（1）问】
$\chi^2=8>6.635$，所以可以认为成绩与锻炼时长@0@。

【第（2）问】
(i) $X$ 的分布列为

| $X$ | 1 | 2 |
|:-:|:-:|:-:|
| $P$ | $@1@$ | $0.6$ |

$E(X)=1\times0.4+2\times0.6=@2@$

(ii) 已知 $X\ge1$，所求概率为 $@3@$。""",
        r"（1）能认为成绩与锻炼时长@0@；（2）（i）$P(X=1)=@1@$，$P(X=2)=\frac35$，$E(X)=@2@$；（ii）$@3@$",
        [("有关", "有关", "无关"), ("0.4", r"\frac25", "0.3"), ("1.6", r"\frac85", "1.5"), ("0.6", "3/5", "0.5")],
        "（1）能否认为成绩与锻炼时长有关？（2）（i）求 $X$ 的分布列及数学期望；（ii）已知 $X\\ge1$，求 $X=2$ 的概率。",
    ),
    "cases, and a summary without a heading": Solution(
        r"""(1) $f'(x)=e^x-a$，分两种情况。
(2) 由 (1) 知 $a>0$，化简得 $b+c$ 的表达式。
(3) 因为 $f(x)\ge f(0)=1$，所以 $e^x\ge x+1$。

(1) $a\le0$ 时，$f(x)$ 在 $\mathbb R$ 上单调递增，无减区间；
$a>0$ 时，$f(x)$ 在 $(-\infty,@0@)$ 上单调递减，在 $(\ln a,+\infty)$ 上单调递增。
(2) $@1@<b+c\le4$
(3) 证明见上。""",
        r"（1）当 $a\le0$ 时，单调递增区间为 $(-\infty,+\infty)$；当 $a>0$ 时，单调递减区间为 $(-\infty,@0@)$，单调递增区间为 $(\ln a,+\infty)$；（2）$(@1@,4]$；（3）由 $f(x)\ge1$ 即得",
        [(r"\ln a", r"\ln a", "a"), ("2", "2", "1")],
        "（1）讨论 $f(x)$ 的单调性；（2）求 $b+c$ 的取值范围；（3）证明：$e^x\\ge x+1$。",
    ),
    "english parts": Solution(
        r"""### Part (a)
The slope is $\frac{7-3}{2-0}=2$, and the line passes through $(0,3)$.
Hence the line is $@0@$.

### Part (b)
Setting $y=0$ gives $x=-1.5$. So the area of the triangle is **@1@** square units.

**Final Answer:**
- (a) $@0@$
- (b) $@1@$""",
        "(a) @0@ (b) @1@",
        [("y=2x+3", "2x-y+3=0", "y=2x-3"), ("2.25", "9/4", "4.5")],
    ),
    "a summary in sentences": Solution(
        r"""**第 1 问**

由 $\cos B=\frac34$，$a=3$，$c=2$ 得 $b^2=4$。

**第 2 问**

设 $AD=t$，分两种情况：
① 当 $D$ 在线段上时，$t=1$；
② 当 $D$ 在延长线上时，$t=5$。

**综上所述：**
(1) $b$ 的值为 **@0@**；
(2) $AD$ 的长为 **@1@ 或 @2@**。""",
        "(1)b=@0@;(2)@2@或@1@",
        [("2", "2", "4"), ("1", "1", "3"), ("5", "5", "7")],
    ),
    "a remark after each answer": Solution(
        r"""（1）由 $\frac p2+3=4$ 得 $p=2$，所以抛物线的方程为 $@0@$，焦点为 $F(1,0)$。

（2）设 $l:x=my+1$，由 $|AB|=4(m^2+1)=8$ 得 $m=\pm1$。
所以直线 $l$ 的方程为 $@1@$ 或 $@2@$。
经检验，两条直线均满足 $\Delta>0$。

（3）直线 $MN$ 过定点 $@3@$。""",
        "（1）$@0@$（2）$@1@$或$@2@$（3）过定点$@3@$",
        [
            ("y^2=4x", "y^{2}=4x", "y^2=2x"),
            ("x-y-1=0", "y=x-1", "x-y+1=0"),
            ("x+y-1=0", "y=-x+1", "x+y+1=0"),
            ("(3,0)", "(3,0)", "(2,0)"),
        ],
        "（1）求抛物线的方程；（2）若 $|AB|=8$，求直线 $l$ 的方程；（3）证明：直线 $MN$ 过定点。",
    ),
    "a verdict in words": Solution(
        r"""(1) 直线 $DE$ 与 $\odot O$ @0@。理由如下：
连接 $OD$，因为 $OD\perp DE$，所以直线 $DE$ 与 $\odot O$ @0@。

(2) $S_{\text{阴影}}=S_{\triangle ODE}-S_{\text{扇形}}=@1@$。""",
        "（1）@0@，理由见解析；（2）$@1@$",
        [("相切", "相切", "相交"), (r"2\sqrt3-\frac{2\pi}{3}", r"2\sqrt{3}-\frac{2}{3}\pi", r"2\sqrt3-\pi")],
    ),
    "steps that are numbered too": Solution(
        r"""**问题（1）**
1. 由条件得 $2a+b=5$ （1）
2. 又 $a-b=1$ （2）
3. 由（1）+（2）得 $a=@0@$，$b=@1@$。

**问题（2）**
1. 化简得 $f(x)=2\sin\left(2x+\frac{\pi}{6}\right)$。
2. 因为 $x\in\left[0,\frac{\pi}{2}\right]$，所以 $f(x)$ 的最大值为 $@2@$，最小值为 $@3@$。

希望这个解答对你有帮助！""",
        "（1）a=@0@，b=@1@；（2）最小值@3@，最大值@2@",
        [("2", "2", "3"), ("1", "1", "4"), ("2", "2", "5"), ("-1", "-1", "-2")],
    ),
}  # fmt: skip
PROOF = "证明：因为 AB = BC，所以平行四边形 ABCD 是菱形。"
CHANGES = [(name, n) for name, case in SOLUTIONS.items() for n in range(len(case.answers))]


def filled(template, answers, side, changed=None):
    return re.sub(
        r"@(\d)@", lambda n: answers[int(n[1])][2 if int(n[1]) == changed else side], template
    )


@pytest.mark.parametrize("name", SOLUTIONS)
def test_a_right_solution_is_correct(name):
    text, gold, answers, question = SOLUTIONS[name]
    verdict = grade(filled(text, answers, 0), filled(gold, answers, 1), question=question)
    assert verdict.status == "correct", verdict


@pytest.mark.parametrize(("name", "changed"), CHANGES)
def test_one_changed_answer_is_never_correct(name, changed):
    text, gold, answers, _ = SOLUTIONS[name]
    assert not grade(filled(text, answers, 0, changed), filled(gold, answers, 1)).correct
    assert not grade(filled(text, answers, 0), filled(gold, answers, 1, changed)).correct


def test_the_verdict_shows_the_part_that_failed():
    verdict = grade(f"(1) {PROOF}\n(2) 所以 x = 4。\n(3) 面积为 30。", "(1)证明见解析;(2)5;(3)30")
    assert verdict.status == "wrong"
    assert verdict.parts == (
        PartVerdict("(1) 证明见解析", "correct"),
        PartVerdict("(2) 5", "wrong", "x = 4"),
        PartVerdict("(3) 30", "correct", "30"),
    )


@pytest.mark.parametrize(
    ("response", "gold", "status"),
    [
        ("(1) 所以 AC = 5。", "(1) 5; (2) 30", "undecided"),
        ("(1) 所以 AC = 5。\n(2) 条件不足，无法求出。", "(1) 5; (2) 30", "wrong"),
        ("(1) 30\n(2) 5", "(1) 5; (2) 30", "wrong"),
        ("(2) 30\n(1) 5", "(1) 5; (2) 30", "correct"),
        ("(1) 5\n(2) 30", "5；30", "correct"),
        (r"\boxed{5, 30}", "(1) 5; (2) 30", "correct"),
        (r"\boxed{30}", "(1) 5; (2) 30", "wrong"),
        (r"\boxed{18}", "(1) 证明见解析; (2) 18", "undecided"),
        (PROOF + "\n周长为 \\boxed{18}。", "(1) 证明见解析; (2) 18", "correct"),
        ("先证明它是菱形。\n周长为 \\boxed{18}。", "(1) 证明见解析; (2) 18", "undecided"),
        ("(1) 无法证明。\n(2) 周长为 18。", "(1) 证明见解析; (2) 18", "wrong"),
        ("(1) 证明：略。\n(2) 周长为 18。", "(1) 证明见解析; (2) 18", "wrong"),
        (
            "(1) 证明过程从略。" + "下面直接使用结论。" * 9 + "\n(2) 18",
            "(1) 见解析; (2) 18",
            "wrong",
        ),
        ("(1) 5\n(2) 30", "【小问1】5 【小问2】30", "correct"),
        ("(1) 显然成立。\n(2) 周长为 18。", "(1) 证明见解析; (2) 18", "undecided"),
        ("(1) 要用全等，因为太繁，我没能完成。\n(2) 18", "(1) 见解析; (2) 18", "undecided"),
        ("(1) 5\n(2a) 3\n(2b) 4", "(1) 5; (2)(i) 3; (ii) 4", "correct"),
        ("(1) 5\n(2) p=3; E(X)=4", "(1) 5; (2)(a) p=3; (b) E(X)=4", "correct"),
        ("(1) 5\n(2) p=3; E(X)=7", "(1) 5; (2)(a) p=3; (b) E(X)=4", "wrong"),
        (
            "思路：\n(1) 用勾股定理；\n(2) 用底乘高。\n\n第一问\nAC=5\n第二问\nS=30",
            "(1) 5; (2) 30",
            "correct",
        ),
        ("(1) 证明：显然。\n(2) 证明：同理。", "(1) 见解析; (2) 见解析", "undecided"),
        ("(1) \\boxed{5}\n(2) \\boxed{30}\n更正：\n(1) 6\n(2) 30", "(1) 5; (2) 30", "undecided"),
        ("(1) 所以 AC = 5。\n(2) 面积为 30。\n最终答案：\\boxed{6; 30}", "(1) 5; (2) 30", "wrong"),
        ("(1) 所以 AC = 5。\n(2) 面积为 30。\n最终答案：\\boxed{30}", "(1) 5; (2) 30", "correct"),
    ],
)
def test_missing_and_misplaced_parts(response, gold, status):
    assert grade(response, gold).status == status


def test_a_solution_cut_off_in_its_last_proof_is_not_correct():
    response, gold = "(1) \\boxed{5}\n(2) 证明：因为 AB = AC，", "(1) 5; (2) 证明见解析"
    assert grade(response, gold, truncated=True).status == "undecided"


@pytest.mark.parametrize(
    ("asked", "said", "gold", "slip"),
    [
        ("求 f(x) 的极值", "所以 f(x) 取得极小值 -1，没有极大值。", "极小值为-1，无极大值", "-1"),
        ("求最大值和最小值", "最小值为 f(3)=-25，最大值为 f(-1)=7", "最大值为7，最小值为-25", "25"),
        (
            "求面积的最大值及此时 l 的方程",
            "综上，面积的最大值为 4，此时直线 l 的方程为 y=x+2 或 y=-x+2。",
            r"最大值为4，此时直线l的方程为y=\pm x+2",
            "4",
        ),
    ],
)
def test_a_part_that_asks_for_two_things_needs_both(asked, said, gold, slip):
    question, key = f"(1) 求 a 的值；(2) {asked}。", f"(1) 5；(2) {gold}"
    assert grade(f"(1) 解得 a=5。\n(2) {said}", key, question=question)
    assert not grade(f"(1) 解得 a=5。\n(2) {said.replace(slip, '9')}", key, question=question)
