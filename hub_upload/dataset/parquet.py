"""Write rows as Parquet shards that hold their images' original bytes."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import datasets
import pyarrow
import pyarrow.parquet

from mathflow_models.images import Image

SHARD_BYTES = 500 * 2**20
# The Hub's viewer reads a whole row group for each page, so with images they must be small.
_GROUP_ROWS, _GROUP_BYTES = 100, 64 * 2**20

_Rows = Sequence[Mapping[str, Any]]


def shard_pattern(split: str) -> str:
    """The shell pattern of a split's files, relative to the repository."""
    return f"data/{split}-*.parquet"


def write_split(folder: Path, split: str, rows: _Rows, columns: Mapping[str, Any]) -> None:
    """Write one split's shards. `columns` has each column's feature, as `datasets` names it."""
    schema = datasets.Features(columns).arrow_schema
    shards = list(_pieces(rows, len(rows), SHARD_BYTES))
    for number, shard in enumerate(shards):
        path = folder / shard_pattern(split).replace("*", f"{number:05}-of-{len(shards):05}")
        path.parent.mkdir(exist_ok=True)
        with pyarrow.parquet.ParquetWriter(path, schema) as writer:
            for group in _pieces(shard, _GROUP_ROWS, _GROUP_BYTES):
                embedded = [{name: _embedded(value) for name, value in r.items()} for r in group]
                writer.write_table(pyarrow.Table.from_pylist(embedded, schema))


def _pieces(rows: _Rows, most_rows: int, most_bytes: int) -> Iterator[_Rows]:
    """Cut rows into runs that keep within both limits, but have at least one row."""
    start = filled = 0
    for index, row in enumerate(rows):
        size = sum(map(_image_bytes, row.values()))
        if index > start and (index - start >= most_rows or filled + size > most_bytes):
            yield rows[start:index]
            start, filled = index, 0
        filled += size
    yield rows[start:]


def _image_bytes(value: object) -> int:
    if isinstance(value, list):
        return sum(map(_image_bytes, value))
    return value.path.stat().st_size if isinstance(value, Image) else 0


def _embedded(value: object) -> object:
    if isinstance(value, list):
        return [_embedded(entry) for entry in value]
    # Never decoded and saved again: an image's hash is part of the data's fingerprint.
    return {"bytes": value.read(), "path": None} if isinstance(value, Image) else value
