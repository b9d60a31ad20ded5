"""Record which cache folders live processes use, so that the others can be removed."""

import shutil
import uuid
from functools import cache
from pathlib import Path

from filelock import BaseFileLock, FileLock

from mathflow_models.support.locks import is_held
from mathflow_models.support.storage import cache_folder, new_draft

_UUID = "[0-9a-f]" * 32
"""A glob for our own names. Only those are touched, since the user may also use the folder."""


@cache  # A lock lasts only while something refers to it.
def claim(folder: Path) -> BaseFileLock:
    """Keep `folder`, which need not exist yet, until this process ends."""
    with _claims_lock():
        lock = FileLock(_claims_folder() / f"{folder.name}.{uuid.uuid4().hex}", thread_local=False)
        lock.acquire()
    return lock


def remove_unclaimed(parent: Path, pattern: str = f".{_UUID}.partial") -> None:
    """Remove the matching folders, by default the drafts, that no live process has claimed."""
    with _claims_lock():
        live = {file.stem for file in _claims_folder().glob(f"*.{_UUID}") if is_held(file)}
        unclaimed = [path for path in parent.glob(pattern) if path.name not in live]
        for folder in unclaimed:
            # Renamed first, so that a half-removed folder never passes for a whole one.
            shutil.rmtree(folder.rename(new_draft(parent)), ignore_errors=True)


def _claims_lock() -> BaseFileLock:
    _claims_folder().mkdir(parents=True, exist_ok=True)
    return FileLock(_claims_folder() / "turn")


def _claims_folder() -> Path:
    return cache_folder() / "claims"
