"""Write an output file whole, over an earlier one of ours but never over anything else."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from mathflow_models.errors import UserError, os_errors_as
from mathflow_models.support.storage import drafted


def check_replaceable(path: Path, is_ours: Callable[[Path], bool]) -> None:
    with os_errors_as(f"Cannot write {path}", "Use another --out."):
        free = not path.exists() or (path.is_file() and (not path.stat().st_size or is_ours(path)))
    if not free:
        raise UserError(f"{path} exists, and this command did not write it. Use another --out.")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a draft, which takes the place of `path` only if the block ends well."""
    with os_errors_as(f"Cannot write {path}", "Use another --out."), drafted(path) as draft:
        yield draft
