"""One problem through the pipeline, from Python."""

import os
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import PIL.Image

from mathflow_models.adapter.model import MathFlow
from mathflow_models.adapter.model_args import with_config_file
from mathflow_models.engines.pool import Residency, resident
from mathflow_models.errors import UserError
from mathflow_models.images import Image
from mathflow_models.prompt import Prompt, Trace, TracedText
from mathflow_models.scheduler.progress import SHOWN

Picture = str | os.PathLike[str] | bytes | PIL.Image.Image
_CLOSING = 'Reason step by step. Then end with a line "Answer: " followed by the final answer.'


@dataclass(frozen=True)
class Solution:
    """What the models made of one problem.

    Attributes:
        text: The inference model's reply, without its reasoning.
        ei: The essential information that was read from the diagram, or None without that step.
        rp: The reasoned properties that were derived from it, or None without that step.
        truncated: Whether the reply ended at the token limit.
        trace: Every prompt and reply, with reasoning and token counts.
    """

    text: str
    ei: str | None
    rp: str | None
    truncated: bool
    trace: Trace = field(repr=False)


def solve(
    image: Picture | Sequence[Picture] | None,
    question: str,
    *,
    inference: str,
    perception: str | None = None,
    **model_options: Any,
) -> Solution:
    """Solve one problem. Replies are cached, so asking again costs nothing.

    The local model that was used last stays in memory for the next call, until `unload`. With
    `keep_loaded=True` all of them do. Threads take turns at local models, and call APIs at once.

    Args:
        image: The diagram as a path, a file's bytes or a PIL image, or a list of these, or None.
        question: The problem's text, with any options.
        inference: The model that solves, such as `"openai:gpt-4o"` or `"hf:ID_OR_FOLDER"`.
        perception: The model that describes the diagram to it. Without one, it sees the diagram.
        **model_options: Those of `--model_args`, such as `inference_max_tokens=512`.

    Raises:
        UserError: If an argument is wrong, a call fails or `max_cost` is reached.
    """
    if not isinstance(question, str):
        raise UserError("The question must be text. The order is solve(image, question).")
    engines = {"inference": inference} | ({"perception": perception} if perception else {})
    arguments = with_config_file(model_options | engines)
    model = _Alone(**arguments)
    if model.options.dry_run:
        raise UserError("solve has no dry run. Leave dry_run out, or set max_cost instead.")
    images, shown = _images(image), SHOWN.set(False)
    try:
        if any(role.engine.holds_memory for role in model.pipeline.roles):
            # Built again, as only now may it take the engines that are kept. That loads nothing.
            with _local_models():
                trace = trace_of(images, question, arguments)
        else:
            trace = model.trace(images, question)
    finally:
        SHOWN.reset(shown)
    if trace.reply.error:
        raise UserError(trace.reply.error)
    ei, rp = (seen.ei, seen.rp) if (seen := trace.perception) else (None, None)
    return Solution(TracedText.of(trace).strip(), ei, rp, trace.reply.truncated, trace)


def unload() -> None:
    """Free the memory of the local models that `solve` has kept."""
    with _local_models():
        while _kept.engines:
            _kept.engines.popitem()[1].close()
        _kept.loaded = None


def trace_of(images: Sequence[Image], question: str, arguments: Mapping[str, Any]) -> Trace:
    return _Alone(**arguments).trace(images, question)


class _Alone(MathFlow):
    """Under torchrun, the other processes are busy with something else and must not be awaited."""

    JOINS_RANKS = False

    def trace(self, images: Sequence[Image], question: str) -> Trace:
        prompt = Prompt((*images, question), _CLOSING)
        return self.solve_all(lambda: iter([self.pipeline.solve(prompt)]))[0]


def _images(given: object) -> list[Image]:
    match given:
        case None:
            return []
        case str() | os.PathLike():
            return [Image.from_file(Path(given).expanduser())]
        case bytes() | bytearray():
            return [Image.from_bytes(bytes(given))]
        case PIL.Image.Image():
            return [Image.from_pil(given)]
        case list() | tuple():
            return [image for entry in given for image in _images(entry)]
    raise UserError(
        f"An image must be a path, a file's bytes or a PIL image, not {type(given).__name__}. "
        "PIL.Image.fromarray makes one of an array."
    )


_lock, _kept = threading.Lock(), Residency()


@contextmanager
def _local_models() -> Iterator[None]:
    with _lock, resident(_kept):
        _kept.failures.clear()
        yield


def _disown() -> None:
    """After a fork, the lock may be held by a thread that the child does not have."""
    global _lock, _kept
    _lock, _kept = threading.Lock(), Residency()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_disown)
