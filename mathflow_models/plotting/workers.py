"""Draw in child processes, since Matplotlib lets only one thread of a process work at a time.

They are plain subprocesses, each of which ends when its input does, so none outlives a killed run.
`multiprocessing` would import the caller's script again. loky does not, but its workers stay after
a kill until they time out, and its pool starts all of them for the first plot.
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
    child = _idle_child() or _new_child()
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


def _new_child() -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        start_new_session=True,  # Ctrl-C is for the parent.
    )


def _idle_child() -> subprocess.Popen[bytes] | None:
    """Take a live child from those that wait."""
    while True:
        try:
            child = _idle.pop()  # Not tested first, since another thread could take the last one.
        except IndexError:
            return None
        if child.poll() is None:
            return child
        _end(child)


def _end(child: subprocess.Popen[bytes]) -> None:
    with suppress(OSError), child:
        child.kill()


@atexit.register
def _end_all() -> None:
    while child := _idle_child():
        _end(child)


def _serve() -> None:
    """The child's side: answer each line of JSON with a pickled result."""
    with suppress(BrokenPipeError), open(sys.stdout.fileno(), "wb", closefd=False) as results:
        for line in sys.stdin.buffer:
            pickle.dump(plot(json.loads(line)), results)
            results.flush()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_idle.clear)

if __name__ == "__main__":
    _serve()
