"""Tell a worker that is paying for a call from one that only waits to make it.

A run that has to stop waits for the first kind, and the second kind makes no further call.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_current: ContextVar["CancelScope | None"] = ContextVar("shift", default=None)


class Abandoned(Exception):
    """The run stopped while this call was waiting for its turn."""


class CancelScope:
    """The workers of one run."""

    def __init__(self) -> None:
        self.over = False
        self.busy: set[int] = set()

    @contextmanager
    def working(self) -> Iterator[None]:
        token = _current.set(self)
        try:
            self.resume()
            yield
        finally:
            self.busy.discard(threading.get_ident())
            _current.reset(token)

    def resume(self) -> None:
        # In this order, so that whoever ends the shift and then looks sees every call.
        self.busy.add(threading.get_ident())
        if self.over:
            raise Abandoned


@contextmanager
def idle() -> Iterator[None]:
    """Around whatever an engine waits for between calls. Raises Abandoned if the run has ended."""
    if scope := _current.get():
        scope.busy.discard(threading.get_ident())
    yield
    if scope:
        scope.resume()


def pause(seconds: float) -> None:
    with idle():
        time.sleep(max(seconds, 0))
