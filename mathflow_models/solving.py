"""One problem through the pipeline, from Python."""

import os
import sys
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import PIL.Image

from mathflow_models.adapter.model import MathFlow
from mathflow_models.adapter.model_args import run_options, with_config_file
from mathflow_models.context import RunContext
from mathflow_models.engines import EnginePool
from mathflow_models.errors import UserError
from mathflow_models.images import Image
from mathflow_models.perception import UNDESCRIBED
from mathflow_models.prompt import Perception, Prompt, Trace, TracedText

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
        UserError: If an argument is wrong, a call fails, `max_cost` is reached, or the
            perception model abstains and the solver does not see the diagram.
    """
    if not isinstance(question, str):
        raise UserError("The question must be text. The order is solve(image, question).")
    arguments = model_options | {"inference": inference}
    if perception:
        arguments["perception"] = perception
    model = _model(arguments, EnginePool(), shows_progress=False)
    if model.options.dry_run:
        raise UserError("solve has no dry run. Leave dry_run out, or set max_cost instead.")
    images = _images(image)
    if any(role.engine.holds_memory for role in model.pipeline.roles):
        with _kept.lock:
            _kept.engines.failures.clear()
            # Built again, as only now may it take the engines that are kept. That loads nothing.
            model = _model(arguments, _kept.engines, shows_progress=False)
            trace = _trace(model, images, question)
    else:
        trace = _trace(model, images, question)
    if trace.reply.error:
        raise UserError(trace.reply.error)
    if trace.undescribed:
        raise UserError(UNDESCRIBED)
    seen = trace.perception or Perception()
    return Solution(TracedText.of(trace).strip(), seen.ei, seen.rp, trace.reply.truncated, trace)


def unload() -> None:
    """Free the memory of the local models that `solve` has kept."""
    with _kept.lock:
        _kept.engines.close()
        _kept.engines = EnginePool(outlasts_runs=True)


def trace_of(images: Sequence[Image], question: str, arguments: Mapping[str, Any]) -> Trace:
    """Solve one problem for a command, which shows its progress and keeps no model loaded."""
    return _trace(_model(arguments, EnginePool(), shows_progress=True), images, question)


def _model(arguments: Mapping[str, Any], engines: EnginePool, *, shows_progress: bool) -> MathFlow:
    arguments = with_config_file(arguments)
    options = run_options(arguments)
    # It joins no ranks: under torchrun, the other processes are busy with something else.
    context = RunContext.of(
        max_cost=options.max_cost,
        dry_run=options.dry_run,
        engines=engines,
        shows_progress=shows_progress,
    )
    return MathFlow(context, **arguments)


def _trace(model: MathFlow, images: Sequence[Image], question: str) -> Trace:
    prompt = Prompt((*images, question), _CLOSING)
    [trace] = model.run_jobs(lambda: iter([model.pipeline.solve(prompt)]))
    return trace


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


class _KeptModels:
    """The local models that stay loaded between calls of `solve`, for one thread at a time."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.lock = threading.Lock()
        self.engines = EnginePool(outlasts_runs=True)


_kept = _KeptModels()
if sys.platform != "win32":
    # After a fork, the lock may be held by a thread that the child does not have.
    os.register_at_fork(after_in_child=_kept.reset)
