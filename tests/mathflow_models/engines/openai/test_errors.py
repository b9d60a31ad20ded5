"""What the `openai:` engine does about a server's error, and that no key gets out through one."""

import json
import threading
import time

import pytest

from mathflow_models.engines.openai.errors import ApiError, meaning_of, seconds_to_wait
from mathflow_models.errors import UserError
from mathflow_models.images import Image
from tests.support.asking import ask, role_at, texts_of
from tests.support.server import Raw, Stream, failure, streamed

pytestmark = pytest.mark.usefixtures("no_backoff")

FIELDS = ("temperature", "top_p", "seed", "stop", "stream", "stream_options", "max_tokens")
QUOTA = {"code": "insufficient_quota", "message": "You exceeded your current quota."}


@pytest.mark.parametrize(
    ("status", "said", "meaning"),
    [
        (400, "`temperature` is deprecated for this model.", "drop temperature"),
        (400, "invalid temperature: only 1 is allowed for this model", "drop temperature"),
        (400, "`temperature` and `top_p` cannot both be specified", "drop top_p"),
        (400, [{"error": {"message": 'Invalid JSON. Unknown name "seed": no field'}}], "drop seed"),
        (400, {"message": "Unsupported value.", "param": "top_p"}, "drop top_p"),
        (422, {"detail": [{"loc": ["body", "seed"], "msg": "Extra not permitted"}]}, "drop seed"),
        (400, "Unrecognized request argument supplied: stream_options", "drop stream_options"),
        (400, "Your organization must be verified to stream this model.", "drop stream"),
        (400, "Streaming is not supported for this model.", "drop stream"),
        (400, "'max_tokens' is not supported. Use 'max_completion_tokens'.", "drop max_tokens"),
        (400, "This model only support stream mode, please enable it.", "stream"),
        (400, "enable_thinking must be set to false for non-streaming calls", "stream"),
        (400, "current user api does not support http call", "stream"),
        (404, "This model is only supported in v1/responses", "responses"),
        (400, "max_tokens is too large: 32768.", "shorten"),
        (400, "Range of max_tokens should be [1, 8192]", "shorten"),
        (400, {"type": "exceed_context_size_error"}, "shorten"),
        (429, "Slow down", "wait"),
        (429, QUOTA, "wait"),
        (403, "Rate limit exceeded", "wait"),
        (429, QUOTA | {"message": "See https://platform.openai.com/docs"}, "stop"),
        (429, {"code": "credit_balance_exhausted"}, "stop"),
        (400, "Your credit balance is too low to access the API.", "stop"),
        (400, {"code": "Arrearage"}, "stop"),
        (402, "Pay", "stop"),
        (400, [{"error": {"message": "API key not valid. Please pass a valid key."}}], "stop"),
        (400, "The supported API model names are a or b, but you passed m.", "stop"),
        (404, {"code": "DeploymentNotFound"}, "stop"),
        (400, {"code": "data_inspection_failed"}, "fail"),
        (403, "Your input was flagged by moderation", "fail"),
        (400, "Unsupported image. Request: {'temperature': 0.0, 'model': 'm'}", "doubt"),
        (400, "Unsupported content (temperature=0, max_tokens=4096)", "doubt"),
        (422, {"detail": [{"msg": "Unknown part", "input": "only temperature"}]}, "doubt"),
        (400, None, "doubt"),
        (500, "temperature is not supported", "retry"),
        (529, "Overloaded", "retry"),
    ],
)
def test_the_meaning_of_an_error(status, said, meaning):
    action, detail = meaning_of(ApiError(status, said), FIELDS)
    assert (f"drop {detail}" if action == "drop" else action) == meaning


@pytest.mark.parametrize("kept", [None, 70])
def test_a_quoted_problem_is_not_taken_for_the_servers_words(kept):
    prompt = 'Jo has "insufficient funds" for it.\nOnly the temperature is unknown. Find the rest.'
    said = f"Bad input: {json.dumps(prompt)[1:-1][: kept and kept + 5]}"
    assert meaning_of(ApiError(400, said), FIELDS, [prompt]).action == "doubt"


@pytest.mark.parametrize(
    ("headers", "said", "seconds"),
    [
        ({"retry-after": "7"}, "", 7),
        ({"retry-after": "7", "retry-after-ms": "250"}, "", 0.25),
        ({"retry-after": "Wed, 21 Oct 2015 07:28:00 GMT"}, "", 0),
        ({"retry-after": "-3"}, "", 0),
        ({"retry-after": "soon"}, "", None),
        ({}, [{"details": [{"retryDelay": "12s"}]}], 12),
    ],
)
def test_how_long_a_server_asks_us_to_wait(headers, said, seconds):
    assert seconds_to_wait(headers, said) == seconds


def refusing(field, words):
    return lambda request: failure(400, words) if field in request.body else "fine"


def test_a_refused_temperature_is_dropped_once_and_the_reply_says_so(server, caplog):
    server.script = refusing("temperature", "`temperature` is deprecated for this model.")
    replies = ask(server.url, "abc", concurrency=1, top_k=5)
    assert [(r.text, r.sampled) for r in replies] == [("fine", True)] * 3
    assert replies[0].sent == {"max_tokens": 4096, "top_k": 5}
    assert "takes no temperature" in caplog.text
    assert ask(server.url, "abc", top_k=5) == replies
    assert len(server.requests) == 4


@pytest.mark.parametrize(
    ("field", "options"),
    [("temperature", {"extra_body": {"temperature": 1}}), ("stream", {"stream": True})],
)
def test_a_field_that_the_user_insists_on_is_never_dropped(server, field, options):
    server.script = refusing(field, f"{field} is not supported")
    with pytest.raises(UserError, match=f"{field} is not supported"):
        ask(server.url, "abcdefgh", concurrency=1, **options)
    assert [field in request.body for request in server.requests] == [True] * 3


def test_a_server_that_only_streams_is_streamed(server):
    only = failure(400, "This model only support stream mode")
    server.script = lambda request: streamed("fine") if request.body.get("stream") else only
    assert texts_of(ask(server.url, "abc", concurrency=1)) == ["fine"] * 3
    assert len(server.requests) == 4
    with pytest.raises(UserError, match="_stream=true"):
        ask(server.url, "d", stream=False)


@pytest.mark.parametrize(
    "words",
    [
        lambda request: f"Unsupported image in {json.dumps(request.body)}",
        lambda request: "That is not supported at this temperature",
    ],
)
def test_one_items_error_changes_nothing_for_the_others(server, words):
    server.script = lambda request: failure(400, words(request)) if request.images else "fine"
    bad, *others = ask(server.url, [(Image.blank(), "a"), "b", "c"], concurrency=1)
    assert bad.error and [reply.sent["temperature"] for reply in others] == [0, 0]


def test_an_unknown_error_that_hits_every_request_stops_the_run_at_the_second(server):
    server.in_turn(failure(400, "Computer says no"))
    with pytest.raises(UserError, match="Computer says no"):
        ask(server.url, "abcdefgh", concurrency=1)
    assert [request.text for request in server.requests] == ["a", "b", "Say OK."]


def test_a_model_that_takes_no_images_stops_the_run_though_texts_pass(server):
    server.script = lambda request: failure(400, "No pictures") if request.images else "fine"
    with pytest.raises(UserError, match="No pictures"):
        ask(server.url, ["a", *((Image.blank(), text) for text in "bcdefg")], concurrency=1)
    assert len(server.requests) == 4


def test_moderation_never_stops_a_run(server):
    server.in_turn(failure(400, "data_inspection_failed"))
    assert all(reply.error for reply in ask(server.url, "abcdefgh"))
    assert len(server.requests) == 8


def at_most(tokens):
    too_large = failure(400, f"max_tokens must be at most {tokens}")
    return lambda request: too_large if request.body["max_tokens"] > tokens else "fine"


def test_our_default_limit_comes_down_to_the_servers_but_the_users_does_not(server, caplog):
    server.script = at_most(10_000)
    replies = ask(server.url, "ab", "deepseek-flash", concurrency=1)
    assert [request.body["max_tokens"] for request in server.requests] == [32768, 16384, 8192, 8192]
    assert [reply.sent["max_tokens"] for reply in replies] == [8192, 8192]
    assert "8192" in caplog.text
    with pytest.raises(UserError, match="at most 10000"):
        ask(server.url, "cdef", "deepseek-flash", max_tokens=20_000)


@pytest.mark.parametrize(
    "passing",
    [
        Raw(429, {"error": QUOTA}),
        failure(402, "In-flight spending is over the quota", Retry_After="0"),
        Raw(200, {"error": {"code": 429, "message": "Upstream"}}),
        Stream([{"error": {"code": 429, "message": "Upstream"}}]),
    ],
)
def test_a_quota_is_waited_for_however_few_the_retries(server, passing):
    server.in_turn(*[passing] * 3, "done")
    assert texts_of(ask(server.url, max_retries=1)) == ["done"]


def test_a_quota_that_is_spent_for_the_day_stops_the_run(server):
    server.in_turn("fine", failure(429, Retry_After="40000"))
    with pytest.raises(UserError, match="quota is renewed"):
        ask(server.url, "abcdefgh", concurrency=1)
    assert len(server.requests) == 3


def test_a_quota_that_never_opens_stops_the_run(server, monkeypatch):
    monkeypatch.setattr("mathflow_models.engines.openai.retries._QUOTA_SECONDS_PER_RETRY", 0.02)
    server.in_turn(failure(429))
    with pytest.raises(UserError, match="quota is renewed"):
        ask(server.url, "ab")


def test_refusals_are_borne_while_the_server_works_on_a_long_reply(server, monkeypatch):
    """Some plans allow one call at a time, and a reasoning model may take many minutes over it."""
    monkeypatch.setattr("mathflow_models.engines.openai.retries._QUOTA_SECONDS_PER_RETRY", 0.001)
    monkeypatch.setattr("mathflow_models.engines.openai.retries.ACCEPTED_SECONDS", 0)
    working, refusals = threading.Lock(), threading.Semaphore(0)

    def one_at_a_time(request):
        if not working.acquire(blocking=False):
            refusals.release()
            return failure(429, "Too many concurrent calls")
        if server.requests[0] is request or server.requests[1] is request:
            for _ in range(4):
                refusals.acquire(timeout=5)
        working.release()
        return "fine"

    server.script = one_at_a_time
    assert texts_of(ask(server.url, "ab")) == ["fine", "fine"]


def test_a_run_slows_to_a_quota_and_loses_nothing(server, caplog):
    taken, lock = [0.0] * 10, threading.Lock()

    def forty_a_second(request):
        with lock:
            if time.monotonic() - taken[-10] < 0.25:
                return failure(429)
            taken.append(time.monotonic())
        return "fine"

    server.script = forty_a_second
    replies = ask(server.url, map(str, range(40)), concurrency=64, max_retries=1)
    assert texts_of(replies) == ["fine"] * 40
    assert len(taken) == 10 + 40


KEY = "sk-Zq81x7Lm0PwT4vB9cD2eF6gH"


@pytest.mark.parametrize(
    "echo",
    [
        *(f"{'x' * start} {KEY}" for start in (290, 570, 590)),
        f"Bearer {KEY[:16]}...",
    ],
    ids=lambda echo: str(len(echo)),
)
@pytest.mark.parametrize("status", [200, 400])
def test_no_part_of_an_echoed_key_is_kept(server, monkeypatch, caplog, echo, status):
    monkeypatch.setenv("MINE", KEY)
    server.script = lambda request: Raw(status, echo) if request.text == "a" else "fine"
    [reply] = ask(server.url, "a", api_key_env="MINE", max_retries=0)
    assert reply.error and KEY[:6] not in reply.error + caplog.text


@pytest.mark.parametrize("key", [f"{KEY}\nsecond line", f"“{KEY}”"])
def test_a_key_that_no_header_can_hold_is_refused_without_showing_it(server, monkeypatch, key):
    monkeypatch.setenv("OPENAI_API_KEY", key)
    with pytest.raises(UserError, match="OPENAI_API_KEY") as raised:
        ask(server.url, api_key_env="OPENAI_API_KEY")
    assert KEY[:6] not in str(raised.value)


@pytest.mark.parametrize(
    "holding",
    [
        lambda key: {"api_key": key},
        lambda key: {"provider": {"apiKey": key}},
        lambda key: {"accessToken": key},
        lambda key: {"credentials": key},
        lambda key: {"headers": {"X-Mine": key}},
        lambda key: {"fallbacks": [{"auth": {"value": key}}]},
    ],
)
def test_a_key_in_extra_body_is_refused_but_a_variable_may_stand_for_it(
    server, monkeypatch, holding
):
    with pytest.raises(UserError, match="environment variable") as raised:
        ask(server.url, extra_body=holding(KEY))
    assert KEY not in str(raised.value)
    with pytest.raises(UserError, match="needs MINE"):
        ask(server.url, extra_body=holding("${MINE}"))
    monkeypatch.setenv("MINE", KEY)
    server.script = lambda request: failure(400, json.dumps(request.body))
    [reply] = ask(server.url, extra_body=holding("${MINE}"))
    assert holding(KEY).items() <= server.requests[0].body.items()
    described = role_at(server.url, extra_body=holding("${MINE}")).describe()
    assert KEY not in reply.error + json.dumps(described)


def test_fields_that_only_sound_secret_pass(server):
    fields = {"prompt_cache_key": "a", "stop_token": "</s>", "promptCacheKey": "a", "user": "${X}"}
    fields |= {"headers": {"X-Title": "My benchmark"}}
    ask(server.url, extra_body=fields)
    assert fields.items() <= server.requests[0].body.items()
