"""A job's own work is done in a bounded pool of threads, while other jobs go on."""

import threading

from mathflow_models.cache import ReplyCache
from mathflow_models.chat import Message
from mathflow_models.context import RunContext
from mathflow_models.scheduler import event_loop, in_background, run
from tests.support.asking import role_at


def test_it_shares_a_bounded_pool_and_holds_up_no_call(server, monkeypatch):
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

    jobs = [*(in_background(work) for _ in range(9)), asking()]
    with ReplyCache() as cache:
        assert run(jobs, cache, RunContext.of(max_cost=None)) == [*[True] * 9, "Hello."]
    assert (len(threads), len(set(threads))) == (9, 3)
