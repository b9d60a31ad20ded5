"""What a provider's replies and refusals come to in scores, results files and reports."""

import json

import pytest

from mathflow_models.errors import UserError
from tests.support import datasets as made
from tests.support.hub_folders import everything_in, read, submit
from tests.support.judging import is_check, passing, verdict, with_judge
from tests.support.running import (
    docs,
    evaluate,
    judged,
    load_run,
    mathflow,
    pipeline,
    provenance,
    save_run,
    scores,
    solver,
)
from tests.support.server import completion, failure
from tests.support.vamps import final

pytestmark = pytest.mark.usefixtures("no_backoff")

TASK, RIGHT = "mathvision_testmini", "Answer: 42"
VAMPS, TOOL = "vamps_direct_konkour_en", "vamps_tool_konkour_en"


@pytest.fixture
def data(tmp_path):
    records = [made.mathvision_record(1), made.mathvision_record(2)]
    return {"mathvision_data": made.write_mathvision(tmp_path / "data", records)}


@pytest.fixture
def vamps(tmp_path):
    return {"vamps_data": made.write_vamps(tmp_path / "vamps", [made.vamps_record("q")])}


def first_gets(reply, model="solver"):
    return lambda request: reply if request.model == model and "(1)" in request.text else RIGHT


def shares(results, task=TASK):
    return [scores(results, task)[name] for name in ("acc", "unscored", "truncated")]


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


def without_temperature(model):
    def script(request):
        if request.model == model and "temperature" in request.body:
            return failure(400, "`temperature` is deprecated for this model.")
        return RIGHT

    return script


KEEP = {"inference_temperature": 0.7, "inference_keep_finished": True}


@pytest.mark.parametrize(
    ("script", "options", "caveat", "decoding"),
    [
        (without_temperature("solver"), {}, "sampled replies", {"sampled": True}),
        (
            without_temperature("eyes"),
            {},
            "sampled descriptions",
            {"temperature": 0, "sampled_descriptions": True},
        ),
        (
            first_gets(completion("AB = ", "length"), "eyes"),
            {},
            "cut-off descriptions",
            {"temperature": 0, "cut_off_descriptions": True},
        ),
        (
            first_gets(RIGHT),
            KEEP,
            "short samples kept",
            {"temperature": 0.7, "sampled": True, "short_samples_kept": True},
        ),
    ],
)
def test_a_caveat_follows_the_score_everywhere(
    server, data, tmp_path, capsys, script, options, caveat, decoding
):
    server.script = script
    # The second run is from the cache, which must not lose the caveat.
    evaluate(pipeline(server, inference_max_tokens=50 if options else 99, **options), TASK, data)
    results = evaluate(pipeline(server, inference_max_tokens=99, **options), TASK, data)
    assert caveat in results["results"][TASK]["alias"]
    [sent] = provenance(results, TASK)["sent"]["inference"]
    assert sent.get("temperature") == decoding.get("temperature")
    assert results["config"]["mathflow"]["sent"] == provenance(results, TASK)["sent"]
    run = save_run(results, tmp_path / "run")

    assert mathflow("rescore", run) == 0
    assert provenance(load_run(tmp_path / "run-rescored"), TASK) == provenance(load_run(run), TASK)
    assert mathflow("report", run, "--out", tmp_path / "report.md") == 0
    assert f"{caveat.capitalize()}: " in (tmp_path / "report.md").read_text()
    capsys.readouterr()
    path = submit(run, tmp_path / "out", "--unofficial")
    submitted = read(path)["tasks"][TASK]["decoding"]
    assert {k: v for k, v in submitted.items() if "max_" not in k and k != "until"} == decoding
    assert caveat in " ".join(capsys.readouterr().out.split())
    assert mathflow("hub", "leaderboard", path, "--out", tmp_path / "board") == 0
    assert caveat in everything_in(tmp_path / "board")


def test_a_greedy_run_has_no_caveat_and_a_group_has_those_of_its_tasks(server, tmp_path):
    data = {"flowverse_data": made.write_flowverse(tmp_path), "cot_steps": "none"}
    results = evaluate(solver(server), ["flowverse"], data)
    assert "sampled" not in str(results["results"])
    results = evaluate(solver(server, inference="openai:gpt-6-luna"), ["flowverse"], data)
    assert "(sampled replies)" in results["groups"]["flowverse"]["alias"]
    assert provenance(results, "flowverse_text_plus")["sent"] == {
        "inference": [{"max_tokens": 32768}]
    }


def test_a_limit_that_extra_body_removes_breaks_nothing(server, data):
    results = evaluate(solver(server, inference_extra_body={"max_tokens": None}), TASK, data)
    assert provenance(results, TASK)["sent"] == {"inference": [{"temperature": 0}]}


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


def test_the_judge_is_not_checked_on_a_form_that_the_run_does_not_need(server, data):
    server.script = with_judge(RIGHT, verdict("correct"))
    evaluate(solver(server), TASK, data | judged(server))
    assert len(server.asked("judge")) == 2, "a right and a wrong response, for a verdict alone"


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
