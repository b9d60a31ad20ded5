"""Rows with tolerant access to their fields, and how JSON and Arrow tables become rows."""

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
_FLAGS = dict.fromkeys(
    ("true", "yes", "y", "1", "1.0", "wahr", "vrai", "是"), True
) | dict.fromkeys(("false", "no", "n", "0", "0.0", "falsch", "faux", "否", ""), False)
_WRAPPERS = ("data", "records", "problems", "items", "results")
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
    """One record. Field names are matched whatever their case, spaces or hyphens."""

    def __init__(self, fields: Mapping[Any, Any], where: str, key: str | None = None) -> None:
        self.fields, self.where, self.key = fields, where, key
        self.fault: str | None = None
        """Why it is no record, as a stray value or a row of totals is not."""
        self._by_name: dict[str, Any] = {}
        for name, value in fields.items():
            if is_blank(earlier := self._by_name.get(plain := field_name(name))):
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
        return self._by_name.get(field_name(name))

    def literal(self, name: str) -> str:
        """A field as written, for fields where the word None is an ordinary value."""
        return as_text(self.raw(name), name)

    def text(self, *names: str) -> str:
        return as_text(self.get(*names), names[0])

    def require(self, *names: str) -> list[Any]:
        """These fields, as text where they are text or numbers. None may be empty."""
        values = [
            as_text(value, name) if isinstance(value, str | int | float) else value
            for name, value in zip(names, map(self.get, names), strict=True)
        ]
        if missing := [name for name, value in zip(names, values, strict=True) if not value]:
            raise RowError(f"it has no {' and no '.join(missing)}")
        return values

    def label(self, name: str) -> str:
        """A field that only names or groups the row, and so may stay as a spreadsheet shows it."""
        value = self.get(name)
        return as_text(str(value) if isinstance(value, Spoilt | date) else value, name)

    def flag(self, name: str) -> bool:
        if (text := self.text(name).lower()) not in _FLAGS:
            raise RowError(f"{name} should be true or false, not {reprlib.repr(text)}")
        return _FLAGS[text]

    def texts(self, *names: str) -> list[str]:
        return [as_text(entry, names[0]) for entry in self.entries(*names)]

    def part(self, name: str) -> "Row":
        """A field that holds fields of its own; empty if it does not."""
        value = self.get(name)
        return Row(value if isinstance(value, dict) else {}, self.where)

    def entries(self, *names: str) -> list[Any]:
        """A list, from a list, a mapping, or a list that was saved as text."""
        value = self.get(*names)
        if isinstance(value, str):
            value = _list_in(value)
        if isinstance(value, dict):
            value = list(value.values())
        return [] if value is None else value if isinstance(value, list) else [value]


def field_name(name: object) -> str:
    return re.sub(r"[\s-]+", "_", str(name).strip(" \t\n\xa0\u3000\u200b\ufeff").lower())


def is_blank(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def is_absent(value: object) -> bool:
    """Only a whole field `None` or `nan` means absent; the word inside a text is just a word."""
    if isinstance(value, str):
        return value.strip() in ("", "None", *MISSING_VALUES)
    return value is None or (isinstance(value, float) and math.isnan(value))


def as_text(value: object, name: str) -> str:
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
            if isinstance(entry, str) and (command := lost_command(entry)):
                raise RowError(
                    f"{name} has a control character where {command} was meant. In JSON, double "
                    "each backslash"
                )


def read_header(path: Path, name: str) -> dict[str, Any]:
    """An object that stands beside the records in a JSON file; empty if there is none."""
    values = json_values(read_text(path), path) if path.suffix.lower() == ".json" else iter(())
    top = next((value for _, value in values), None)
    header = Row(top, path.name).get(name) if isinstance(top, dict) else None
    return header if isinstance(header, dict) else {}


def table_rows(table: Any, name: str) -> list[Row]:
    columns = dict(zip(table.column_names, map(_cells, table.columns), strict=True))
    return [
        Row(dict(zip(columns, values, strict=True)), f"{name}, row {number}")
        for number, values in enumerate(zip(*columns.values(), strict=True), 1)
    ]


def _cells(column: Any) -> list[Any]:
    if (kind := str(column.type)) == "float":  # Otherwise its 0.3 becomes 0.30000001192092896.
        return list(column.cast("string").cast("double").to_pylist())
    if re.match(r"(?:large_)?list.*(?:binary|float)", kind):
        return [_cells(cell.values) if cell.is_valid else None for cell in column]
    if "binary" not in kind:
        return list(column.to_pylist())
    present = column.is_valid().to_pylist()
    return [Embedded(column, index) if ok else None for index, ok in enumerate(present)]


class _Repeating(dict[str, Any]):
    """A JSON object that has a key twice. A parser keeps only the last value, and says nothing."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.pairs = pairs
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        self.fault = f"the key {key!r} appears twice in one object. Rename one"


def json_values(text: str, path: Path, *, keep_repeats: bool = False) -> Iterator[tuple[int, Any]]:
    """Each top-level value with its line, so JSON and JSON Lines read alike under either name."""

    def as_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(value := dict(pairs)) == len(pairs):
            return value
        if not keep_repeats:
            raise UserError(f"{path}: {_Repeating(pairs).fault}.")
        return _Repeating(pairs)

    decoder = json.JSONDecoder(strict=False, object_pairs_hook=as_object)
    gap, position, line = re.compile(r"[\s\ufeff\x1a]*"), 0, 1
    while (start := gap.match(text, position).end()) < len(text):  # type: ignore[union-attr]
        line += text.count("\n", position, start)
        try:
            value, position = decoder.raw_decode(text, start)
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
        line += text.count("\n", start, position)


def check_depth(value: Any) -> None:
    """Raise RecursionError now for a value so deep that a later walk through it could."""
    if any(depth == MAX_DEPTH for depth, _ in enumerate(_levels(value))):
        raise RecursionError


def _levels(value: Any) -> Iterator[list[Any]]:
    """The objects and lists in a JSON value, one level of nesting at a time."""
    level = [value]
    while containers := [entry for entry in level if isinstance(entry, dict | list)]:
        yield containers
        level = [child for entry in containers for child in _children(entry)]


def _children(container: dict[str, Any] | list[Any]) -> Iterable[Any]:
    if isinstance(container, _Repeating):
        return [value for _, value in container.pairs]
    return container.values() if isinstance(container, dict) else container


def json_rows(path: Path, keep_faulty: bool) -> Iterator[Row]:
    """With `keep_faulty`, a stray value or a repeated key is the `fault` of its own row."""
    values = list(json_values(read_text(path), path, keep_repeats=keep_faulty))
    if len(values) == 1:
        entries = _records_in(values[0][1], path)
        located = [(f"record {key or n}", key, entry) for n, (key, entry) in enumerate(entries, 1)]
    else:
        located = [(f"line {line}", None, value) for line, value in values]
    keep_faulty = keep_faulty and any(isinstance(entry, dict) for _, _, entry in located)
    keys: set[str | None] = set()
    for place, key, entry in located:
        row = Row(entry if isinstance(entry, dict) else {}, f"{path.name}, {place}", key)
        if not isinstance(entry, dict):
            row.fault = f"expected an object, found {reprlib.repr(entry)}"
            if not keep_faulty:
                raise UserError(f"{path}, {place}: {row.fault}.")
        elif key is not None and key in keys:
            row.fault = f"the key {key!r} appears twice among the records. Rename one"
        elif keep_faulty:
            parts = (part for level in _levels(entry) for part in level)
            row.fault = next((part.fault for part in parts if isinstance(part, _Repeating)), None)
        keys.add(key)
        yield row


def _records_in(value: Any, path: Path) -> list[tuple[str | None, Any]]:
    """A list of records, an object of records, either one under a single key, or one record."""
    if isinstance(value, list):
        return [(None, entry) for entry in value]
    if not isinstance(value, dict):
        return [(None, value)]
    for key, inner in value.items():
        if field_name(key) in _WRAPPERS and isinstance(inner, list | dict):
            if isinstance(value, _Repeating):
                raise UserError(f"{path}: {value.fault}.")
            return _records_in(inner, path)
    if 2 * sum(isinstance(entry, dict) for entry in value.values()) > len(value):
        return list(value.pairs if isinstance(value, _Repeating) else value.items())
    return [(None, value)] if value else []


def _list_in(text: str) -> list[Any]:
    """The entries of a list of texts that was saved as text. `[1, 2]` is an interval, and stays."""
    is_list = re.fullmatch(r"\s*\[\s*((?:\[\s*)?['\"].*)?\]\s*", text, re.DOTALL)
    entries = unpacked(text) if is_list else text
    return entries if isinstance(entries, list) else [text]


def unpacked(text: str) -> Any:
    """The list or object that JSON, Python or NumPy printed as this text, or else the text."""
    if not re.fullmatch(r"\s*[\[{].*[\]}]\s*", text, re.DOTALL):
        return text
    # NumPy prints no commas, and Python would join such entries into one.
    listed = text.strip()
    if re.fullmatch(rf"\[\s*(?:(?:{_QUOTED}|nan|None)\s*)+\]", listed, re.DOTALL):
        listed = f"[{', '.join(re.findall(f'{_QUOTED}|nan|None', listed, re.DOTALL))}]"
    listed = re.sub(rf"(?s)({_QUOTED})|\bnan\b", lambda found: found[1] or "None", listed)
    for parse in (json.loads, ast.literal_eval):
        try:
            with warnings.catch_warnings(action="ignore"):  # Python warns of the \s in \sqrt.
                value = parse(listed)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
        if not isinstance(value, list | dict):
            return text
        entries = value.values() if isinstance(value, dict) else value
        is_damaged = any(lost_command(entry) for entry in entries if isinstance(entry, str))
        if is_damaged and "\\" in text and "\\\\" not in text:
            # It was typed by hand, with LaTeX's backslashes single.
            return unpacked(text.replace("\\", "\\\\"))
        return value
    return text
