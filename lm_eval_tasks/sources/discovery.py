"""Find a benchmark's records in a file or folder by their fields."""

import re
from collections.abc import Callable, Collection, Sequence
from functools import partial
from pathlib import Path

from lm_eval_tasks.sources.archives import is_archive, unpack
from lm_eval_tasks.sources.locations import files_under, hub_rows, is_hub_id, locate, summary
from lm_eval_tasks.sources.rows import Row
from lm_eval_tasks.sources.tables import SUFFIXES, TABLE_SUFFIXES, read_rows
from mathflow_models.errors import UserError, os_errors_as

_SHARD = re.compile(r"-\d+-of-(\d+)(?:-[0-9a-f]+)?")
_MISFITS: dict[tuple[object, ...], str] = {}
"""What each file without the wanted fields holds. Task after task searches the same folder, and a
repository can have hundreds of megabytes of results in it."""


class NoRecords(UserError):
    """The source is readable, but holds nothing of the kind asked for."""


def read_table(
    source: str, option: str, fields: Sequence[str], columns: Collection[str] = ()
) -> tuple[list[Row], list[Path]]:
    """The rows of a user's own table, and the folders in which to look for its images.

    Args:
        source: A file, folder, archive or Hub id. `#SHEET` may follow a workbook, and `#SPLIT` or
            `#CONFIG/SPLIT` a Hub id.
        option: What the user knows the source as, for messages.
        fields: What tells the table from the other files of a folder.
        columns: The other names that the caller knows.
    """
    name = source
    part = None
    if "#" in source and not Path(source).expanduser().exists():
        name, _, part = source.rpartition("#")
    if is_hub_id(name):
        config, _, split = (part or "").rpartition("/")
        return hub_rows(name, option, split or None, config or None), []
    place = locate(name, option)
    if place.is_file() or part is not None:
        return read_rows(place, [*fields, *columns], sheet=part), [place.parent]
    rows, folder = find_rows(place, fields, suffixes=TABLE_SUFFIXES)
    return rows, [folder, place]


def find_rows(
    place: Path,
    fields: Sequence[str],
    wanted: Callable[[Path], bool] = lambda _: True,
    suffixes: Collection[str] = SUFFIXES,
) -> tuple[list[Row], Path]:
    """As `find_table`, with the folder of the file."""
    rows, file = find_table(place, fields, wanted, suffixes)
    return rows, file.parent


def find_table(
    place: Path,
    fields: Sequence[str],
    wanted: Callable[[Path], bool] = lambda _: True,
    suffixes: Collection[str] = SUFFIXES,
) -> tuple[list[Row], Path]:
    """The rows that have `fields`, and their file, or the first of its parts.

    In a folder, only files that pass `wanted` count; it gets paths relative to the folder.
    """
    seen: list[str] = []  # Why each file was passed over.
    candidates = partial(_candidates, wanted=wanted, suffixes=suffixes, seen=seen)
    if place.is_file():
        files = [place]
        tables = _tables_among(files, fields, seen, strict=True)
    else:
        files = list(files_under(place))
        tables = _tables_among(candidates(place, files), fields, seen)
        if not tables:
            for archive in filter(is_archive, files):
                root = unpack(archive)
                tables |= _tables_among(candidates(root, list(files_under(root))), fields, seen)
    if not tables:
        found = "".join(f"\n  {line}" for line in seen[:10]) if seen else f" {summary(files)}."
        raise NoRecords(f"No records with the fields {', '.join(fields)} in {place}. Found:{found}")

    shards = _shards_of_one_table(tables, place)
    numbering = _SHARD.search(shards[0].name)
    if place.is_dir() and numbering and int(numbering[1]) != len(shards):
        raise UserError(
            f"{shards[0]} is one of {int(numbering[1])} parts, but {len(shards)} could be read. "
            f"Download the rest. {' '.join(seen)}"
        )
    return [row for path in shards for row in tables[path]], shards[0]


def _shards_of_one_table(tables: dict[Path, list[Row]], place: Path) -> list[Path]:
    """The files that make up the table. If they make up several, the user must choose."""
    sets: dict[Path, list[Path]] = {}
    for path in tables:
        sets.setdefault(path.with_name(_SHARD.sub("", path.name)), []).append(path)
    # Hub repositories often hold one table twice; the Parquet copy has its images with it.
    for path, rows in tables.items():
        parquet_rows = tables.get(path.with_suffix(".parquet"), ())
        if path.suffix != ".parquet" and len(parquet_rows) == len(rows):
            sets.pop(path, None)
    if len(sets) > 1:
        names = "".join(f"\n  {paths[0]}" for paths in sets.values())
        raise UserError(f"{place} holds several sets of such records. Name one of:{names}")
    [shards] = sets.values()
    return shards


def split_rows(
    source: str, option: str, split: str, fields: Sequence[str]
) -> tuple[list[Row], list[Path]]:
    """One split, from the Hub or from a copy, and the folders in which to look for its images."""
    if is_hub_id(source):
        return hub_rows(source, option, split), []
    place = locate(source, option)
    # A repository also holds results and annotations, with the same fields and similar names.
    rows, folder = find_rows(place, fields, called(split))
    return rows, image_roots(place, folder)


def image_roots(place: Path, folder: Path) -> list[Path]:
    """The folders in which to look for the images of records that were found in `folder`."""
    if place.is_dir():
        return [folder, place]
    if folder.name == "data":  # A repository keeps data/ beside images/.
        return [folder, folder.parent]
    return [folder]


def called(name: str) -> Callable[[Path], bool]:
    """Accepts files of just this name, whatever their ending, and the parts of such a file."""
    return lambda path: _SHARD.sub("", path.stem) == name


def named(word: str) -> Callable[[Path], bool]:
    """Accepts paths that hold `word` whole: `test` is not in `testmini.jsonl`."""
    return matching(rf"(?<![a-z]){re.escape(word)}(?![a-z_])")


def matching(pattern: str) -> Callable[[Path], bool]:
    """Accepts paths in which a regular expression is found, whatever their case."""
    return lambda path: re.search(pattern, path.as_posix(), re.IGNORECASE) is not None


def _candidates(
    root: Path,
    files: Sequence[Path],
    wanted: Callable[[Path], bool],
    suffixes: Collection[str],
    seen: list[str],
) -> list[Path]:
    data = [path for path in files if path.suffix.lower() in suffixes]
    chosen = [path for path in data if wanted(path.relative_to(root))]
    seen += [f"{path.name}: not named for this split" for path in data if path not in chosen]
    return chosen


def _tables_among(
    paths: Sequence[Path], fields: Sequence[str], seen: list[str], strict: bool = False
) -> dict[Path, list[Row]]:
    """The rows of each file that has `fields`. Only if `strict` is an unreadable file an error."""
    tables = {}
    for path in paths:
        try:
            tables[path] = _with_fields(path, fields)
        except NoRecords as error:
            seen.append(str(error))
        except UserError as error:
            if strict:
                raise
            seen.append(str(error))
    return tables


def _with_fields(path: Path, fields: Sequence[str]) -> list[Row]:
    """A file's rows. Raises NoRecords, with what it holds, if they lack one of `fields`."""
    with os_errors_as(f"Cannot read {path}"):
        state = path.stat()
    key = (path.absolute(), state.st_mtime_ns, state.st_size, *fields)
    if key not in _MISFITS:
        rows = read_rows(path, fields, keep_faulty=True)
        missing = [name for name in fields if not any(name in row for row in rows)]
        if not missing:
            return rows
        if rows:
            has = ", ".join(map(str, list(rows[0].fields)[:25]))
            _MISFITS[key] = f"{len(rows)} records with {has}; no {', '.join(missing)}"
        else:
            _MISFITS[key] = "no records"
    raise NoRecords(f"{path.name}: {_MISFITS[key]}")
