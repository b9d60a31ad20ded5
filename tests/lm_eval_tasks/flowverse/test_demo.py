import subprocess

from mathflow_models.errors import UserError
from tests.support.running import mathflow


def test_the_demo_has_no_child_that_could_outlive_it(tmp_path, monkeypatch):
    def evaluation(**arguments):
        raise UserError(f"{arguments['model']} runs in this process")

    monkeypatch.setattr("lm_eval.evaluator.simple_evaluate", evaluation)
    monkeypatch.setattr(subprocess, "call", None)
    assert "mathflow runs in this process" in mathflow("demo", "--out", tmp_path)
