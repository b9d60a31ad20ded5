"""Options inside a question, and the options that a gold names."""

import pytest

from lm_eval_tasks.grading import resolve_gold, split_choices

ANGLES = ["30°", "35°", "60°", "70°", "5"]


@pytest.mark.parametrize(
    ("gold", "choices", "labels", "indices"),
    [
        ("B", ANGLES, "letters", (1,)), ("(C)", ANGLES, "letters", (2,)),
        ("A\nC", ANGLES, "letters", (0, 2)), ("DA", ANGLES, "letters", (0, 3)),
        ("B. 35°", ANGLES, "letters", (1,)), (r"$35^\circ$", ANGLES, "letters", (1,)),
        ("3", ["3", "4", "5"], "letters", (0,)), ("3", ["3", "4", "5"], "numbers", (2,)),
        ("3", ["6", "7", "8"], "letters", None), ("AB", ["CD", "BC", "AB"], "letters", (2,)),
        ("A", ["B", "A"], "letters", (0,)), ("False", ["true", "false"], "letters", (1,)),
        ("0.5", ["1/3", "1/2"], "letters", (1,)), ("F", ANGLES, "letters", None),
        ("", ["", ""], "letters", None),
    ],
)  # fmt: skip
def test_resolve_gold(gold, choices, labels, indices):
    assert resolve_gold(gold, choices, labels) == indices


@pytest.mark.parametrize(
    ("question", "stem", "choices"),
    [
        ("Find x.\nChoices:\nA:40°\nB:60°", "Find x.", ["40°", "60°"]),
        (
            "Find A.\nChoices:\nA.point B.\nB.point C.\nC.3",
            "Find A.",
            ["point B.", "point C.", "3"],
        ),
        ("则x=（ ）A．1 B．2 C．3 D．4", "则x=（ ）", ["1", "2", "3", "4"]),
        ("点A、B在圆上，求x。A、1 B、2 C、3", "点A、B在圆上，求x。", ["1", "2", "3"]),
        ("Find x. (A) 1 (B) 2 (C) 3", "Find x.", ["1", "2", "3"]),
        ("点A、B、C、D在圆上，求x。", "点A、B、C、D在圆上，求x。", []),
        ("Go from A. Reach B. Stop at C. How far?", "Go from A. Reach B. Stop at C. How far?", []),
        ("", "", []),
    ],
)
def test_split_choices(question, stem, choices):
    assert split_choices(question) == (stem, choices)
