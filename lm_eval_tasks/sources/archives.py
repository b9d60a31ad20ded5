"""Unpack zip and tar archives into the cache, once, so that the rest reads only folders."""

import hashlib
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from lm_eval_tasks.sources.leases import claim, remove_unclaimed
from mathflow_models.errors import UserError, os_errors_as
from mathflow_models.support.hashing import fingerprint
from mathflow_models.support.storage import cache_folder, drafted, unwritable, write_whole, writing

MAX_BYTES = 20 * 2**30
MAX_FILES = 500_000
_ENDINGS = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
_UTF8_NAMES = 0x800

_Member = tuple[str, int, Callable[[], IO[bytes] | None]]


def is_archive(path: Path) -> bool:
    return path.name.lower().endswith(_ENDINGS)


def unpack(archive: Path) -> Path:
    """Copies of what the archive held earlier are removed, once no process uses them."""
    name, parent = fingerprint(str(archive.resolve())), cache_folder() / "archives"
    folder = parent / f"{name}-{_content_hash(archive, name)}"
    with writing(parent):
        claim(folder)
        remove_unclaimed(parent, f"{name}-*")
    return build_once(folder, partial(_extract, archive))


def is_unpacked(path: Path) -> bool:
    return path.absolute().parent == cache_folder().absolute() / "archives"


def _content_hash(archive: Path, name: str) -> str:
    """An archive may be gigabytes, so it is read again only if its size or time has changed."""
    stat, note = archive.stat(), cache_folder() / "archive-hashes" / name
    state = f"{stat.st_size} {stat.st_mtime_ns} "
    if note.is_file() and (noted := note.read_text(errors="replace")).startswith(state):
        return noted.removeprefix(state)
    with os_errors_as(f"Cannot read {archive}"), archive.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()[:16]
    write_whole(note, f"{state}{digest}".encode())
    return digest


def build_once(folder: Path, fill: Callable[[Path], object]) -> Path:
    """Fill a cache folder unless it exists. It appears whole or not at all."""
    try:
        remove_unclaimed(folder.parent)  # The drafts of killed processes.
        if not folder.is_dir():
            with drafted(folder) as draft:
                claim(draft)
                draft.mkdir()
                fill(draft)
    except OSError as error:
        if not folder.is_dir():  # Otherwise another process finished first.
            raise unwritable(folder.parent, error) from error
    return folder


def _extract(archive: Path, out: Path) -> None:
    try:
        with ExitStack() as stack:
            members, total = [], 0
            for name, size, opener in _members(archive, stack):
                members.append((_safe_path(name, archive), opener))
                total += size
                if total > MAX_BYTES or len(members) > MAX_FILES:
                    raise UserError(
                        f"{archive} unpacks to more than the limit of {MAX_BYTES >> 30} GB or "
                        f"{MAX_FILES:,} files. Unpack it yourself and name the folder."
                    )
            for path, opener in members:
                (out / path).parent.mkdir(parents=True, exist_ok=True)
                if source := opener():
                    with source, (out / path).open("wb") as target:
                        shutil.copyfileobj(source, target)
    except (zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError, RuntimeError) as error:
        raise UserError(f"Cannot unpack {archive}: {error}. Download it again.") from error


def _members(archive: Path, stack: ExitStack) -> Iterator[_Member]:
    """Plain files only: links could point anywhere."""
    if archive.suffix.lower() == ".zip":
        zipped = stack.enter_context(zipfile.ZipFile(archive))
        for entry in zipped.infolist():
            if not (name := _zip_name(entry)).endswith(("/", "\\")):
                yield name, entry.file_size, partial(zipped.open, entry)
    else:
        tarred = stack.enter_context(tarfile.open(archive))  # noqa: SIM115
        for member in tarred:
            if member.isfile():
                yield member.name, member.size, partial(tarred.extractfile, member)


def _zip_name(entry: zipfile.ZipInfo) -> str:
    """macOS and Chinese Windows write names in UTF-8 and GBK without saying so."""
    if not entry.flag_bits & _UTF8_NAMES:
        for encoding in ("utf-8", "gb18030"):
            try:
                return entry.filename.encode("cp437").decode(encoding)
            except UnicodeError:
                continue
    return entry.filename


def _safe_path(name: str, archive: Path) -> PurePosixPath:
    path = PurePosixPath(name.replace("\\", "/"))
    if path.is_absolute() or ".." in path.parts or not path.parts or ":" in path.parts[0]:
        raise UserError(f"{archive} holds {name!r}, which leaves its folder. Repack it.")
    return path
