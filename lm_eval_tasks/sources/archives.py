"""Unpack zip and tar archives into the cache, once, so that the rest reads only folders."""

import hashlib
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable
from functools import partial
from itertools import accumulate
from pathlib import Path, PurePosixPath

from lm_eval_tasks.sources.leases import claim, remove_unclaimed
from mathflow_models.errors import UserError, os_errors_as
from mathflow_models.support.hashing import fingerprint
from mathflow_models.support.storage import cache_folder, drafted, unwritable, write_whole, writing

MAX_BYTES = 20 * 2**30
MAX_FILES = 500_000
_ENDINGS = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
_UTF8_NAMES_FLAG = 0x800
_MADE_ON_WINDOWS = 0


def is_archive(path: Path) -> bool:
    return path.name.lower().endswith(_ENDINGS)


def unpack(archive: Path) -> Path:
    """The folder in the cache that holds an archive's files.

    Copies of what the archive held earlier are removed, once no process uses them.
    """
    name = fingerprint(str(archive.resolve()))
    parent = cache_folder() / "archives"
    folder = parent / f"{name}-{_content_hash(archive, name)}"
    with writing(parent):
        claim(folder)
        remove_unclaimed(parent, f"{name}-*")
    return build_once(folder, partial(_extract, archive))


def is_unpacked(path: Path) -> bool:
    """Whether `unpack` made this folder."""
    return path.absolute().parent == cache_folder().absolute() / "archives"


def _content_hash(archive: Path, name: str) -> str:
    """A hash of the archive. It may be gigabytes, so it is hashed again only after a change."""
    stat = archive.stat()
    state = f"{stat.st_size} {stat.st_mtime_ns} "
    note = cache_folder() / "archive-hashes" / name
    noted = note.read_text(errors="replace") if note.is_file() else ""
    if noted.startswith(state):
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
        if archive.suffix.lower() == ".zip":
            _extract_zip(archive, out)
        else:
            _extract_tar(archive, out)
    except (zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError, RuntimeError) as error:
        raise UserError(f"Cannot unpack {archive}: {error}. Download it again.") from error


def _extract_zip(archive: Path, out: Path) -> None:
    with zipfile.ZipFile(archive) as zipped:
        files = [entry for entry in zipped.infolist() if not _zip_name(entry).endswith(("/", "\\"))]
        _check_limits(archive, (entry.file_size for entry in files))
        for entry in files:
            entry.filename = str(_safe_path(_zip_name(entry), archive))
        zipped.extractall(out, files)


def _extract_tar(archive: Path, out: Path) -> None:
    # `extractall` is safe only with a filter, which Python 3.11.2, Debian 12's, does not have.
    with tarfile.open(archive) as tarred:
        _check_limits(archive, (member.size for member in tarred if member.isfile()))
        for member in tarred:
            # Links are left out, because they could point anywhere.
            source = tarred.extractfile(member) if member.isfile() else None
            if source is None:
                continue
            path = out / _safe_path(member.name, archive)
            path.parent.mkdir(parents=True, exist_ok=True)
            with source, path.open("wb") as target:
                shutil.copyfileobj(source, target)


def _check_limits(archive: Path, sizes: Iterable[int]) -> None:
    for count, total in enumerate(accumulate(sizes), 1):
        if total > MAX_BYTES or count > MAX_FILES:
            raise UserError(
                f"{archive} unpacks to more than the limit of {MAX_BYTES >> 30} GB or "
                f"{MAX_FILES:,} files. Unpack it yourself and name the folder."
            )


def _zip_name(entry: zipfile.ZipInfo) -> str:
    """An entry's name, which macOS and Chinese Windows write in UTF-8 and GBK without saying so.

    The library's `metadata_encoding` takes only one of the two, and garbles or refuses the other.
    """
    if entry.flag_bits & _UTF8_NAMES_FLAG:
        return entry.filename
    encodings = ["utf-8", "gb18030"]
    if entry.create_system == _MADE_ON_WINDOWS:
        # Common Chinese goes first, since the GBK of 图片 is also the UTF-8 of ͼƬ.
        encodings.insert(0, "gb2312")
    for encoding in encodings:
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
