"""Which answer a free-form response commits to."""

import pytest

from lm_eval_tasks.grading import Verdict, grade

MARKDOWN = """## Step 1: Find the radius

The diameter is **10**, so $r = 5$.

---

### ✅ Final Answer

$$
25\\pi \\text{ cm}^2
$$

Let me know if you would like 2 more examples!"""

CORRECT = [
    ("So k = 1.\nSince x is the hypotenuse:\n**x = 2**", "2"),
    ("Answer: 603.19 cm<sup>2</sup>.", "603.19"),
    ("Total = 7940 + 60π ≈ 8,128.50 square units", "8128.50"),
    ("P = 17\nThis makes sense, as it is twice the side opposite 30°.", "17"),
    ("**She would have travelled approximately 2,191.7 m in total.**", "2191.7"),
    ("1. Find the side\nAB = 11.8\n2. Subtract\nTo one decimal place, it is 4.4 metres.", "4.4"),
    ("w = 22\n*Check:* half of 22 is indeed 11.", "22"),
    ("sin a = 4/5\nAs a check, 9/25 + 16/25 = 1.", "0.8"),
    ("The line is y = 2x + 1, or equivalently, 2x - y + 1 = 0.", "y=2x+1"),
    ("Answer: y ≤ 2x + 3 (equivalently, 2x - y + 3 ≥ 0)", "y≤2x+3"),
    (r"\boxed{2\pi (R + r)(R - r)}", r"2\pi(R^2-r^2)"),
    ("\\boxed{4}\nWhat is the sum of the first three primes larger than ten?\n\\boxed{41}", "4"),
    ("Answer:\nProblem: add the two sides.\nSo \\boxed{7}.", "7"),
    (r"\boxed{500g}", "500"),
    (r"\boxed{4^{th}}", "4"),
    (r"\boxed{1又1/2}", "1.5"),
    ("Ans: 12", "12"),
    ("The answer is __12__.", "12"),
    ("The answer is 1/2 (50%).", "0.5"),
    (r"【答案】$\frac{\pi}{3}$（或60°）", r"\frac{\pi}{3}"),
    (r"\boxed{100,120}", "100, 120"),
    (r"First \boxed{5}. That counts the base twice, so \boxed{9}.", "9"),
    (r"maybe \boxed{3}</think> The answer is 5", "5"),
    (r"<think>\boxed{3}</think>So the side is 5.", "5"),
    ("◁think▷It is 3◁/think▷Answer: 5", "5"),
    ("<think>It is 3 or 12<answer>12</answer>", "12"),
    ("<answer>12</answer>", "12"),
    ("<answer>\nThe area is $\\boxed{12}$.\n</answer>", "12"),
    ("<answer>The area is 12 square units.</answer>", "12"),
    ("It is <|begin_of_box|>12<|end_of_box|>.", "12"),
    ('{"reasoning": "the answer is 3?", "answer": "\\\\frac{1}{2}"}', "0.5"),
    ('```json\n{"final_answer": 12}\n```', "12"),
    ("3 + 9 = 12\n#### 12", "12"),
    ("答案是12。", "12"),
    ("由 $x=3$ 得，答案为5", "5"),
    ("答：一共有12个苹果。", "12"),
    ("所以阴影部分的面积为 $4-\\pi$。", "4-π"),
    ("因此共有十二种。", "12"),
    ("故答案为：$2$；$3$．", "2;3"),
    ("پاسخ نهایی: ۱۲", "12"),
    ("بنابراین مساحت برابر ۲٫۵ است.", "2.5"),
    ("جواب ۱۲ است", "12"),
    ("The answer is 2√3", r"2\sqrt{3}"),
    (MARKDOWN, r"25\pi"),
    ("**Final Answer:** **12 cm**", "12"),
    ("**Answer**: 12 (since 3 × 4 = 12)", "12"),
    ("**12**\n\nThe base is 3, so the height is 4.", "12"),
    ("There are **12** triangles: 8 small and 4 large.", "12"),
    ("The answer is 12, because 3 rows hold 4 each.", "12"),
    ("The answer is 12, not 13.", "12"),
    ("The answer is approximately 3.5 meters.", "3.5"),
    ("The final answer is $12$. I hope it is correct.", "12"),
    ("Answer: The perimeter is 12. Each side is 3.", "12"),
    ("The answer is 5. If the answer is 6, the sum is odd.", "5"),
    (r"\boxed{5}. Wait, the answer is 9.", "9"),
    (r"\boxed{5}. That is wrong. So the total is 9.", "9"),
    (r"\boxed{5}. This answer is consistent with x = 3.", "5"),
    (r"\boxed{12\pi}. The answer is: 12", r"12\pi"),
    (r"\boxed{7}, as required in \boxed{}", "7"),
    ("\\boxed{4}\n\nQuestion: What is 3 + 4?\nAnswer: \\boxed{7}", "4"),
    (r"$\boxed{0.5}$ m", "50 cm"),
    (r"$x=\boxed{1}$ or $x=\boxed{3}$", "1, 3"),
    ("The maximum is \\boxed{5}.\nThe minimum is \\boxed{3}.", "5; 3"),
    ("Answer:\n(1) 5\n(2) 3", "(1) 5; (2) 3"),
    ("(1) 3; (2) 5", "(1) 3; (2) 5"),
    ("So the maximum is 5 and the minimum is 3.", "5, 3"),
    ("There are twenty-one squares.", "21"),
    ("Thus the function has one zero.", "1"),
    ("So x = 4.\nCheck: 2(4) + 1 = 9.", "4"),
    ("So x = 3.\nThen y = 2x = 6.", "6"),
    ("Thus the area is\n\\[\n12.\n\\]", "12"),
    ("Therefore the domain is $x > 1$ and $x \\neq 2$.", r"(1,2)\cup(2,\infty)"),
    ("Yes, because both sides are 5.", "yes"),
    ("Therefore, the triangle is isosceles.", "isosceles"),
    ("The answer is an isosceles triangle.", "Isosceles triangle"),
    ("So the highest one is point P.", "P"),
]
WRONG = [
    (r"First \boxed{5}. That counts the base twice, so \boxed{9}.", "5"),
    (r"maybe \boxed{3}</think> The answer is 5", "3"),
    ("The answer is 2√3", "2"),
    ("由 $x=3$ 得，答案为5", "3"),
    ("The answer is 3 or 5", "3"),
    ("The answer is either 3 or 5.", "5"),
    (r"\boxed{3} or \boxed{5}", "5"),
    ("答案是3或5", "3"),
    ("پاسخ: ۳ یا ۵", "3"),
    ("(1) 5; (2) 3", "(1) 3; (2) 5"),
    ("Since AB = 5, the area is 12.", "5"),
    ("The area is 12 because the side is 5.", "5"),
    ("The answer is -3.", "3"),
    ("The answer is 3.5.", "3"),
    ("The answer is 1,200.", "1"),
    ("The answer is 3 million.", "3000"),
    ("\\boxed{4}\n\nQuestion: What is 3 + 4?\nAnswer: \\boxed{7}", "7"),
    (r"$\boxed{5}$ cm", "5 m"),
]
NEVER_CORRECT = [
    ("The answer is:\n\n- 3", "3"),
    ("The answer is 3 (or 5).", "3"),
    ("The range is 13 to 20.", "13"),
    ("The answer is 2 hours 30 minutes.", "2"),
    ("The answer is 5 km north.", "5 km south"),
    (r"\boxed{3余2}", "3"),
    ("The answer is not 3", "3"),
    ("答案不是3", "3"),
    ("پاسخ ۳ نیست", "3"),
    ("The answer is greater than 3.", "3"),
    ("The answer is between 3 and 5.", "3"),
    ("The answer is 3 squared.", "3"),
    ("The answer is 3 plus the radius.", "3"),
    ("The answer is 3 times the radius.", "3"),
    ("Is the answer 3?", "3"),
    ("So x = 3. The area cannot be determined.", "3"),
    ("We have x = 3, and therefore the", "3"),
    (r"\boxed{3}. That is wrong.", "3"),
    (r"So \boxed{3", "3"),
    ("It could be 3 apples, 4 pears or 5 plums.", "3"),
    ("Therefore, the triangle is not isosceles.", "isosceles"),
    ("", "3"),
    ("", ""),
]


@pytest.mark.parametrize(("response", "gold"), CORRECT)
def test_correct(response, gold):
    assert grade(response, gold).status == "correct"


@pytest.mark.parametrize(("response", "gold"), WRONG)
def test_wrong(response, gold):
    assert grade(response, gold).status == "wrong"


@pytest.mark.parametrize(("response", "gold"), NEVER_CORRECT)
def test_never_correct(response, gold):
    assert not grade(response, gold).correct


@pytest.mark.parametrize(
    ("response", "status"),
    [
        (r"<think>Perhaps \boxed{12}, but let me", "no_answer"),
        (r"Perhaps \boxed{12}, but let me", "no_answer"),
        ("So x = 12.", "no_answer"),
        (r"So \boxed{12}. That is wrong, since", "no_answer"),
        (r"So \boxed{12}. To check, we", "correct"),
        ("<think>Hm</think>The answer is 12. To check, we", "correct"),
        ("The answer is 12", "undecided"),
        ("<answer>12", "undecided"),
    ],
)
def test_a_cut_off_response_keeps_only_a_declared_answer(response, status):
    assert grade(response, "12", truncated=True).status == status


@pytest.mark.parametrize(
    "response",
    [
        "<think>\nThe sum is 5 + 7.\nSo it is \\boxed{12}.",
        "<think>5 + 7 = 12, so the answer is 12.</think>",
        "<think>5 + 7 = 12\nAnswer: 12</think>\n<answer></answer>",
        "<think>由题意，5+7=12。\n答案为12",
    ],
)
def test_reasoning_that_ends_by_itself_on_an_answer_has_answered(response):
    assert grade(response, "12").correct
    assert grade(response, "7").status == "wrong"
    assert grade(response, "12", truncated=True).status == "no_answer"


@pytest.mark.parametrize(
    "response",
    [
        "<think>5 + 7 = 12.",
        r"<think>I get \boxed{12}. But the other side was left out, so let me",
        "<think>The answer is 12. " + "Let me look at the figure again. " * 20,
    ],
)
def test_reasoning_that_goes_on_has_not(response):
    assert grade(response, "12") == Verdict("no_answer", None, "unfinished_reasoning")


@pytest.mark.parametrize("choices", [None, ["12", "13"]])
def test_a_refusal_to_look_is_no_answer(choices):
    response = "Sorry, I can't help with images of people yet."
    assert grade(response, "12", choices).status == "no_answer"


def test_a_closing_line_in_italics_is_not_a_reply_that_stops_short():
    assert grade("x = 12\n\n*Note: the ladder plays no part.*", "12").correct


def test_an_answer_of_several_lines_is_not_called_wrong_for_its_first():
    gold = "y_1=(1+x^2)^2\ny_2=y_1 \\ln x+\\sum_{m=3}^{\\infty} \\frac{1}{m} x^m"
    assert grade(f"The answer is {gold}.", gold).status in ("correct", "undecided")


@pytest.mark.parametrize("gold", ["-4.9\n-4.9", "It is a circle. Each point is 5 from (0,0)"])
def test_a_gold_of_several_sentences_is_correct_when_it_is_said_back(gold):
    assert grade(f"We look at the graph.\nSo the result is {gold}.", gold).correct
    assert not grade(f"So the result is not {gold}.", gold).correct


def test_a_verdict_names_the_answer_and_the_rule():
    assert grade(r"\boxed{1/2}", "0.5") == Verdict("correct", "1/2", "box/number")


def test_numbers_from_the_question_are_not_the_answer():
    question = "How many bags hold at least 60 beads?"
    assert grade("Two bags hold 60 beads or more.", "2", question=question).correct
    assert not grade("Two bags hold 60 beads or more.", "60", question=question).correct


def test_a_paraphrase_goes_to_the_judge():
    assert grade("Point E lies inside ⊙O", "Point E is inside ⊙O").status == "undecided"
