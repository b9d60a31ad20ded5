"""No call is paid for twice: not after a higher limit, an upgrade, a fatal error or a deletion."""

import shutil
import threading

import pytest

from mathflow_models.cache import ReplyCache
from mathflow_models.chat import Decoding
from mathflow_models.errors import UserError
from mathflow_models.images import Image
from tests.support.asking import ask, texts_of, write_old_cache
from tests.support.server import completion, failure

pytestmark = pytest.mark.usefixtures("no_backoff")

TEXTS = ["long", *map(str, range(19))]


def limit_of(request):
    return request.body.get("max_tokens") or request.body["max_completion_tokens"]


def long_needs(tokens):
    def script(request):
        if request.text == "long" and limit_of(request) < tokens:
            return completion("So far", "length", limit_of(request))
        return f"under {limit_of(request)}"

    return script


def paid(server, *arguments, **options):
    """The texts that this run sent, and its replies."""
    server.requests.clear()
    replies = ask(server.url, *arguments, **options)
    return sorted(request.text for request in server.requests), replies


def test_a_higher_limit_pays_only_for_what_was_cut_off(server):
    server.script = long_needs(300)
    ask(server.url, TEXTS, max_tokens=111)
    assert paid(server, TEXTS, max_tokens=222)[0] == ["long"]
    asked, replies = paid(server, TEXTS, max_tokens=333)
    assert (asked, texts_of(replies)) == (["long"], ["under 333", *["under 111"] * 19])
    assert not any(reply.kept for reply in replies)
    assert paid(server, TEXTS, max_tokens=444)[0] == []
    assert paid(server, TEXTS, max_tokens=111)[1][0].truncated


@pytest.mark.parametrize("change", [{"max_tokens": 50}, {"max_tokens": 200, "top_k": 2}])
def test_a_lower_limit_or_any_other_change_is_a_new_call(server, change):
    ask(server.url, max_tokens=100)
    assert paid(server, **change)[0] == ["hi"]


@pytest.mark.parametrize(
    ("reply", "asked"),
    [
        (completion("So far", None, tokens=None), ["hi"]),
        (completion("So far", "stop", tokens=100), ["hi"]),
        (completion("All", None, tokens=20), []),
    ],
)
def test_a_reply_that_may_have_been_cut_off_is_not_kept(server, reply, asked):
    server.in_turn(reply)
    ask(server.url, max_tokens=100)
    assert paid(server, max_tokens=200)[0] == asked


@pytest.mark.parametrize("sampling", [{"temperature": 0.7}, {"model": "gpt-6-luna"}])
def test_finished_samples_are_kept_only_at_the_users_word(server, caplog, sampling):
    server.script = long_needs(200)
    ask(server.url, TEXTS, max_tokens=100, **sampling)
    asked, replies = paid(server, TEXTS, max_tokens=200, keep_finished=True, **sampling)
    assert (asked, [reply.kept for reply in replies]) == (["long"], [None, *[True] * 19])
    asked, replies = paid(server, TEXTS, max_tokens=200, **sampling)
    assert (len(asked), any(reply.kept for reply in replies)) == (19, False)
    assert "inference_keep_finished=true" in caplog.text


def test_a_default_limit_that_the_server_lowered_can_be_raised_too(server):
    too_large, script = failure(400, "max_tokens is too large"), long_needs(5000)
    server.script = lambda request: too_large if limit_of(request) > 7000 else script(request)
    assert ask(server.url, TEXTS, "gpt-oss-20b")[0].truncated
    assert paid(server, TEXTS, "gpt-oss-20b")[0] == []
    assert paid(server, TEXTS, "gpt-oss-20b", max_tokens=6000)[0] == ["long"]


@pytest.mark.parametrize(
    ("options", "limit"),
    [
        ({"model": "gpt-6-luna"}, 32768),
        ({"model": "deepseek-flash"}, 32768),
        ({"model": "deepseek-flash", "extra_body": {"thinking": {"type": "disabled"}}}, 4096),
        ({"model": "Qwen/Qwen2.5-VL-7B-Instruct"}, 4096),
        ({"reasoning_effort": "high"}, 32768),
        ({"model": "gpt-6-luna", "max_tokens": 4096}, 4096),
        ({"model": "gpt-6-luna", "decoding": Decoding(max_tokens=256)}, 256),
    ],
)
def test_a_reasoning_model_gets_a_higher_limit_unless_somebody_chose_one(server, options, limit):
    ask(server.url, **options)
    assert limit_of(server.requests[0]) == limit


def test_the_first_new_truncation_is_announced_before_the_run_ends(server, caplog):
    server.in_turn(completion("So far", "length"))
    ask(server.url, "ab")
    caplog.clear()
    server.in_turn(completion("So far", "length"), failure(401))
    with pytest.raises(UserError):
        ask(server.url, "abcd", concurrency=1)
    assert "3 of 3 replies so far were truncated, the last at 4096 tokens" in caplog.text


def test_an_old_cache_keeps_its_answers_and_forgets_its_failures(server):
    kept = {
        "answer": {"text": "5"},
        "tags": {"text": "<think>3?</think>5"},
        "no finish reason": {"text": "5", "finish_reason": None},
        "cut off": {"finish_reason": "length"},
    }
    failed = {
        "empty": {},
        "blocked": {"finish_reason": "content_filter: RECITATION"},
        "sensitive": {"text": "The ans", "finish_reason": "sensitive"},
        "broken": {"text": "The ans", "finish_reason": "network_error"},
        "only reasoning": {"reasoning": "5"},
        "tool call": {"finish_reason": "tool_calls"},
    }
    write_old_cache(server.url, kept | failed)
    asked, replies = paid(server, kept | failed)
    assert asked == sorted(failed)
    assert [reply.spoken for reply in replies] == ["5", "5", "5", "", *["Answer: 0"] * 6]
    assert not any(reply.sampled or reply.error for reply in replies)
    assert paid(server, kept | failed) == ([], replies)


@pytest.mark.parametrize("limit", [4096, 1500, 777])
def test_an_old_cache_is_spared_a_higher_limit_too(server, limit):
    cut_off = {"text": "So far", "finish_reason": "length", "usage": {"completion_tokens": limit}}
    write_old_cache(server.url, {"long": cut_off, "short": {"text": "5"}}, max_tokens=limit)
    assert paid(server, ["long", "short"], max_tokens=8000)[0] == ["long"]


@pytest.mark.parametrize(
    ("model", "thought", "sampled"), [("gpt-5", "", True), ("Qwen/Qwen3.5-9B", "Maybe 3", False)]
)
def test_the_new_default_limit_does_not_make_an_old_cache_pay(server, model, thought, sampled):
    old = {"long": {"text": thought, "finish_reason": "length"}, "short": {"text": "3?</think>5"}}
    write_old_cache(server.url, old, model)
    asked, (long, short) = paid(server, old, model)
    assert (asked, long.outcome, short.spoken) == ([], "cut_off_thought", "5")
    assert (short.sampled, short.sent["max_tokens"]) == (sampled, 4096)
    assert paid(server, old, model, max_tokens=32768, keep_finished=True)[0] == ["long"]


def test_calls_in_flight_at_a_fatal_error_are_awaited_and_stored(server, monkeypatch):
    together, warned = threading.Barrier(4, timeout=60), threading.Event()
    monkeypatch.setattr(
        "mathflow_models.scheduler.event_loop.logger.warning", lambda *_: warned.set()
    )

    def script(request):
        together.wait()
        return failure(402) if request.text == "a" else f"waited: {warned.wait(60)}"

    server.script = script
    with pytest.raises(UserError, match="credit"):
        ask(server.url, "abcdef", concurrency=4)
    assert len(server.requests) == 4
    server.in_turn("later")
    assert texts_of(ask(server.url, "abcde")) == ["later", *["waited: True"] * 3, "later"]


def test_a_fatal_error_does_not_wait_for_calls_that_are_only_queued(server):
    together = threading.Barrier(2, timeout=60)

    def script(request):
        together.wait()
        return failure(402) if request.text == "a" else failure(503, Retry_After="800")

    server.script = script
    with pytest.raises(UserError, match="credit"):
        ask(server.url, "ab")
    assert len(server.requests) == 2


def deleting(folder, at):
    return lambda request: (request.text == at and shutil.rmtree(folder)) or "fine"


def test_a_cache_deleted_mid_run_is_noticed_and_keeps_this_runs_replies(
    server, private_cache, caplog
):
    server.script = deleting(private_cache, "c")
    ask(server.url, "abcde", concurrency=1)
    assert "was deleted during this run" in caplog.text
    assert paid(server, "abcde")[0] == []


def test_a_run_whose_images_were_deleted_says_how_to_go_on(server, private_cache):
    server.script = deleting(private_cache, "b")
    with pytest.raises(UserError, match="run the same command again"):
        ask(server.url, ["a", "b", (Image.blank(), "c")], concurrency=1)
    assert paid(server, "ab")[0] == []


def test_a_suspended_run_loses_its_claims(monkeypatch):
    with ReplyCache() as suspended, ReplyCache() as other:
        assert suspended.claim(["a"]) == {"a"}
        assert other.claim(["a", "b"]) == {"b"}
        monkeypatch.setattr("mathflow_models.cache.leases.SILENT_SECONDS", -1)
        assert other.claim(["a"]) == {"a"}
