"""Put the probes' questions to the servers of one role."""

from collections.abc import Collection, Mapping
from contextlib import closing
from dataclasses import replace
from typing import Any

from mathflow_models.chat import SAMPLING, Decoding, Reply
from mathflow_models.cost.ledger import current_ledger
from mathflow_models.engines.openai.capabilities import TOKEN_LIMITS
from mathflow_models.engines.openai.engine import OpenAIEngine
from mathflow_models.engines.openai.own_server import OwnServer
from mathflow_models.engines.roles import Role
from mathflow_models.errors import UserError
from mathflow_models.scheduler.dispatch import ask_aside
from mathflow_models.scheduler.server_weights import probes
from mathflow_models.scheduler.server_weights.probes import Answer, Observation, key_of

_RETRIES = 3


class Prober:
    """Builds up one `observation`, a round of questions at a time."""

    def __init__(self, role: Role, own_server: OwnServer, expected: Collection[str]) -> None:
        """`expected` are the keys of the answers that the servers have given before."""
        self._role, self._own_server, self._expected = role, own_server, expected
        self._clients = {url: _client(own_server, url, _RETRIES) for url in own_server.urls}
        self._with_logprobs: dict[str, bool] = {}
        self._refused: set[str] = set()
        self.observation = Observation()

    def read_listings(self) -> None:
        for url, client in self._clients.items():
            about = _about_weights(client.listing(url) or {})
            self.observation.said |= {key_of(url, name): value for name, value in about.items()}

    def ask_round(self) -> None:
        """Raises UserError if no server can be asked. The others' share needs no check."""
        for url in list(self._clients):
            try:
                self._clients[url].check(images=False)
                for question in probes.QUESTIONS:
                    self._put(url, question)
            except UserError:
                self._clients.pop(url).close()
                if not self._clients:
                    raise

    @property
    def urls(self) -> list[str]:
        """Those that could be asked."""
        return list(self._clients)

    def close(self) -> None:
        for client in self._clients.values():
            client.close()

    def _put(self, url: str, question: str) -> None:
        if (key := key_of(url, question)) in self._refused:
            return
        if question == probes.PICTURE:
            reply = self._show_picture(url, retries=_RETRIES if key in self._expected else 0)
        else:
            reply = self._ask(self._clients[url], url, question)
        if reply.error is None:
            self._with_logprobs.setdefault(url, True)
            self.observation.answers.setdefault(key, []).append(Answer.of(reply))
            if reply.model:
                self.observation.said[key_of(url, "model")] = reply.model
        elif url not in self._with_logprobs:  # Some servers refuse a field that they do not know.
            self._with_logprobs[url] = False
            self._put(url, question)
        else:
            self._refused.add(key)

    def _show_picture(self, url: str, retries: int) -> Reply:
        """A text-only server refuses it, often with an error that looks like an outage."""
        with closing(_client(self._own_server, url, retries)) as client:
            try:
                return self._ask(client, url, probes.PICTURE)
            except UserError as error:
                return Reply(error=str(error))

    def _ask(self, client: OpenAIEngine, url: str, question: str) -> Reply:
        extra = {"logprobs": True} if self._with_logprobs.get(url, True) else None
        decoding = Decoding(max_tokens=probes.MAX_TOKENS, extra=extra)
        call = replace(self._role, engine=client).call([probes.conversation(question)], decoding)
        if not (reply := ask_aside(current_ledger(), call)):
            raise UserError(
                f"max_cost does not cover the check of which weights {url} serves. Raise it, or "
                f"name the weights with {self._role.prefix}endpoint_id."
            )
        return reply


def _client(own_server: OwnServer, url: str, retries: int) -> OpenAIEngine:
    """With the role's own options, which may choose an adapter, but not its way of sampling."""
    ours = (*SAMPLING, *TOKEN_LIMITS)
    extra_body = {k: v for k, v in own_server.options.extra_body.items() if k not in ours}
    changes: dict[str, Any] = {"base_url": url, "extra_body": extra_body, "stream": None}
    changes["max_retries"] = min(retries, own_server.options.max_retries)
    return OpenAIEngine(own_server.model, own_server.options.model_copy(update=changes), quiet=True)


def _about_weights(listing: Mapping[str, Any]) -> dict[str, Any]:
    """vLLM gives the folder that it loaded as `root`, and llama.cpp its file's size in `meta`."""
    meta = listing["meta"] if isinstance(listing.get("meta"), dict) else {}
    about = {"root": listing.get("root"), "size": meta.get("size")}
    return {name: value for name, value in about.items() if value is not None}
