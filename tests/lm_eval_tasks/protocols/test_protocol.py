"""What every protocol and marking does in a run, and when that is scored again."""

from pathlib import Path

import pytest

from lm_eval_tasks.runs.files import read_run
from lm_eval_tasks.runs.markings import under_each_marking
from mathflow_models.errors import UserError
from tests.support import datasets, invented_protocol
from tests.support.invented_protocol import TASK
from tests.support.running import (
    docs,
    evaluate,
    judged,
    load_run,
    mathflow,
    pairs,
    pipeline,
    provenance,
    save_run,
    scores,
    solver,
)
from tests.support.server import completion, failure


@pytest.fixture
def data(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    server.script = invented_protocol.script
    return invented_protocol.install(monkeypatch, tmp_path)


@pytest.fixture
def theirs(server, data):
    return data | judged(server, protocol="authors")


def statuses(results, marking=None):
    attempts = (doc["attempts"][0] for doc in docs(results, TASK))
    return [(a["markings"][marking] if marking else a["verdict"])["status"] for a in attempts]


def questions(server):
    return [request for request in server.asked("judge") if "DIGITS OF" in request.text]


def alias(results):
    return results["configs"][TASK].get("task_alias", "")


def test_a_protocol_asks_and_marks_as_they_do_and_keeps_our_verdicts(server, theirs):
    results = evaluate(solver(server), [TASK], theirs)
    asked = min(server.asked("solver"), key=lambda request: request.text)
    assert asked.text == "THEIR WORDS How many? (1)<IMG>"
    assert (asked.body["temperature"], asked.body["max_tokens"]) == (0.25, 77)
    assert statuses(results) == ["correct", "correct", "correct", "unscored"]
    assert statuses(results, "mathflow") == ["correct", "correct", "wrong", "correct"]
    assert scores(results, TASK) == {
        "acc": 0.75,
        "unscored": 0.25,
        "undecided": 0,
        "truncated": 0,
        "undescribed": 0,
    }
    assert "protocol authors; not as theirs: the font" in alias(results)
    assert {doc["record_format"] for doc in docs(results, TASK)} == {4}


def test_the_judge_climbs_its_tries_and_no_call_is_paid_twice(server, theirs):
    evaluate(solver(server), [TASK], theirs)
    stubborn = [request.body for request in questions(server) if "cm" in request.text]
    assert [(body["temperature"], body["max_tokens"]) for body in stubborn] == [(0, 16), (0.5, 16)]
    assert len(questions(server)) == 4
    server.requests.clear()
    assert statuses(evaluate(solver(server), [TASK], theirs))[-1] == "unscored"
    assert not server.requests


def test_a_failed_call_earns_nothing_and_is_made_again(server, theirs, no_backoff):
    def flaky(request):
        is_lost = "(1)" in request.text or "DIGITS OF It is" in request.text
        return failure(400, "odd") if is_lost else invented_protocol.script(request)

    server.script = flaky
    assert statuses(evaluate(solver(server), [TASK], theirs))[:3] == [
        "unscored",
        "correct",
        "unscored",
    ]
    server.script = invented_protocol.script
    assert statuses(evaluate(solver(server), [TASK], theirs))[:3] == ["correct"] * 3


def test_a_marking_alone_reuses_the_replies_of_our_protocol(server, data):
    evaluate(solver(server), [TASK], {"mathvision_data": data["mathvision_data"]})
    server.requests.clear()
    results = evaluate(solver(server), [TASK], data | {"marking": "vlmevalkit"})
    assert not server.requests
    assert scores(results, TASK)["acc"] == 0.25
    assert "marking vlmevalkit" in alias(results)


def test_their_asking_can_have_our_marking(server, data):
    results = evaluate(
        solver(server), [TASK], data | {"protocol": "authors", "marking": "mathflow"}
    )
    assert statuses(results) == ["correct", "correct", "wrong", "correct"]
    assert "protocol authors; marking mathflow" in alias(results)
    assert {doc["record_format"] for doc in docs(results, TASK)} == {4}


def test_another_judge_and_other_decoding_are_named(server, theirs):
    options = theirs | {"judge": "openai:rival"}
    server.script = lambda request: "42"
    results = evaluate(solver(server), [TASK], options, gen_kwargs={"max_gen_toks": 500})
    assert server.asked("solver")[0].body["max_tokens"] == 500
    assert "the font, the decoding, the judge (theirs is judge)" in alias(results)


def test_perception_is_told_the_problem_and_not_their_wording(server, theirs):
    evaluate(pipeline(server), [TASK], theirs)
    assert not any("THEIR WORDS" in request.text for request in server.asked("eyes"))
    assert all("THEIR WORDS" in request.text for request in server.asked("solver"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"judge": None, "judge_base_url": None}, "theirs is judge. Add judge="),
        ({"protocol": "vlmevalkit"}, "judge has no effect"),
        ({"protocol_files": "mathvision"}, "No file under mathvision is words.py"),
        ({"protocol": "theirs"}, "protocol"),
        ({"protocol": "mathflow"}, "protocol_files needs a protocol"),
        ({"letter_rule": "before-2025-08"}, "letter_rule is about marking=vlmevalkit"),
        ({"judge_scope": "all"}, "Remove judge_scope"),
        ({"instruction": "Box it."}, "has its own wording, so remove instruction"),
        ({"mathvision_prompts": "words.yaml"}, "remove mathvision_prompts"),
    ],
)
def test_what_cannot_work_stops_the_run_before_any_call(server, theirs, tmp_path, change, message):
    datasets.write(tmp_path / "words.yaml", "free_form: Box it.")
    options = {name: value for name, value in (theirs | change).items() if value}
    with pytest.raises(UserError, match=message):
        evaluate(solver(server), [TASK], options)
    assert not server.requests


def test_a_benchmark_without_that_protocol_is_refused(server):
    with pytest.raises(UserError, match="Own data has no protocol or marking authors"):
        evaluate(solver(server), ["mathflow_custom"], {"protocol": "authors"})


def test_a_judge_that_says_nothing_within_their_limit_stops_the_run(server, theirs):
    server.script = lambda request: completion("", finish="length", reasoning_content="Hmm")
    with pytest.raises(UserError, match="Raise judge_max_tokens"):
        evaluate(solver(server), [TASK], theirs)
    assert not server.asked("solver")


def test_replies_can_be_collected_first_and_judged_later(server, data):
    results = evaluate(solver(server), [TASK], data | {"protocol": "authors"}, predict_only=True)
    save_run(results, "run")
    options = pairs(judged(server, protocol_files=data["protocol_files"]))
    assert mathflow("rescore", "run", "--out", "marked", "--metadata", options) == 0
    assert scores(load_run("marked"), TASK)["acc"] == 0.75
    assert statuses(load_run("marked"))[-1] == "unscored"


def test_rescoring_changes_the_marking_and_keeps_each_that_was_applied(server, data):
    save_run(evaluate(solver(server), [TASK], {"mathvision_data": data["mathvision_data"]}), "ours")
    assert "asks a judge" in mathflow("rescore", "ours", "--metadata", "marking=authors")
    assert "cannot change" in mathflow("rescore", "ours", "--metadata", "protocol=authors")
    options = pairs(judged(server, marking="authors", protocol_files=data["protocol_files"]))
    assert mathflow("rescore", "ours", "--out", "theirs", "--metadata", options) == 0
    assert "marking authors" in alias(load_run("theirs"))
    back = ["--metadata", "marking=mathflow", "judge=none"]
    assert mathflow("rescore", "theirs", "--out", "back", *back) == 0
    results = load_run("back")
    assert statuses(results) == statuses(load_run("ours"))
    assert "marking" not in alias(results)
    assert provenance(results, TASK)["options"] == provenance(load_run("ours"), TASK)["options"]
    server.requests.clear()
    run = read_run(Path("back"))
    marked = under_each_marking(run.provenance(TASK), list(run.records(TASK)))
    assert {name: [r.attempts[0].correct for r in own] for name, own in marked.items()} == {
        "mathflow": [True, True, False, True],
        "authors": [True, True, True, False],
        "vlmevalkit": [True, False, False, False],
    }
    assert not server.requests


def test_corrections_hold_under_a_marking_and_leave_no_stale_verdict(server, theirs, tmp_path):
    save_run(evaluate(solver(server), [TASK], theirs), "run")
    rows = f"task,id,reason,gold,correct\n{TASK},3,misprint,41,\n{TASK},4,read it,,true\n"
    datasets.write(tmp_path / "mended.csv", rows)
    options = pairs(judged(server, corrections="mended.csv"))
    assert mathflow("rescore", "run", "--out", "mended", "--metadata", options) == 0
    results = load_run("mended")
    assert statuses(results) == ["correct", "correct", "wrong", "correct"]
    assert statuses(results, "mathflow")[2] == "correct"
    options = pairs(judged(server, corrections="none"))
    assert mathflow("rescore", "mended", "--out", "plain", "--metadata", options) == 0
    for marking in (None, "mathflow"):
        assert statuses(load_run("plain"), marking) == statuses(load_run("run"), marking)


def test_a_dry_run_counts_the_judges_calls_and_makes_none(server, theirs, capsys):
    with pytest.raises(SystemExit):
        evaluate(solver(server, dry_run=True), [TASK], theirs)
    assert not server.requests
    assert "judge" in "".join(capsys.readouterr())


def test_the_judges_calls_count_against_the_cap(server, theirs):
    prices = {"judge_price_in": 0, "judge_price_out": 10**6, "judge_endpoint_id": "kept"}
    model = solver(server, max_cost=36, inference_price_in=0, inference_price_out=0)
    with pytest.raises(UserError, match="Stopped at max_cost"):
        evaluate(model, [TASK], theirs | prices | {"judge_max_tokens": 16})
    assert len(server.asked("solver")) == 4
    assert 0 < len(questions(server)) < 4
