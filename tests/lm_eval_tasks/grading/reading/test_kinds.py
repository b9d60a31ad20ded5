"""Whole responses, by the kind of answer. `?` stands for any verdict but `correct`."""

import pytest

from lm_eval_tasks.grading import grade

KINDS = {
    "spoken numbers": [
        ("答案：三倍根号二", r"3\sqrt2", "correct"), ("答案：三倍根号二", "3", "wrong"),
        ("答案是二分之根号三。", r"\frac{\sqrt3}{2}", "correct"),
        ("答案：负五分之三", "-0.6", "correct"),
        ("答案：5分之4", "4", "wrong"), ("答案：百分之二十五", "25%", "correct"),
        ("答案：一又二分之一", "1.5", "correct"), ("答案：三点五", "3.5", "correct"),
        ("答案：5的平方", "5", "wrong"), ("答案：2的10次方", "1024", "correct"),
        ("答案：正负3", "3", "wrong"), ("答案：3加根号2", "3", "?"), ("答案：4的倒数", "4", "?"),
        ("答案：3个半小时", "3", "?"), ("答案：10多个", "10", "?"), ("答案：3比4", "3", "?"),
        ("所以它是正六边形。", "6", "correct"), ("答案：十二边形", "12", "correct"),
        ("答案：六边形", "八边形", "wrong"), ("答案：3万5千", "3", "?"), ("答案：2派", "2", "?"),
        ("The answer is two and a half.", "2", "?"), ("The answer is 3 root 2.", "3", "?"),
        ("The answer is 3 out of 5.", "5", "?"), ("The answer is one third.", "1/3", "correct"),
        ("答案：一百二", "102", "?"), ("答案：两千零五", "2005", "correct"),
    ],
    "words after a number": [
        ("Answer: 9 cups", "9", "correct"), ("Answer: 2 ants", "2", "correct"),
        ("Answer: 4 cells", "4", "correct"), ("Answer: 5 boys", "5", "correct"),
        ("Answer: 7 xy", "7", "wrong"), ("Answer: 7abc", "7", "?"), ("Answer: 7 abc", "7", "wrong"),
        ("Answer: 5 hundred", "5", "?"), ("Answer: 5 or more", "5", "?"), ("答案：5万", "5", "?"),
        ("Answer: 5 km", "5 km north", "undecided"), ("Answer: at least 5", "5", "?"),
        ("Answer: 12 (cm)", "12", "correct"), ("Answer: 12 (cm)", "12 m", "wrong"),
        ("Answer: 12 apples and some pears", "12", "correct"), ("答案：12（个）", "12", "correct"),
        ("Answer: 5 less than x", "5", "?"), ("答案：比5大", "5", "?"),
        ("Answer: 3 tenths", "3", "?"),
    ],
    "figures": [
        (r"\boxed{\angle DEF=\angle CBA}", "∠ABC=∠DEF", "correct"),
        (r"\boxed{∠ACB}", "∠ABC", "wrong"),
        (r"\boxed{∠B}", "∠ABC", "undecided"), (r"\boxed{QP}", "PQ", "correct"),
        (r"\boxed{DC \cdot BA}", r"AB\cdot CD", "correct"), (r"\boxed{BD=AC}", "AB=CD", "wrong"),
        (r"\boxed{CD}", "AB=CD", "?"), (r"\boxed{AB=2DE}", r"DE=\frac12 AB", "correct"),
        (r"\boxed{DC \parallel AB}", "AB∥CD", "correct"), (r"\boxed{AB\perp CD}", "AB∥CD", "wrong"),
        (r"\boxed{AC \parallel BD}", "AB∥CD", "wrong"), ("答案：AB平行于CD", "AB//CD", "correct"),
        (r"\boxed{\triangle BCA\cong\triangle EFD}", "△ABC≌△DEF", "correct"),
        (r"\boxed{\triangle ABC\cong\triangle EDF}", "△ABC≌△DEF", "wrong"),
        (r"\boxed{\triangle ABC\sim\triangle DEF}", "△ABC≌△DEF", "wrong"),
        (r"\boxed{\triangle CAB}", "△ABC", "correct"), (r"\boxed{∠2}", "∠1", "wrong"),
        ("所以点P在圆O外。", "点P在⊙O外", "correct"), ("所以点P在圆O上。", "点P在⊙O外", "wrong"),
        ("因此 AB ⊥ CD。", "CD⊥AB", "correct"), (r"\boxed{∠B=40°}", "∠A=40°", "?"),
        (r"\boxed{∠BAC=40°}", "∠A=40°", "correct"), (r"\boxed{AC=5}", "AB=5", "?"),
        (r"\boxed{BE^2+DF^2=EF^2}", "EF^2=BE^2+DF^2", "correct"),
        (r"\boxed{Q(1,2)}", "P(1,2)", "?"),
        (r"\boxed{AB=CD}", "AB=CD（答案不唯一）", "correct"),
        (r"\boxed{∠A=∠D}", "AB=CD（答案不唯一）", "undecided"),
        ("可以添加 AC=DF（答案不唯一）。", "AC=DF", "correct"),
        ("可以添加 AB=DE（答案不唯一）。", "AC=DF", "undecided"),
    ],
    "circled numbers": [
        ("故答案为：①③④", "①③④", "correct"), ("故答案为：①③", "①③④", "wrong"),
        ("综上，正确的结论是①和③。", "①③", "correct"), ("综上，①③正确，②错误。", "①③", "correct"),
        ("①正确。\n②错误。\n③正确。", "①③", "correct"), ("①正确。\n②错误。\n③正确。", "③", "?"),
        ("①因为 a>0，故①正确；\n②取 x=1，故②错误；\n③显然成立，故③正确。", "③", "?"),
        ("综上，①正确，②不正确。", "①②", "wrong"), (r"\boxed{1,3}", "①③", "correct"),
        ("所以正确的有①②④，共3个。", "①②④", "correct"), ("答案：①或③", "①③", "?"),
        (r"\boxed{\text{①②}}", "②①", "correct"), ("答案：(1)(3)", "①③", "correct"),
    ],
    "comparison signs": [
        ("答案：<", "＜", "correct"), (r"\boxed{>}", "<", "wrong"), (r"\boxed{\geq}", ">", "wrong"),
        ("故填：＞", ">", "correct"), ("答案：大于", ">", "correct"),
        (r"\boxed{=}", "=", "correct"),
        (r"\boxed{b<a}", ">", "undecided"), (r"\boxed{y_1>y_3>y_2}", "y2<y1<y3", "wrong"),
        ("所以 y₁ < y₂ < y₃。", "y3>y2>y1", "correct"), ("答案：＞；＜", ">;<", "correct"),
        ("答案：＜；＞", ">;<", "wrong"),
    ],
    "rejected roots": [
        ("解得 x₁=3，x₂=-1（舍去）。", "3", "correct"), ("解得 x₁=3，x₂=-1（舍去）。", "-1", "?"),
        ("解得 x=3 或 x=-1（舍）", "3或-1", "?"), ("解得 x=-1（舍去）或 x=3。", "3", "correct"),
        ("所以 x=±2（负值舍去）。", "2", "correct"), ("所以 x=±2（负值舍去）。", "±2", "?"),
        ("解得 t=4（t=-2 舍去）。", "4", "correct"),
        ("解得 x=5 或 x=-2，不合题意，舍去。", "5", "correct"),
        ("解得 x=5 或 x=-2，其中 x=5 不合题意。", "5", "?"),
        ("So x = 5 or x = -2 (rejected).", "5", "correct"),
        ("解得 x=2，是增根，舍去。", "2", "?"),
        ("解得 x=3 或 x=-1。因为 x>0，所以 x=3。", "3", "correct"),
    ],
    "side conditions": [
        (r"\boxed{y=2x, x>0}", "y=2x", "correct"), (r"\boxed{y=2x}", "y=2x(x>0)", "undecided"),
        (r"\boxed{y=2x\ (x>0)}", "y=2x（x＞0）", "correct"),
        (r"\boxed{x>1\ (x\ne2)}", "x>1", "wrong"),
        (r"\boxed{x=n\pi,\ n\in\mathbb{Z}}", r"x=k\pi(k\in Z)", "correct"),
        (r"\boxed{k\pi,\ k\in N}", r"k\pi, k\in Z", "undecided"),
        (r"\boxed{x>1, x\in Z}", "x>1", "?"),
        (r"\boxed{a_n=2n\ (n\in N^*)}", "2n", "correct"), (r"\boxed{g(x)=2t}", "g(t)=2t", "?"),
        (r"\boxed{\frac{x^2}{4}+y^2=1\ (y\ne0)}", r"\frac{x^2}{4}+y^2=1", "correct"),
        (r"\boxed{\frac{x^2}{4}+y^2=1}", r"\frac{x^2}{4}+y^2=1(x\neq\pm2)", "undecided"),
        (r"\boxed{f(x)=\begin{cases}1-x,&x\le3\\x-5,&x>3\end{cases}}",
         "When x<=3, f(x)=-x+1, when x>3, f(x)=x-5", "correct"),
        (r"\boxed{f(x)=\begin{cases}1-x,&x>3\\x-5,&x\le3\end{cases}}",
         "When x<=3, f(x)=-x+1, when x>3, f(x)=x-5", "?"),
        (r"\boxed{x<1且x>3}", "x<1或x>3", "wrong"), (r"\boxed{x>2}", "x>1, x>2", "?"),
        (r"\boxed{k<1且k\ne0}", r"(-\infty,0)\cup(0,1)", "correct"),
        (r"\boxed{k<1}", "k<1且k≠0", "wrong"),
        (r"\boxed{2(x+1)}", "2", "wrong"), (r"\boxed{2 (x+1)}", "2x+2", "correct"),
    ],
    "bearings": [
        ("The bearing is 045°.", "45°T", "correct"), ("答案：北偏东30°", "N 30° E", "correct"),
        ("答案：东偏北60度方向", "北偏东30°", "correct"), ("答案：北偏西30°", "北偏东30°", "wrong"),
        ("答案：30°", "北偏东30°", "undecided"), (r"\boxed{S34^\circ W}", "N 34° W", "wrong"),
        ("So B is 34° west of north.", "N 34° W", "correct"),
        ("所以B在A的南偏西40°方向。", "南偏西40°", "correct"),
        ("所以B在A的南偏西40°方向。", "40°", "?"),
    ],
    "labelled parts": [
        ("The range is [0,2] and the domain is [-4,4].", "domain: [-4,4] and range: [0,2]",
         "correct"),
        ("Domain: [-4,4]", "domain: [-4,4] and range: [0,2]", "?"),
        (r"\boxed{-4\le x\le4,\ 0\le y\le2}", "domain: [-4,4] and range: [0,2]", "correct"),
        ("最大值为3，最小值为5。", "最大值为5，最小值为3", "?"),
        ("最小值是3，最大值是5。", "最大值为5，最小值为3", "correct"),
        ("So the perimeter is 12.", "Area = 12", "?"), (r"\boxed{2, 1}", "a=1, b=2", "undecided"),
        (r"\boxed{a_1=5, a_2=3}", "a_1=3, a_2=5", "wrong"),
        (r"\boxed{x=3}", "x_1=x_2=3", "correct"),
        (r"\boxed{3}", "3; 3", "?"), ("解为：\nx₁ = 3\nx₂ = -1", "-1", "?"),
        ("解为：\nx₁ = 3\nx₂ = -1", "3, -1", "correct"),
        ("The roots are:\nx = 1\nx = 2\nx = 3", "2, 3", "?"),
        (r"\boxed{(1,2),(3,4)}", "(1,2)", "wrong"),
        (r"\boxed{(1,2)}", "(1,2)或(3,4)", "wrong"), (r"\boxed{(1,2)}", "1或2", "wrong"),
        (r"\boxed{(2,1),(1,2)}", "x=1,y=2或x=2,y=1", "correct"),
    ],
    "remarks after the answer": [
        ("所以最小值为 4，当且仅当 x = 2 时取等号。", "4", "correct"),
        ("所以最小值为 4。此时 x = 2。", "4", "correct"),
        ("所以最小值为 4。此时 x = 2。", "2", "?"),
        ("所以当 x = 2 时，y 有最大值 8。", "8", "correct"),
        ("当x=2时y取得最小值-3。", "-3", "correct"),
        ("So the minimum is 4, attained at x = 2.", "4", "correct"),
        ("The minimum is 4 at x = 2.", "2", "?"),
        (r"The maximum is \boxed{18}, when t = \boxed{3}.", "18", "correct"),
        (r"The maximum is \boxed{18}, when t = \boxed{3}.", "3", "?"),
        ("所以最大值为5，最小值为3。", "3", "undecided"), ("答案是5，也可能是7。", "5", "?"),
        ("The answer is 12, or maybe 13.", "12", "?"),
        ("So the radius is 5. The area is 25π.", "5", "?"),
        ("因此 x = 3。\n检验：当 x = 3 时，左边 = 7。", "3", "correct"),
    ],
    "doubts": [
        ("The answer is 12. Wait, the base is 7. So the area is 14.", "12", "?"),
        ("The answer is 12. Wait, let me recheck: 3 × 4 = 12. Yes.", "12", "correct"),
        ("答案是12。等等，底边应为7，所以面积为14。", "12", "?"),
        ("答案是12。\n等等，我再想想。\n问题：AB是直径吗？\n不是。\n答案是14。", "14", "correct"),
        ("The answer is probably not 12.", "12", "?"),
        ("It is wrong to say that x = 12.", "12", "?"),
        ("If x = 12, the sum is odd.", "12", "?"), ("x = 12 is not a solution.", "12", "?"),
    ],
    "tags": [
        ("<final_answer>7</final_answer>", "7", "correct"), ("[ANSWER]7[/ANSWER]", "7", "correct"),
        ("<SUMMARY>Add 3 and 4.</SUMMARY><CONCLUSION>The sum is 7.</CONCLUSION>", "7", "correct"),
        ("<answer>3</answer> No: <answer>7</answer>", "3", "wrong"),
        ("{'answer': '7'}", "7", "correct"),
        (r'{"why": "\times \alpha", "answer": "\frac{1}{2}", "sure": true}', "0.5", "correct"),
        ('{"answer": [1, 3]}', "3, 1", "correct"), ('{"answer": null}', "3", "?"),
    ],
    "inference and retraction": [
        (r"$\therefore x=5$", "5", "correct"), (r"$2x=10 \Rightarrow x=5$", "5", "correct"),
        (r"$2x=10 \Rightarrow x=5$", "10", "?"), (r"So it is \boxed5.", "5", "correct"),
        ("假设存在，解得 k=2，与 k<0 矛盾。所以不存在。", "2", "?"),
        ("假设存在，解得 k=2，与 k<0 矛盾。所以不存在。", "不存在", "correct"),
        ("The answer is 5.\nOne might add the sides and get 3, but this is wrong.", "5", "correct"),
        ("The answer is B.\nOption A says 3. This is incorrect.", "B", "correct"),
        ("The answer is A.\nBut option A says 3. That is wrong. So B.", "A", "?"),
        ("答案是 B。选项A认为它是3。这是错误的。", "B", "correct"),
        ("\\boxed{5}\nA common mistake gives 3. This is incorrect.", "5", "correct"),
        ("\\boxed{5}\nOne might get 3. That is wrong. Wait, no, it is 6.", "5", "?"),
        ("答案是 3。这是错误的。所以 x=4。", "3", "?"),
        ("解得 a=1 或 a=2。当 a=1 时不符合题意，所以 a=2。", "2", "correct"),
        ("解得 a=1 或 a=2。当 a=1 时不符合题意，所以 a=2。", "1", "?"),
    ],
    "exam phrases": [
        ("答案：x=0 处取得极小值 f(0)=1", "x=1", "?"), ("Answer: x = 2 gives y = 5", "x=5", "?"),
        ("所以 f(x) 在 x=0 处取得极小值 f(0)=1，无极大值。", "极小值为1，无极大值", "correct"),
        ("答案：S = 底 × 高 = 12", "12", "correct"),
        ("因此 a 的取值范围是 (1,+∞)。\n点评：注意 a>0 的讨论。", "a>1", "correct"),
        ("所以前10项和为55。", "55", "correct"), ("所以前10项和为55。", "10", "?"),
        ("所以一次函数的解析式为 y=2x+1。", "y=2x+1", "correct"),
        ("答：共有50（名）学生。", "50", "correct"), (r"\boxed{\frac n3}", "n/3", "correct"),
        ("所以极小值为 -2，无极大值。", "-2", "correct"),
        (r"所以 $a_n=2n-1$，$n\in N^*$。", "2n-1", "correct"),
        ("答案为(1) 3；(2) 5。", "(1) 3; (2) 5", "correct"),
        ("答案为(1) 3；(2) 5。", "(1) 5; (2) 3", "wrong"),
        ("Answer: domain: [0, 3] and range: [1, 2]", "Domain: [0,3]; Range: [1,2]", "correct"),
        ("Answer: domain: [1, 2] and range: [0, 3]", "Domain: [0,3]; Range: [1,2]", "?"),
    ],
    "words": [
        ("所以四边形ABCD是菱形。", "菱形", "correct"), ("所以四边形ABCD不是菱形。", "菱形", "?"),
        ("所以它是菱形或矩形。", "菱形", "?"), ("所以它是等腰直角三角形。", "直角三角形", "?"),
        ("所以点P在第二象限。", "第一象限", "wrong"), ("所以点P在第二象限。", "二", "correct"),
        ("所以直线与圆相切。", "相切", "correct"), ("所以直线与圆不相切。", "相切", "?"),
        ("The answer is Bugs Bunny.", "Bugs Bunny", "correct"), ("答案：无解", "∅", "correct"),
    ],
}  # fmt: skip


@pytest.mark.parametrize(("response", "gold", "status"), [c for x in KINDS.values() for c in x])
def test_verdict(response, gold, status):
    verdict = grade(response, gold)
    assert not verdict.correct if status == "?" else verdict.status == status, verdict


@pytest.mark.parametrize(
    ("question", "response", "right", "other"),
    [
        ("求 f(x) 的最小值。", "所以最小值为3，最大值为5。", "3", "5"),
        ("当 t 为何值时，面积最大？", "所以当 t = 3 时，面积最大，最大值为 18。", "3", "18"),
        ("求 AC 的长。", "所以 AC = 5，AB = 3。", "5", "3"),
        ("比较大小：a ____ b", r"\boxed{b<a}", ">", "<"),
        ("其中错误的是____。", "①正确，②错误。", "②", "①"),
        (
            "What is the area of the square?",
            "So the area of the square is 9. Each side is 3.",
            "9",
            "3",
        ),
    ],
)
def test_the_question_says_which_value_is_wanted(question, response, right, other):
    assert grade(response, right, question=question).correct
    assert not grade(response, other, question=question).correct


@pytest.mark.parametrize(
    ("response", "status"),
    [
        ("The answer is 12.\nHmm, but the angle at", "undecided"),
        ("答案是 \\boxed{12}。等等，我再检查", "undecided"),
        ("The answer is 12.\nThis follows since the angle at", "correct"),
    ],
)
def test_a_reply_cut_off_while_doubting(response, status):
    assert grade(response, "12", truncated=True).status == status


@pytest.mark.parametrize(
    ("response", "chosen"),
    [
        (r"\boxed{P(A)=18}", "B"), (r"\boxed{C(4,2)=12}", "A"), ("Answer: B (or C)", "BC"),
        ("Answer: B, but C is also correct.", None), ("答案：B或C", "BC"), ("a, c", "AC"),
        ("<answer>Which is larger?\n\nD</answer>", "D"), ("Answer: B or maybe C", "BC"),
        ("## Answer\nThe figure is symmetric. So the best choice is **C. 24**", "C"),
    ],
)  # fmt: skip
def test_options(response, chosen):
    golds = {chosen or "A", *"ABCD"}
    right = {gold for gold in golds if grade(response, gold, ["12", "18", "24", "30"]).correct}
    assert right == ({chosen} if chosen else set())
