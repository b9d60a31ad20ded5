"""A locked file as a process's sign of life. The system unlocks it however the process ends."""

from pathlib import Path

from filelock import FileLock, Timeout


def is_held(file: Path) -> bool:
    """Whether a live process has locked the file. If none has, the file is removed."""
    try:
        FileLock(file).acquire(blocking=False).lock.release()
    except (Timeout, PermissionError):  # The latter is another user's, in a shared cache.
        return True
    file.unlink(missing_ok=True)
    return False
