"""Tell what one message of the model is: a tool request, a final answer, or neither."""

import json
import re
from dataclasses import dataclass, field
from typing import Any, Literal

from mathflow_models.text import STRING, Pairs, objects_in, read_json

_NUMERIC_FIELD = r'("(?:left|right|bottom|top|x|y|width|height)"\s*:\s*+)([^\s"{\[,}\]][^",}\]\n]*)'
_NUMBER = re.compile(r"-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?|null|true|false")
# No model writes this key, which stands for several objects until their list is reached.
_SEVERAL = "\0several"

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


def parse_object(source: str) -> Any:
    """Read a request's JSON, repairing it in silence. Raises ValueError."""
    try:
        return _spread(read_json(source, _split_repeats))
    except ValueError:
        quoted = re.sub(rf"{_NUMERIC_FIELD}|{STRING}", _quote_arithmetic, source, flags=re.DOTALL)
        return _spread(read_json(quoted, _split_repeats))


def _quote_arithmetic(found: re.Match[str]) -> str:
    """As in `"left": -2*pi`."""
    name, value = found[1], found[2]
    if not name or _NUMBER.fullmatch(value.strip()):
        return found[0]
    return name + json.dumps(value.strip())


def _split_repeats(pairs: Pairs) -> dict[str, Any]:
    """Several objects may have been written as one, with `latex` repeated."""
    formulas = [{"latex": value} for key, value in pairs if key == "latex"]
    return {_SEVERAL: formulas} if len(formulas) > 1 else dict(pairs)


def _spread(value: Any) -> Any:
    """Put the objects that `_split_repeats` found into the list that holds them."""
    if isinstance(value, dict):
        return value.get(_SEVERAL) or {key: _spread(entry) for key, entry in value.items()}
    if isinstance(value, list):
        groups = (x.get(_SEVERAL, [x]) if isinstance(x, dict) else [x] for x in value)
        return [_spread(entry) for group in groups for entry in group]
    return value
