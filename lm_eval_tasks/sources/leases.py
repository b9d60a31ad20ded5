"""Which cache folders live processes use, so that the others can be removed."""

import shutil
import uuid
from functools import cache
from pathlib import Path

from filelock import BaseFileLock, FileLock

from mathflow_models.support.locks import is_held
from mathflow_models.support.storage import cache_folder, new_draft

_UUID = "[0-9a-f]" * 32
"""As a glob. The cache may be a folder that the user also uses, so only our names are touched."""


@cache  # A lock lasts only while something refers to it.
def claim(folder: Path) -> BaseFileLock:
    """Keep `folder`, which need not exist yet, until this process ends."""
    with _turn():
        lock = FileLock(_claims() / f"{folder.name}.{uuid.uuid4().hex}", thread_local=False)
        lock.acquire()
    return lock


def remove_unclaimed(parent: Path, pattern: str = f".{_UUID}.partial") -> None:
    with _turn():
        live = {file.stem for file in _claims().glob(f"*.{_UUID}") if is_held(file)}
        for folder in [path for path in parent.glob(pattern) if path.name not in live]:
            shutil.rmtree(folder.rename(new_draft(parent)), ignore_errors=True)


def _turn() -> BaseFileLock:
    _claims().mkdir(parents=True, exist_ok=True)
    return FileLock(_claims() / "turn")


def _claims() -> Path:
    return cache_folder() / "claims"
