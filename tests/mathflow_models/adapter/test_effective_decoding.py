"""A run says which model answered, and how it really decoded."""

import json
import zipfile

import pytest

from lm_eval_tasks.core.caveats import Caveat, CaveatKind
from lm_eval_tasks.runs.files import read_run
from mathflow_models.cache import ReplyCache, cache_key
from mathflow_models.chat import Decoding, Message, Reply
from tests.support.asking import ask, role_at
from tests.support.datasets import flowverse_record, write_flowverse
from tests.support.running import docs, evaluate, mathflow, pipeline, provenance, save_run, solver
from tests.support.server import DONE, Raw, Stream, completion, delta, response

TASK, OTHER = "flowverse_vision_dense", "flowverse_text_plus"


def by(model, text="Answer: 42"):
    return Raw(200, completion(text).body | {"model": model})


def store(server, model, sent, **decoding):
    """As a release did that took these settings at their word."""
    role = role_at(server.url, model)
    call = role.call([Message.of("user", "hi")], Decoding(**decoding))
    with ReplyCache() as cache:
        reply = Reply(text="stored", finish_reason="stop", sent=sent)
        cache.put(cache_key(role.engine, call.request), reply)


@pytest.fixture
def data(tmp_path):
    records = [flowverse_record(n) for n in (1, 2)]
    return {"flowverse_data": write_flowverse(tmp_path / "data", records), "cot_steps": "none"}


@pytest.mark.parametrize(
    ("answer", "options"),
    [
        (by("snapshot"), {}),
        (Stream([delta("5") | {"model": "snapshot"}, delta(finish="stop"), DONE]), {}),
        (Raw(200, response("5", model="snapshot")), {"api": "responses"}),
    ],
)
def test_a_reply_keeps_its_served_model(server, answer, options):
    server.in_turn(answer)
    assert [ask(server.url, **options)[0].model for _ in range(2)] == ["snapshot"] * 2
    assert len(server.requests) == 1


def test_a_run_says_when_an_alias_has_moved(server, data):
    model = solver(server, inference="openai:gpt-4o")
    server.in_turn(by("gpt-4o-may"))
    assert provenance(evaluate(dict(model), TASK, data, limit=1), TASK)["caveat"] is None
    server.in_turn(by("gpt-4o-august"))
    said = provenance(evaluate(model, TASK, data), TASK)
    assert "several served models" in said["caveat"]
    assert said["served"] == [
        {"role": "inference", "model": f"gpt-4o-{month}", "replies": 1}
        for month in ("august", "may")
    ]


def test_an_alias_that_moved_between_two_tasks_is_named_beside_both(server, data, tmp_path):
    server.script = lambda request: by("may" if request.images else "august")
    run = read_run(save_run(evaluate(solver(server), [TASK, OTHER], data), tmp_path / "run"))
    assert all(Caveat(CaveatKind.SEVERAL_MODELS) in run.caveats(task) for task in (TASK, OTHER))


def test_each_role_may_have_a_model_of_its_own_whose_path_stays_private(server, data, tmp_path):
    server.script = lambda request: by(f"/home/secret/{request.model}.gguf")
    models = pipeline(server, perception_rp="openai:reasoner")
    run = save_run(evaluate(models, TASK, data), tmp_path / "run")
    assert Caveat(CaveatKind.SEVERAL_MODELS) not in read_run(run).caveats(TASK)
    assert mathflow("pack", run, "--out", tmp_path / "pack.zip") == 0
    assert mathflow("report", run, "--out", tmp_path / "report.md") == 0
    with zipfile.ZipFile(tmp_path / "pack.zip") as pack:
        packed = b"".join(map(pack.read, pack.namelist())).decode(errors="replace")
    for text in (packed, (tmp_path / "report.md").read_text()):
        assert "reasoner.gguf" in text and "/home/secret" not in text


@pytest.mark.parametrize(
    ("model", "options", "sampled", "limit"),
    [
        ("gemini-3.5-flash-lite", {}, True, 32768),
        ("google/gemini-3.8-flash", {"extra_body": {"temperature": 0}}, True, 32768),
        ("gemini-flash-latest", {}, True, 32768),
        ("gemini-3.1-pro-preview", {}, True, 32768),
        ("gemini-3.1-pro-preview", {"extra_body": {"temperature": 0}}, False, 32768),
        ("gemini-2.5-flash", {}, False, 32768),
        ("deepseek-flash", {}, True, 32768),
        ("deepseek-v4-pro", {"extra_body": {"thinking": {"type": "disabled"}}}, False, 4096),
        ("deepseek-ai/DeepSeek-V4-Flash", {}, False, 32768),
        ("gpt-5.1", {}, False, 4096),
        ("gpt-5.2-2025-12-11", {}, False, 4096),
        ("gpt-5.2", {"reasoning_effort": "high"}, True, 32768),
        ("gpt-5.2-pro", {}, True, 32768),
        ("gpt-5.1-codex", {}, True, 32768),
    ],
)
def test_a_reply_is_called_greedy_only_if_it_was(server, model, options, sampled, limit):
    [reply] = ask(server.url, model=model, **options)
    assert (reply.sampled, reply.sent["max_tokens"]) == (sampled, limit)


def test_gemini_3_keeps_its_own_temperature_unless_one_is_chosen(server):
    ask(server.url, model="gemini-3.1-pro-preview")
    [chosen] = ask(server.url, model="gemini-3.1-pro-preview", temperature=0.7)
    assert [request.body.get("temperature") for request in server.requests] == [None, 0.7]
    assert chosen.sent["temperature"] == 0.7


def test_openrouter_applies_only_the_fields_that_it_lists(server):
    server.listing = [
        {"id": "anthropic/claude-opus-5", "supported_parameters": ["max_tokens"]},
        {"id": "openai/gpt-4o", "supported_parameters": ["max_tokens", "temperature"]},
    ]
    names = ("anthropic/claude-opus-5", "anthropic/claude-opus-5:nitro", "openai/gpt-4o")
    assert [ask(server.url, model=name)[0].sampled for name in names] == [True, True, False]


def test_a_higher_limit_does_not_keep_the_short_samples_of_an_ignored_temperature(server):
    for limit in (100, 200):
        ask(server.url, model="deepseek-flash", max_tokens=limit)
    assert len(server.requests) == 2


def test_a_stored_reply_is_kept_and_loses_its_false_label(server):
    store(server, "deepseek-flash", {"max_tokens": 32768, "temperature": 0}, max_tokens=32768)
    [reply] = ask(server.url, model="deepseek-flash")
    assert (reply.text, reply.sampled, server.requests) == ("stored", True, [])


def test_replies_stored_under_a_default_that_has_come_down_are_not_bought_again(server):
    store(server, "gpt-5.1", {"max_tokens": 32768}, max_tokens=32768)
    [reply] = ask(server.url, model="gpt-5.1")
    assert (reply.text, reply.sampled, server.requests) == ("stored", True, [])
    assert not ask(server.url, model="gpt-5.1", max_tokens=4000)[0].sampled


@pytest.mark.parametrize(("name", "sampled"), [("gpt-4o", False), ("qwen2.5", True)])
def test_a_stock_backend_that_raises_the_temperature_is_found_out(
    server, data, monkeypatch, name, sampled
):
    monkeypatch.setenv("OPENAI_API_KEY", "for-this-server")
    model = {"model": name, "base_url": f"{server.url}/chat/completions"}
    results = evaluate(model, OTHER, data, "openai-chat-completions", apply_chat_template=True)
    assert server.requests[0].body["temperature"] == int(sampled)
    assert provenance(results, OTHER)["caveat"] == ("sampled replies" if sampled else None)
    assert docs(results, OTHER)[0]["attempts"][0]["reply"]["sent"]["temperature"] == int(sampled)


def test_two_seeds_share_no_draw_and_each_keeps_its_replies(server, data):
    for seed in (1, 2, 1):
        model = solver(server, inference_temperature=0.7, inference_seed=seed)
        evaluate(model, TASK, data | {"repeats": 8}, limit=1)
    assert len({json.dumps(request.body) for request in server.requests}) == 16
    assert len(server.requests) == 16
    assert all(0 <= request.body["seed"] < 2**31 for request in server.requests)
