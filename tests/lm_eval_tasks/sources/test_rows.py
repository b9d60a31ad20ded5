"""A row's fields are read however a program saved them."""

import pytest

from lm_eval_tasks.sources.rows import Row


@pytest.mark.parametrize(
    ("cell", "entries"),
    [
        ("['a' \"it's\"\n 'c']", ["a", "it's", "c"]),
        (r'["\frac{1}{2}", "2\times\sqrt{3}"]', [r"\frac{1}{2}", r"2\times\sqrt{3}"]),
        (r'["\\frac{1}{2}", "a\nb"]', [r"\frac{1}{2}", "a\nb"]),
        ("[1, 2]", ["[1, 2]"]),
    ],
)
def test_a_list_in_one_cell(cell, entries):
    assert Row({"a": cell}, "here").texts("a") == entries
