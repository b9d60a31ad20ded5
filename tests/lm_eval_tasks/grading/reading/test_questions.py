"""What the question changes about a verdict."""

import pytest

from lm_eval_tasks.grading import grade

ANGLES = "In triangle ABC, angle A = 40° and angle B = 75°. Find x."
TWO_PARTS = "已知 f(x)=x^2。(1) 求 a 的值；(2) 求 b 的值。"
STEPS = "1. The base is 20.\n2. Subtract 16 to get 4.\nTherefore, the result is \\boxed{4}."


@pytest.mark.parametrize(
    ("question", "answer", "gold", "status"),
    [
        ("How many metres long is it?", r"250\text{ cm}", "2.5", "correct"),
        ("How many metres long is it?", r"2.5\text{ cm}", "2.5", "wrong"),
        ("绳子长多少米？", "250厘米", "2.5", "correct"),
        ("How many metres long is it?", r"5\text{ kg}", "5", "undecided"),
        ("Find the perimeter in terms of m.", "2m", "2", "wrong"),
        ("Find the perimeter in terms of m.", "2", "2m", "wrong"),
        ("Compute $2^3 + 4$.", "2^3 + 4", "12", "no_answer"),
        ("Compute $2^3 + 4$.", "4 + 2^3", "12", "no_answer"),
        ("Compute $2^3 + 4$.", "2^3 + 4 = 12", "12", "correct"),
        ("Solve $2x + 1 = 7$.", "2x + 1 = 7", "x=3", "no_answer"),
        ("Factor $x^2 - 1$.", "x^2 - 1", "(x-1)(x+1)", "no_answer"),
        ("Factor $x^3 - x$.", "x(x^2 - 1)", "x(x-1)(x+1)", "wrong"),
        ("Factor $x^3 - x$.", "(x+1)x(x-1)", "x(x-1)(x+1)", "correct"),
        ("Expand the square of one more than x.", "(x+1)^2", "x^2+2x+1", "wrong"),
        ("Give the share in lowest terms. Find it in lowest terms.", "6/8", "3/4", "wrong"),
        ("Write an equation for g.", "g=(x+2)^3", "g=(x+2)^3=f(x+2)", "undecided"),
        ("Find the share.", "6/8", "3/4", "correct"),
        ("Find the sum. Write your answer in base 8.", "111_8", "111", "correct"),
        ("Find the number of steps.", "111_8", "73", "correct"),
        ("Find the area.", r"\frac{r^2}{4} (\pi - 2)", r"\frac{(\pi-2)r^2}{4}", "correct"),
        ("Find the area.", r"\frac{r^2}{4} (\pi - 2)", r"\frac{r^2}{4}", "wrong"),
    ],
)
def test_a_boxed_answer_to_a_question(question, answer, gold, status):
    assert grade(rf"\boxed{{{answer}}}", gold, question=question).status == status


@pytest.mark.parametrize("response", [ANGLES, f"You asked: {ANGLES}"])
def test_the_question_copied_back_gives_none_of_its_numbers(response):
    assert not any(grade(response, gold, question=ANGLES) for gold in (40, 75))


def test_numbered_steps_are_not_the_parts_of_an_answer():
    for question in ("What is the final result?", None):
        assert grade(STEPS, "4", question=question)
        assert not grade(STEPS, "20, 4", question=question)
    assert grade("(1) 由题意得 a=5。\n(2) 代入可得 b=30。", "5；30", question=TWO_PARTS)


def test_one_of_several_boxed_parts_is_not_the_whole_answer():
    response = "(1) We get $\\boxed{5}$.\n(2) Then we get $\\boxed{30}$."
    for question in (None, TWO_PARTS):
        assert grade(response, "(1) 5; (2) 30", question=question)
        assert grade(response, "30", question=question).status == "undecided"
    assert grade(response, "30", question="(1) Prove that it is a square. (2) Find its area.")


def test_ranges_among_the_options_are_not_subtractions():
    options = ["11-15", "21-25", "6-10"]
    right = [gold for gold in "ABC" if grade("They are 11-15 years old.", gold, options)]
    assert right == ["A"]
