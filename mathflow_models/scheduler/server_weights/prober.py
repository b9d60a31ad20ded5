"""Put the probes' questions to the servers of one role."""

from collections.abc import Collection
from contextlib import closing
from dataclasses import replace

from mathflow_models.chat import Decoding, Reply
from mathflow_models.cost import Ledger
from mathflow_models.engines import Engine, OwnServer, Role
from mathflow_models.errors import UserError
from mathflow_models.scheduler.dispatch import ask_uncached
from mathflow_models.scheduler.server_weights import probes
from mathflow_models.scheduler.server_weights.probes import Answer, Observation, key_of

_RETRIES = 3


class Prober:
    """Builds up one `observation`, a round of questions at a time."""

    def __init__(
        self, role: Role, server: OwnServer, ledger: Ledger, expected: Collection[str]
    ) -> None:
        """`expected` are the keys of the answers that the servers have given before."""
        self._role = role
        self._server = server
        self._ledger = ledger
        self._expected = expected
        self._engines = {url: server.probe_engine(url, _RETRIES) for url in server.urls}
        self._with_logprobs: dict[str, bool] = {}
        self._refused: set[str] = set()
        self.observation = Observation()

    def read_listings(self) -> None:
        """Observe what the servers say of themselves, which costs nothing."""
        for url in self._engines:
            about = self._server.about_weights(url)
            self.observation.said |= {key_of(url, name): value for name, value in about.items()}

    def ask_round(self) -> None:
        """Put each question to each server, and drop those that are down.

        Raises UserError if none is left.
        """
        for url in list(self._engines):
            try:
                self._engines[url].check(images=False)
                for question in probes.QUESTIONS:
                    self._put(url, question)
            except UserError:
                self._engines.pop(url).close()
                if not self._engines:
                    raise

    @property
    def urls(self) -> list[str]:
        """Those that could be asked."""
        return list(self._engines)

    def close(self) -> None:
        for engine in self._engines.values():
            engine.close()

    def _put(self, url: str, question: str) -> None:
        key = key_of(url, question)
        if key in self._refused:
            return
        if question == probes.PICTURE:
            reply = self._show_picture(url, retries=_RETRIES if key in self._expected else 0)
        else:
            reply = self._ask(self._engines[url], url, question)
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
        with closing(self._server.probe_engine(url, retries)) as engine:
            try:
                return self._ask(engine, url, probes.PICTURE)
            except UserError as error:
                return Reply(error=str(error))

    def _ask(self, engine: Engine, url: str, question: str) -> Reply:
        extra = {"logprobs": True} if self._with_logprobs.get(url, True) else None
        decoding = Decoding(max_tokens=probes.MAX_TOKENS, extra=extra)
        call = replace(self._role, engine=engine).call([probes.conversation(question)], decoding)
        reply = ask_uncached(self._ledger, call)
        if not reply:
            raise UserError(
                f"max_cost does not cover the check of which weights {url} serves. Raise it, or "
                f"name the weights with {self._role.prefix}endpoint_id."
            )
        return reply
