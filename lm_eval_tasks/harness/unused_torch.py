"""Keep torch out of a run that only calls APIs, where it would cost half a gigabyte for nothing.

Wherever torch is installed, the harness imports it to seed it and again to describe the machine.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any
from unittest.mock import patch

from lm_eval import evaluator, utils

_seeds: ContextVar[list[int]] = ContextVar("seeds")


@contextmanager
def torch_put_off() -> Iterator[None]:
    """Around `simple_evaluate`, which seeds torch before it knows the model."""
    seeds: list[int] = []
    describe, before = evaluator.add_env_info, _seeds.set(seeds)

    def describe_machine(results: dict[str, Any]) -> None:
        if "torch" in sys.modules:
            describe(results)
            return
        with patch.object(utils, "is_torch_available", lambda: False):
            describe(results)
        results["pretty_env_info"] = "N/A (torch was not used)"

    try:
        with patch.multiple(evaluator, set_torch_seed=seeds.append, add_env_info=describe_machine):
            yield
    finally:
        _seeds.reset(before)


def seed_torch() -> None:
    """As the harness was about to, once it is known that something may use torch."""
    for seed in _seeds.get([]):
        utils.set_torch_seed(seed)
