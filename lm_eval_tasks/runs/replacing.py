"""Write an output file whole, over an earlier one of ours but never over anything else."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from mathflow_models.errors import UserError
from mathflow_models.storage import drafted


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
    try:
        with drafted(path) as draft:
            yield draft
    except OSError as error:
        raise _unwritable(path, error) from error


def _unwritable(path: Path, error: OSError) -> UserError:
    return UserError(f"Cannot write {path}: {error.strerror}. Use another --out.")
