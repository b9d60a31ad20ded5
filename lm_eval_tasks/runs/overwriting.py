"""Write an output file whole, over an earlier one of ours but never over anything else."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from mathflow_models.errors import UserError, os_errors_as
from mathflow_models.support.storage import drafted


def check_replaceable(path: Path, is_ours: Callable[[Path], bool]) -> None:
    """Raise UserError if `path` is anything but absent, empty, or a file that `is_ours`."""
    with os_errors_as(f"Cannot write {path}", "Use another --out."):
        if not path.exists():
            return
        if path.is_file() and (path.stat().st_size == 0 or is_ours(path)):
            return
    raise UserError(f"{path} exists, and this command did not write it. Use another --out.")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield the path of a draft, which takes the place of `path` only if the block ends well."""
    with os_errors_as(f"Cannot write {path}", "Use another --out."), drafted(path) as draft:
        yield draft
