"""The `vllm:` engine against a stand-in for `vllm serve`. vLLM itself is not run."""

import json
import subprocess
import sys
import time
from itertools import groupby
from pathlib import Path

import pytest

from mathflow_models.engines import EnginePool, vllm_server
from mathflow_models.errors import UserError
from tests.support.datasets import flowverse_record, write, write_flowverse
from tests.support.running import evaluate, scores

pytestmark = pytest.mark.usefixtures("no_backoff")
ROOT = Path(__file__).parents[2]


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

    assert identity() == identity(tensor_parallel_size=2, gpus="1|2", concurrency=9)
    assert identity() != identity(server_args={"quantization": "fp8"})


@pytest.mark.parametrize(
    ("name", "cause"), [("too-big", "out of memory"), ("crashes", "EngineDead")]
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
        "import os; from mathflow_models.engines import EnginePool, vllm_server\n"
        f"vllm_server._program = lambda: {vllm_server._program()!r}\n"
        f"engine = EnginePool().role('inference', {model('m')!r}, {{}}).engine\n"
        "engine.generate([]); os.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == -9
    deadline = time.monotonic() + 60
    while not events("stop") and time.monotonic() < deadline:
        time.sleep(0.05)
    assert [event["event"] for event in events()] == ["start", "stop"]
