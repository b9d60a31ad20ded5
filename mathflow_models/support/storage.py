"""Where the cache lives, and how files get into it whole."""

import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path

from mathflow_models.errors import UserError


def cache_folder() -> Path:
    """`MATHFLOW_CACHE`, or `mathflow` in the user's cache folder."""
    chosen = os.environ.get("MATHFLOW_CACHE")
    return Path(chosen).expanduser() if chosen else user_cache_path("mathflow")


def unwritable(path: Path, cause: Exception) -> UserError:
    """The error for a failed write, with the remedy that suits the place."""
    if not path.absolute().is_relative_to(cache_folder().absolute()):
        return UserError(
            f"Cannot write to {path}: {cause}. Free some space, and run the same command again."
        )
    return UserError(
        f"Cannot write to the cache at {path}: {cause}. Free some space, or set MATHFLOW_CACHE "
        "to a writable folder, and run the same command again."
    )


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn an OSError in the block into the error of `unwritable`."""
    try:
        yield
    except OSError as error:
        raise unwritable(path, error) from error


def new_draft(parent: Path) -> Path:
    """A name for a file or folder that must never pass for a finished one."""
    return parent / f".{uuid.uuid4().hex}.partial"


def is_draft(path: Path) -> bool:
    """Whether `new_draft` gave this name. The user's own files may lie beside ours."""
    return bool(re.fullmatch(r"\.[0-9a-f]{32}\.partial", path.name))


@contextmanager
def drafted(path: Path) -> Iterator[Path]:
    """A name to make a file or folder under. It becomes `path` only if the block ends well.

    So another process, or a later run after a crash, never sees half of it.
    """
    draft = new_draft(path.parent)
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        yield draft
        draft.replace(path)
    except BaseException:
        shutil.rmtree(draft, ignore_errors=True)
        draft.unlink(missing_ok=True)
        raise


def write_whole(path: Path, data: bytes) -> None:
    """Write a file so that it appears complete or not at all."""
    with writing(path.parent), drafted(path) as draft:
        draft.write_bytes(data)
