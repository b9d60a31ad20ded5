"""Tell what one message of the model is: a tool request, a final answer, or neither."""

from dataclasses import dataclass, field
from typing import Any, Literal

from mathflow_models.text import objects_in
from mathflow_models.tool_loop.objects import parse_object

TOOL = "<<TOOL>>"
FINAL = "<<FINAL>>"
TOOL_NAME = "desmos_plot"


@dataclass(frozen=True)
class Move:
    """What one message does. A faulty tool request has an `error_code` for its `arguments`."""

    kind: Literal["tool", "final", "other"]
    arguments: dict[str, Any] = field(default_factory=dict)
    error_code: str | None = None
    detail: str = ""


def read_move(text: str) -> Move:
    """Read a message. A marker counts only if it occurs once and the other not at all."""
    match text.count(TOOL), text.count(FINAL):
        case 1, 0:
            return _read_request(text.partition(TOOL)[2].strip())
        case 0, 1:
            return Move("final")
        case _:
            return Move("other")


def _read_request(payload: str) -> Move:
    if not payload:
        return _malformed("empty_tool_payload", f"nothing follows {TOOL}")
    if payload.startswith("["):
        return _malformed("tool_payload_not_object", "the request must be one object, not a list")
    try:
        request = parse_object(next(objects_in(payload), payload[:100]))
    except (ValueError, RecursionError) as error:
        return _malformed("invalid_json", f"the request is not valid JSON ({error})")
    if not isinstance(request, dict):
        return _malformed("tool_payload_not_object", "the request must be a JSON object")
    name, arguments = request.get("name"), request.get("arguments")
    if not isinstance(name, str) or not name.strip():
        return _malformed("missing_tool_name", f'the request needs "name": "{TOOL_NAME}"')
    if name.strip() != TOOL_NAME:
        return _malformed("unknown_tool", f"the only tool is {TOOL_NAME}")
    if not isinstance(arguments, dict):
        return _malformed("missing_or_invalid_arguments", '"arguments" must be an object')
    rationale = arguments.get("rationale")
    if not isinstance(rationale, str) or not rationale.strip():
        return _malformed("missing_rationale", '"arguments" needs a "rationale" for the plot')
    if arguments.keys() == {"rationale"}:
        return _malformed("missing_arguments", '"arguments" needs "expressions" to plot')
    return Move("tool", arguments)


def _malformed(code: str, detail: str) -> Move:
    return Move("tool", error_code=code, detail=detail)
