"""The local folder that a command builds. It appears whole, and replaces only an earlier build."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase
from pathlib import Path
from tempfile import TemporaryDirectory

from hub_upload.leaks import refuse_leaks
from mathflow_models.errors import UserError
from mathflow_models.support.storage import drafted

# Without a suffix, which would make it a part of a checkpoint's fingerprint.
MANIFEST = ".mathflow-hub"
# Nobody edits weights or Parquet by hand, and hashing them would slow every rerun.
_LARGEST_HASHED = 2**24


def built_files(folder: Path) -> list[str]:
    """The files under a folder, by their relative paths, without our manifest."""
    paths = (path for path in folder.rglob("*") if not path.is_dir() or path.is_symlink())
    names = (path.relative_to(folder).as_posix() for path in paths)
    return sorted(name for name in names if name != MANIFEST)


def matches(name: str, *patterns: str) -> bool:
    """Whether a name fits any of these shell patterns."""
    return any(fnmatchcase(name, pattern) for pattern in patterns)


@contextmanager
def building(kind: str, out: Path, *sources: Path) -> Iterator[Path]:
    """Yield an empty folder, which becomes `out` if nothing goes wrong. `sources` are read."""
    out = out.resolve()
    for source in map(Path.resolve, sources):
        if out.is_relative_to(source) or source.is_relative_to(out):
            raise UserError(f"--out {out} overlaps {source}, which is read. Name another folder.")
    try:
        _check_replaceable(out, kind)
        out.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=out.parent, prefix=".") as scratch, drafted(out) as draft:
            draft.mkdir()
            yield draft
            files = {name: _state(draft / name) for name in built_files(draft)}
            refuse_leaks(draft / name for name in files)
            write_json(draft / MANIFEST, {"format": 1, "kind": kind, "files": files})
            _check_replaceable(out, kind)
            if out.exists():
                out.rename(Path(scratch, "earlier"))
    except OSError as error:
        raise UserError(f"Cannot build {out}: {error}. Fix that, or use another --out.") from error


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 with Unix line ends, and make any folder that is missing."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8", newline="\n")


def write_json(path: Path, value: object) -> None:
    write_text(path, json.dumps(value, ensure_ascii=False, indent=2) + "\n")


def _check_replaceable(out: Path, kind: str) -> None:
    if not out.exists():
        return
    if not out.is_dir() or Path.cwd().is_relative_to(out):
        raise UserError(f"{out} is a file, or the working folder. Give --out a new folder.")
    try:
        manifest = json.loads((out / MANIFEST).read_bytes())
        earlier = dict(manifest["files"]) if manifest["kind"] == kind else {}
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        earlier = {}
    for name in built_files(out):
        if name not in earlier or earlier[name] != _state(out / name):
            why = "has been edited" if name in earlier else f"was not built by `hub {kind}`"
            raise UserError(
                f"{out / name} {why}, and would be lost. Give --out a new folder, or upload this "
                "one as it is with `hf upload`."
            )


def _state(path: Path) -> str:
    """What shows that a file was edited: its hash, or a large one's size."""
    size = path.stat().st_size
    return str(size) if size > _LARGEST_HASHED else hashlib.sha256(path.read_bytes()).hexdigest()
