"""One model at its servers: how a request is written, sent once, and its reply read."""

import logging
import os
import threading
import time
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

from mathflow_models.chat import SAMPLING, Reply, Request, images_in
from mathflow_models.engines.call_context import Payer
from mathflow_models.engines.openai import model_traits
from mathflow_models.engines.openai.addresses import OPENROUTER, is_at
from mathflow_models.engines.openai.capabilities import Capabilities
from mathflow_models.engines.openai.chat_completions import to_wire
from mathflow_models.engines.openai.client import ApiClient
from mathflow_models.engines.openai.errors import ApiError
from mathflow_models.engines.openai.keys import check_key, key_for
from mathflow_models.engines.openai.options import OpenAIOptions
from mathflow_models.engines.openai.pictures import changed_pictures
from mathflow_models.errors import UserError
from mathflow_models.reasoning import part_reasoning
from mathflow_models.support.credentials import variables_in

logger = logging.getLogger(__name__)

ACCEPTED_SECONDS = 10
"""A refusal comes sooner, so a call that has been open this long is being worked on."""


class ApiSession:
    """What the live calls and the batches of one engine share. Any thread may use it."""

    def __init__(self, model: str, options: OpenAIOptions, key: str | None, *, quiet: bool) -> None:
        self.model = model
        self.options = options
        self._own_key = key
        self._quiet = quiet
        self._warned: set[str] = set()
        self._clients: dict[str, ApiClient] = {}
        self._answered: dict[str, set[bool]] = {url: set() for url in options.urls}
        """For each URL, whether the requests that it has answered had images."""
        # Above 0 if the chat template opens the reasoning. The name decides a tie of the replies.
        self._opened_votes = 0.5 if model_traits.starts_inside_thought(model, options) else -0.5
        self._lock = threading.Lock()

    @cached_property
    def capabilities(self) -> Capabilities:
        """The form that requests take. It starts as a guess, and `note_answer` corrects it."""
        capabilities = Capabilities.of(self.model, self.options)
        url = self.options.urls[0]
        if not model_traits.may_be_on_openrouter(self.model, url):
            return capabilities
        # OpenRouter takes any field, and passes on only those that it lists for the model.
        supported = self.listing(url).get("supported_parameters")
        if isinstance(supported, list):
            unlisted = {name for name in SAMPLING if name not in supported}
        else:
            unlisted = {"temperature"} if is_at(url, OPENROUTER) else set()
        return replace(capabilities, ignored=capabilities.ignored | unlisted)

    def check_credentials(self) -> None:
        """Raise UserError if a key or another variable that requests need is missing."""
        if not self._own_key:
            for url in self.options.urls:
                check_key(self.model, self.options, url)
        for variable in variables_in(self.options.extra_body):
            if not os.environ.get(variable):
                raise UserError(f"The extra_body of openai:{self.model} needs {variable}. Set it.")

    def client(self, url: str) -> ApiClient:
        with self._lock:
            if url not in self._clients:
                self._clients[url] = ApiClient(url, self._key(url), self.options.timeout)
            return self._clients[url]

    def close(self) -> None:
        with self._lock:
            for client in self._clients.values():
                client.close()
            self._clients.clear()

    def listing(self, url: str) -> Mapping[str, Any]:
        """What the server says of the model, if anything. Asking costs nothing."""
        try:
            self.check_credentials()
        except UserError:
            return {}
        return self.client(url).listing(self.model) or {}

    def body(self, request: Request, capabilities: Capabilities) -> dict[str, Any]:
        """The request as the chat-completions API takes it."""
        messages = to_wire(request.messages, self.options.image_max_side, self.options.image_detail)
        return capabilities.fields(request) | {"model": self.model, "messages": messages}

    def send(self, url: str, request: Request, capabilities: Capabilities, pay: Payer) -> Reply:
        """Make one attempt, and pay for it. Raises ApiError."""
        client = self.client(url)
        body = self.body(request, capabilities)
        settings = capabilities.effective_decoding(request)
        started = time.monotonic()
        with pay(request, settings) as cost:
            try:
                reply = self.with_open_tag(client.ask(body, responses=capabilities.responses))
            except ApiError as error:
                if not error.is_token_limit:
                    # A gateway also says 503 when it has lost a server that was at work.
                    is_late = error.status == 503 and time.monotonic() - started > ACCEPTED_SECONDS
                    cost.usage = error.usage
                    cost.may_be_billed = error.may_be_billed or is_late
                    raise
                reply = Reply(finish_reason="length", usage=error.usage)
            cost.usage = reply.usage
        self._warn_of_changed_settings(request, settings, capabilities.limit(request))
        return reply.model_copy(update={"sent": settings}).settled()

    def note_answer(self, url: str, request: Request, learnt: Capabilities | None) -> None:
        """Note that `url` answered, and adopt the form that the request's errors led to, if any."""
        with self._lock:
            if learnt:
                # Once a higher limit has worked, a refusal of it was about one long prompt.
                is_first = not self._answered[url]
                self.capabilities = self.capabilities.taught_by(learnt, limit=is_first)
            # A server that takes images also takes text.
            self._answered[url] |= {False, bool(images_in(request.messages))}

    def has_answered(self, url: str, *, images: bool = False) -> bool:
        return images in self._answered[url]

    def with_open_tag(self, reply: Reply) -> Reply:
        """Mark a cut-off thought, which a server without a reasoning parser sends as an answer.

        Whether the chat template opens the reasoning is learnt from the replies that finish.
        """
        parted = part_reasoning(reply.text)
        if not reply.text or (reply.reasoning and not parted.reasoning):
            return reply
        if parted.reasoning or not reply.truncated:
            with self._lock:
                self._opened_votes += 1 if parted.opened_by_prompt else -1
        elif self._opened_votes > 0:
            return reply.model_copy(update={"text": f"<think>{reply.text}"})
        return reply

    def finished(self, request: Request, reply: Reply) -> Reply:
        """A live or batched reply, cut at its stop, and with any change to its pictures."""
        if changes := changed_pictures(request.messages, self.options.image_max_side):
            reply = reply.model_copy(update={"changed_pictures": changes})
        return request.decoding.cut_at_stop(reply)

    def describe(self, error: ApiError) -> str:
        """An error for the user, without any secret that the server quoted."""
        keys = map(self._key, self.options.urls)
        others = (os.environ.get(name, "") for name in variables_in(self.options.extra_body))
        return error.describe(*keys, *others)

    def warn_once(self, warning: str, detail: str = "") -> None:
        if not self._quiet and warning not in self._warned:
            self._warned.add(warning)
            logger.warning("%s", f"{warning} {detail}".strip())

    def _key(self, url: str) -> str:
        return self._own_key or key_for(self.options, url)

    def _warn_of_changed_settings(
        self, request: Request, settings: Mapping[str, Any], limit: int
    ) -> None:
        for name in SAMPLING:
            if name not in settings and getattr(request.decoding, name) is not None:
                effect = ", so its replies are sampled" if name == "temperature" else ""
                self.warn_once(f"openai:{self.model} takes no {name} and uses its own{effect}.")
        if limit < request.decoding.max_tokens:
            self.warn_once(f"openai:{self.model} refused our token limit, and was given {limit}.")
