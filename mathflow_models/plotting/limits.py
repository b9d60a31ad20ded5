"""What one call may ask for, and the error that goes back to the model."""

import time

MAX_EXPRESSIONS = 20
MAX_CHARACTERS = 1000
MAX_NESTING = 24
MAX_DERIVATIVE_ORDER = 6
MAX_LIST = 100
MAX_TERMS = 2000
MAX_OPERATIONS = 5000
MAX_CURVES = 40
MAX_LINES = 100
MAX_PROBES = 20
MAX_LABELS = 30
MAX_BOUND = 1e12
MIN_SPAN = 1e-9
MIN_SIZE = (320, 240)
MAX_SIZE = (2560, 1600)

# Work is counted, not timed, so that a call has the same outcome on a busy machine and an idle
# one. A unit is one operation on one number.
ROW_WORK = 60_000_000
DRAWING_WORK = 150_000_000
CATEGORY_WORK = 150_000_000
LABEL_WORK = 250_000_000
# The backstop is this thread's processor time, which waiting for other threads does not use up.
MAX_SECONDS = 30.0


class PlotError(ValueError):
    """A fault in the request. The message tells the model what to change."""


class OutOfWork(PlotError):
    """The counted work ran out."""


class OutOfTime(Exception):
    """The time ran out. It fails the whole call, since a partial picture is not repeatable."""


class Budget:
    """An allowance of work, optionally drawn from a larger one."""

    def __init__(self, work: int, parent: "Budget | None" = None) -> None:
        self._left = work
        self._parent = parent
        self._deadline = time.thread_time() + MAX_SECONDS

    def spend(self, work: int) -> None:
        """Charge work that is about to be done. Raises `OutOfWork` or `OutOfTime`."""
        if work > self._left:
            raise OutOfWork("This takes too much computation. Simplify it or plot less at once.")
        if self._parent is not None:
            self._parent.spend(work)
        elif time.thread_time() > self._deadline:
            raise OutOfTime
        self._left -= work
