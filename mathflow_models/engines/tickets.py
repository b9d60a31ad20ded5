"""A call that a run waits for, and what can become of it."""

from dataclasses import dataclass, field
from enum import Enum, auto

from mathflow_models.engines.roles import Call


@dataclass(order=True)
class Ticket:
    order: tuple[int, int]
    key: str = field(compare=False)
    call: Call = field(compare=False)
    held: float = field(default=0.0, compare=False)
    """What is reserved for it, or would have to be."""
    rounds: int = field(default=0, compare=False)
    """How many batches have come back without its reply."""


class Delay(Enum):
    ELSEWHERE = auto()
    """Another run is making the call."""
    SHORT = auto()
    """The cap does not cover it beside the calls in flight."""
    AGAIN = auto()
    """Its batch did not answer it."""
