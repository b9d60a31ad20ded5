"""Find a benchmark's records in a file or folder by their fields."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from lm_eval_tasks.sources.archives import is_archive, unpack
from lm_eval_tasks.sources.locations import files_under, summary
from lm_eval_tasks.sources.rows import SUFFIXES, Row, read_rows
from mathflow_models.errors import UserError

_SHARD = re.compile(r"-\d+-of-(\d+)(?:-[0-9a-f]+)?")


class NoRecords(UserError):
    """The source is readable, but holds nothing of the kind asked for."""


def find_rows(
    place: Path, fields: Sequence[str], wanted: Callable[[Path], bool] = lambda _: True
) -> tuple[list[Row], Path]:
    """The rows that have `fields`, and the folder of their file.

    In a folder, only files that pass `wanted` count; it gets paths relative to the folder.
    """
    seen: list[str] = []
    if place.is_file():
        files, tables = [place], _matching([place], fields, seen, strict=True)
    else:
        files = list(files_under(place))
        tables = _matching(_candidates(place, files, wanted, seen), fields, seen)
        for archive in [] if tables else filter(is_archive, files):
            inside = list(files_under(root := unpack(archive)))
            tables |= _matching(_candidates(root, inside, wanted, seen), fields, seen)
    if not tables:
        found = "".join(f"\n  {line}" for line in seen[:10]) or f" {summary(files)}."
        raise NoRecords(f"No records with the fields {', '.join(fields)} in {place}. Found:{found}")
    sets: dict[Path, list[Path]] = {}
    for path in tables:
        sets.setdefault(path.with_name(_SHARD.sub("", path.name)), []).append(path)
    # Hub repositories often hold one table twice; the Parquet copy has its images with it.
    for path in [path for path in tables if path.suffix != ".parquet"]:
        if len(tables.get(path.with_suffix(".parquet"), ())) == len(tables[path]):
            sets.pop(path, None)
    if len(sets) > 1:
        names = "".join(f"\n  {paths[0]}" for paths in sets.values())
        raise UserError(f"{place} holds several sets of such records. Name one of:{names}")
    [shards] = sets.values()
    if place.is_dir() and (shard := _SHARD.search(shards[0].name)) and int(shard[1]) != len(shards):
        raise UserError(
            f"{shards[0]} is one of {int(shard[1])} parts, but {len(shards)} could be read. "
            f"Download the rest. {' '.join(seen)}"
        )
    return [row for path in shards for row in tables[path]], shards[0].parent


def named(word: str) -> Callable[[Path], bool]:
    """Accepts paths that hold `word` whole: `test` is not in `testmini.jsonl`."""
    pattern = re.compile(rf"(?<![a-z]){re.escape(word)}(?![a-z_])", re.IGNORECASE)
    return lambda path: pattern.search(path.as_posix()) is not None


def _candidates(
    root: Path, files: Sequence[Path], wanted: Callable[[Path], bool], seen: list[str]
) -> list[Path]:
    data = [path for path in files if path.suffix.lower() in SUFFIXES]
    chosen = [path for path in data if wanted(path.relative_to(root))]
    seen += [f"{path.name}: not named for this split" for path in data if path not in chosen]
    return chosen


def _matching(
    paths: Sequence[Path], fields: Sequence[str], seen: list[str], strict: bool = False
) -> dict[Path, list[Row]]:
    tables = {}
    for path in paths:
        try:
            rows = read_rows(path, keep_faulty=True)
        except UserError as error:
            if strict:
                raise
            seen.append(str(error))
            continue
        if not (missing := [name for name in fields if not any(name in row for row in rows)]):
            tables[path] = rows
        elif rows:
            has = ", ".join(map(str, list(rows[0].fields)[:25]))
            seen.append(f"{path.name}: {len(rows)} records with {has}; no {', '.join(missing)}")
        else:
            seen.append(f"{path.name}: no records")
    return tables
