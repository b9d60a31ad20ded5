"""The grader, the facts and the plotter read one table of spellings."""

import pytest

from lm_eval_tasks.facts.notation import plain
from lm_eval_tasks.grading import grade
from mathflow_models.plotting.spelling import normalise


@pytest.mark.parametrize(
    ("odd", "usual"), [("1½", r"\frac{3}{2}"), ("2∗3", "2×3"), ("5﹣2", "5-2"), ("6∕4", "6/4")]
)
def test_all_three_read_a_spelling_alike(odd, usual):
    assert grade(rf"\boxed{{{odd}}}", usual).correct
    assert plain(f"AB = {odd}") == plain(f"AB = {usual}")
    assert normalise(odd) == normalise(usual)
