"""A judge is tried before anything is paid for, and its useless replies are not kept."""

import pytest

from mathflow_models.errors import UserError
from tests.support import datasets as made
from tests.support.judging import is_check, passing, verdict, with_judge
from tests.support.running import evaluate, judged, solver
from tests.support.server import failure
from tests.support.two_problems import RIGHT, TASK, shares, write_two_problems

pytestmark = pytest.mark.usefixtures("no_backoff")

VAMPS, TOOL = "vamps_direct_konkour_en", "vamps_tool_konkour_en"


@pytest.fixture
def data(tmp_path):
    return write_two_problems(tmp_path / "data")


@pytest.fixture
def vamps(tmp_path):
    return {"vamps_data": made.write_vamps(tmp_path / "vamps", [made.vamps_record("q")])}


@pytest.mark.parametrize(
    ("task", "options", "field"),
    [
        (VAMPS, {}, "selected_option"),
        (TOOL, {}, "selected_option"),
        (TASK, {"judge_errors": True}, "category"),
        ("mathverse_text_lite", {"judge_steps": True}, "final_answer"),
        ("mathverse_text_lite", {"judge_steps": True}, "step_marks"),
    ],
)
def test_the_judge_is_checked_on_each_form_that_the_run_needs(
    server, data, vamps, tmp_path, task, options, field
):
    def script(request):
        form = request.text.rpartition("in this form:")[2]
        return verdict("correct") if f'"{field}"' in form else passing(request)

    server.script = script
    data |= vamps | {"mathverse_data": made.write_mathverse(tmp_path / "mathverse")}
    with pytest.raises(UserError, match="failed its check"):
        evaluate(solver(server), task, data | judged(server, **options))
    assert all(map(is_check, server.requests))


def test_the_judge_is_not_checked_on_a_form_that_the_run_does_not_need(server, data):
    server.script = with_judge(RIGHT, verdict("correct"))
    evaluate(solver(server), TASK, data | judged(server))
    assert len(server.asked("judge")) == 2, "a right and a wrong response, for a verdict alone"


def test_a_stopped_judges_useless_reply_does_not_outlive_a_higher_limit(server, data):
    def run(*replies, max_tokens):
        turns = iter(replies)
        server.script = with_judge(RIGHT, lambda request: next(turns))
        options = {"judge_scope": "all", "judge_attempts": 1, "judge_concurrency": 1}
        judge = judged(server, judge_max_tokens=max_tokens, **options)
        return shares(evaluate(solver(server), TASK, data | judge))

    with pytest.raises(UserError, match="credit"):
        run("Looks fine to me", failure(402), max_tokens=100)
    assert run(verdict("correct"), max_tokens=200)[1] == 0.5
    assert run(verdict("correct"), max_tokens=200)[1] == 0
