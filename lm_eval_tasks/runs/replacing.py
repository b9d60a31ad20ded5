"""Write an output file whole, over an earlier one of ours but never over anything else."""

import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from mathflow_models.errors import UserError


def check_replaceable(path: Path, is_ours: Callable[[Path], bool]) -> None:
    try:
        free = not path.exists() or (path.is_file() and (not path.stat().st_size or is_ours(path)))
    except OSError as error:
        raise _unwritable(path, error) from error
    if not free:
        raise UserError(f"{path} exists, and this command did not write it. Use another --out.")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a draft, which takes the place of `path` only if the block ends well."""
    draft = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise _unwritable(path, error) from error


def _unwritable(path: Path, error: OSError) -> UserError:
    return UserError(f"Cannot write {path}: {error.strerror}. Use another --out.")
