"""How an engine has each request that it sends paid for, whatever becomes of it."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from mathflow_models.chat import Request, Usage


@dataclass
class AttemptCost:
    """What an engine learns of one request's cost. If it learns nothing, the most is charged."""

    usage: Usage = field(default_factory=Usage)
    may_be_billed: bool = True


Payer = Callable[[Request, Mapping[str, Any]], AbstractContextManager[AttemptCost]]

_payer: ContextVar[Payer | None] = ContextVar("payer", default=None)


def paid_attempt(request: Request, sent: Mapping[str, Any]) -> AbstractContextManager[AttemptCost]:
    """Reserve what `request` may cost with the decoding settings `sent`, and charge it on exit.

    If the cap does not cover it, this raises an exception that the engine must let pass.
    """
    payer = _payer.get()
    return payer(request, sent) if payer else nullcontext(AttemptCost())


@contextmanager
def paid_by(payer: Payer) -> Iterator[None]:
    """Have `payer` pay for this thread's attempts."""
    token = _payer.set(payer)
    try:
        yield
    finally:
        _payer.reset(token)
