"""Finished runs: read the harness's output, score it again, or make it from other tools'."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lm_eval_tasks.runs.frame import to_frame

__all__ = ["to_frame"]


def __getattr__(name: str) -> Any:
    """pandas and the harness are imported only when they are needed."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("lm_eval_tasks.runs.frame"), name)
