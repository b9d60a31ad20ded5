"""Real processes on one cache."""

import json
import signal
import subprocess
import sys
import threading
from collections import Counter
from contextlib import ExitStack

import pytest

from tests.support.asking import ask, texts_of
from tests.support.paths import ROOT
from tests.support.server import failure

PROGRAM = """
import json, sys
from tests.support.asking import ask, texts_of
print(json.dumps(texts_of(ask(sys.argv[1], sys.argv[2], concurrency=4))))
"""
TEXTS = "abcdefghijklmnopqrst"


@pytest.fixture
def start(server):
    def started(texts):
        command = [sys.executable, "-c", PROGRAM, server.url, texts]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = subprocess.Popen(command, cwd=ROOT, text=True, **pipes)
        stack.enter_context(process)
        stack.callback(process.kill)
        return process

    with ExitStack() as stack:
        yield started


def test_two_runs_pay_for_each_call_once(server, start):
    both_at_work = threading.Event()

    def script(request):
        # Neither run has more than four calls in flight.
        if len(server.requests) >= 8:
            both_at_work.set()
        return f"{request.text} {both_at_work.wait(120)}"

    server.script = script
    outputs = [process.communicate() for process in [start(TEXTS), start(TEXTS)]]
    assert [json.loads(out) for out, _ in outputs] == [[f"{text} True" for text in TEXTS]] * 2
    assert sorted(request.text for request in server.requests) == list(TEXTS)
    assert any("We share them" in errors for _, errors in outputs)


@pytest.mark.parametrize("fate", ["killed", "its call fails"])
def test_a_run_takes_over_the_calls_that_another_did_not_finish(server, start, monkeypatch, fate):
    claimed, waiting = threading.Event(), threading.Event()

    def script(request):
        if claimed.is_set():
            return "ours"
        claimed.set()
        waiting.wait(120)
        if fate == "killed":
            other.kill()
            other.wait()
        return failure(400)

    # Otherwise the claim would lapse with time, even if the death went unnoticed.
    monkeypatch.setattr("mathflow_models.cache.leases.SILENT_SECONDS", float("inf"))
    monkeypatch.setattr(
        "mathflow_models.scheduler.progress.Progress.shared", lambda _: waiting.set()
    )
    server.script = script
    other = start("a")
    assert claimed.wait(120)
    assert texts_of(ask(server.url, "ab")) == ["ours", "ours"]
    assert waiting.is_set()
    assert Counter(request.text for request in server.requests) == {"a": 2, "b": 1}


def test_ctrl_c_skips_the_wait_after_a_fatal_error(server, start):
    together, over = threading.Barrier(2, timeout=120), threading.Event()

    def script(request):
        together.wait()
        return failure(402) if request.text == "a" else str(over.wait(600))

    server.script = script
    process = start("ab")
    try:
        assert any("Ctrl-C gives them up" in line for line in process.stderr)
        process.send_signal(signal.SIGINT)
        assert "Add credit" in process.stderr.read()
    finally:
        over.set()
