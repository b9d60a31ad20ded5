"""Plots are drawn in a bounded pool of processes, while other jobs go on."""

import threading

import pytest

from mathflow_models.cache.store import ReplyCache
from mathflow_models.chat import Message
from mathflow_models.errors import UserError
from mathflow_models.plotting import plot, workers
from mathflow_models.scheduler import event_loop
from mathflow_models.scheduler.event_loop import run
from mathflow_models.scheduler.planning import aside
from tests.support.asking import role_at

PARABOLA = {"expressions": ["y=x^2-4"], "label_zeros": True}


@pytest.mark.parametrize("arguments", [PARABOLA, {"expressions": ["y=\ud800\n۲"]}])
def test_a_child_gives_the_same_result(arguments):
    assert workers.plot_apart(arguments) == plot(arguments)


def test_a_child_that_dies_is_never_taken_for_a_faulty_expression(monkeypatch):
    refused = workers.plot_apart({})
    child = workers._idle[-1]
    child.kill()
    child.wait()
    monkeypatch.setattr(child, "poll", lambda: None)  # As if it died while drawing.
    with pytest.raises(UserError, match="draws plots ended.*same command again"):
        workers.plot_apart({})
    assert workers.plot_apart({}) == refused


def test_a_child_ends_with_its_input():
    workers.plot_apart({})
    with workers._idle[-1] as child:
        child.stdin.close()
        assert child.wait(30) == 0
    assert workers.plot_apart({}) == plot({})


def test_errands_share_a_bounded_pool_and_hold_up_no_call(server, monkeypatch):
    monkeypatch.setattr(event_loop, "_cores", lambda: 3)
    answered, together, threads = threading.Event(), threading.Barrier(3), []
    role, server.script = role_at(server.url), lambda _: "Hello."

    def work():
        threads.append(threading.get_ident())
        together.wait(30)
        return answered.wait(30)

    def asking():
        [reply] = yield [role.call([Message.of("user", "Hi.")], role.decoding(None))]
        answered.set()
        return reply.text

    with ReplyCache() as cache:
        assert run([*(aside(work) for _ in range(9)), asking()], cache) == [*[True] * 9, "Hello."]
    assert (len(threads), len(set(threads))) == (9, 3)
