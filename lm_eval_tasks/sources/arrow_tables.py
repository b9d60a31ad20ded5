"""Rows from Arrow tables, which Parquet files and Hub data sets are read into."""

import re
from pathlib import Path
from typing import Any

from lm_eval_tasks.sources.rows import Embedded, Row
from mathflow_models.errors import UserError


def parquet_rows(path: Path) -> list[Row]:
    """The rows of a Parquet file. Its images stay on disk until they are used."""
    import pyarrow
    import pyarrow.parquet

    try:
        return table_rows(pyarrow.parquet.read_table(path, memory_map=True), path.name)
    except (OSError, pyarrow.ArrowException) as error:
        raise UserError(f"Cannot read {path} as Parquet: {error}") from error


def table_rows(table: Any, name: str) -> list[Row]:
    """The rows of a `pyarrow.Table`, which messages call `name`."""
    columns = dict(zip(table.column_names, map(_cells, table.columns), strict=True))
    return [
        Row(dict(zip(columns, values, strict=True)), f"{name}, row {number}")
        for number, values in enumerate(zip(*columns.values(), strict=True), 1)
    ]


def _cells(column: Any) -> list[Any]:
    kind = str(column.type)
    if kind == "float":  # Single precision, whose 0.3 would become 0.30000001192092896.
        return list(column.cast("string").cast("double").to_pylist())
    if re.match(r"(?:large_)?list.*(?:binary|float)", kind):
        return [_cells(cell.values) if cell.is_valid else None for cell in column]
    if "binary" not in kind:
        return list(column.to_pylist())
    present = column.is_valid().to_pylist()
    return [Embedded(column, index) if ok else None for index, ok in enumerate(present)]
