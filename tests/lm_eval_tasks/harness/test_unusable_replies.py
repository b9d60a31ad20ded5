"""What a reply that is no answer comes to in the scores."""

import pytest

from tests.support import datasets as made
from tests.support.judging import passing
from tests.support.running import (
    docs,
    evaluate,
    judged,
    load_run,
    mathflow,
    pipeline,
    save_run,
    solver,
)
from tests.support.server import completion
from tests.support.two_problems import RIGHT, TASK, first_gets, shares, write_two_problems

pytestmark = pytest.mark.usefixtures("no_backoff")

VAMPS = "vamps_direct_konkour_en"


@pytest.fixture
def data(tmp_path):
    return write_two_problems(tmp_path / "data")


@pytest.fixture
def vamps(tmp_path):
    return {"vamps_data": made.write_vamps(tmp_path / "vamps", [made.vamps_record("q")])}


@pytest.mark.parametrize(
    ("model", "reply"),
    [
        ("solver", completion(RIGHT, "sensitive")),
        ("solver", completion(None, reasoning_content="First find the side.")),
        ("eyes", completion("")),
        ("eyes", completion(None, "content_filter: RECITATION")),
        ("eyes", completion("I'm sorry, but I can't help with that.")),
        ("eyes", completion("抱歉，我无法查看图片。")),
    ],
)
def test_a_reply_that_is_none_is_unscored_until_the_next_run(server, data, model, reply):
    server.script = first_gets(reply, model)
    assert shares(evaluate(pipeline(server), TASK, data)) == [0.5, 0.5, 0]
    assert len(server.asked("solver")) == (2 if model == "solver" else 1)
    server.in_turn(RIGHT)
    assert shares(evaluate(pipeline(server), TASK, data)) == [1, 0, 0]


def test_a_description_may_say_what_it_cannot_read(server, data):
    server.script = first_gets("I cannot read the label at the top. AB = 3.", "eyes")
    assert shares(evaluate(pipeline(server), TASK, data)) == [1, 0, 0]


def test_a_thought_that_the_template_opened_is_neither_graded_nor_a_description(server, data):
    server.in_turn(completion(RIGHT, "length"))
    thinker = "openai:Qwen/Qwen3.5-9B"
    assert shares(evaluate(solver(server, inference=thinker), TASK, data)) == [0, 0, 1]
    assert shares(evaluate(pipeline(server) | {"perception": thinker}, TASK, data)) == [0, 1, 0]


@pytest.mark.parametrize("tags", ["[THINK]{}[/THINK]", "<|channel>thought\n{}<channel|>"])
def test_vamps_and_its_judge_read_what_follows_the_thought(server, vamps, tags):
    thought = tags.format("Maybe the answer is 3.")
    server.script = lambda r: thought + (passing(r) if r.model == "judge" else "Option 2")
    [doc] = docs(evaluate(solver(server), VAMPS, vamps | judged(server)), VAMPS)
    [attempt] = doc["attempts"]
    assert (attempt["rule_verdict"] or attempt["verdict"])["extracted"] == "2"
    assert [judgement["error"] for judgement in attempt["judgements"].values()] == [None]


@pytest.mark.parametrize(
    ("role", "old", "expected"),
    [
        ("solver", {"text": ""}, [0.5, 0.5, 0]),
        ("solver", {"text": "", "finish_reason": "content_filter: RECITATION"}, [0.5, 0.5, 0]),
        ("solver", {"finish_reason": "network_error"}, [0.5, 0.5, 0]),
        ("solver", {"text": "", "finish_reason": "length"}, [0.5, 0, 0.5]),
        ("eyes", {"text": ""}, [0.5, 0.5, 0]),
        ("eyes", {"text": "Sorry, I cannot help with that."}, [0.5, 0.5, 0]),
        ("eyes", {"finish_reason": "length"}, [1, 0, 0]),
    ],
)
def test_rescoring_finds_the_failures_in_an_old_run(server, data, tmp_path, role, old, expected):
    server.in_turn(RIGHT)
    results = evaluate(pipeline(server), TASK, data)
    for doc in reversed(docs(results, TASK)):
        replies = {"solver": doc["attempts"][0], "eyes": doc["perception"]["ei_calls"][0]}
        for holder in (*replies.values(), doc["perception"]["rp_calls"][0]):
            del holder["reply"]["sent"]
    replies[role]["reply"] |= old
    assert mathflow("rescore", save_run(results, tmp_path / "run")) == 0
    assert shares(load_run(tmp_path / "run-rescored")) == expected
