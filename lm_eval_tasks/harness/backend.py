"""Run our requests on one of the harness's own backends. Other requests pass untouched."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from lm_eval.api.instance import Instance

from mathflow_models.adapter.requests import greedy_repeats, read_decoding
from mathflow_models.engines.harness.backend import StockModel, takes_images
from mathflow_models.errors import UserError
from mathflow_models.prompt import Prompt, PromptText, Trace, response_to

# Images are decoded a slice of the run at a time, or a full run would need tens of gigabytes.
_SLICE = 512
_USE_MATHFLOW = "--model mathflow --model_args inference=ENGINE:MODEL"


class StockBackend:
    """Stands in for a stock model during `evaluate`."""

    def __init__(self, lm: Any, chat_template: bool, preflight: Callable[[], None]) -> None:
        self._lm = lm
        self._preflight = preflight
        self._stock = StockModel(lm, chat_template)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._lm, name)

    def generate_until(self, requests: Sequence[Instance]) -> list[str]:
        others: list[int] = []
        alike: dict[tuple[bool, str], list[int]] = defaultdict(list)
        for index, request in enumerate(requests):
            if not isinstance(request.args[0], PromptText):
                others.append(index)
                continue
            prompt = request.args[0].prompt
            self._check(request, prompt)
            alike[not prompt.images, repr(request.args[1])].append(index)
        self._preflight()
        texts: dict[int, str] = {}
        for _, indices in sorted(alike.items()):
            for start in range(0, len(indices), _SLICE):
                part = indices[start : start + _SLICE]
                texts.update(zip(part, self._generate([requests[i] for i in part]), strict=True))
        if others:
            replies = self._lm.generate_until([requests[index] for index in others])
            texts.update(zip(others, replies, strict=True))
        return [texts[index] for index in range(len(requests))]

    def _check(self, request: Instance, prompt: Prompt) -> None:
        about = f"{request.task_name}, problem {request.doc['id']}"
        kind = self._stock.kind
        if prompt.draw and read_decoding(request.args[1]).greedy:
            raise greedy_repeats("--gen_kwargs temperature=0.7")
        if prompt.tool:
            raise UserError(
                f"{request.task_name} is a conversation with the plot tool, which "
                f"{kind.__name__} cannot hold. Use {_USE_MATHFLOW}."
            )
        if prompt.images and not takes_images(kind):
            raise UserError(
                f"{about} has images, which {kind.__name__} cannot be sent. Use "
                f"hf-multimodal or local-chat-completions; or {_USE_MATHFLOW},perception=... to "
                "have them described; or a task without images."
            )
        if fault := self._stock.fault_in(prompt.messages(), read_decoding(request.args[1])):
            raise UserError(f"{about}: {fault}")

    def _generate(self, requests: Sequence[Instance]) -> list[str]:
        conversations = [request.args[0].prompt.messages() for request in requests]
        draws = [request.args[0].prompt.draw for request in requests]
        replies = self._stock.generate(conversations, read_decoding(requests[0].args[1]), draws)
        return [
            response_to(request.args[0], Trace.of(messages, reply))
            for request, messages, reply in zip(requests, conversations, replies, strict=True)
        ]
