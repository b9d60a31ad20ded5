"""Run a program for as long as standard input stays open.

A pipe closes however its other end dies, so even SIGKILL leaves no server holding the GPU.
"""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

_GRACE_SECONDS = 30


def main(command: list[str]) -> int:
    child = subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True)
    over = threading.Event()

    def until(wait: Callable[[], object]) -> None:
        wait()
        over.set()

    for wait in (lambda: os.read(0, 1), child.wait):
        threading.Thread(target=until, args=(wait,), daemon=True).start()
    over.wait()
    deadline = time.monotonic() + _GRACE_SECONDS
    # The whole group, because the workers hold the memory. It is gone when it takes no signal.
    with suppress(ProcessLookupError):
        os.killpg(child.pid, signal.SIGTERM)
        while time.monotonic() < deadline:
            time.sleep(0.05)
            os.killpg(child.pid, 0)
        os.killpg(child.pid, signal.SIGKILL)
    return child.wait()


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
