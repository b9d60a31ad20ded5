"""Read JSON and JSON Lines files, as values or as rows."""

import json
import re
import reprlib
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from lm_eval_tasks.sources.rows import Row, field_name
from lm_eval_tasks.sources.text import read_text
from mathflow_models.errors import UserError

MAX_DEPTH = 100
_WRAPPERS = ("data", "records", "problems", "items", "results")
_BETWEEN_VALUES = re.compile(r"[\s\ufeff\x1a]*")


class _ObjectWithRepeats(dict[str, Any]):
    """A JSON object that has a key twice. A parser keeps only the last value, and says nothing."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.pairs = pairs
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        self.fault = repeat_fault(key)


def repeat_fault(key: str) -> str:
    """What to tell a user whose JSON has this key twice in one object."""
    return f"the key {key!r} appears twice in one object. Rename one"


def json_values(text: str, path: Path, *, keep_repeats: bool = False) -> Iterator[tuple[int, Any]]:
    """Each top-level value with its line, so JSON and JSON Lines read alike under either name.

    A key that an object has twice is an error, unless `keep_repeats` leaves that to the caller.
    """

    def as_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        value = dict(pairs)
        if len(value) == len(pairs):
            return value
        repeating = _ObjectWithRepeats(pairs)
        if not keep_repeats:
            raise UserError(f"{path}: {repeating.fault}.")
        return repeating

    # `json.loads` reads one value only, and ijson refuses the NaN that Python writes.
    decoder = json.JSONDecoder(strict=False, object_pairs_hook=as_object)
    start = _next_value(text, 0)
    line = 1 + text.count("\n", 0, start)
    while start < len(text):
        try:
            value, end = decoder.raw_decode(text, start)
            check_depth(value)
        except json.JSONDecodeError as error:
            raise UserError(
                f"{path}, line {error.lineno}, column {error.colno}: not valid JSON ({error.msg}). "
                "Remove any comment, trailing comma or code fence there."
            ) from error
        except RecursionError:
            raise UserError(
                f"{path}, line {line}: the JSON is nested too deeply. Flatten it."
            ) from None
        except UserError:
            raise
        except ValueError as error:  # Python reads no integer of more than 4,300 digits.
            digits = re.compile(r"\d{640}").search(text, start)
            line += text.count("\n", start, digits.start() if digits else start)
            raise UserError(
                f"{path}, line {line}: a number has too many digits. Put it in quotes."
            ) from error
        yield line, value
        following = _next_value(text, end)
        line += text.count("\n", start, following)
        start = following


def _next_value(text: str, position: int) -> int:
    """Where the next value starts, past white space and the marks that joined files hold."""
    gap = _BETWEEN_VALUES.match(text, position)
    return gap.end() if gap else position


def check_depth(value: Any) -> None:
    """Raise RecursionError now for a value so deep that a later walk through it could."""
    depth = sum(1 for _ in _levels(value))
    if depth > MAX_DEPTH:
        raise RecursionError


def _levels(value: Any) -> Iterator[list[Any]]:
    """The objects and lists in a JSON value, one level of nesting at a time."""
    level = [value]
    while containers := [entry for entry in level if isinstance(entry, dict | list)]:
        yield containers
        level = [child for entry in containers for child in _children(entry)]


def _children(container: dict[str, Any] | list[Any]) -> Iterable[Any]:
    if isinstance(container, _ObjectWithRepeats):
        return [value for _, value in container.pairs]
    return container.values() if isinstance(container, dict) else container


def read_header(path: Path, name: str) -> dict[str, Any]:
    """An object that stands beside the records in a JSON file; empty if there is none."""
    if path.suffix.lower() != ".json":
        return {}
    top = next((value for _, value in json_values(read_text(path), path)), None)
    header = Row(top, path.name).get(name) if isinstance(top, dict) else None
    return header if isinstance(header, dict) else {}


def json_rows(path: Path, keep_faulty: bool) -> Iterator[Row]:
    """The records of a JSON or JSON Lines file.

    With `keep_faulty`, a stray value or a repeated key is the `fault` of its own row, and no error.
    """
    entries = _located_entries(path, keep_faulty)
    has_records = any(isinstance(entry, dict) for _, _, entry in entries)
    keys: set[str | None] = set()
    for place, key, entry in entries:
        row = Row(entry if isinstance(entry, dict) else {}, f"{path.name}, {place}", key)
        if not isinstance(entry, dict):
            row.fault = f"expected an object, found {reprlib.repr(entry)}"
            if not (keep_faulty and has_records):
                raise UserError(f"{path}, {place}: {row.fault}.")
        elif key is not None and key in keys:
            row.fault = f"the key {key!r} appears twice among the records. Rename one"
        elif keep_faulty:
            row.fault = _repeat_within(entry)
        keys.add(key)
        yield row


def _located_entries(path: Path, keep_repeats: bool) -> list[tuple[str, str | None, Any]]:
    """Each value that should be a record, after its place in the file and its key."""
    values = list(json_values(read_text(path), path, keep_repeats=keep_repeats))
    if len(values) != 1:
        return [(f"line {line}", None, value) for line, value in values]
    [(_, whole)] = values
    return [
        (f"record {key or number}", key, entry)
        for number, (key, entry) in enumerate(_records_in(whole, path), 1)
    ]


def _repeat_within(record: dict[str, Any]) -> str | None:
    """The fault of the outermost object that has a key twice."""
    for level in _levels(record):
        for container in level:
            if isinstance(container, _ObjectWithRepeats):
                return container.fault
    return None


def _records_in(value: Any, path: Path) -> list[tuple[str | None, Any]]:
    """The records of a list or an object of them, of either under one key, or of a lone record."""
    if isinstance(value, list):
        return [(None, entry) for entry in value]
    if not isinstance(value, dict):
        return [(None, value)]
    for key, inner in value.items():
        if field_name(key) in _WRAPPERS and isinstance(inner, list | dict):
            if isinstance(value, _ObjectWithRepeats):
                raise UserError(f"{path}: {value.fault}.")
            return _records_in(inner, path)
    objects = sum(isinstance(entry, dict) for entry in value.values())
    if objects > len(value) / 2:
        return list(value.pairs if isinstance(value, _ObjectWithRepeats) else value.items())
    return [(None, value)] if value else []
