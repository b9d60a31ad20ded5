"""Rows of files too large to hold in memory."""

import io
import re
import reprlib
from collections.abc import Iterator
from itertools import repeat
from pathlib import Path
from typing import Any

from lm_eval_tasks.sources.rows import Row, check_depth
from lm_eval_tasks.sources.tables import read_rows
from lm_eval_tasks.sources.text import encoding_of
from mathflow_models.errors import UserError

SMALL_FILE_BYTES = 4 * 2**20
_START_BYTES = 2**20
# A thousand brackets open, and none closes.
_DESCENT = re.compile(rb"(?:\A|[\]}])(?:[^\[\]{}]*+[\[{]){1000}")


def stream_rows(path: Path) -> Iterator[Row]:
    """Like `read_rows`. A large JSON file must be a list or an object of records, or lines."""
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
    try:
        with path.open(encoding=encoding) as text:
            start = text.read(_START_BYTES).lstrip()
            text.seek(0)
            first, _, rest = start.partition("\n")
            if start.startswith("["):
                pairs = zip(repeat(None), ijson.items(_Utf8(text), "item", use_float=True))
            elif first.rstrip().endswith("}") and rest.lstrip().startswith("{"):
                lines = ijson.items(_Utf8(text), "", multiple_values=True, use_float=True)
                pairs = zip(repeat(None), lines)
            else:
                pairs = ijson.kvitems(_Utf8(text), "", use_float=True)
            for key, entry in pairs:
                check_depth(entry)
                yield key, entry
    except ijson.JSONError as error:
        said = " ".join(str(error).split())
        raise UserError(f"{path} is not valid JSON. Repair it here: {said}") from error
    except RecursionError:
        raise UserError(f"{path}: the JSON is nested too deeply. Flatten it.") from None
    except UnicodeDecodeError as error:
        raise UserError(f"{path} does not stay {encoding} to its end. Save it as UTF-8.") from error


class _Utf8:
    """The parser takes only UTF-8 bytes."""

    def __init__(self, text: io.TextIOBase) -> None:
        self._text = text

    def read(self, size: int) -> bytes:
        data = self._text.read(size).encode()
        # The parser's memory grows with the square of the depth, and it has no limit of its own.
        if _DESCENT.search(data):
            raise RecursionError
        return data
