"""No key reaches a file."""

import pytest

from mathflow_models.errors import UserError
from tests.support.hub_folders import everything_in
from tests.support.running import evaluate, judged, save_run, solver
from tests.support.server import failure
from tests.support.two_problems import TASK, first_gets, write_two_problems

pytestmark = pytest.mark.usefixtures("no_backoff")


@pytest.fixture
def data(tmp_path):
    return write_two_problems(tmp_path / "data")


def test_a_key_is_in_no_file(server, data, tmp_path, monkeypatch, private_cache):
    keys = {"OPENAI_API_KEY": "sk-Zq81x7Lm0PwT4vB9", "UPSTREAM": "up-Kd73n5Rt1YcW8sA2"}
    for name, key in keys.items():
        monkeypatch.setenv(name, key)
    server.script = first_gets(failure(400, " ".join([*keys.values()] * 40)))
    models = solver(server, inference_extra_body={"api_key": "${UPSTREAM}"})
    run = save_run(evaluate(models, TASK, data), tmp_path / "run")
    written = everything_in(run) + everything_in(private_cache)
    assert "[key]" in written and not any(key[:6] in written for key in keys.values())
    with pytest.raises(UserError, match="would be written"):
        evaluate(solver(server), TASK, data, gen_kwargs={"api_key": keys["UPSTREAM"]})
    with pytest.raises(UserError, match="would be written"):
        evaluate(solver(server), TASK, data | judged(server, judge_extra_body={"api_key": "k"}))
