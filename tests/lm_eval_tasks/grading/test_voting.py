"""Answers vote together only if no gold could tell them apart."""

from itertools import combinations

from lm_eval_tasks.grading import grade
from lm_eval_tasks.grading.voting import camps

ANSWERS = [
    "5", "5.0", "10/2", "5 m", "500 cm", "5 cm", "x=5", "y=5", "5%", "0.05", "5°", "5, 3", "3, 5",
    "(5, 3)", "[3, 5]", "3≤x≤5", "x=5, y=3", "y=3, x=5", "x=3, y=5", "3 or 5", "5 or 3",
    "(1) 5; (2) 3", "(1) 3; (2) 5", "red", "Red", "blue", "2x+1", "1+2x", "y=2x+1", "π", "3.14159",
]  # fmt: skip


def test_answers_in_one_camp_get_the_same_mark_from_every_gold():
    found = camps(ANSWERS)
    marks = [[bool(grade(rf"\boxed{{{x}}}", gold)) for gold in ANSWERS] for x in ANSWERS]
    together = [(a, b) for a, b in combinations(range(len(ANSWERS)), 2) if found[a] == found[b]]
    assert together
    assert [(ANSWERS[a], ANSWERS[b]) for a, b in together if marks[a] != marks[b]] == []


def test_forms_of_one_answer_vote_together_and_a_missing_one_does_not_vote():
    answers = ["(1, 2)", "y=2x+1", "7", None, "(1,2)", "y=1+2x", "14/2"]
    assert camps(answers) == [0, 1, 2, None, 0, 1, 2]


def test_the_question_supplies_a_name_or_a_unit_that_is_left_out():
    assert camps(["5", "x=5", "y=5"], "Find x.") == [0, 0, 2]
    assert camps(["5", "5 m", "5 cm"], "How many metres long is it?") == [0, 0, 2]


def test_alternatives_do_not_answer_two_questions():
    assert not any(grade(r"\boxed{5 or 3}", gold) for gold in ("x=5, y=3", "(1) 5; (2) 3"))
