"""The grader, the facts and the plotter read one table of spellings and one kind of JSON."""

import json

import pytest

from lm_eval_tasks.facts.notation import plain
from lm_eval_tasks.grading import grade
from mathflow_models.plotting.spelling import normalise
from mathflow_models.text.json_text import objects_in, read_json


@pytest.mark.parametrize(
    ("odd", "usual"), [("1½", r"\frac{3}{2}"), ("2∗3", "2×3"), ("5﹣2", "5-2"), ("6∕4", "6/4")]
)
def test_all_three_read_a_spelling_alike(odd, usual):
    assert grade(rf"\boxed{{{odd}}}", usual).correct
    assert plain(f"AB = {odd}") == plain(f"AB = {usual}")
    assert normalise(odd) == normalise(usual)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        (r'So {"a": "\frac12 \times \sqrt3"}.', r"\frac12 \times \sqrt3"),
        (r'{"a": "one\ntwo"}', "one\ntwo"),
        ('```json\n{"a": [1, 2,],}\n```', [1, 2]),
        ("{'a': True}", True),
        ('{"a": {"b": "}"', {"b": "}"}),
    ],
)
def test_the_json_that_models_write(text, value):
    assert [read_json(source) for source in objects_in(text)] == [{"a": value}]


def test_code_is_not_json():
    with pytest.raises(json.JSONDecodeError):
        read_json("{'a': len('abc')}")
