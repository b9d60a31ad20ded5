"""The call of lm-eval's `simple_evaluate` that is under way.

It builds the model and calls `evaluate`, and passes neither all that we need of its arguments. So
they travel in a context variable, which our patch of `simple_evaluate` sets.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mathflow_models.context import RunContext

# It is in cache keys, and is the first word of NumPy's state when nobody has seeded that.
_UNSEEDED = 2**31


@dataclass(frozen=True)
class Invocation:
    """What `simple_evaluate` was asked for. Outside of it there are no `arguments`."""

    arguments: Mapping[str, Any] = field(default_factory=dict)
    """By name, with the defaults."""
    context: "RunContext | None" = None
    """For the model to use, in place of one that it makes of its options."""
    put_off_torch_seed: int | None = None
    """The seed that the harness was kept from giving to torch."""

    @property
    def run_seed(self) -> int:
        """What tells one run's samples from another's: the second value of `--seed`."""
        if not self.arguments:
            # A script that imported `simple_evaluate` before `plugin.install` calls the unpatched
            # one, which tells us nothing but has just given that seed to NumPy.
            import numpy as np

            state: Any = np.random.get_state(legacy=False)
            return int(state["state"]["key"][0])
        seed = self.arguments["numpy_random_seed"]
        return _UNSEEDED if seed is None else int(seed)

    @contextmanager
    def under_way(self) -> Iterator[None]:
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)


_current: ContextVar[Invocation | None] = ContextVar("invocation", default=None)


def current_invocation() -> Invocation:
    return _current.get() or Invocation()
