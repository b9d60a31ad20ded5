"""What an engine is given beside its requests: who pays for them, and whether to stop."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any

from mathflow_models.chat import Request, Usage
from mathflow_models.engines.cancellation import CancelScope


@dataclass
class AttemptCost:
    """What an engine learns of one attempt's cost. If it learns nothing, the most is charged."""

    usage: Usage = field(default_factory=Usage)
    may_be_billed: bool = True


Payer = Callable[[Request, Mapping[str, Any]], AbstractContextManager[AttemptCost]]
"""Reserves what a request may cost with the given decoding settings, and charges it on exit."""


@dataclass(frozen=True)
class CallContext:
    """The caller's side of `Engine.generate`. Both members raise exceptions that must pass.

    An engine that never waits, and sends each request once, may ignore it.
    """

    pay: Payer
    """An engine that `meters_attempts` enters this around each request that it sends."""
    cancel_scope: CancelScope = field(default_factory=CancelScope)
    """An engine waits through this, so that a run that has to stop makes no further call."""


NO_CONTEXT = CallContext(pay=lambda request, settings: nullcontext(AttemptCost()))
"""For an engine that is called outside of a run, where nothing is charged or cancelled."""
