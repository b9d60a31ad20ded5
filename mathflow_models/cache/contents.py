"""What the cache folder holds, and how parts of it are removed."""

import re
import shutil
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from mathflow_models.cache.batches import BatchStore
from mathflow_models.cache.store import FILE_NAME, ReplyCache
from mathflow_models.errors import UserError
from mathflow_models.support.storage import cache_folder, is_draft, new_draft, writing

UNKNOWN_MODEL = "unknown"
"""Cache format 1 did not say whose a reply is. It gets its name when a run next asks for it."""
# The cache may be a folder that holds the user's own `plots/` or `logs/`, so an entry is ours only
# if its name has the form that we give. Each kind has its depth, as a glob, and that form.
FILE_KINDS = {
    "images": ("??/*", r"[0-9a-f]{64}"),
    "plots": ("*", r"[0-9a-f]{64}\.json"),
    "generated": (
        "*",
        r"(problems|sign-reader)-\d+-\d+|graph-questions(-\d+){3}-\w\w|training-\d+-[0-9a-f]{16}",
    ),
    "archives": ("*", r"[0-9a-f]{16}-[0-9a-f]{16}"),
    "downloads": ("*", r"[0-9a-f]{40}"),
    "logs": ("*", r"vllm-\d{8}-\d{6}-\d+\.log"),
    "unsaved": ("*/*", r"(results|samples_.+)_\d{4}-\d\d-\d\dT[\d.-]+\.jsonl?"),
}
# A batch's replies wait in `batched` until a run asks for them. One without a label has no date,
# and counts as new so that no age removes it.
_STORED_REPLIES = f"""
    SELECT key, coalesce(model, '{UNKNOWN_MODEL}') AS model,
        length(CAST(reply AS BLOB)) AS size,
        coalesce(stored, CAST(strftime('%s') AS REAL)) AS stored
    FROM (
        SELECT key, reply FROM replies
        UNION ALL SELECT key, reply FROM batched WHERE reply IS NOT NULL
    ) LEFT JOIN labels USING (key)
"""


class Holding(NamedTuple):
    """One row of `cache info`: a model's replies, or one kind of file."""

    name: str
    entries: int
    size: int
    """In bytes."""
    newest: float


def open_replies() -> ReplyCache:
    """The reply cache, or an empty one in memory, so that looking starts no cache."""
    return ReplyCache(None if (cache_folder() / FILE_NAME).exists() else Path(":memory:"))


def replies_by_model(cache: ReplyCache, before: float = float("inf")) -> list[Holding]:
    rows = cache.query(
        f"SELECT model, count(*), sum(size), max(stored) FROM ({_STORED_REPLIES}) "
        "WHERE stored < ? GROUP BY model ORDER BY model",
        (before,),
    )
    return [Holding(*row) for row in rows]


def models_named(cache: ReplyCache, patterns: Sequence[str]) -> set[str]:
    """The models that the patterns match. One may leave out the engine, and may hold `*`."""
    known = [holding.name for holding in replies_by_model(cache)]
    chosen = set()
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
    chosen = f"SELECT key FROM ({_STORED_REPLIES}) WHERE stored < ? AND model = ?"
    with cache.transaction():
        for model in models:
            for key in cache.query(chosen, (before, model)):
                cache.query("DELETE FROM replies WHERE key = ?", key)
                cache.query("DELETE FROM batched WHERE key = ? AND reply IS NOT NULL", key)
                cache.query("DELETE FROM labels WHERE key = ?", key)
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
    depth, name = FILE_KINDS[kind]
    for entry in (cache_folder() / kind).glob(depth):
        is_ours = re.fullmatch(name, entry.name) or is_draft(entry)
        if is_ours and entry.lstat().st_mtime < before:
            yield entry


def open_batches(cache: ReplyCache, before: float = float("inf")) -> Holding:
    """The batches that were sent and have not been collected."""
    times = [batch.created_at for batch in BatchStore(cache).records() if batch.created_at < before]
    return Holding("batches", len(times), 0, max(times, default=0))


def forget_batches(cache: ReplyCache, before: float) -> None:
    """Give up open batches. The provider is not told, and still charges for them."""
    store = BatchStore(cache)
    for batch in store.records():
        if batch.created_at < before:
            store.close(batch, {})
