"""Which options a response chooses, by label or by value."""

import unicodedata

import pytest

from lm_eval_tasks.grading import grade
from mathflow_models.errors import UserError

ANGLES = ["30°", "35°", "60°", "70°", "5"]
TEN = [f"{n} kg" for n in range(11, 21)]
KINDS = [
    "a polynomial",
    "an exponential function",
    "a logarithmic function",
    "cannot be determined",
]


@pytest.mark.parametrize(
    ("response", "chosen"),
    [
        ("【答案】A项、C项", "AC"), ("The answer is (A) 3 or (C) 5.", "AC"),
        ("Answer: A, and also C", "AC"), ("The answer is therefore B.", "B"),
        (r"So \boxed{35}, and (A) is ruled out.", "B"), ("因此正确的是B和D。", "BD"),
        ("Answer: B - 35°", "B"), ("Answer: B √3", "B"), ("【答案】B. 35° D. 70°", "BD"),
        ("【答案】(B)(D)", "BD"), (r"答案为 $\mathrm{(A, D)}$", "AD"),
        ("The answer is (B). The answer is not (C).", "B"),
        (r"\boxed{\text{E}}", "E"), (r"\boxed{\textbf{(E) } 5}", "E"), ("故选E", "E"),
        ("【答案】E", "E"), ("故选：Ｂ．", "B"),
        ("Angle B is obtuse, so (A) fails. Answer: **C**", "C"),
        ("Answer: AB", "AB"), ("Answer: A, C, D", "ACD"), (r"\boxed{A、C、D}", "ACD"),
        ("The answer is (A) 30° or (B) 35°.", "AB"), (r"\boxed{A} and \boxed{C}", "AC"),
        ("The answer is B, A is too small.", "B"), ("答案：B，A错误", "B"),
        ("x = 60°. The answer is (B) 60°.", "B"), (r"So \boxed{60^\circ}, which is option B.", "B"),
        ("**Correct option: D**", "D"), ("### Answer\n\n**D. 70°**", "D"),
        ("The answer is (d).", "D"),
        ("<answer>B</answer>", "B"), ("B", "B"), ("(B) 35°", "B"),
        ("B.\n\nOption A is too small.", "B"),
        ("Option C is correct. Option A is not.", "C"), ("A错误；B正确；C错误；D正确。", "BD"),
        ("I would go with D.", "D"), ("This corresponds to option C.", "C"),
        ("The answer is A. Wait, that's wrong. Option B is correct.", "B"),
        ("Answer: A\n\nOn reflection, the answer is C.", "C"),
        ("The answer is C.\nA. 30° is too small.\nB. 35° is too small.", "C"),
        ("35°", "B"), ("So the angle is 70 degrees.", "D"), (r"\boxed{\frac{\pi}{3}}", "C"),
        ("Answer: A right angle less 20° is 70°.", "D"), ("گزینه ۳ صحیح است", "C"),
    ],
)  # fmt: skip
def test_only_the_chosen_options_are_right(response, chosen):
    golds = {chosen, *"ABCDE"}
    assert {gold for gold in golds if grade(response, gold, ANGLES).correct} == {chosen}


@pytest.mark.parametrize(
    "response",
    [
        "The figure did not load.",
        "None of the options A, B, C, D is correct.",
        "The answer is not B.",
        "(A) 30°\n(B) 35°\n(C) 60°\n(D) 70°",
        "Choose the correct option:\n(A) 30°\n(B) 35°\n(C) 60°",
        "A triangle has three sides.",
        "Point B lies on AC.",
        "So option B is wrong.",
        "The angle is 45°.",
    ],
)
def test_no_option_is_guessed(response):
    assert not any(grade(response, gold, ANGLES).correct for gold in "ABCDE")


@pytest.mark.parametrize(
    ("response", "gold", "choices", "status"),
    [
        ("The path ends at point $D$.", "D", list("ABCDE"), "correct"),
        ("The answer is (A) B.", "A", ["B", "A"], "correct"),
        ("The figure did not load.", "A", ANGLES, "no_answer"),
        ("Answer: AB", "A", ANGLES, "wrong"),
        ("Answer: A", "AB", ANGLES, "wrong"),
        ("Answer: B", "35°", ANGLES, "correct"),
        ("Answer: B. So \\boxed{60°}", "B", ANGLES, "undecided"),
        ("Answer: I", "I", TEN, "correct"),
        ("Answer: I think it is (J).", "J", TEN, "correct"),
        ("So the graph is an exponential function.", "B", KINDS, "correct"),
        ("So the graph is not an exponential function.", "B", KINDS, "undecided"),
        ("So the kind cannot be determined.", "D", KINDS, "correct"),
        ("No, it is even.", "B", ["Yes", "No"], "correct"),
        (r"\boxed{AB}", "C", ["AC", "BC", "AB"], "correct"),
        (r"\boxed{5}", "A", ["5 cm", "5 m"], "undecided"),
        (r"\boxed{2, 1}", "A", ["1, 2", "2, 1"], "wrong"),
        (r"\boxed{7}", "A", list("ABCDE"), "undecided"),
        ("Answer: B", "99", ANGLES, "undecided"),
        (r"\boxed{A、C、D}", "ACD", None, "correct"),
        ("Answer: AB", "A", None, "wrong"),
        ("故选E", "E", None, "correct"),
    ],
)
def test_status(response, gold, choices, status):
    assert grade(response, gold, choices).status == status


@pytest.mark.parametrize(
    ("response", "status"),
    [
        ("گزینه ۳ صحیح است", "correct"), ("پاسخ: گزینهٔ سوم", "correct"), ("3", "correct"),
        ("بنابراین گزینه‌ی (۳) درست است.", "correct"),
        ("گزینه ۳ نادرست است. گزینه ۲ صحیح است.", "wrong"),
        ('<<FINAL>>{"steps_summary": "x = 3", "selected_option": "3", "errors": []}', "correct"),
        ('{"selected_option": "N/A"}', "no_answer"), ("The answer is option 3.", "correct"),
        ("Answer: C", "correct"), (r"\boxed{8}", "correct"), ("Answer: 2", "wrong"),
        ("So x = 3. The answer is 3.", "undecided"),
    ],
)  # fmt: skip
def test_numbered_options(response, status):
    assert grade(response, "3", ["3", "6", "8", "9"], labels="numbers").status == status


def test_inline_options_serve_when_none_are_passed():
    assert grade("35°", "B", question="Find x.\nChoices:\nA:30°\nB:35°").correct


@pytest.mark.parametrize("gold", ["35°", "35", "b", "B. 35°"])
def test_inline_options_serve_for_any_gold_that_names_one(gold):
    question = "Find x. A. 30° B. 35° C. 40° D. 45°"
    replies = ("Answer: B", "Answer: 35°", "Answer: C", "Answer: 40")
    statuses = [grade(reply, gold, question=question).status for reply in replies]
    assert statuses == ["correct", "correct", "wrong", "wrong"]


def test_lettered_parts_of_a_question_are_no_options():
    question = "Find:\n(A) x\n(B) y\n(C) x + y"
    assert grade("Answer: 1, 2, 3", "1, 2, 3", question=question).correct
    assert grade("Answer: 7", "3", question=question).status == "wrong"


@pytest.mark.parametrize("options", [{"gold_indices": [5]}, {"gold_indices": []}, {"labels": "x"}])
def test_bad_arguments_are_refused(options):
    with pytest.raises(UserError):
        grade("A", "A", ANGLES, **options)


@pytest.mark.parametrize("form", ["NFC", "NFD"])
@pytest.mark.parametrize("word", ["Cône", "Círculo", "Cœur", "Cầu"])
def test_an_accented_word_is_not_its_first_letter(word, form):
    response, choices = unicodedata.normalize(form, f"Answer: {word}"), ["Cube", word, "Disque"]
    assert grade(response, "B", choices).correct
    assert not grade(response, "C", choices).correct
