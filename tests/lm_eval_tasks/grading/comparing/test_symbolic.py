"""The child process that compares what our own grammar cannot read."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from lm_eval_tasks.grading import grade
from tests.support.paths import ROOT


def test_threads_get_their_own_symbolic_verdicts():
    with ThreadPoolExecutor(4) as pool:
        verdicts = pool.map(lambda n: grade(rf"\boxed{{\int_0^{n} 2x dx}}", "16"), range(2, 8))
        assert [verdict.correct for verdict in verdicts] == [n == 4 for n in range(2, 8)]


def test_a_runaway_comparison_is_undecided_and_the_next_one_works():
    assert grade(r"\boxed{\int_0^1 9^{9^{9^9}} dx}", "7").status == "undecided"
    assert grade(r"\boxed{\int_0^2 x dx}", "2").correct


def test_model_text_is_not_run(tmp_path):
    target = tmp_path / "made"
    assert not grade(rf"\boxed{{\sum open('{target}', 'w')}}", "1").correct
    assert not target.exists()


@pytest.mark.skipif(sys.platform == "win32", reason="signal 0 does not probe a process there")
def test_an_unguarded_script_loads_no_sympy_and_leaves_no_process(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import sys\n"
        "from lm_eval_tasks.grading import grade\n"
        "from lm_eval_tasks.grading.comparing import symbolic\n"
        r"correct = grade(r'\boxed{\int_0^2 x dx}', '2').correct"
        "\nprint(correct, 'sympy' in sys.modules, symbolic._worker.process.pid)\n"
    )
    environment = {**os.environ, "PYTHONPATH": str(ROOT)}
    output = subprocess.check_output([sys.executable, script], env=environment, text=True).split()
    assert output[:2] == ["True", "False"]
    with pytest.raises(ProcessLookupError):
        os.kill(int(output[2]), 0)
