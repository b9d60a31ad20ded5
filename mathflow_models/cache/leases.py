"""Which runs that share a cache are still alive, so that a call has one owner at a time."""

import os
import threading
import time
import uuid
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from mathflow_models.support.locks import is_held

# The system frees a killed run's lock at once. The pulse is for a run that was only suspended.
_PULSE_SECONDS = 5
SILENT_SECONDS = 60


class Lease:
    """This run's sign of life: a file that it keeps locked, and touches now and then."""

    def __init__(self, folder: Path) -> None:
        self.name = f"running-{uuid.uuid4().hex}"
        self._path = folder / self.name
        folder.mkdir(parents=True, exist_ok=True)
        self._lock = FileLock(self._path, thread_local=False)
        self._lock.acquire()
        self._left = threading.Event()
        threading.Thread(target=self._pulse, daemon=True).start()

    def release(self) -> None:
        self._left.set()
        self._lock.release()
        self._path.unlink(missing_ok=True)

    def sees_alive(self, name: str) -> bool:
        """Whether the lease of this name belongs to a run that is still at work."""
        path = self._path.with_name(name)
        try:
            return time.time() - path.stat().st_mtime <= SILENT_SECONDS and is_held(path)
        except OSError:
            return False

    def _pulse(self) -> None:
        while not self._left.wait(_PULSE_SECONDS):
            with suppress(OSError):
                os.utime(self._path)


def is_in_use(folder: Path) -> bool:
    """Whether some run has calls to make. The files of killed runs are removed on the way."""
    # Only names that a `Lease` gives, since the folder may hold the user's own files too.
    signs_of_life = folder.glob("running-" + "[0-9a-f]" * 32)
    held = [file for file in signs_of_life if is_held(file)]
    return bool(held)
