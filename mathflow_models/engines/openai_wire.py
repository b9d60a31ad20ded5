"""The chat-completions format: our messages to its JSON, and its JSON to our replies."""

import base64
from collections.abc import Iterable
from typing import Any

from mathflow_models.chat import Message, Part, Reply, Usage


def to_wire(
    messages: Iterable[Message], max_side: int | None = None, detail: str | None = None
) -> list[dict[str, Any]]:
    def content(part: Part) -> dict[str, Any]:
        if isinstance(part, str):
            return {"type": "text", "text": part}
        media_type, data = part.encoded(max_side)
        url = {"url": f"data:{media_type};base64,{base64.b64encode(data).decode()}"}
        return {"type": "image_url", "image_url": url | ({"detail": detail} if detail else {})}

    # Text-only servers often reject a list of parts, so plain text goes as a string.
    return [
        {
            "role": message.role,
            "content": message.text()
            if all(isinstance(part, str) for part in message.parts)
            else [content(part) for part in message.parts],
        }
        for message in messages
    ]


def from_wire(body: Any) -> Reply:
    """Read a completion. Raises ValueError if `body` is not one."""
    try:
        choice = body["choices"][0]
        message, finish = choice["message"], choice.get("finish_reason")
        if finish in ("error", "abort", "insufficient_system_resource"):
            raise ValueError(f"the server gave up while generating ({finish})")
        if finish == "content_filter":
            return Reply(finish_reason=finish, error="The server's content filter stopped it.")
        text = message.get("content") or message.get("refusal") or ""
        if isinstance(text, list):
            text = "".join(part["text"] for part in text if part.get("type") == "text")
        reasoning = message.get("reasoning_content") or message.get("reasoning")
        usage = body.get("usage") or {}
        return Reply(
            text=text,
            reasoning=reasoning if isinstance(reasoning, str) else None,
            finish_reason="length" if finish in ("max_tokens", "model_length") else finish,
            usage=Usage(
                prompt_tokens=usage.get("prompt_tokens"),
                completion_tokens=usage.get("completion_tokens"),
                reasoning_tokens=(usage.get("completion_tokens_details") or {}).get(
                    "reasoning_tokens"
                ),
            ),
        )
    except (LookupError, TypeError, AttributeError) as error:
        raise ValueError(f"not a chat completion: {str(body)[:300]}") from error
