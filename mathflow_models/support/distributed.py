"""Exchange values between the processes that torchrun or accelerate started.

The harness gives each process, or rank, its own problems.
"""

import atexit
import os
from datetime import timedelta
from importlib.util import find_spec
from typing import Any, TypeVar

from mathflow_models.errors import UserError

# A rank whose replies are all cached waits for one that has hours to go.
_TIMEOUT = timedelta(days=14)
_Value = TypeVar("_Value")


def process_count() -> int:
    """How many processes the launcher started; 1 without a launcher."""
    return int(os.environ.get("WORLD_SIZE") or 1)


class Ranks:
    """The group of a run's processes, as one of them sees it. Without `join` it stands alone.

    They exchange only Python objects, so they talk through gloo and leave the GPUs alone.
    """

    def __init__(self, *, join: bool = True) -> None:
        self.size = process_count() if join else 1
        self.rank = 0
        self._group: Any = None
        if self.size == 1:
            return
        if not find_spec("torch") or not {"RANK", "MASTER_ADDR"} <= os.environ.keys():
            raise UserError(
                f"WORLD_SIZE is {self.size}, but this process cannot reach the others. Start them "
                "with torchrun or accelerate, or unset WORLD_SIZE."
            )
        from torch import distributed

        if not distributed.is_initialized():
            distributed.init_process_group("gloo", timeout=_TIMEOUT)
            atexit.register(_leave)
        self._group = distributed.new_group(backend="gloo", timeout=_TIMEOUT)
        self.rank = distributed.get_rank()

    def share(self, value: _Value) -> list[_Value]:
        """Every rank's value, for every rank."""
        values = [value] * self.size
        if self._group:
            from torch import distributed

            distributed.all_gather_object(values, value, group=self._group)
        return values

    def gather(self, value: _Value, rank: int) -> list[_Value] | None:
        """Every rank's value, for `rank` only."""
        values = [value] * self.size if rank == self.rank else None
        if self._group:
            from torch import distributed

            distributed.gather_object(value, values, dst=rank, group=self._group)
        return values


def _leave() -> None:
    from torch import distributed

    if distributed.is_initialized():
        distributed.destroy_process_group()
