"""Stop a run's workers without losing the calls that are already paid for."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager


class Cancelled(Exception):
    """The run stopped while this call was waiting for its turn."""


class CancelScope:
    """Tells a worker that is paying for a call from one that only waits to make it.

    A run that has to stop waits for the first kind, and the second kind makes no further call.
    """

    def __init__(self) -> None:
        self.cancelled = False
        self.busy: set[int] = set()
        """The threads whose call may be under way."""

    @contextmanager
    def working(self) -> Iterator[None]:
        """Count this thread as busy. Raises Cancelled if the run has stopped."""
        try:
            self._resume()
            yield
        finally:
            self.busy.discard(threading.get_ident())

    @contextmanager
    def idle(self) -> Iterator[None]:
        """Count this thread as waiting. Raises Cancelled afterwards if the run has stopped."""
        self.busy.discard(threading.get_ident())
        yield
        self._resume()

    def sleep(self, seconds: float) -> None:
        with self.idle():
            time.sleep(max(seconds, 0))

    def _resume(self) -> None:
        # In this order, so that whoever cancels and then looks at `busy` sees every call.
        self.busy.add(threading.get_ident())
        if self.cancelled:
            raise Cancelled
