"""Whether a hint gives the answer away."""

import pytest

from lm_eval_tasks.grading import states_answer

ANGLES = ["30°", "35°", "60°", "70°", "5"]


@pytest.mark.parametrize(
    ("hint", "gold", "choices", "stated"),
    [
        ("so ∠C = 180° − 110° = 70°", "70", None, True),
        ("so ∠C = 180° − 110° = 70°", "D", ANGLES, True),
        ("∵AB∥CD，∴∠C＝70°．", "70°", None, True),
        ("故选B", "B", ANGLES, True),
        ("The line is y = x + 1. Now draw it.", "x-y+1=0", None, True),
        ("故选B", "C", ANGLES, False),
        ("so ∠C = 180° − 70° = 110°", "70", None, False),
        ("Since ∠A = 70°, the sides are parallel.", "70", None, False),
        ("Join B to the centre.", "B", ANGLES, False),
        ("Step 2: use the 2 tangents.", "2", None, False),
    ],
)
def test_states_answer(hint, gold, choices, stated):
    assert states_answer(hint, gold, choices) is stated
