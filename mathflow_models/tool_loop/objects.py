"""Mend the slips that models make in a plot request, beyond those of JSON itself."""

import json
import re
from typing import Any

from mathflow_models.text import STRING, Pairs, read_json

_NUMERIC_FIELD = r'("(?:left|right|bottom|top|x|y|width|height)"\s*:\s*+)([^\s"{\[,}\]][^",}\]\n]*)'
_NUMBER = re.compile(r"-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?|null|true|false")
# No model writes this key, which stands for several objects until their list is reached.
_SEVERAL = "\0several"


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
