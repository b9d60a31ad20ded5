"""Several evaluations in one command, which share their engines and keep them loaded."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from mathflow_models.chat import Engine, Reply

_current: ContextVar["Residency | None"] = ContextVar("residency", default=None)


@dataclass
class Residency:
    engines: dict[tuple[str, str], Engine] = field(default_factory=dict)
    loaded: Engine | None = None
    """The local model whose turn it is."""
    failures: dict[str, Reply] = field(default_factory=dict)
    """By cache key. A call that failed is not paid for again in the same command."""


@contextmanager
def resident(residency: Residency) -> Iterator[None]:
    token = _current.set(residency)
    try:
        yield
    finally:
        _current.reset(token)


@contextmanager
def sharing_engines() -> Iterator[None]:
    try:
        with resident(residency := Residency()):
            yield
    finally:
        for engine in residency.engines.values():
            engine.close()


def current_residency() -> Residency:
    return _current.get() or Residency()


def done_with(engine: Engine) -> None:
    """Close it, unless a later evaluation may need it. It then stays until another's turn."""
    if not (_current.get() and engine.holds_memory):
        engine.close()
