"""Whatever becomes of an attempt, the ledger has at least what it was billed, and the cap holds."""

import random
import socket
import threading
from contextlib import suppress

import pytest

from mathflow_models.cache import ReplyCache
from mathflow_models.chat import Decoding, Message
from mathflow_models.context import RunContext
from mathflow_models.errors import UserError
from mathflow_models.scheduler import run
from tests.support import billing
from tests.support.asking import ask, role_at
from tests.support.server import failure

pytestmark = pytest.mark.usefixtures("no_backoff")

# A reply at its limit costs $0.10 live, and its prompt under a cent.
OPTIONS = {"max_tokens": 100, "endpoint_id": "shop", **billing.PRICES}
ROUNDING = 1e-9


@pytest.fixture
def server(monkeypatch):
    for name in ("api_batches.FIRST_POLL", "event_loop._POLL_SECONDS"):
        monkeypatch.setattr(f"mathflow_models.scheduler.{name}", 0.002)
    monkeypatch.setattr("mathflow_models.engines.openai.rate_limit._FIRST_GAP", 0.002)
    monkeypatch.setattr("mathflow_models.scheduler.api_batches.GRACE_SECONDS", 0)
    monkeypatch.setattr("mathflow_models.engines.openai.rate_limit._STEP_SECONDS", 0.002)
    monkeypatch.setattr("mathflow_models.engines.openai.retries._QUOTA_SECONDS_PER_RETRY", 0.02)
    with billing.BillingServer() as running:
        yield running


def spending(url, texts, cap=None, **options):
    """The dollars that a command reports, and their estimated part, even if it has to stop."""
    context = RunContext.of(max_cost=cap)
    with suppress(UserError):
        ask(url, texts, context=context, **OPTIONS | options)
    cost = context.ledger.bill.as_json()
    return cost["spent"], cost["estimated"]["spent"]


def mix_faults(server, chance):
    """Give the server a random few of its faults, at a random rate."""
    rate = chance.choice([0.2, 0.5, 0.9])
    live = chance.sample(list(billing.OUTCOMES), chance.randint(1, 6))
    lines = chance.sample(list(billing.IN_BATCHES), chance.randint(1, 4))

    def sometimes(faults, otherwise, often=rate):
        return chance.choice(faults) if chance.random() < often else otherwise

    def fate(batch, requests):
        end = sometimes(["expired", "cancelled"], "completed", rate / 2)
        return end, len(requests) if end == "completed" else chance.randint(0, len(requests))

    server.outcome = lambda request, batched: sometimes(lines if batched else live, "answer")
    server.length = lambda limit: chance.choice([limit, chance.randint(1, limit)])
    server.fate = fate
    server.spoil = lambda line: sometimes([line[: len(line) // 2], ""], line, rate / 4)
    server.on_create = lambda batch: sometimes([failure(504)], None)
    server.refuse = lambda route: sometimes([failure(502), failure(404)], None, rate / 10)


@pytest.mark.parametrize("seed", range(40))
def test_any_mix_of_faults_is_reported_in_full_and_keeps_to_the_cap(server, seed):
    chance = random.Random(seed)
    cap = chance.choice([None, 0.25, 0.5, 1.5])
    options = {"batch_api": seed % 2 == 1, "concurrency": chance.choice([1, 4]), "max_retries": 2}
    mix_faults(server, chance)
    # The second command resumes the first, and collects any batch that it left open.
    reported = 0.0
    for commands in (1, 2):
        before = server.billed
        spent, estimated = spending(server.url, map(str, range(10)), cap, **options)
        reported += spent
        assert reported >= server.billed - ROUNDING
        assert spent - estimated <= server.billed + ROUNDING, "what is not an estimate was billed"
        if cap:
            assert server.billed <= commands * cap + ROUNDING
            assert max(spent, server.billed - before) <= cap + ROUNDING


def third_request_meets(server, name):
    """In a batch, that is a line, since the first request goes ahead live."""
    turns = iter(["answer", "answer", name])
    server.outcome = lambda request, batched: next(turns, "answer")


def ways(in_batches, only_live=()):
    live = [(name, False) for name in (*in_batches, *only_live)]
    return pytest.mark.parametrize(("name", "batched"), live + [(n, True) for n in in_batches])


@ways(billing.COUNTED | billing.FREE, billing.COUNTED_LIVE)
def test_an_attempt_with_token_counts_or_a_refusal_is_reported_exactly(server, name, batched):
    third_request_meets(server, name)
    found = spending(server.url, "abc", batch_api=batched, concurrency=1)
    assert found == pytest.approx((server.billed, 0))


@ways(billing.UNCOUNTED, billing.UNCOUNTED_LIVE)
def test_any_other_attempt_is_charged_its_reservation_once(server, name, batched):
    third_request_meets(server, name)
    spent, estimated = spending(server.url, "abc", batch_api=batched, concurrency=1)
    share = 0.5 if batched else 1
    assert 0.1 * share < estimated < 0.11 * share
    assert spent - estimated == pytest.approx(server.billed - 0.0505 * share)


@pytest.mark.parametrize(
    ("name", "batched"), [("torn stream", False), ("zeros", False), ("gave up", True)]
)
def test_a_fault_of_every_request_stops_at_the_cap(server, name, batched):
    server.outcome = lambda request, in_batch: name if in_batch == batched else "answer"
    server.length = lambda limit: limit
    spent, _ = spending(server.url, map(str, range(40)), 0.5, batch_api=batched)
    assert 0.35 < server.billed <= spent + ROUNDING and spent <= 0.5


@pytest.mark.parametrize("lost", ["Answer: 5", "Oops"])
def test_a_line_that_an_expired_batch_ran_and_left_out_is_charged(server, lost):
    third_request_meets(server, "500 with usage")
    server.fate = lambda batch, lines: ("expired", len(lines))
    server.spoil = lambda line: "" if lost in line and len(server.batches) == 1 else line
    assert spending(server.url, "abc", batch_api=True)[1] == pytest.approx(0.1061 / 2)


def test_further_choices_are_reserved_for(server):
    server.outcome = lambda request, batched: "zeros"
    spent, _ = spending(server.url, "a", decoding=Decoding(extra={"n": 3}))
    assert spent == pytest.approx(0.3061)


def test_two_failures_with_usage_before_each_reply_triple_the_cost(server):
    turns = iter(["gave up", "gave up", "answer"] * 4)
    server.outcome = lambda request, batched: next(turns)
    assert spending(server.url, "abcd", concurrency=1) == pytest.approx((12 * 0.0505, 0))


def test_a_probe_is_paid_for_and_needs_room_under_the_cap(server):
    server.outcome = lambda request, batched: "answer" if "OK" in request.text else "bad request"
    assert spending(server.url, "ab", concurrency=1) == pytest.approx((0.0507, 0))
    # Enough for a call, whose prompt is shorter than the probe's.
    assert spending(server.url, "ab", 0.1063, concurrency=1) == (0, 0)
    assert server.billed == pytest.approx(0.0507)


def test_a_call_that_times_out_is_charged_and_one_that_cannot_connect_is_not(server):
    over = threading.Event()
    server.script = lambda request: str(over.wait(60))
    spent, estimated = spending(server.url, "a", timeout=0.2, max_retries=0)
    over.set()
    assert spent == estimated == pytest.approx(2 * 0.1065, abs=0.001), "the call and a probe"
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert spending(f"http://127.0.0.1:{closed.getsockname()[1]}/v1", "a") == (0, 0)


def test_an_interrupted_call_is_charged(server):
    arrived, over = threading.Event(), threading.Event()
    role = role_at(server.url, **OPTIONS)

    def script(request):
        if request.text == "slow":
            arrived.set()
            return str(over.wait(60))
        arrived.wait(60)
        return "5"

    def job(text):
        yield [role.call([Message.of("user", text)], role.decoding())]
        raise KeyboardInterrupt

    server.script = script
    context = RunContext.of(max_cost=None)
    with ReplyCache() as cache, pytest.raises(KeyboardInterrupt):
        run(map(job, ["slow", "quick"]), cache, context)
    cost = context.ledger.bill.as_json()
    over.set()
    assert cost["estimated"]["spent"] == pytest.approx(0.1065)
    assert cost["spent"] == pytest.approx(0.1065 + 0.0081)


def test_a_batch_that_is_left_open_is_charged(server):
    server.refuse = lambda route: route.endswith("batch_0") and failure(404)
    _, estimated = spending(server.url, "abc", batch_api=True)
    assert estimated == pytest.approx(0.1061)
