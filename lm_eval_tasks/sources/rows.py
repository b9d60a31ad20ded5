"""Rows with tolerant access to their fields, and how JSON files become rows."""

import ast
import json
import math
import re
import reprlib
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Any, Self

from lm_eval_tasks.grading.golds import MISSING_VALUES
from lm_eval_tasks.sources.text import read_text
from mathflow_models.errors import UserError
from mathflow_models.support.yaml_files import lost_command

SUFFIXES = (".json", ".jsonl", ".ndjson", ".parquet")
MAX_FIELD_CHARACTERS = 1_000_000
MAX_DEPTH = 100
_TRUE = ("true", "yes", "y", "1", "1.0", "wahr", "vrai", "是")
_FALSE = ("false", "no", "n", "0", "0.0", "falsch", "faux", "否", "")
_WRAPPERS = ("data", "records", "problems", "items", "results")
_BETWEEN_VALUES = re.compile(r"[\s\ufeff\x1a]*")
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""


class RowError(UserError):
    """A fault in one row. Loaders collect these, to list them all at once."""


@dataclass(frozen=True)
class Embedded:
    """An image inside an Arrow table. Its bytes are copied out only when it is used."""

    column: Any
    index: int

    def value(self) -> Any:
        return self.column[self.index].as_py()


class Spoilt(str):
    """A cell that may not hold what was typed. It is a fault only if its value is used."""

    cause: str

    def __new__(cls, shown: str, cause: str) -> Self:
        cell = super().__new__(cls, shown)
        cell.cause = cause
        return cell


class Row:
    """One record of a table. Field names are matched whatever their case, spaces or hyphens.

    Args:
        fields: The values, by their names as the file spells them.
        where: The file and the place in it, for messages.
        key: The record's key, if the file is a JSON object of records.
    """

    def __init__(self, fields: Mapping[Any, Any], where: str, key: str | None = None) -> None:
        self.fields = fields
        self.where = where
        self.key = key
        self.fault: str | None = None
        """Why the row cannot be used, such as that it is a row of totals."""
        self._by_name: dict[str, Any] = {}
        for name, value in fields.items():
            plain = field_name(name)
            earlier = self._by_name.get(plain)
            if is_blank(earlier):
                self._by_name[plain] = value
            elif not is_blank(value) and value != earlier:
                cause = f"differs from {name}, which is the same name. Rename or remove one"
                self._by_name[plain] = Spoilt(str(earlier), cause)

    def but(self, where: str | None = None, /, **changes: Any) -> "Row":
        """A copy in which these fields are added or replaced."""
        names = set(map(field_name, changes))
        kept = {name: value for name, value in self.fields.items() if field_name(name) not in names}
        row = Row(kept | changes, where or self.where, self.key)
        row.fault = self.fault
        return row

    def __contains__(self, name: str) -> bool:
        return field_name(name) in self._by_name

    def get(self, *names: str) -> Any:
        """The first of these fields that has a value."""
        values = (self._by_name.get(field_name(name)) for name in names)
        return next((value for value in values if not is_absent(value)), None)

    def raw(self, name: str) -> Any:
        """A field's value as the file holds it, even if that marks it as absent."""
        return self._by_name.get(field_name(name))

    def literal(self, name: str) -> str:
        """A field as written, for fields where the word None is an ordinary value."""
        return as_text(self.raw(name), name)

    def text(self, *names: str) -> str:
        """The first of these fields that has a value, as text; empty if none has."""
        return as_text(self.get(*names), names[0])

    def require(self, *names: str) -> list[Any]:
        """These fields, as text where they are text or numbers. None may be empty."""
        values = []
        for name in names:
            value = self.get(name)
            values.append(as_text(value, name) if isinstance(value, str | int | float) else value)
        missing = [name for name, value in zip(names, values, strict=True) if not value]
        if missing:
            raise RowError(f"it has no {' and no '.join(missing)}")
        return values

    def label(self, name: str) -> str:
        """A field that only names or groups the row, and so may stay as a spreadsheet shows it."""
        value = self.get(name)
        return as_text(str(value) if isinstance(value, Spoilt | date) else value, name)

    def flag(self, name: str) -> bool:
        """A field that says yes or no. An empty one says no."""
        text = self.text(name).lower()
        if text not in _TRUE + _FALSE:
            raise RowError(f"{name} should be true or false, not {reprlib.repr(text)}")
        return text in _TRUE

    def texts(self, *names: str) -> list[str]:
        """As `entries`, with each entry as text."""
        return [as_text(entry, names[0]) for entry in self.entries(*names)]

    def part(self, name: str) -> "Row":
        """A field that holds fields of its own; empty if it does not."""
        value = self.get(name)
        return Row(value if isinstance(value, dict) else {}, self.where)

    def entries(self, *names: str) -> list[Any]:
        """A list, from a list, a mapping, or a list that was saved as text."""
        value = self.get(*names)
        if value is None:
            return []
        if isinstance(value, str):
            return _list_in(value)
        if isinstance(value, dict):
            return list(value.values())
        return value if isinstance(value, list) else [value]


def field_name(name: object) -> str:
    """A name in the form in which names are compared: `Image Path` is `image_path`."""
    return re.sub(r"[\s-]+", "_", str(name).strip(" \t\n\xa0\u3000\u200b\ufeff").lower())


def is_blank(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def is_absent(value: object) -> bool:
    """Whether a field has no value: it is blank, or all of it is a word such as `None` or `nan`."""
    if isinstance(value, str):
        return value.strip() in ("", "None", *MISSING_VALUES)
    return value is None or (isinstance(value, float) and math.isnan(value))


def as_text(value: object, name: str) -> str:
    """The text of a single value. Raises RowError, naming the field, if it has none to trust."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, Spoilt):
        raise RowError(f"{name} ({reprlib.repr(str(value))}) {value.cause}")
    if isinstance(value, float) and value.is_integer():
        value = int(value)  # Tools that hold a column as floats turn the id 7 into 7.0.
    if not isinstance(value, str | int | float | Decimal):
        raise RowError(f"{name} should be text, but is a {type(value).__name__}")
    text = str(value).replace("\r\n", "\n").strip()
    if len(text) > MAX_FIELD_CHARACTERS:
        raise RowError(f"{name} is longer than the limit of {MAX_FIELD_CHARACTERS:,} characters")
    return text.encode(errors="replace").decode()


def whole_latex(row: Row, *names: str) -> None:
    """Refuse fields in which JSON has read the start of a LaTeX command as an escape."""
    for name in names:
        for entry in row.entries(name):
            command = lost_command(entry) if isinstance(entry, str) else None
            if command:
                raise RowError(
                    f"{name} has a control character where {command} was meant. In JSON, double "
                    "each backslash"
                )


def _list_in(text: str) -> list[Any]:
    """The entries of a list of texts that was saved as text. `[1, 2]` is an interval, and stays."""
    is_list = re.fullmatch(r"\s*\[\s*((?:\[\s*)?['\"].*)?\]\s*", text, re.DOTALL)
    entries = unpacked(text) if is_list else text
    return entries if isinstance(entries, list) else [text]


def unpacked(text: str) -> Any:
    """The list or object that JSON, Python or NumPy printed as this text, or else the text."""
    if not re.fullmatch(r"\s*[\[{].*[\]}]\s*", text, re.DOTALL):
        return text
    value = _parse_literal(_without_numpy_style(text.strip()))
    if not isinstance(value, list | dict):
        return text
    entries = value.values() if isinstance(value, dict) else value
    is_damaged = any(lost_command(entry) for entry in entries if isinstance(entry, str))
    if is_damaged and "\\" in text and "\\\\" not in text:
        # It was typed by hand, with LaTeX's backslashes single.
        return unpacked(text.replace("\\", "\\\\"))
    return value


def _without_numpy_style(text: str) -> str:
    """The text with None for `nan`, and with the commas that NumPy does not print.

    Without commas, Python would join the entries into one.
    """
    entry = f"{_QUOTED}|nan|None"
    if re.fullmatch(rf"\[\s*(?:(?:{entry})\s*)+\]", text, re.DOTALL):
        entries = re.findall(entry, text, re.DOTALL)
        text = f"[{', '.join(entries)}]"
    return re.sub(rf"(?s)({_QUOTED})|\bnan\b", lambda found: found[1] or "None", text)


def _parse_literal(text: str) -> Any:
    """The value of JSON or of a Python literal, or None if the text is neither."""
    for parse in (json.loads, ast.literal_eval):
        try:
            with warnings.catch_warnings(action="ignore"):  # Python warns of the \s in \sqrt.
                return parse(text)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
    return None


class _ObjectWithRepeats(dict[str, Any]):
    """A JSON object that has a key twice. A parser keeps only the last value, and says nothing."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.pairs = pairs
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        self.fault = f"the key {key!r} appears twice in one object. Rename one"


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
