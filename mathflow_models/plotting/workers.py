"""Draw in child processes, since Matplotlib lets only one thread of a process work at a time.

They are plain subprocesses, because `multiprocessing` would import the caller's script again.
Each ends when its input does, so none outlives a run that is killed.
"""

import atexit
import json
import os
import pickle
import subprocess
import sys
from contextlib import suppress
from typing import Any

from mathflow_models.errors import UserError
from mathflow_models.plotting.tool import PlotResult, plot

_idle: list[subprocess.Popen[bytes]] = []


def plot_apart(arguments: dict[str, Any]) -> PlotResult:
    """As `plot`. There are as many children as threads have ever called this at once."""
    child = _idle_child() or subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        start_new_session=True,  # Ctrl-C is for the parent.
    )
    assert child.stdin and child.stdout
    try:
        child.stdin.write(json.dumps(arguments).encode() + b"\n")
        child.stdin.flush()
        result: PlotResult = pickle.load(child.stdout)
    except (OSError, EOFError, pickle.UnpicklingError) as error:
        _end(child)
        raise UserError(
            f"A process that draws plots ended with the status {child.returncode}. "
            "Run the same command again to go on."
        ) from error
    _idle.append(child)
    return result


def _idle_child() -> subprocess.Popen[bytes] | None:
    with suppress(IndexError):
        while (child := _idle.pop()).poll() is not None:
            _end(child)
        return child
    return None


def _end(child: subprocess.Popen[bytes]) -> None:
    with suppress(OSError), child:
        child.kill()


@atexit.register
def _end_all() -> None:
    while child := _idle_child():
        _end(child)


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_idle.clear)

if __name__ == "__main__":
    with suppress(BrokenPipeError), open(sys.stdout.fileno(), "wb", closefd=False) as results:
        for line in sys.stdin.buffer:
            pickle.dump(plot(json.loads(line)), results)
            results.flush()
