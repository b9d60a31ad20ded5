"""Rows of files too large to hold in memory."""

import re
import reprlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

from lm_eval_tasks.sources.json_files import check_depth, repeat_fault
from lm_eval_tasks.sources.rows import Row
from lm_eval_tasks.sources.tables import read_rows
from lm_eval_tasks.sources.text import encoding_of
from mathflow_models.errors import UserError

SMALL_FILE_BYTES = 4 * 2**20
_START_BYTES = 2**20
# A thousand brackets open, and none closes.
_DESCENT = re.compile(rb"(?:\A|[\]}])(?:[^\[\]{}]*+[\[{]){1000}")


def stream_rows(path: Path) -> Iterator[Row]:
    """The rows that `read_rows` gives, one at a time.

    A large JSON file must be a list of records, an object of records, or one record to a line.
    """
    if path.stat().st_size <= SMALL_FILE_BYTES:
        yield from read_rows(path)
        return
    entries = _parquet(path) if path.suffix.lower() == ".parquet" else _json(path)
    for number, (key, entry) in enumerate(entries, 1):
        if not isinstance(entry, dict):
            found = reprlib.repr(entry)
            raise UserError(f"{path}, record {key or number}: expected an object, found {found}.")
        yield Row(entry, f"{path.name}, record {key or number}", key)


def _parquet(path: Path) -> Iterator[tuple[None, Any]]:
    import pyarrow
    import pyarrow.parquet

    try:
        for batch in pyarrow.parquet.ParquetFile(path, buffer_size=2**20).iter_batches(64):
            yield from ((None, entry) for entry in batch.to_pylist())
    except (OSError, pyarrow.ArrowException) as error:
        raise UserError(f"Cannot read {path} as Parquet: {error}") from error


def _json(path: Path) -> Iterator[tuple[str | None, Any]]:
    import ijson

    with path.open("rb") as file:
        encoding = encoding_of(file.read(_START_BYTES), path, whole=False)
    repeats: list[str] = []
    try:
        with path.open(encoding=encoding) as text:
            for key, entry in _json_entries(text, repeats):
                if repeats:
                    raise UserError(f"{path}: {repeat_fault(repeats[0])}.")
                check_depth(entry)
                yield key, entry
    except ijson.JSONError as error:
        said = " ".join(str(error).split())
        raise UserError(f"{path} is not valid JSON. Repair it here: {said}") from error
    except RecursionError:
        raise UserError(f"{path}: the JSON is nested too deeply. Flatten it.") from None
    except UnicodeDecodeError as error:
        raise UserError(f"{path} does not stay {encoding} to its end. Save it as UTF-8.") from error


def _json_entries(text: TextIO, repeats: list[str]) -> Iterator[tuple[str | None, Any]]:
    """Each record with its key, if it has one. The start of the text tells its layout.

    A key that an object has twice is added to `repeats`. The parser cannot pass on an error there.
    """
    import ijson

    class NotingRepeats(dict[str, Any]):
        def __setitem__(self, key: str, value: Any) -> None:
            if key in self:
                repeats.append(key)
            super().__setitem__(key, value)

    options = {"use_float": True, "map_type": NotingRepeats}
    start = text.read(_START_BYTES).lstrip()
    text.seek(0)
    source = _Utf8Reader(text)
    first_line, _, rest = start.partition("\n")
    if start.startswith("["):
        for entry in ijson.items(source, "item", **options):
            yield None, entry
    elif first_line.rstrip().endswith("}") and rest.lstrip().startswith("{"):
        for entry in ijson.items(source, "", multiple_values=True, **options):
            yield None, entry
    else:
        keys = NotingRepeats()  # The parser never builds the outermost object.
        for key, entry in ijson.kvitems(source, "", **options):
            keys[key] = None
            yield key, entry


class _Utf8Reader:
    """A text file as UTF-8 bytes, which are all that the parser takes."""

    def __init__(self, text: TextIO) -> None:
        self._text = text

    def read(self, size: int) -> bytes:
        data = self._text.read(size).encode()
        # The parser's memory grows with the square of the depth, and it has no limit of its own.
        if _DESCENT.search(data):
            raise RecursionError
        return data
