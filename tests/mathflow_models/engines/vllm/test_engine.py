"""The `vllm:` engine against a stand-in for `vllm serve`. vLLM itself is not run."""

import json
import subprocess
import sys
import time
from itertools import groupby, pairwise

import pytest

from mathflow_models.chat import Decoding, Message, Reply, Request
from mathflow_models.engines import EnginePool
from mathflow_models.engines.format1 import amend
from mathflow_models.engines.vllm import engine as vllm_server
from mathflow_models.engines.vllm.server_log import explain_failure
from mathflow_models.errors import UserError
from tests.support.datasets import flowverse_record, write, write_flowverse
from tests.support.paths import ROOT
from tests.support.running import evaluate, scores
from tests.support.tiny_models import real_template

pytestmark = pytest.mark.usefixtures("no_backoff")


@pytest.fixture
def events(tmp_path, monkeypatch):
    script = f'#!/bin/sh\ncd "{ROOT}" && exec "{sys.executable}" -m tests.support.fake_vllm "$@"\n'
    (program := write(tmp_path / "bin/vllm", script)).chmod(0o755)
    monkeypatch.setattr(vllm_server, "_program", lambda: str(program))
    monkeypatch.setenv("EVENTS", str(log := write(tmp_path / "events", "")))
    return lambda kind=None: [
        line
        for line in map(json.loads, log.read_text().splitlines())
        if kind in (None, line["event"])
    ]


@pytest.fixture
def model(tmp_path):
    def folder(name, sees=True):
        config = {"name": name} | ({"vision_config": {}} if sees else {})
        return f"vllm:{write(tmp_path / name / 'config.json', config).parent}"

    return folder


@pytest.fixture
def thinker(tmp_path):
    def engine(template, family="qwen3_5", plain=("<think>", "</think>"), special=(), **options):
        config = {"model_type": family, "text_config": {"max_position_embeddings": 262144}}
        write(tmp_path / "m/config.json", config | {"vision_config": {}})
        write(tmp_path / "m/chat_template.jinja", real_template(template))
        tokens = [{"content": t, "special": t in special} for t in (*plain, *special)]
        write(tmp_path / "m/tokenizer.json", {"added_tokens": tokens})
        return pool.role("inference", f"vllm:{tmp_path / 'm'}", options).engine

    pool = EnginePool()
    yield engine
    pool.close()


def ask(**decoding):
    return Request((Message.of("user", "Find x."),), Decoding(**decoding))


@pytest.fixture
def data(tmp_path):
    records = [flowverse_record(n) for n in (1, 2)]
    return {"flowverse_data": write_flowverse(tmp_path / "data", records), "cot_steps": "none"}


def test_two_models_take_turns_on_one_gpu_and_a_second_run_starts_none(events, model, data):
    arguments = {"perception": model("eyes"), "inference": model("solver", sees=False)}
    for _ in range(2):
        assert scores(evaluate(dict(arguments), "flowverse", data), "flowverse")["acc"] == 1
    assert [key for key, _ in groupby((e["model"], e["event"]) for e in events())] == [
        (name, event) for name in ("eyes", "solver") for event in ("start", "request", "stop")
    ]
    assert events("request")[0]["body"]["messages"][0]["content"][0]["type"] == "image_url"


def test_models_on_their_own_gpus_stay_loaded_together(events, model, data):
    arguments = {"perception": model("eyes"), "inference": model("solver"), "keep_loaded": True}
    evaluate(arguments | {"perception_gpus": 0, "inference_gpus": "1|2"}, "flowverse", data)
    assert {e["model"]: e["gpus"] for e in events("start")} == {"eyes": "0", "solver": "1,2"}
    assert [e["event"] for e in events()][-2:] == ["stop", "stop"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, "--generation-config vllm --enable-prefix-caching"),
        ({}, "--max-model-len auto"),
        ({"max_length": 9000}, "--max-model-len 9000"),
        ({"tensor_parallel_size": 4, "ray": True}, "--distributed-executor-backend ray"),
        ({"data_parallel_size": 2, "ray": True}, "-size 2 --data-parallel-backend ray"),
        ({"max_pixels": 99}, '--mm-processor-kwargs {"max_pixels": 99}'),
        ({"server_args": {"enable_prefix_caching": False}}, "--no-enable-prefix-caching"),
        ({"server_args": {"--limit-mm-per-prompt": {"image": 9}}}, 'per-prompt {"image": 9}'),
    ],
)
def test_options_become_flags(model, options, words):
    engine = EnginePool().role("inference", model("m"), options).engine
    assert words in " ".join(engine.arguments(1))


def test_only_what_changes_replies_is_in_the_cache_key(model):
    def identity(**options):
        return EnginePool().role("inference", model("m"), options).engine.identity

    assert identity() == identity(tensor_parallel_size=2, gpus="1|2", concurrency=9, stream=True)
    assert identity() != identity(server_args={"quantization": "fp8"})


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("too-big", "first error is:\ntorch.OutOfMemoryError.*tensor_parallel_size"),
        ("crashes", "EngineDead"),
    ],
)
def test_a_failed_server_stops_the_run_with_its_log(events, model, data, name, cause):
    with pytest.raises(UserError, match=f"(?s)Its log.*{cause}"):
        evaluate({"inference": model(name)}, "flowverse", data)
    assert len(events("start")) == 1


def test_a_text_model_is_refused_images_before_it_starts(events, model, data):
    with pytest.raises(UserError, match="text-only"):
        evaluate({"inference": model("blind", sees=False)}, "flowverse", data)
    assert not events()


def test_the_server_ends_when_the_run_is_killed(events, model):
    code = (
        "import os; from mathflow_models.engines.pool import EnginePool\n"
        "from mathflow_models.engines.vllm import engine as vllm_server\n"
        f"vllm_server._program = lambda: {vllm_server._program()!r}\n"
        f"engine = EnginePool().role('inference', {model('m')!r}, {{}}).engine\n"
        "engine.generate([]); os.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == -9
    deadline = time.monotonic() + 60
    while not events("stop") and time.monotonic() < deadline:
        time.sleep(0.05)
    assert [event["event"] for event in events()] == ["start", "stop"]


ON, OFF = ({"chat_template_kwargs": {"enable_thinking": on}} for on in (True, False))
GEMMA = {"family": "gemma4", "plain": (), "special": ("<|channel>", "<channel|>")}
MISTRAL = {"family": "mistral3", "plain": (), "special": ("[THINK]", "[/THINK]")}
OLMO = {"family": "olmo3", "plain": ()}


@pytest.mark.parametrize(
    ("template", "options", "parser"),
    [
        ("qwen3_5_think", {}, "qwen3"),
        ("qwen3_5_think", OFF, None),
        ("qwen3_5_think", {"server_args": {"reasoning_parser": "mine"}}, "mine"),
        ("qwen3_5_think", {"server_args": {"reasoning_parser": None}}, None),
        ("qwen3_5_think", {"server_args": {"chat_template": "{{ messages }}"}}, None),
        ("qwen3_5_nothink", {}, None),
        ("qwen3_5_nothink", ON, "qwen3"),
        ("qwen3_vl", {}, None),
        ("qwen3", {}, None),
        ("qwen3_thinking_2507", OFF, "deepseek_r1"),
        ("qwen3_instruct_2507_v2", {}, None),
        ("deepseek_r1_distill", {"family": "qwen2"}, "deepseek_r1"),
        ("olmo3_think", OLMO, None),
        ("gemma4", GEMMA | ON, "gemma4"),
        ("mistral_large_4", MISTRAL, "mistral"),
    ],
)
def test_the_reasoning_parser_follows_the_model(thinker, template, options, parser):
    words = thinker(template, **options).arguments(1)
    assert dict(pairwise(words)).get("--reasoning-parser") == parser


@pytest.mark.parametrize(
    ("said", "text", "finish"),
    [
        (["So the answer is 3", "length"], "", "length"),
        (["One.\n\nTwo.</think>5\n\nMore", "length"], "5", "stop"),
    ],
)
def test_a_thought_stays_apart_without_a_parser(events, thinker, monkeypatch, said, text, finish):
    monkeypatch.setenv("REPLY", json.dumps(said))
    [reply] = thinker("olmo3_think", **OLMO).generate([ask(stop=["\n\n"])])
    assert (reply.text, reply.finish_reason, reply.error) == (text, finish, None)
    assert "stop" not in events("request")[0]["body"]
    assert events("start")[0]["private"] == "1"


@pytest.mark.parametrize(
    ("stream", "limit", "streamed"), [(True, 99, True), (False, 32768, False), (None, 32768, True)]
)
def test_replies_are_streamed_on_request_or_when_long(events, thinker, stream, limit, streamed):
    [reply] = thinker("qwen3_vl", stream=stream).generate([ask(max_tokens=limit)])
    assert (reply.text, reply.usage.completion_tokens) == ("Answer: 42", 7)
    assert events("request")[0]["body"].get("stream", False) == streamed


def test_special_tags_are_asked_for_where_no_parser_reads_them(events, thinker):
    thinker("gemma4", **GEMMA).generate([ask(stop=["END"])])
    body = events("request")[0]["body"]
    assert (body["skip_special_tokens"], body["stop"]) == (False, ["END"])


def test_a_limit_that_the_server_lowered_is_announced(events, thinker, monkeypatch, caplog):
    monkeypatch.setenv("REPLY", json.dumps(["So far", "length", 7]))
    engine = thinker("qwen3_vl")
    assert engine.generate([ask(max_tokens=7)])[0].truncated
    assert "end of its context" not in caplog.text
    assert engine.generate([ask(max_tokens=8)] * 2)[0].truncated
    assert caplog.text.count("end of its context") == 1


def test_a_thinker_gets_a_longer_limit_and_its_old_replies_are_repaired(thinker):
    cut_off = Reply(text="So 3", finish_reason="length")
    assert thinker("qwen3_5_think").default_max_tokens == 32768
    assert thinker("qwen3_5_think", max_length=20000).default_max_tokens == 10000
    assert amend(thinker("qwen3_5_think"), ask(), cut_off).settled().text == ""
    parted = thinker("qwen3_5_think", server_args={"reasoning-parser": "qwen3"})
    assert amend(parted, ask(), cut_off) == cut_off
    assert amend(thinker("gemma4", **GEMMA, **ON), ask(), Reply(text="Maybe 35")) is None


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        ({"adapter": "me/lora"}, "inference_adapter.*Merge it"),
        ({"server_args": {"lora_modules": ["mine=me/lora"]}}, "Merge it"),
        ({"server_args": {"lora_modules": ["mine=/mathflow/lora"]}}, "Merge it"),
        ({"server_args": {"max_model_len": "64KB"}}, "65536 or 64K, or auto"),
        ({"processor": "me/base"}, "inference_processor.*Copy its files"),
        ({"max_pixels": 9999, "family": "glm4v"}, "image_max_side"),
    ],
)
def test_what_vllm_would_ignore_is_refused(events, thinker, options, remedy):
    with pytest.raises(UserError, match=remedy):
        thinker("qwen3_vl", **options).check(images=True)


@pytest.mark.parametrize(
    ("length", "limit"),
    [("auto", 32768), (-1, 32768), ("64K", 32768), ("25.6k", 12800), ("20000", 10000)],
)
def test_a_thinker_keeps_its_limit_however_the_context_is_written(thinker, length, limit):
    engine = thinker("qwen3_5_think", server_args={"max-model-len": length})
    assert engine.default_max_tokens == limit


@pytest.mark.parametrize(
    ("options", "fails"), [({}, True), ({"server_args": {"max_model_len": "9k"}}, False)]
)
def test_a_reply_cut_by_the_gpus_memory_is_no_answer(events, thinker, monkeypatch, options, fails):
    monkeypatch.setenv("CONTEXT", "9000")
    monkeypatch.setenv("REPLY", json.dumps(["So far", "length", 8000]))
    engine = thinker("qwen3_vl", **options)
    [reply] = engine.generate([ask(max_tokens=16000)])
    assert ("only 9,000 tokens" in (reply.error or "")) == fails
    [at_its_own_limit] = engine.generate([ask(max_tokens=8000)])
    assert at_its_own_limit.truncated and not at_its_own_limit.error


@pytest.mark.parametrize("spelling", ["mathflow=PATH", '{"name": "mathflow", "path": "PATH"}'])
def test_an_adapter_under_our_name_is_known_by_its_weights(model, tmp_path, spelling):
    def identity(weights):
        write(tmp_path / "lora/adapter_config.json", "{}")
        folder = write(tmp_path / "lora/adapter_model.safetensors", weights).parent
        options = {"server_args": {"lora_modules": [spelling.replace("PATH", str(folder))]}}
        return EnginePool().role("inference", model("m"), options).engine.identity

    assert identity("old") != identity("new")


def test_a_warning_with_a_traceback_is_not_taken_for_the_cause():
    log = (
        "(APIServer pid=6) WARNING 01-31 10:00:00 [a.py:1] ImportError: out of memory in extras\n"
        "\x1b[0;36m(APIServer pid=6)\x1b[0;0m pydantic_core.ValidationError: 1 validation error\n"
        "(APIServer pid=6)   Value error, (9) is greater than the derived max_model_len (8)\n"
        "one\ntwo\nthree\n"
    )
    cause = explain_failure(log).partition("first error is:\n")[2]
    assert cause.startswith("pydantic_core") and "Lower <role>_max_length" in cause
