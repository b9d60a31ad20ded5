"""Keep keys out of options and error messages, both of which are written to results files."""

import os
import re
from collections.abc import Iterator, Mapping
from typing import Any

from mathflow_models.settings import names_a_secret

_VARIABLE = re.compile(r"\$\{(\w+)\}")
# Request fields that only sound secret.
_HARMLESS = re.compile(
    r"(?i)(?:cache|routing|idempotency|session|partition|sort)[_-]?key$"
    r"|(?:stop|start|end|special|image|think\w*)[_-]?token|token[_-](?:ids?|budget|limit|count)"
)
_SHORTEST_KEY, _TELLING_START = 8, 12


def credential_in(fields: Mapping[str, Any]) -> str | None:
    """What to tell a user whose request fields hold a key."""
    for name, text in _texts(fields):
        if names_a_secret(name) and not _HARMLESS.search(name) and not _VARIABLE.search(text):
            return (
                f"{name} would be written to the results file. Put its value in an environment "
                'variable, and write "${VARIABLE}" in <role>_extra_body'
            )
    return None


def variables_in(fields: Mapping[str, Any]) -> list[str]:
    texts = (text for name, text in _texts(fields) if names_a_secret(name))
    return [variable for text in texts for variable in _VARIABLE.findall(text)]


def with_variables(value: Any, name: str = "") -> Any:
    """`value`, with each `${VARIABLE}` in a field for a credential filled in."""
    if isinstance(value, dict):
        return {key: with_variables(inner, str(key)) for key, inner in value.items()}
    if isinstance(value, list):
        return [with_variables(inner, name) for inner in value]
    if isinstance(value, str) and names_a_secret(name):
        return _VARIABLE.sub(lambda found: os.environ.get(found[1], ""), value)
    return value


def without_keys(text: str, *keys: str) -> str:
    """Hide `keys` and the environment's. Call it before `text` is cut, or half a key remains."""
    known = (value.strip() for name, value in os.environ.items() if names_a_secret(name))
    for key in sorted({*keys, *known}, key=len, reverse=True):
        if len(key) >= _SHORTEST_KEY and not key.startswith("/"):
            # The server may have cut the key short itself.
            text = text.replace(key, "[key]")
            text = re.sub(re.escape(key[:_TELLING_START]) + r"[\w-]*", "[key]", text)
    return text


def _texts(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, Mapping):
        for key, inner in value.items():
            yield from _texts(inner, str(key))
    elif isinstance(value, list):
        for inner in value:
            yield from _texts(inner, name)
    elif isinstance(value, str) and value:
        yield name, value
