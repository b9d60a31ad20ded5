"""The one reader of table files: CSV, TSV, xlsx, JSON, JSON Lines and Parquet."""

from collections.abc import Collection
from pathlib import Path

from lm_eval_tasks.sources.arrow_tables import parquet_rows
from lm_eval_tasks.sources.json_files import json_rows
from lm_eval_tasks.sources.rows import Row
from lm_eval_tasks.sources.sheets import csv_rows
from mathflow_models.errors import UserError

SUFFIXES = (".json", ".jsonl", ".ndjson", ".parquet")
_DELIMITED = (".csv", ".tsv")
_WORKBOOKS = (".xlsx", ".xlsm")
_OTHER_SPREADSHEETS = (".xls", ".xlsb", ".ods", ".numbers", ".et")
TABLE_SUFFIXES = (*SUFFIXES, *_DELIMITED, *_WORKBOOKS)


def read_rows(
    path: Path,
    columns: Collection[str] = (),
    *,
    sheet: str | None = None,
    keep_faulty: bool = False,
) -> list[Row]:
    """A file's records. One with an ending that we do not know is read as JSON.

    Args:
        columns: Names that the caller knows. They tell a header from the titles above it, and a
            workbook's table from its other sheets.
        sheet: The sheet of a workbook to read.
        keep_faulty: A stray value or a repeated key in JSON becomes a row that has a `fault`.
    """
    suffix = path.suffix.lower()
    if suffix in _WORKBOOKS:
        from lm_eval_tasks.sources.workbooks import workbook_rows

        return workbook_rows(path, columns, sheet)
    if sheet is not None:
        raise UserError(f"{path} is no workbook, so it has no sheets. Leave out #{sheet}.")
    if suffix in _OTHER_SPREADSHEETS:
        raise UserError(f"{path}: {suffix} files are not read. Save it as .xlsx or CSV.")
    if suffix in _DELIMITED:
        return csv_rows(path, columns)
    if suffix == ".parquet":
        return parquet_rows(path)
    return list(json_rows(path, keep_faulty))
