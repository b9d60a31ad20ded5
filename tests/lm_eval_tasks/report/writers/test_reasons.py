"""A verdict's rule in words."""

from lm_eval_tasks.report.writers.reasons import reason


def test_a_right_value_that_earns_nothing_is_explained():
    assert "own expression" in reason("box/copied") and "factored" in reason("box/form")
    assert "only one" in reason("parts/several")


def test_an_unseen_option_is_explained():
    assert reason("box/unseen_option").endswith("the options are only in the picture.")
