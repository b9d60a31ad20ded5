"""A model may ask for a plot in the API's own form, though no tool was declared."""

import json

import pytest

from tests.support import datasets as made
from tests.support.running import docs, evaluate, scores, solver
from tests.support.server import completion
from tests.support.vamps import final

pytestmark = pytest.mark.usefixtures("no_backoff")

TOOL = "vamps_tool_konkour_en"


@pytest.fixture
def vamps(tmp_path):
    return {"vamps_data": made.write_vamps(tmp_path / "vamps", [made.vamps_record("q")])}


def native(name, **arguments):
    call = {"function": {"name": name, "arguments": json.dumps(arguments)}}
    return completion(None, "tool_calls", tool_calls=[call])


def test_a_native_tool_call_is_served(server, vamps, caplog):
    plot = native("desmos_plot", rationale="look", expressions=[{"latex": "y=x"}])
    server.in_turn(plot, final("2"))
    assert scores(evaluate(solver(server), TOOL, vamps), TOOL)["acc_gated"] == 1
    assert "1 replies came as native tool_calls" in caplog.text


def test_useless_native_tool_calls_do_not_use_up_the_turns(server, vamps):
    server.in_turn(native("python", code="1"))
    [doc] = docs(evaluate(solver(server), TOOL, vamps), TOOL)
    assert (doc["attempts"][0]["tool"]["error"], len(server.requests)) == ("native_tool_calls", 3)
