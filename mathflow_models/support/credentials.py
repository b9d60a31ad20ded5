"""Keep keys out of options and error messages, both of which are written to results files."""

import os
import re
from collections.abc import Iterator, Mapping
from typing import Any

from mathflow_models.support.settings import names_a_secret

_VARIABLE = re.compile(r"\$\{(\w+)\}")
# Request fields that only sound secret.
_HARMLESS = re.compile(
    r"(?i)(?:cache|routing|idempotency|session|partition|sort)[_-]?key$"
    r"|(?:stop|start|end|special|image|think\w*)[_-]?token|token[_-](?:ids?|budget|limit|count)"
)
_LIKE_A_KEY = re.compile(r"\w{16}|(?i:bearer) ")
_SHORTEST_KEY = 8
# So many characters of a key are recognised as its start.
_TELLING_START = 12

_Path = tuple[str, ...]
"""A field's name, after those of the fields that hold it."""


def credential_in(fields: Mapping[str, Any]) -> str | None:
    """What to tell a user whose request fields hold a key."""
    for path, text in _texts(fields):
        named_as_key = _is_secret(path[-1:])
        # A field such as `headers` also holds plain words.
        looks_like_key = _is_secret(path) and _LIKE_A_KEY.search(text)
        if (named_as_key or looks_like_key) and not _VARIABLE.search(text):
            return (
                f"{'.'.join(path)} would be written to the results file. Put its value in an "
                'environment variable, and write "${VARIABLE}" in <role>_extra_body'
            )
    return None


def variables_in(fields: Mapping[str, Any]) -> list[str]:
    """The environment variables that fields for a credential name as `${VARIABLE}`."""
    texts = (text for path, text in _texts(fields) if _is_secret(path))
    return [variable for text in texts for variable in _VARIABLE.findall(text)]


def with_variables(value: Any, path: _Path = ()) -> Any:
    """`value`, with each `${VARIABLE}` in a field for a credential filled in."""
    if isinstance(value, dict):
        return {key: with_variables(inner, (*path, str(key))) for key, inner in value.items()}
    if isinstance(value, list):
        return [with_variables(inner, path) for inner in value]
    if isinstance(value, str) and _is_secret(path):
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


def _is_secret(path: _Path) -> bool:
    """Whether any name along the path is that of a credential."""
    names = (re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name) for name in path)
    return any(
        (names_a_secret(name) or "credential" in name.lower()) and not _HARMLESS.search(name)
        for name in names
    )


def _texts(value: Any, path: _Path = ()) -> Iterator[tuple[_Path, str]]:
    """Every text in a nested value, with its path."""
    if isinstance(value, Mapping):
        for key, inner in value.items():
            yield from _texts(inner, (*path, str(key)))
    elif isinstance(value, list):
        for inner in value:
            yield from _texts(inner, path)
    elif isinstance(value, str) and value:
        yield path, value
