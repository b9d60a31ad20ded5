"""A call that a run waits for, and what can become of it."""

from dataclasses import dataclass, field
from enum import Enum, auto

from mathflow_models.cost.reservations import Reservation
from mathflow_models.engines.roles import Call


@dataclass(order=True)
class PendingCall:
    order: tuple[int, int]
    key: str = field(compare=False)
    call: Call = field(compare=False)
    reservation: Reservation = field(init=False, compare=False)
    """That of its latest attempt, or of the one that the cap did not allow."""
    rounds: int = field(default=0, compare=False)
    """How many batches have come back without its reply."""

    def __post_init__(self) -> None:
        self.reservation = Reservation(self.call)


class Delay(Enum):
    ELSEWHERE = auto()
    """Another run is making the call."""
    SHORT = auto()
    """The cap does not cover it beside the calls in flight."""
    AGAIN = auto()
    """Its batch did not answer it."""
