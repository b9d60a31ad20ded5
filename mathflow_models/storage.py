"""Where the cache lives, and how files get into it whole."""

import os
import uuid
from pathlib import Path

from platformdirs import user_cache_path

from mathflow_models.errors import UserError


def cache_folder() -> Path:
    """`MATHFLOW_CACHE`, or `mathflow` in the user's cache folder."""
    chosen = os.environ.get("MATHFLOW_CACHE")
    return Path(chosen).expanduser() if chosen else user_cache_path("mathflow")


def unwritable(path: Path, cause: Exception) -> UserError:
    if not path.absolute().is_relative_to(cache_folder().absolute()):
        return UserError(
            f"Cannot write to {path}: {cause}. Free some space, and run the same command again."
        )
    return UserError(
        f"Cannot write to the cache at {path}: {cause}. Free some space, or set MATHFLOW_CACHE "
        "to a writable folder, and run the same command again."
    )


def write_whole(path: Path, data: bytes) -> None:
    """Write so that another process, or a later run after a crash, never sees half a file."""
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.write_bytes(data)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise unwritable(path.parent, error) from error
