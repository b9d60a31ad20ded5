"""OpenAI's Responses API, which is all that some of its models have."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from mathflow_models.chat import Reply
from mathflow_models.engines.openai.chat_completions import (
    read_tool_call,
    read_usage,
    reading,
    served_model,
)
from mathflow_models.engines.openai.errors import ApiError, error_within

FIELDS_IT_LACKS = frozenset({"seed", "stop", "top_k", "repetition_penalty", "repeat_penalty"})
_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed")


def to_responses(chat: Mapping[str, Any]) -> dict[str, Any]:
    """The request that asks what the chat request `chat` does."""
    body = {name: value for name, value in chat.items() if name != "stream_options"}
    if effort := body.pop("reasoning_effort", None):
        body["reasoning"] = {"effort": effort} | body.get("reasoning", {})
    messages = [
        message
        if isinstance(message["content"], str)
        else message | {"content": list(map(_part, message["content"]))}
        for message in body.pop("messages")
    ]
    # Unlike chat completions, responses are kept by the provider unless we say no.
    return {"store": False, **body, "input": messages}


def read_response(body: Any) -> Reply:
    """Raises ApiError if `body` is no response, or reports a fault."""
    with reading(body):
        if error := error_within(body):
            raise error
        if (status := body.get("status", "completed")) not in ("completed", "incomplete"):
            raise ApiError(None, f"The server gave up while generating ({status}).")
        texts: dict[str, list[str]] = {"output_text": [], "refusal": [], "reasoning": []}
        for item in body["output"]:
            pieces = defaultdict(list)
            for part in (*(item.get("content") or ()), *(item.get("summary") or ())):
                aside = item["type"] != "message" or item.get("phase") == "commentary"
                kind = "reasoning" if aside else part["type"]
                pieces[kind].append(part.get("text") or part.get("refusal") or "")
            texts["reasoning"] += pieces["reasoning"]
            for kind in ("output_text", "refusal"):
                texts[kind].append("".join(pieces[kind]))
        # One message's parts run on, but "is 5" and a second message "1 check" must not give 51.
        text, refusal = ("\n\n".join(filter(None, texts[k])) for k in ("output_text", "refusal"))
        finish = "refusal" if refusal and not text else "stop"
        if status == "incomplete":
            reason = (body.get("incomplete_details") or {}).get("reason", "incomplete")
            finish = {"max_output_tokens": "length", "content_filter": reason}.get(reason, "")
        if not finish:
            raise ApiError(None, f"The server gave up while generating ({reason}).")
        calls = [read_tool_call(i) for i in body["output"] if i["type"] == "function_call"]
        return Reply(
            text=text or refusal,
            reasoning="\n\n".join(texts["reasoning"]) or None,
            finish_reason=finish,
            usage=read_usage(body.get("usage"), "input", "output"),
            tool_calls=calls or None,
            model=served_model(body),
        )


def with_limit_seen(reply: Reply, limit: int | None) -> Reply:
    """`transformers serve` calls a response completed even if the token limit cut it off."""
    spent = limit is not None and (reply.usage.completion_tokens or 0) >= limit
    cut_off = spent and reply.finish_reason == "stop"
    return reply.model_copy(update={"finish_reason": "length"}) if cut_off else reply


def last_response(chunks: Iterable[Any]) -> Any:
    """A stream's last event repeats the whole response."""
    for event in chunks:
        with reading(event):
            if error := error_within({"error": event} if event.get("type") == "error" else event):
                raise error
            if event.get("type") in _LAST_EVENTS:
                return event["response"]
    raise ApiError(None, "The stream ended before the reply did.")


def _part(part: Mapping[str, Any]) -> dict[str, Any]:
    if part["type"] == "text":
        return {"type": "input_text", "text": part["text"]}
    image = part["image_url"]
    return {"type": "input_image", "image_url": image["url"], "detail": image.get("detail", "auto")}
