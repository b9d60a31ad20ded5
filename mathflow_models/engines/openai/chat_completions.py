"""The chat-completions format: our messages to its JSON, and its JSON to our replies."""

import base64
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import reduce
from itertools import groupby
from operator import getitem
from typing import Any

from pydantic import ValidationError

from mathflow_models.chat import Message, Part, Reply, Usage
from mathflow_models.engines.openai.errors import ApiError, Unreachable, Unreadable, error_within
from mathflow_models.engines.openai.pictures import encode

_LONGEST_NAME = 500
_SAID = ("text", "output_text", None)
_AT_THE_LIMIT = (
    *("length", "max_tokens", "max_output_tokens", "model_length"),
    "model_context_window_exceeded",
)


def to_wire(
    messages: Iterable[Message], max_side: int | None = None, detail: str | None = None
) -> list[dict[str, Any]]:
    """A conversation as the `messages` of a request."""

    def wire_part(part: Part) -> dict[str, Any]:
        if isinstance(part, str):
            return {"type": "text", "text": part}
        media_type, data, _ = encode(part, max_side)
        image = {"url": f"data:{media_type};base64,{base64.b64encode(data).decode()}"}
        if detail:
            image["detail"] = detail
        return {"type": "image_url", "image_url": image}

    def content(message: Message) -> str | list[dict[str, Any]]:
        # Text-only servers often reject a list of parts, so plain text goes as a string.
        if all(isinstance(part, str) for part in message.parts):
            return message.text()
        return [wire_part(part) for part in message.parts]

    return [{"role": message.role, "content": content(message)} for message in messages]


def from_wire(body: Any) -> Reply:
    """Read a completion. Raises ApiError, a ValueError, if `body` is none or reports a fault."""
    return read_completion(body).settled()


def read_completion(body: Any) -> Reply:
    """Like `from_wire`, with any reasoning tags still in the text."""
    with reading(body):
        if error := error_within(body):
            raise error
        choice = body["choices"][0]
        finish = choice.get("finish_reason")
        # Gemini leaves the message out of a blocked reply.
        message = (choice.get("message") or {}) if finish else choice["message"]
        text, thought = texts_of(message)
        calls = (call.get("function") or call for call in message.get("tool_calls") or ())
        reply = Reply(
            text=text or message.get("refusal") or "",
            reasoning=thought or None,
            finish_reason="refusal" if message.get("refusal") and not text else _finish(finish),
            usage=read_usage(body.get("usage"), "prompt", "completion"),
            tool_calls=list(map(read_tool_call, calls)) or None,
            model=served_model(body),
            logprobs=_logprobs(choice),
        )
    if reply.given_up:
        raise ApiError(None, reply.settled().error)
    return reply


def join_chunks(chunks: Iterable[Any]) -> dict[str, Any]:
    """The completion that a stream's chunks spell out."""
    pieces: dict[str, list[str]] = defaultdict(list)
    calls: dict[int, dict[str, str]] = defaultdict(lambda: defaultdict(str))
    finish = usage = model = None
    try:
        for chunk in chunks:
            with reading(chunk):
                if error := error_within(chunk):
                    error.usage = usage_in(chunk)
                    raise error
                model = served_model(chunk) or model
                for choice in chunk.get("choices") or ():
                    delta = choice.get("delta") or {}
                    finish = choice.get("finish_reason") or finish
                    parts = (*texts_of(delta), delta.get("refusal") or "")
                    for name, text in zip(("content", "reasoning", "refusal"), parts, strict=True):
                        pieces[name].append(text)
                    if any(parts):
                        usage = None  # Counts that came before this text do not include it.
                    for call in delta.get("tool_calls") or ():
                        for name, text in read_tool_call(call.get("function") or {}).items():
                            calls[call.get("index") or 0][name] += text
                usage = chunk.get("usage") or usage
    except (Unreachable, Unreadable):
        # After the finish reason only the token counts are still to come.
        if finish is None:
            raise
    if finish is None:
        raise ApiError(None, "The stream ended before the reply did.")
    message = {name: "".join(texts) for name, texts in pieces.items()}
    choice = {"message": {**message, "tool_calls": list(calls.values())}, "finish_reason": finish}
    return {"choices": [choice], "usage": usage, "model": model}


def served_model(body: Mapping[str, Any]) -> str | None:
    """The model that a server says has answered, which may be a snapshot of the one asked for."""
    model = body.get("model")
    return model[:_LONGEST_NAME] if model and isinstance(model, str) else None


def texts_of(message: Mapping[str, Any]) -> tuple[str, str]:
    """What a message, or a piece of one, says and what it thinks."""
    content = message.get("content") or ""
    thoughts = (message.get(name) for name in ("reasoning_content", "reasoning"))
    thought = next((text for text in thoughts if text and isinstance(text, str)), "")
    thought = thought or _text_in(message.get("reasoning_details"))
    if isinstance(content, str):
        return content, thought
    said: list[str] = []
    aside: list[str] = []
    for is_said, parts in groupby(content, _is_said):
        if is_said:
            said.append(_text_in(list(parts)))
        else:
            aside.append(_text_in(list(parts)))
    # Texts with a thought between them are two passages, and "5" and "1" must not become 51.
    return "\n\n".join(filter(None, said)), thought or "\n\n".join(filter(None, aside))


def read_tool_call(function: Mapping[str, Any]) -> dict[str, str]:
    arguments = function.get("arguments") or ""
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    return {"name": function.get("name") or "", "arguments": text}


def read_usage(usage: Any, prompt: str, completion: str) -> Usage:
    """Read token counts. `prompt` and `completion` are what the API calls the two sides."""
    read = _count(usage, f"{prompt}_tokens")
    written = _count(usage, f"{completion}_tokens")
    thought = _count(usage, f"{completion}_tokens_details", "reasoning_tokens")
    cached = _count(usage, f"{prompt}_tokens_details", "cached_tokens")
    total = _count(usage, "total_tokens") or 0
    # Gemini bills its thinking, but counts it only in the total.
    hidden = 0 if read is None else total - read - (written or 0)
    if hidden > 0:
        written = (written or 0) + hidden
        thought = thought or hidden
    return Usage(
        prompt_tokens=read,
        completion_tokens=written,
        reasoning_tokens=thought,
        cached_tokens=_count(usage, "prompt_cache_hit_tokens") if cached is None else cached,
        cache_write_tokens=_count(usage, f"{prompt}_tokens_details", "cache_write_tokens") or None,
    )


def usage_in(body: Any) -> Usage:
    """The token counts of a body of either API, whatever else is wrong with it."""
    usage = body.get("usage") if isinstance(body, dict) else None
    if _count(usage, "input_tokens") is None:
        return read_usage(usage, "prompt", "completion")
    return read_usage(usage, "input", "output")


@contextmanager
def keeping_usage(body: object) -> Iterator[None]:
    """Give the token counts in `body` to an error that reading it raises."""
    try:
        yield
    except ApiError as error:
        error.usage = usage_in(body)
        raise


@contextmanager
def reading(body: object) -> Iterator[None]:
    """Raise Unreadable if the block trips over `body`: a server's JSON may have any shape."""
    try:
        yield
    except (LookupError, TypeError, AttributeError, ValidationError) as error:
        raise Unreadable(body) from error


def _is_said(part: Any) -> bool:
    return isinstance(part, str) or part.get("type") in _SAID


def _count(value: Any, *path: str) -> int | None:
    """A count that makes no sense is unknown. It is no reason to give up a paid reply."""
    try:
        count = int(reduce(getitem, path, value))
    except (LookupError, TypeError, ValueError, OverflowError):
        return None
    return count if count >= 0 else None


def _logprobs(choice: Mapping[str, Any]) -> list[tuple[str, float]] | None:
    try:
        return [(str(t["token"]), float(t["logprob"])) for t in choice["logprobs"]["content"]]
    except (LookupError, TypeError, ValueError):
        return None


def _text_in(value: Any) -> str:
    if isinstance(value, dict):
        return _text_in(value.get("text") or value.get("thinking") or value.get("summary"))
    if isinstance(value, list):
        return "".join(map(_text_in, value))
    return value if isinstance(value, str) else ""


def _finish(reason: str | None) -> str | None:
    return "length" if reason and reason.lower() in _AT_THE_LIMIT else reason
