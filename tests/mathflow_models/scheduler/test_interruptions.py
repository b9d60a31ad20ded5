"""Whatever stops a run, the next one repeats only the calls that were in flight."""

import json
import resource
import signal
import subprocess
import sys
import threading
from collections import Counter
from pathlib import Path
from random import Random

import pytest

from mathflow_models.support.hashing import digest
from tests.support.datasets import flowverse_record, vamps_record, write_flowverse, write_vamps
from tests.support.judging import GOLD, UNDECIDED, is_check, verdict, with_judge
from tests.support.running import evaluate, judged, pairs, pipeline, scores, solver
from tests.support.server import Raw, failure
from tests.support.vamps import final, tool

AT_ONCE = 3


def coin(request):
    return int(digest(request.messages), 16) % 2


def answer(request):
    if request.model == "eyes":
        return f"Shade {request.shades}"
    if "<<TOOL>>" in request.text:
        return tool("y=x^2-4") if request.turn == 0 else final(str(2 + coin(request)))
    return UNDECIDED


SCRIPT = with_judge(answer, lambda request: verdict("correct" if coin(request) else "wrong"))


def set_up(server, folder, task):
    models = pipeline(server, perception_concurrency=AT_ONCE, inference_concurrency=AT_ONCE)
    if "vamps" in task:
        return models, {
            "vamps_data": write_vamps(folder, [vamps_record(f"q{n}") for n in range(12)])
        }
    records = [flowverse_record(n, answer=GOLD) for n in range(1, 13)]
    data = {"flowverse_data": write_flowverse(folder, records), "cot_steps": "none"}
    return models, data | judged(server, judge_concurrency=AT_ONCE)


def start(models, task, metadata, **options):
    command = [Path(sys.executable).with_name("mathflow"), "run", "--model", "mathflow"]
    command += ["--model_args", pairs(models), "--tasks", task, "--metadata"]
    command += [f"{name}={value}" for name, value in metadata.items()]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options)


def calls(server):
    return Counter(json.dumps(r.body) for r in server.requests if not is_check(r))


@pytest.mark.parametrize(
    ("task", "is_stage"),
    [
        pytest.param("flowverse_vision_centric", lambda r: r.model == "eyes", id="perception"),
        pytest.param("flowverse_vision_centric", lambda r: r.model == "solver", id="inference"),
        pytest.param("flowverse_vision_centric", lambda r: r.model == "judge", id="judging"),
        pytest.param("vamps_tool_konkour_en", lambda r: r.turn == 1, id="tool loop"),
    ],
)
def test_sigkill(server, tmp_path, monkeypatch, task, is_stage):
    models, metadata = set_up(server, tmp_path / "data", task)

    def kill_midway(request):
        if sum(map(is_stage, server.requests)) >= 9:
            process.kill()
        return SCRIPT(request)

    server.script = kill_midway
    process = start(models, task, metadata)
    errors = process.communicate()[1]
    assert process.returncode == -signal.SIGKILL, errors
    server.script = SCRIPT
    resumed = scores(evaluate(dict(models), task, metadata), task)
    made = calls(server)

    server.requests.clear()
    monkeypatch.setenv("MATHFLOW_CACHE", str(tmp_path / "another"))
    assert resumed == scores(evaluate(dict(models), task, metadata), task)
    assert 0 < resumed["acc"] < 1
    assert made.keys() == calls(server).keys()
    repeated = Counter(json.loads(call)["model"] for call in made if made[call] > 1)
    assert max(repeated.values()) <= AT_ONCE


def test_ctrl_c_does_not_wait_for_a_slow_server(server, tmp_path):
    asked, released = threading.Event(), threading.Event()
    server.script = lambda request: asked.set() or str(released.wait(600))
    process = start(solver(server), "flowverse", {"flowverse_data": write_flowverse(tmp_path)})
    try:
        assert asked.wait(300)
        process.send_signal(signal.SIGINT)
        errors = process.communicate(timeout=120)[1].decode()
    finally:
        released.set()
        process.kill()
    assert process.returncode == 130
    assert "resume" in errors and "Traceback" not in errors


def test_a_server_that_fails_a_fifth_of_its_calls_changes_no_score(
    server, tmp_path, monkeypatch, no_backoff
):
    models, metadata = set_up(server, tmp_path / "data", "flowverse")
    models |= {"perception_timeout": 2, "inference_timeout": 2, "inference_concurrency": 16}
    models |= {"perception_concurrency": 16}
    metadata |= {"judge_timeout": 2, "judge_concurrency": 16}
    server.script = SCRIPT
    expected = scores(evaluate(dict(models), "flowverse", metadata), "flowverse")

    faults = [failure(429, Retry_After="0"), failure(500), Raw(None), Raw(200, '{"cho'), "hang"]
    tries, served, over = Counter(), Counter(), threading.Event()

    def unreliable(request):
        tries[key := digest(request.body["messages"])] += 1
        rng = Random(f"{key}/{tries[key]}")
        if rng.random() >= 0.2:
            return SCRIPT(request)
        served[kind := rng.randrange(len(faults))] += 1
        return str(over.wait(60)) if faults[kind] == "hang" else faults[kind]

    server.script = unreliable
    monkeypatch.setenv("MATHFLOW_CACHE", str(tmp_path / "another"))
    try:
        assert scores(evaluate(dict(models), "flowverse", metadata), "flowverse") == expected
    finally:
        over.set()
    assert len(served) == len(faults)
    assert expected["unscored"] == 0 < expected["acc"]


def test_a_disk_that_fills_up_stops_the_run_and_loses_nothing(server, tmp_path):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    server.script = lambda request: "So. " * 5000 + "Answer: 42"
    models = solver(server, inference_concurrency=1)
    metadata = {"flowverse_data": write_flowverse(tmp_path)}
    process = start(models, "flowverse", metadata, preexec_fn=small_disk)
    errors = process.communicate()[1].decode()
    assert process.returncode == 1
    assert "Free some space" in errors and "Traceback" not in errors
    assert 2 < len(server.requests) < 30
    assert scores(evaluate(models, "flowverse", metadata), "flowverse")["acc"] == 1
    assert len(server.requests) == 30 + 1
