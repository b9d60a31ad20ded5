"""What the cache folder holds, and how parts of it are removed."""

import shutil
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from mathflow_models.engines.cache import FILE_NAME, ReplyCache
from mathflow_models.engines.journal import Journal
from mathflow_models.errors import UserError
from mathflow_models.storage import cache_folder, new_draft, writing

UNKNOWN_MODEL = "unknown"
"""Format 1 did not say whose a reply is. A reply gets its name when a run next asks for it."""
FILE_KINDS = {
    # The entries that can go one by one.
    "images": "images/*/*",
    "plots": "plots/*",
    "generated": "generated/*",
    "archives": "archives/*",
    "downloads": "downloads/*",
    "logs": "logs/*",
    "unsaved": "unsaved/*",
}


class Holding(NamedTuple):
    name: str
    entries: int
    size: int
    """In bytes."""
    newest: float


def open_replies() -> ReplyCache:
    """Looking at a folder that has no cache must not start one."""
    return ReplyCache(None if (cache_folder() / FILE_NAME).exists() else Path(":memory:"))


def replies_by_model(cache: ReplyCache, before: float = float("inf")) -> list[Holding]:
    rows = cache.query(
        "SELECT coalesce(model, ?), count(*), sum(length(CAST(reply AS BLOB))), max(stored) "
        "FROM labels JOIN replies USING (key) WHERE stored < ? GROUP BY 1 ORDER BY 1",
        (UNKNOWN_MODEL, before),
    )
    return [Holding(*row) for row in rows]


def models_named(cache: ReplyCache, patterns: Sequence[str]) -> set[str]:
    """A pattern may leave out the engine, and may hold `*`."""
    known, chosen = [holding.name for holding in replies_by_model(cache)], set()
    for pattern in patterns:
        names = {
            name
            for name in known
            for spelling in (name, name.partition(":")[2])
            if spelling == pattern or fnmatchcase(spelling, pattern)
        }
        if not names:
            raise UserError(
                f"The cache has no reply of {pattern}, so nothing was removed. "
                f"Its models are: {', '.join(known) or 'none'}."
            )
        chosen |= names
    return chosen


def remove_replies(cache: ReplyCache, models: Sequence[str], before: float) -> None:
    with cache.transaction():
        for model in models:
            chosen = "FROM labels WHERE stored < ? AND coalesce(model, ?) = ?"
            values = (before, UNKNOWN_MODEL, model)
            cache.query(f"DELETE FROM replies WHERE key IN (SELECT key {chosen})", values)
            cache.query(f"DELETE {chosen}", values)
    cache.query("VACUUM")


def files_of(kind: str, before: float = float("inf")) -> Holding:
    entries = list(_entries(kind, before))
    files = (file for entry in entries for file in (entry, *entry.rglob("*")) if file.is_file())
    newest = max((entry.lstat().st_mtime for entry in entries), default=0)
    return Holding(kind, len(entries), sum(file.lstat().st_size for file in files), newest)


def remove_files(kind: str, before: float) -> None:
    for entry in list(_entries(kind, before)):
        with writing(entry):
            if entry.is_dir() and not entry.is_symlink():
                # Half a folder must never pass for a whole one.
                shutil.rmtree(entry.rename(new_draft(entry.parent)))
            else:
                entry.unlink()


def _entries(kind: str, before: float) -> Iterator[Path]:
    found = cache_folder().glob(FILE_KINDS[kind])
    return (entry for entry in found if entry.lstat().st_mtime < before)


def open_batches(cache: ReplyCache, before: float = float("inf")) -> Holding:
    """Those that were sent and have not been collected."""
    times = [entry.entered for entry in Journal(cache).entries() if entry.entered < before]
    return Holding("batches", len(times), 0, max(times, default=0))


def forget_batches(cache: ReplyCache, before: float) -> None:
    """The provider is not told, and still charges for them."""
    for entry in (entry for entry in Journal(cache).entries() if entry.entered < before):
        Journal(cache).close(entry, {})
