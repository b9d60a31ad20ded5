"""Where a page's blocks of data go: into it, or if they are too large into a folder beside it."""

import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from lm_eval_tasks.report.document import SIGNATURE
from mathflow_models.errors import UserError
from mathflow_models.support.storage import new_draft

MOST_INSIDE = 100_000_000
"""Bytes. A browser reads all of a page before it shows the first problem."""
_MARKER = "README.txt"


class BlockStore(NamedTuple):
    """Where one page finds its blocks."""

    inside: Iterable[tuple[str, str]]
    """The names and contents of the blocks that the page itself holds."""
    folder: str = ""
    """The name of the folder that holds the others, if there are any."""
    stamp: str = ""
    """By this a page knows its own folder, and never shows another report's replies."""


def folder_of(page: Path) -> Path:
    """The folder that a large page has beside it."""
    return page.with_name(f"{page.stem}_files")


@contextmanager
def stored_blocks(blocks: Iterable[tuple[str, str]], page: Path) -> Iterator[BlockStore]:
    """Keep blocks on disk while their page is written, and afterwards too if they are too large.

    The first block always goes into the page.
    """
    folder = folder_of(page)
    draft = new_draft(page.parent)
    stamp = uuid.uuid4().hex
    # Each file is a script that hands its content to `store.js`.
    start, end = f'block("{stamp}", "', '");'

    def read(name: str) -> tuple[str, str]:
        script = (draft / f"{name}.js").read_text()
        return name, script.removeprefix(start).removesuffix(end)

    try:
        draft.mkdir()
        (draft / _MARKER).write_text(f"{SIGNATURE}\n")
        names = []
        size = 0
        for name, content in blocks:
            names.append(name)
            size += (draft / f"{name}.js").write_text(start + content + end)
            if size > MOST_INSIDE and folder.exists() and not _is_ours(folder):
                raise UserError(
                    f"{folder} exists, and this command did not write it. Use another --out."
                )
        needs_folder = size > MOST_INSIDE
        if needs_folder:
            yield BlockStore([read(names[0])], folder.name, stamp)
        else:
            yield BlockStore(map(read, names))
        if _is_ours(folder):
            shutil.rmtree(folder)
        if needs_folder:
            draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _is_ours(folder: Path) -> bool:
    marker = folder / _MARKER
    return marker.is_file() and SIGNATURE.encode() in marker.read_bytes()
