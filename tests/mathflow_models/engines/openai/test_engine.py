import socket
import threading
import time

import pytest

from mathflow_models.chat import Decoding
from mathflow_models.engines import EnginePool
from mathflow_models.engines.openai.responses import read_response, with_limit_seen
from mathflow_models.errors import UserError
from tests.support.asking import ask
from tests.support.server import Raw, ScriptedServer, completion, failure

pytestmark = pytest.mark.usefixtures("no_backoff")


@pytest.mark.parametrize("field", ["reasoning_content", "reasoning"])
def test_a_reply_keeps_its_reasoning_and_usage(server, field):
    server.in_turn(completion("a\n\nb", **{field: "because"}))
    [reply] = ask(server.url)
    assert (reply.text, reply.reasoning, reply.finish_reason) == ("a\n\nb", "because", "stop")
    assert (reply.usage.prompt_tokens, reply.usage.completion_tokens) == (11, 7)
    assert server.requests[0].body == {
        "model": "m",
        "messages": [{"role": "user", "content": "hi"}],
        "max_tokens": 4096,
        "temperature": 0,
    }


@pytest.mark.parametrize(("tokens", "finish"), [(7, "stop"), (8, "length"), (None, "stop")])
def test_a_completed_response_that_used_the_whole_limit_is_truncated(tokens, finish):
    output = [{"type": "message", "content": [{"type": "output_text", "text": "So x is 3"}]}]
    body = {"status": "completed", "output": output, "usage": {"output_tokens": tokens}}
    reply = with_limit_seen(read_response(body), 8)
    assert (reply.text, reply.finish_reason) == ("So x is 3", finish)


def test_null_content_at_the_limit_is_truncated_and_not_retried(server, caplog):
    server.in_turn(completion(None, "length"))
    [reply] = ask(server.url)
    assert (reply.text, reply.truncated, reply.error) == ("", True, None)
    assert len(server.requests) == 1
    assert "Raise inference_max_tokens" in caplog.text


def test_retry_after_is_obeyed(server, monkeypatch):
    pauses, sleep = [], time.sleep
    monkeypatch.setattr(time, "sleep", lambda s: pauses.append(s) if s > 1 else sleep(s))
    server.in_turn(failure(429, Retry_After="7"), failure(429, Retry_After="9"), "done")
    assert ask(server.url)[0].text == "done"
    assert pauses == pytest.approx([7, 9], abs=0.5)


@pytest.mark.parametrize(
    "fault",
    [
        failure(500),
        Raw(None),
        Raw(200, '{"choices": [{"mess'),
        Raw(200, {"error": "overloaded"}),
        completion("half", "error"),
    ],
)
def test_a_passing_fault_is_retried(server, fault):
    server.in_turn(fault, "done")
    assert ask(server.url)[0].text == "done"


def test_a_hanging_call_times_out_and_is_retried(server):
    released = threading.Event()
    server.script = lambda r: "done" if len(server.requests) > 1 else released.wait(30) and "late"
    assert ask(server.url, timeout=1)[0].text == "done"
    released.set()


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (failure(401, "bad key"), "api_key_env"),
        (failure(404, "no such route"), "model's name"),
        (failure(400, "Model Not Exist"), "model's name"),
        (failure(400, "The model `m` does not exist"), "model's name"),
        (failure(402, "no money"), "credit"),
    ],
)
def test_a_set_up_fault_stops_at_once_and_keeps_finished_replies(server, fault, cause):
    server.in_turn("one", "two", fault)
    with pytest.raises(UserError, match=cause):
        ask(server.url, "abcdefgh", concurrency=1)
    assert len(server.requests) == 3
    server.in_turn("later")
    assert [reply.text for reply in ask(server.url, "abc")] == ["one", "two", "later"]


@pytest.mark.parametrize(("status", "tries"), [(400, 1), (500, 3)])
def test_one_bad_item_fails_alone_and_is_retried_next_time(server, status, tries):
    server.script = lambda r: failure(status, "boom") if r.text == "b" else "fine"
    replies = ask(server.url, "abc", max_retries=2)
    assert [bool(reply.error) for reply in replies] == [False, True, False]
    assert len(server.requests) == 2 + tries
    server.in_turn("mended")
    assert [reply.text for reply in ask(server.url, "abc")] == ["fine", "mended", "fine"]


def test_a_long_run_of_bad_items_is_not_taken_for_a_dead_server(server):
    server.script = lambda r: failure(400) if r.text.isdigit() else "fine"
    replies = ask(server.url, [*map(str, range(60)), "last"], concurrency=1)
    assert replies[-1].text == "fine"


def test_a_server_that_fails_everything_stops_the_run_early(server):
    server.in_turn(failure(500))
    with pytest.raises(UserError, match="HTTP 500"):
        ask(server.url, map(str, range(500)), max_retries=0)
    assert len(server.requests) < 100


def test_a_server_that_is_down_stops_the_run():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(UserError, match="Connection failed"):
            ask(f"http://127.0.0.1:{closed.getsockname()[1]}/v1", "abc", max_retries=1)


@pytest.mark.parametrize("model", ["o3-mini", "gpt-5", "openai/gpt-5.5"])
def test_known_reasoning_models_get_their_own_fields(server, model):
    ask(server.url, model=model, max_tokens=99, reasoning_effort="low")
    body = server.requests[0].body
    assert body.keys() == {"model", "messages", "max_completion_tokens", "reasoning_effort"}
    assert body["max_completion_tokens"] == 99


def test_other_reasoning_models_teach_their_rules_once(server):
    def script(request):
        if "max_tokens" in request.body:
            return failure(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens'")
        if "temperature" in request.body:
            return failure(400, "Unsupported value: 'temperature' does not support 0")
        return "fine"

    server.script = script
    assert [reply.text for reply in ask(server.url, "abc", concurrency=1)] == ["fine"] * 3
    assert len(server.requests) == 5


def test_extra_fields_and_stops(server):
    server.in_turn("kept STOP5 dropped")
    stops = tuple(f"STOP{n}" for n in range(6))
    [reply] = ask(server.url, decoding=Decoding(stop=stops), extra_body={"a": {"b": 1}}, top_k=3)
    body = server.requests[0].body
    assert (body["a"], body["top_k"], len(body["stop"]), reply.text) == ({"b": 1}, 3, 4, "kept ")


def test_calls_overlap_up_to_the_concurrency(server):
    together = threading.Barrier(4, timeout=30)
    server.script = lambda request: str(together.wait())
    assert sorted(r.text for r in ask(server.url, "abcd", concurrency=4)) == list("0123")


def test_prompts_that_open_alike_go_to_one_server(server):
    with ScriptedServer() as other:
        texts = [letter * 200 + str(hint) for letter in "abcd" for hint in range(3)]
        ask(f"{server.url}|{other.url}", texts, concurrency=1)
    openings = [{request.text[0] for request in s.requests} for s in (server, other)]
    assert len(openings[0]) == len(openings[1]) == 2


def test_one_opening_does_not_overload_a_server(server):
    together = threading.Barrier(12, timeout=30)
    with ScriptedServer() as other:
        server.script = other.script = lambda request: str(together.wait())
        ask(f"{server.url}|{other.url}", ["a" * 200 + str(n) for n in range(12)], concurrency=12)
    assert min(len(server.requests), len(other.requests)) >= 4


def test_the_other_servers_take_over_from_one_that_is_down(server, caplog):
    with ScriptedServer() as dead:
        dead.in_turn(Raw(None))
        replies = ask(f"{dead.url}|{server.url}", map(str, range(40)))
    assert [reply.error for reply in replies] == [None] * 40
    assert len(server.requests) == 40
    assert f"{dead.url} is down" in caplog.text


def test_a_first_request_gets_all_its_retries(server):
    server.script = lambda r: failure(503) if r.text == "a" and len(server.requests) < 10 else "ok"
    assert ask(server.url, "a")[0].text == "ok"


def test_a_proxy_is_not_used_for_loopback(server, monkeypatch):
    with ScriptedServer() as proxy:
        for name in ("http_proxy", "HTTP_PROXY"):
            monkeypatch.setenv(name, proxy.url.removesuffix("/v1"))
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        ask(server.url)
    assert (len(server.requests), len(proxy.requests)) == (1, 0)


def test_several_urls_share_the_load(server):
    with ScriptedServer() as other:
        ask(f"{server.url}|{other.url}/chat/completions", "abcd", concurrency=1)
    assert len(server.requests) == len(other.requests) == 2


def test_the_key_is_sent_but_never_kept(server, monkeypatch, private_cache):
    monkeypatch.setenv("MY_KEY", "sk-very-secret")
    server.in_turn("fine", failure(400, "sk-very-secret is odd"))
    replies = ask(server.url, "ab", api_key_env="MY_KEY", concurrency=1)
    assert server.requests[0].headers["Authorization"] == "Bearer sk-very-secret"
    assert "[key] is odd" in replies[1].error
    assert not any(b"very-secret" in f.read_bytes() for f in private_cache.iterdir())


def test_a_remote_endpoint_needs_a_key():
    engine = EnginePool().role("inference", "openai:m", {}).engine
    with pytest.raises(UserError, match="OPENAI_API_KEY is not set"):
        engine.check(images=False)


def test_half_a_surrogate_pair_cannot_break_the_logs(server):
    server.in_turn("a\ud83db")
    assert ask(server.url)[0].text == "a?b"
