"""Make the harness's own backends run our requests correctly. Other requests pass untouched.

Left alone, `hf-multimodal` crashes on a mix of text and image requests and cuts long prompts
silently, and `local-chat-completions` drops or misplaces images and hides why a reply ended.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from lm_eval.api.instance import Instance
from lm_eval.api.model import CachingLM

from mathflow_models.chat import Message, Reply, images_in
from mathflow_models.engines.openai_wire import from_wire, to_wire
from mathflow_models.errors import UserError
from mathflow_models.harness_requests import read_decoding
from mathflow_models.prompt import PLACEHOLDER, Prompt, PromptText, Trace, TracedText

# Images are decoded a slice of the run at a time, or a full run would need tens of gigabytes.
_SLICE = 512
_USE_MATHFLOW = "--model mathflow --model_args inference=ENGINE:MODEL"


class StockBackend:
    """Stands in for a stock model during `evaluate`."""

    def __init__(self, lm: Any, chat_template: bool, before_generating: Callable[[], None]) -> None:
        self._lm, self._before_generating = lm, before_generating
        self._model = lm.lm if isinstance(lm, CachingLM) else lm
        # By name, because importing these classes would import torch.
        self._kinds = {kind.__name__ for kind in type(self._model).__mro__}
        self._chat_api = "LocalChatCompletion" in self._kinds
        self._chat_template = chat_template

    def __getattr__(self, name: str) -> Any:
        return getattr(self._lm, name)

    def generate_until(self, requests: Sequence[Instance]) -> list[str]:
        others: list[int] = []
        with_images: list[int] = []
        without: list[int] = []
        for index, request in enumerate(requests):
            if not isinstance(request.args[0], PromptText):
                others.append(index)
                continue
            prompt = request.args[0].prompt
            self._check(request, prompt)
            (with_images if prompt.images else without).append(index)
        self._before_generating()
        texts: dict[int, str] = {}
        for indices in (with_images, without):
            for start in range(0, len(indices), _SLICE):
                part = indices[start : start + _SLICE]
                texts.update(zip(part, self._generate([requests[i] for i in part]), strict=True))
        if others:
            replies = self._lm.generate_until([requests[index] for index in others])
            texts.update(zip(others, replies, strict=True))
        return [texts[index] for index in range(len(requests))]

    def _check(self, request: Instance, prompt: Prompt) -> None:
        model, count = self._model, len(prompt.images)
        about = f"{request.task_name}, problem {request.doc['id']}"
        if prompt.tool:
            raise UserError(
                f"{request.task_name} is a conversation with the plot tool, which "
                f"{type(model).__name__} cannot hold. Use {_USE_MATHFLOW}."
            )
        sees = getattr(model, "MULTIMODAL", False) and not self._kinds & {"HFAUDIOLMQWEN"}
        if count and not self._chat_api and (not sees or "TemplateAPI" in self._kinds):
            raise UserError(
                f"{about} has images, which {type(model).__name__} cannot be sent. Use "
                f"hf-multimodal or local-chat-completions; or {_USE_MATHFLOW},perception=... to "
                "have them described; or a task without images, such as flowverse_text_plus."
            )
        if count and not self._chat_api and count > (getattr(model, "max_images", None) or count):
            raise UserError(f"{about} has {count} images. Raise max_images in --model_args.")
        if "HFLM" in self._kinds:
            limit = read_decoding(request.args[1]).max_tokens
            length = len(model.tok_encode(self._context(prompt.messages())))
            if length + limit > model.max_length:
                raise UserError(
                    f"{about}: {length} prompt tokens and {limit} new ones exceed the context of "
                    f"{model.max_length}, and the backend would cut the prompt. Lower --gen_kwargs "
                    "max_gen_toks, or raise max_length in --model_args."
                )

    def _generate(self, requests: Sequence[Instance]) -> list[str]:
        conversations = [request.args[0].prompt.messages() for request in requests]
        native = [
            replace(request, arguments=self._arguments(request, messages), resps=[])
            for request, messages in zip(requests, conversations, strict=True)
        ]
        with self._reading_whole_replies():
            texts = self._lm.generate_until(native)
        return [
            TracedText.of(Trace.of(messages, self._reply(text, request)))
            for messages, text, request in zip(conversations, texts, requests, strict=True)
        ]

    def _arguments(self, request: Instance, messages: Sequence[Message]) -> tuple[Any, ...]:
        decoding = read_decoding(request.args[1])
        gen_kwargs = request.args[1] | {
            "until": list(decoding.stop or ()),
            "temperature": decoding.temperature,
            "do_sample": decoding.temperature > 0,
        }
        if self._chat_api:
            from lm_eval.models.api_models import JsonChatStr

            # Finished messages pass through the backend as they are, each image in its place.
            return JsonChatStr(json.dumps(to_wire(messages))), gen_kwargs
        if images := images_in(messages):
            return self._context(messages), gen_kwargs, {"visual": [i.open() for i in images]}
        return self._context(messages), gen_kwargs

    def _context(self, messages: Sequence[Message]) -> Any:
        def text(message: Message) -> str:
            return "".join(
                part.replace(PLACEHOLDER, "< image>") if isinstance(part, str) else PLACEHOLDER
                for part in message.parts
            )

        if self._chat_template:
            chat = [{"role": message.role, "content": text(message)} for message in messages]
            return self._model.apply_chat_template(chat)
        return "\n\n".join(map(text, messages)) + "\n\n"

    def _reply(self, text: str | None, request: Instance) -> Reply:
        if isinstance(text, TracedText):
            return text.trace.reply
        if text is None:
            return Reply(error="The backend returned nothing.")
        if self._kinds & {"HFLM", "VLLM"}:
            # These return only text. Tokenising it again can come out a token or two short.
            limit = read_decoding(request.args[1]).max_tokens
            if len(self._model.tok_encode(text)) >= limit - limit // 32:
                return Reply(text=text, finish_reason="length")
        return Reply(text=text)

    @contextmanager
    def _reading_whole_replies(self) -> Iterator[None]:
        if not self._chat_api:
            yield
            return
        model = self._model
        create_payload, parse = model._create_payload, model.parse_generations

        def payload(*args: Any, **kwargs: Any) -> dict[str, Any]:
            # Some servers answer 500 to an empty stop list.
            return {k: v for k, v in create_payload(*args, **kwargs).items() if k != "stop" or v}

        def traced(outputs: Any, **kwargs: Any) -> list[str]:
            try:
                reply = from_wire(outputs[0] if isinstance(outputs, list) else outputs)
            except ValueError as error:
                reply = Reply(error=f"Unreadable reply: {error}")
            if reply.text and isinstance(text := parse(outputs=outputs, **kwargs)[0], str):
                reply = Reply(**dict(reply) | {"text": text})  # Keeps `think_end_token` working.
            return [TracedText.of(Trace(prompt=[], reply=reply))]

        model._create_payload, model.parse_generations = payload, traced
        try:
            yield
        finally:
            del model._create_payload, model.parse_generations
