"""What the `openai:` engine makes of a 200: whole, streamed, or from the Responses API."""

import json
import threading
import time

import pytest

from mathflow_models.chat import Decoding, Usage
from mathflow_models.errors import UserError
from mathflow_models.images import Image
from tests.support.asking import ask, texts_of
from tests.support.server import DONE, Raw, Stream, completion, delta, failure, response, streamed

pytestmark = pytest.mark.usefixtures("no_backoff")

SAID = {"message": {"content": "Answer: 5"}, "finish_reason": "stop"}
CALL = {"id": "1", "type": "function", "function": {"name": "plot", "arguments": '{"x": 1}'}}
NO_ANSWER = {
    "empty": (completion(""), "empty"),
    "null": (completion(None), "empty"),
    "blank": (completion(" \n"), "empty"),
    "null without a finish reason": (completion(None, None), "empty"),
    "no choices": (Raw(200, {"choices": []}), "Unreadable"),
    "a page": (Raw(200, "<html>Welcome</html>"), "Unreadable"),
    "a list": (Raw(200, [1]), "Unreadable"),
    "deep JSON": (Raw(200, "[" * 100_000), "Unreadable"),
    "a number as content": (completion(5), "Unreadable"),
    "error beside": (Raw(200, {"choices": [SAID], "error": {"message": "lost"}}), "lost"),
    "error within": (Raw(200, {"choices": [SAID | {"error": {"code": 502}}]}), "502"),
    "network_error": (completion("Answer: 5", "network_error"), "gave up"),
    "abort": (completion("Answer: 5", "abort"), "gave up"),
    "sensitive": (completion("Answer: 5", "sensitive"), "refused"),
    "recitation": (
        Raw(200, {"choices": [{"finish_reason": "content_filter: RECITATION"}]}),
        "RECITATION",
    ),
    "refusal": (completion(None, refusal="I cannot."), "refused"),
    "only reasoning": (completion(None, reasoning_content="It is 5."), "reasoning parser"),
    "only tool_calls": (completion(None, "tool_calls", tool_calls=[CALL]), "tool call"),
    "stream that just ends": (Stream([delta("Answer: 5")]), "ended before"),
    "stream without a finish reason": (Stream([delta("Answer: 5"), DONE]), "ended before"),
    "stream that breaks": (Stream([delta("Answer: 5")], broken=True), "Connection failed"),
    "stream torn in an event": (Stream([delta("Answer: 5"), 'data: {"choi']), "Unreadable"),
    "error in a stream": (Stream([delta("5"), {"error": {"message": "lost"}}, DONE]), "lost"),
    "error line in a stream": (Stream([delta("5"), 'error: {"message": "lost"}\n\n']), "lost"),
    "blocked stream": (streamed("Answer: 5", finish="content_filter"), "refused"),
    "empty stream": (streamed(), "empty"),
}


@pytest.mark.parametrize(("fault", "cause"), NO_ANSWER.values(), ids=NO_ANSWER)
def test_a_reply_without_an_answer_fails_alone_and_is_not_cached(server, fault, cause):
    server.script = lambda request: fault if request.text == "b" else "fine"
    first, failed = ask(server.url, "ab", max_retries=1, concurrency=1)
    assert first.error is None and cause in failed.error
    server.in_turn("mended")
    assert texts_of(ask(server.url, "ab")) == ["fine", "mended"]


def test_a_refusal_is_not_paid_for_twice_in_one_run(server):
    server.in_turn(completion(None, "content_filter"))
    assert ask(server.url)[0].outcome == "refused"
    assert len(server.requests) == 1


def test_tool_calls_are_logged_counted_and_warned_of(server, caplog):
    pieces = [{"name": "plot", "arguments": '{"x"'}, {"arguments": ": 1}"}]
    calls = [delta(tool_calls=[{"index": 0, "function": piece}]) for piece in pieces]
    whole = completion(None, "tool_calls", tool_calls=[CALL])
    server.in_turn(whole, Stream([*calls, delta(finish="tool_calls")]))
    assert [reply.tool_calls for reply in ask(server.url, "ab")] == [[CALL["function"]]] * 2
    assert "2 replies came as native tool_calls" in caplog.text


def parts(*pairs):
    return completion([{"type": kind, name: value} for kind, name, value in pairs])


ANSWERS = {
    "output_text parts": (parts(("output_text", "text", "5"), ("text", "text", "!")), None),
    "thinking parts": (
        parts(("thinking", "thinking", [{"type": "text", "text": "3?"}]), ("text", "text", "5!")),
        "3?",
    ),
    "details": (completion("5!", reasoning_details=[{"text": "3?"}]), "3?"),
    "tags": (completion("[THINK]3?[/THINK]5!"), "3?"),
    "tags that the template opened": (completion("3?</think>\n\n5!"), "3?"),
    "indented JSON": (
        Raw(200, "\n \n" + json.dumps(completion("5!").body, indent=2)),
        None,
    ),
    "stream": (
        Stream([delta(reasoning_content="3"), delta(reasoning="?"), *streamed("5", "!").pieces]),
        "3?",
    ),
    "tags across events": (streamed("<thi", "nk>3?</th", "ink>5!"), "3?"),
    "comments and CRLF": (
        Stream([": wait\r\n\r\n", f"event: x\r\ndata:{json.dumps(delta('5!', 'stop'))}\r\n\r\n"]),
        None,
    ),
    "byte-order mark": (Stream(["\ufeff", delta("5!", "stop"), DONE]), None),
    "Azure's empty first event": (Stream([{"choices": []}, delta("5!", "stop"), DONE]), None),
    "broken after the end": (Stream([delta("5!", "stop")], broken=True), None),
    "torn after the end": (Stream([delta("5!", "stop"), 'data: {"usa']), None),
}


@pytest.mark.parametrize(("answer", "reasoning"), ANSWERS.values(), ids=ANSWERS)
def test_an_answer_is_read_in_any_form_and_paid_for_once(server, answer, reasoning):
    server.in_turn(answer)
    [reply] = ask(server.url)
    assert (reply.error, reply.text, reply.reasoning) == (None, "5!", reasoning)
    assert ask(server.url) == [reply]
    assert len(server.requests) == 1


def test_a_stream_may_be_cut_between_any_two_bytes(server):
    text = "角 = 30°\u2028\x85so"
    data = f"data: {json.dumps(delta(text, 'stop'), ensure_ascii=False)}\n\n".encode()
    server.in_turn(Stream(time.sleep(0.001) or data[n : n + 1] for n in range(len(data))))
    assert texts_of(ask(server.url)) == [text]


@pytest.mark.parametrize(
    ("usage", "counts"),
    [
        (
            {
                "prompt_tokens": 9,
                "completion_tokens": 8,
                "prompt_tokens_details": {"cached_tokens": 4},
                "completion_tokens_details": {"reasoning_tokens": 5},
            },
            (9, 8, 5, 4),
        ),
        ({"prompt_tokens": 9, "completion_tokens": 3, "total_tokens": 17}, (9, 8, 5, None)),
        ({"prompt_tokens": 9, "prompt_cache_hit_tokens": 4}, (9, None, None, 4)),
        ({"prompt_tokens": "9", "completion_tokens": 8.0, "total_tokens": 17}, (9, 8, None, None)),
        ({"prompt_tokens": "n/a", "completion_tokens": -1, "prompt_tokens_details": 3}, [None] * 4),
        ("unknown", [None] * 4),
    ],
)
def test_usage_is_kept_and_odd_usage_costs_no_reply(server, usage, counts):
    whole = Raw(200, {"choices": [SAID], "usage": usage})
    server.in_turn(whole, Stream([delta("5", "stop"), {"choices": [], "usage": usage}, DONE]))
    names = ("prompt_tokens", "completion_tokens", "reasoning_tokens", "cached_tokens")
    expected = Usage(**dict(zip(names, counts, strict=True)))
    assert [(r.error, r.usage) for r in ask(server.url, "ab")] == [(None, expected)] * 2
    assert len(server.requests) == 2


@pytest.mark.parametrize(
    "cut_off",
    [
        completion(None, "MAX_TOKENS", reasoning="Maybe 3"),
        streamed("<think>Maybe 3", finish="length"),
        failure(400, "Could not finish: max_tokens or model output limit was reached."),
    ],
)
def test_a_cut_off_thought_is_truncated_and_no_answer(server, cut_off):
    server.in_turn(cut_off)
    [reply] = ask(server.url)
    assert (reply.outcome, reply.text, reply.truncated) == ("cut_off_thought", "", True)


THOUGHT, PLAIN, CUT_OFF = "3?</think>5", "5", completion("The answer may be 3", "length")


@pytest.mark.parametrize(
    ("model", "options", "earlier", "outcome"),
    [
        ("Qwen/Qwen3.5-9B", {}, [], "cut_off_thought"),
        ("Qwen/Qwen3.5-9B", {"extra_body": {"enable_thinking": False}}, [], "answer"),
        ("Qwen/Qwen3.5-9B", {}, [PLAIN], "answer"),
        ("Qwen/Qwen3.5-9B", {}, [THOUGHT, THOUGHT, PLAIN], "cut_off_thought"),
        ("mine", {}, [], "answer"),
        ("mine", {}, [THOUGHT], "cut_off_thought"),
        ("mine", {}, [PLAIN, PLAIN, THOUGHT], "answer"),
    ],
)
def test_whether_the_template_opens_a_thought_is_told_by_the_name_and_by_most_replies(
    server, model, options, earlier, outcome
):
    server.in_turn(*earlier, CUT_OFF)
    texts = "abcd"[: len(earlier) + 1]
    assert ask(server.url, texts, model, concurrency=1, **options)[-1].outcome == outcome


def test_a_stop_is_looked_for_in_the_answer_alone(server):
    server.in_turn(completion("\n\n5\n\nNext question", reasoning="3?\n\nNo."))
    [reply] = ask(server.url, model="deepseek-flash", decoding=Decoding(stop=("\n\n",)))
    assert (reply.error, reply.spoken) == (None, "5")
    assert "stop" not in server.requests[0].body


@pytest.mark.parametrize(
    ("options", "streams"),
    [
        ({}, False),
        ({"stream": True}, True),
        ({"max_tokens": 9000}, True),
        ({"model": "gpt-6-luna"}, True),
        ({"model": "gpt-6-luna", "stream": False}, False),
    ],
)
def test_long_replies_are_streamed_unless_the_user_chose(server, options, streams):
    server.script = lambda request: streamed("5") if request.body.get("stream") else "5"
    [reply] = ask(server.url, **options)
    assert (reply.text, reply.usage.completion_tokens) == ("5", 7)
    assert ("stream" in server.requests[0].body) == streams
    assert server.requests[0].body.get("stream_options") == (
        {"include_usage": True} if streams else None
    )
    assert ask(server.url, **options | {"stream": not streams}) == [reply]
    assert len(server.requests) == 1


@pytest.mark.parametrize("waiting", [delta("."), ": still thinking\n\n"])
def test_a_reply_that_is_still_arriving_outlasts_the_timeout(server, waiting):
    def slowly():
        for _ in range(24):
            time.sleep(0.05)
            yield waiting
        yield delta("5", "stop")

    server.script = lambda request: Stream(slowly())
    assert ask(server.url, timeout=1)[0].text.endswith("5")
    assert len(server.requests) == 1


def test_keep_alive_signals_alone_do_not_hold_a_call_for_ever(server):
    def endless():
        while True:
            time.sleep(0.01)
            yield ": still here\n\n"

    server.script = lambda request: Stream(endless()) if request.text == "a" else "fine"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("mathflow_models.engines.openai.client._TIMEOUTS_OF_WAITING", 0.001)
        assert "keep-alive" in ask(server.url, "a", timeout=60, max_retries=0)[0].error


def test_a_silent_server_is_asked_three_times_and_for_a_stream(server):
    over = threading.Event()
    server.script = lambda request: str(over.wait(60)) if request.text == "b" else "fine"
    try:
        assert "No reply in 0.5 s" in ask(server.url, "b", timeout=0.5)[0].error
    finally:
        over.set()
    assert [r.body.get("stream") for r in server.requests if r.text == "b"] == [None, True, True]


ONLY_RESPONSES = failure(404, "This model is only supported in v1/responses, not in chat.")
THINKING = {"type": "reasoning", "summary": [{"type": "summary_text", "text": "3?"}]}


def responses_only(body):
    def script(request):
        if not request.path.startswith("/v1/responses"):
            return ONLY_RESPONSES
        if not request.body.get("stream"):
            return Raw(200, body)
        last = {"type": f"response.{body['status']}", "response": body}
        return Stream([{"type": "response.output_text.delta", "delta": "x"}, last])

    return script


@pytest.mark.parametrize("stream", [False, True])
def test_a_model_with_only_the_responses_api_is_found_out_once(server, stream):
    usage = {
        "input_tokens": 9,
        "output_tokens": 8,
        "output_tokens_details": {"reasoning_tokens": 5},
    }
    server.script = responses_only(response("5", THINKING, usage=usage))
    options = {"reasoning_effort": "high", "seed": 1, "stream": stream, "concurrency": 1}
    _, reply = ask(server.url, ["a", (Image.blank(), "b")], "gpt-6-pro", **options)
    assert (reply.text, reply.reasoning, reply.usage.reasoning_tokens) == ("5", "3?", 5)
    assert reply.sent == {"max_tokens": 32768}
    assert [r.path for r in server.requests] == ["/v1/chat/completions", *["/v1/responses"] * 2]
    body = server.requests[-1].body
    picture, text = body.pop("input")[0]["content"]
    assert picture["type"] == "input_image" and picture["image_url"].startswith("data:image/png")
    assert text == {"type": "input_text", "text": "b"}
    assert body.pop("stream", False) == stream
    assert body == {
        "model": "gpt-6-pro",
        "store": False,
        "max_output_tokens": 32768,
        "reasoning": {"effort": "high"},
    }


def message(*texts):
    return {"type": "message", "content": [{"type": "output_text", "text": t} for t in texts]}


@pytest.mark.parametrize("stream", [False, True])
def test_two_messages_are_kept_apart_and_one_messages_parts_run_on(server, stream):
    server.script = responses_only(response("1 check", message("i", "s 5"), message(), THINKING))
    assert texts_of(ask(server.url, api="responses", stream=stream)) == ["is 5\n\n1 check"]


def test_two_texts_with_a_thought_between_them_are_kept_apart(server):
    thought = ("thinking", "thinking", "3?")
    server.in_turn(parts(("text", "text", "is 5"), thought, ("text", "text", "1 check")))
    assert texts_of(ask(server.url)) == ["is 5\n\n1 check"]


def incomplete(reason):
    return response("", THINKING, status="incomplete", incomplete_details={"reason": reason})


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("body", "outcome"),
    [
        (incomplete("max_output_tokens"), "cut_off_thought"),
        (incomplete("content_filter"), "refused"),
        (incomplete("something new"), "failed"),
        (response("5", status="failed", error={"code": "server_error"}), "failed"),
        (response("5", status="in_progress"), "failed"),
        (response("", THINKING), "failed"),
        (
            response("", {"type": "message", "content": [{"type": "refusal", "refusal": "No"}]}),
            "refused",
        ),
    ],
)
def test_a_response_that_is_no_answer(server, body, outcome, stream):
    server.script = responses_only(body)
    assert ask(server.url, api="responses", stream=stream, max_retries=0)[0].outcome == outcome


def test_a_chosen_api_is_not_changed_behind_the_users_back(server):
    server.script = responses_only(response("5"))
    with pytest.raises(UserError, match="Leave out <role>_api"):
        ask(server.url, api="chat")
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("api", "answer", "path"),
    [
        ("chat", "5", "/openai/deployments/d/chat/completions"),
        ("responses", Raw(200, response("5")), "/openai/responses"),
    ],
)
def test_azures_older_address_keeps_its_query(server, monkeypatch, api, answer, path):
    monkeypatch.setenv("OPENAI_API_KEY", "azure-secret")
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    server.in_turn(answer)
    query = "?api-version=2025-04-01-preview"
    url = server.url.replace("/v1", f"/openai/deployments/d/chat/completions{query}")
    assert texts_of(ask(url, api=api)) == ["5"]
    [request] = server.requests
    assert (request.path, request.headers["api-key"]) == (path + query, "azure-secret")
