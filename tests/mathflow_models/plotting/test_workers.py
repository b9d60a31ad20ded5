"""Plots are drawn in a bounded pool of processes, while other jobs go on."""

import pytest

from mathflow_models.errors import UserError
from mathflow_models.plotting import plot, workers

PARABOLA = {"expressions": ["y=x^2-4"], "label_zeros": True}


@pytest.mark.parametrize("arguments", [PARABOLA, {"expressions": ["y=\ud800\n۲"]}])
def test_a_child_gives_the_same_result(arguments):
    assert workers.plot_apart(arguments) == plot(arguments)


def test_a_child_that_dies_is_never_taken_for_a_faulty_expression(monkeypatch):
    refused = workers.plot_apart({})
    child = workers._idle[-1]
    child.kill()
    child.wait()
    monkeypatch.setattr(child, "poll", lambda: None)  # As if it died while drawing.
    with pytest.raises(UserError, match="draws plots ended.*same command again"):
        workers.plot_apart({})
    assert workers.plot_apart({}) == refused


def test_a_child_ends_with_its_input():
    workers.plot_apart({})
    with workers._idle[-1] as child:
        child.stdin.close()
        assert child.wait(30) == 0
    assert workers.plot_apart({}) == plot({})
