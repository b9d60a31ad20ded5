"""VAMPS's 4,096 tokens are for models that do not reason. One that does gets room to think."""

import pytest

from lm_eval_tasks.vamps.options import VampsOptions
from tests.support.datasets import vamps_record, write_vamps
from tests.support.running import docs, evaluate, scores, solver
from tests.support.server import completion
from tests.support.vamps import final, tool

REASONER, TOOL = "openai:gpt-6.1-terra", "vamps_tool_konkour_en"


@pytest.fixture
def run(server, tmp_path):
    data = {"vamps_data": write_vamps(tmp_path, [vamps_record("a")])}
    return lambda model, task, **more: evaluate(solver(server, inference=model), task, data | more)


def limits(server):
    return [r.body.get("max_tokens") or r.body["max_completion_tokens"] for r in server.requests]


@pytest.mark.parametrize("task", ["vamps_direct_konkour_en", TOOL])
@pytest.mark.parametrize(
    ("model", "options", "limit"),
    [
        ("openai:plain", {}, 4096),
        (REASONER, {}, 32768),
        (REASONER, {"vamps_max_tokens": 4096}, 4096),
    ],
)
def test_the_limit_of_a_reply(server, run, task, model, options, limit):
    server.in_turn(final("2"))
    run(model, task, **options)
    assert limits(server) == [limit]


def test_long_thoughts_do_not_spend_the_tool_budget(server, run):
    server.in_turn(completion(tool("y=x"), tokens=9000), completion(final("2"), tokens=9000))
    results = run(REASONER, TOOL)
    assert scores(results, TOOL)["acc_gated"] == 1 and limits(server) == [32768, 32768]
    assert docs(results, TOOL)[0]["attempts"][0]["tool"]["completion_tokens"] == 18000


@pytest.mark.parametrize(
    "reply", [completion("word " * 4000, tokens=9000), completion("So", "length", tokens=32768)]
)
def test_long_speech_or_a_cut_off_thought_still_spends_it(server, run, reply):
    server.in_turn(reply)
    [doc] = docs(run(REASONER, TOOL), TOOL)
    assert doc["attempts"][0]["tool"]["error"] == "completion_token_budget_exceeded"
    assert len(server.requests) == 1


def test_a_submission_may_state_the_limit():
    """Every submission of an earlier release does, and a chosen limit changes the score."""
    assert "vamps_max_tokens" in VampsOptions.plain()
