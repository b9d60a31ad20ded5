"""Plots are drawn in child processes, which end with the run."""

import subprocess
import sys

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


def test_a_child_that_died_while_idle_is_replaced():
    workers.plot_apart({})
    child = workers._idle[-1]
    child.kill()
    child.wait()
    assert workers.plot_apart({}) == plot({})


def test_a_child_ends_with_a_killed_run_and_never_imports_its_script(tmp_path):
    script = tmp_path / "unguarded.py"
    script.write_text(
        "import sys\n"
        "from mathflow_models.plotting.workers import plot_apart\n"
        "print('started', file=sys.stderr, flush=True)\n"
        "print(plot_apart({}).ok, flush=True)\n"
        "input()\n"
    )
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, script], text=True, **pipes) as run:
        assert run.stdout.readline() == "False\n"
        run.kill()
        # The child shares the run's stderr, which therefore closes only once both have ended.
        _, errors = run.communicate(timeout=30)
    assert errors == "started\n"
