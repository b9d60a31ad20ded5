r"""Read the almost-JSON objects that models write. Nothing here evaluates their text.

Libraries that repair JSON read the `\frac` of unescaped LaTeX as a form feed, so none is used.
"""

import ast
import json
import re
import warnings
from collections.abc import Callable, Iterator
from typing import Any

from mathflow_models.text.spellings import ESCAPE_LIKE_COMMAND

MAX_CHARACTERS = 50_000
# An unclosed string runs to the end; searching on from each later quote would be quadratic.
STRING = r'"(?:[^"\\]|\\.)*+"?'
_MAX_DEPTH = 30
_TOKEN = re.compile(rf"{STRING}|[{{}}\[\]]", re.DOTALL)
_STRING_OR_LAST_COMMA = re.compile(rf"{STRING}|,(?=\s*[}}\]])", re.DOTALL)
_BACKSLASH = re.compile(rf'\\(?:(?!{ESCAPE_LIKE_COMMAND})(["\\/bfnrt]|u[0-9a-fA-F]{{4}}))?')

Pairs = list[tuple[str, Any]]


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
            if not closers:
                yield window[: token.end()]
            if not closers or len(closers) > _MAX_DEPTH:
                start = text.find("{", start + token.end())
                break
        else:
            yield window.rstrip().removesuffix("```") + "".join(reversed(closers))
            return


def read_json(source: str, from_pairs: Callable[[Pairs], Any] = dict) -> Any:
    """JSON that may hold unescaped LaTeX or a last comma; failing that, a Python literal.

    Raises:
        json.JSONDecodeError: If it is neither. `from_pairs` may raise errors of its own.
    """
    mended = _STRING_OR_LAST_COMMA.sub(_mend, source)
    try:
        value = json.loads(mended, strict=False, object_pairs_hook=from_pairs, parse_constant=str)
        return _plain(value)
    except RecursionError:
        raise json.JSONDecodeError("Nested too deeply", source, 0) from None
    except json.JSONDecodeError as fault:
        try:
            with warnings.catch_warnings(action="ignore"):  # LaTeX is full of invalid escapes.
                tree = ast.parse(_BACKSLASH.sub(_python_escape, source.strip()), mode="eval")
            literal = ast.literal_eval(tree)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            raise fault from None
    if isinstance(tree.body, ast.Dict):
        # Evaluating the whole has already dropped a repeated key, which `from_pairs` must see.
        literal = from_pairs(_pairs_of(tree.body))
    return _plain(literal)


def _pairs_of(node: ast.Dict) -> Pairs:
    entries = zip(node.keys, node.values, strict=True)
    return [(ast.literal_eval(key), ast.literal_eval(value)) for key, value in entries if key]


def _mend(found: re.Match[str]) -> str:
    """Drop a last comma, or escape the LaTeX in a string."""
    return "" if found[0] == "," else _BACKSLASH.sub(_json_escape, found[0])


def _json_escape(backslash: re.Match[str]) -> str:
    """Keep a true escape, and double any other backslash."""
    return backslash[0] if backslash[1] else r"\\"


def _python_escape(backslash: re.Match[str]) -> str:
    escapes_quote = backslash.string.startswith("'", backslash.end())
    return backslash[0] if escapes_quote else _json_escape(backslash)


def _plain(value: Any) -> Any:
    """The value in only the types that JSON can hold, since it will be hashed and logged."""
    if isinstance(value, dict):
        return {_plain(str(key)): _plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(entry) for entry in value]
    if value is None or (isinstance(value, int | float) and abs(value) < 1e300):
        return value
    return str(value).encode(errors="replace").decode()
