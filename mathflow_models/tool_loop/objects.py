"""Read the almost-JSON objects that models write. Nothing here evaluates their text."""

import ast
import json
import re
import warnings
from collections.abc import Iterator
from typing import Any

MAX_CHARACTERS = 50_000
_MAX_DEPTH = 30
# An unclosed string runs to the end; searching on from each later quote would be quadratic.
_STRING = r'"(?:[^"\\]|\\.)*+"?'
_TOKEN = re.compile(rf"{_STRING}|[{{}}\[\]]", re.DOTALL)
_NUMERIC_FIELD = r'("(?:left|right|bottom|top|x|y|width|height)"\s*:\s*+)([^\s"{\[,}\]][^",}\]\n]*)'
_NUMBER = re.compile(r"-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?|null|true|false")


def objects_in(text: str) -> Iterator[str]:
    """Each outermost `{...}`. One that the text ends inside is given its missing brackets."""
    start = text.find("{")
    while start >= 0:
        closers: list[str] = []
        window = text[start : start + MAX_CHARACTERS]
        for token in _TOKEN.finditer(window):
            if token[0] in "{[":
                closers.append("}" if token[0] == "{" else "]")
            elif token[0] in "}]":
                closers.pop()
            if not closers or len(closers) > _MAX_DEPTH:
                if not closers:
                    yield window[: token.end()]
                start = text.find("{", start + token.end())
                break
        else:
            yield window.rstrip().removesuffix("```") + "".join(reversed(closers))
            return


def parse_object(source: str) -> Any:
    """JSON, after silent repairs; failing that a Python literal. Raises ValueError."""
    for candidate in (source, _repaired(source)):
        try:
            value = json.loads(
                candidate, strict=False, object_pairs_hook=_split_repeats, parse_constant=str
            )
            return _plain(value)
        except ValueError as error:
            fault = error
    try:
        with warnings.catch_warnings(action="ignore"):  # LaTeX is full of invalid escapes.
            return _plain(ast.literal_eval(source.strip()))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        raise ValueError(str(fault)) from None


def _repaired(source: str) -> str:
    def mend(found: re.Match[str]) -> str:
        name, value = found[1], found[2]
        if name:  # Arithmetic in a numeric field, such as "left": -2*pi
            return (
                found[0] if _NUMBER.fullmatch(value.strip()) else name + json.dumps(value.strip())
            )
        if found[0] == ",":  # Before a closing bracket.
            return ""
        return re.sub(r'\\(["\\/]|[bfnrt](?![a-z])|u[0-9a-fA-F]{4})?', _escape, found[0])

    return re.sub(rf"{_NUMERIC_FIELD}|{_STRING}|,(?=\s*[}}\]])", mend, source, flags=re.DOTALL)


def _escape(found: re.Match[str]) -> str:
    return found[0] if found[1] else r"\\"


class _Several(list[dict[str, Any]]):
    """Objects that were written as one, with `latex` repeated."""


def _split_repeats(pairs: list[tuple[str, Any]]) -> Any:
    formulas = [value for key, value in pairs if key == "latex"]
    return _Several({"latex": f} for f in formulas) if len(formulas) > 1 else dict(pairs)


def _plain(value: Any) -> Any:
    """Only what JSON can hold, since it will be hashed and logged."""
    if isinstance(value, dict):
        return {_plain(str(key)): _plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        entries = (entry if isinstance(entry, _Several) else [entry] for entry in value)
        return [_plain(entry) for group in entries for entry in group]
    if value is None or (isinstance(value, int | float) and abs(value) < 1e300):
        return value
    return str(value).encode(errors="replace").decode()
