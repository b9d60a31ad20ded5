"""`openai:MODEL`: any endpoint that speaks OpenAI's chat completions or responses."""

import logging
import os
import random
import threading
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import inf
from typing import Any

from mathflow_models.chat import (
    DEFAULT_MAX_TOKENS,
    REASONING_MAX_TOKENS,
    SAMPLING,
    Message,
    Reply,
    Request,
    images_in,
)
from mathflow_models.engines.attempts import paid_attempt
from mathflow_models.engines.cancellation import idle, pause
from mathflow_models.engines.openai import model_traits
from mathflow_models.engines.openai.addresses import OPENROUTER, is_at
from mathflow_models.engines.openai.capabilities import Capabilities
from mathflow_models.engines.openai.chat_completions import to_wire
from mathflow_models.engines.openai.client import ApiClient
from mathflow_models.engines.openai.errors import (
    ApiError,
    Meaning,
    TimedOut,
    Unreachable,
    meaning_of,
)
from mathflow_models.engines.openai.keys import check_key, key_advice, key_for
from mathflow_models.engines.openai.load_balancer import LoadBalancer
from mathflow_models.engines.openai.options import OpenAIOptions
from mathflow_models.engines.openai.own_server import OwnServer
from mathflow_models.engines.openai.pictures import changed_pictures
from mathflow_models.engines.openai.rate_limit import RateLimiter
from mathflow_models.errors import UserError
from mathflow_models.images import Image
from mathflow_models.reasoning import part_reasoning
from mathflow_models.support.credentials import variables_in

logger = logging.getLogger(__name__)

FIRST_BACKOFF, _LONGEST_BACKOFF = 0.5, 8
# One bad problem fails all its versions and hints in a row, so a streak alone proves nothing.
_FAILURES_BEFORE_PROBE, _FIRST_FAILURES_BEFORE_PROBE = 48, 2
# For a server that has never answered, and for the request that tests one.
_FEW_RETRIES = 3
# An attempt that fails after this long has probably been billed.
_COSTLY_SECONDS, _COSTLY_RETRIES = 60, 2
_QUOTA_SECONDS_PER_RETRY, _LONGEST_RETRY_AFTER = 30, 900
# A refusal comes sooner, so a call that has been open this long is being worked on.
_TAKEN_SECONDS = 10
_GATEWAY_TIMEOUTS = (408, 504, 524)
CUT_OFF = "model output limit was reached"
_IN_THE_KEY = {
    "reasoning_model",
    "reasoning_effort",
    "extra_body",
    "image_max_side",
    "image_detail",
}
_CHECK_THE_SERVER = "Check the server, its URL and these options"
_REMEDIES = {
    "wait": "Wait until the quota is renewed, or check the account's plan and credit",
    "stream": "Set <role>_stream=true",
    "responses": "Leave out <role>_api",
}


@dataclass
class _Health:
    """What we have seen of one URL."""

    rate_limiter: RateLimiter = field(default_factory=RateLimiter)
    answered: set[bool] = field(default_factory=set)
    """Whether the requests that it has answered had images."""
    last_answer: float = 0.0
    failures: int = 0
    outage: "_Outage | None" = None
    probing: threading.Lock = field(default_factory=threading.Lock)
    open_since: dict[int, float] = field(default_factory=dict)
    """When each thread's call began."""

    @contextmanager
    def calling(self) -> Iterator[None]:
        self.open_since[threading.get_ident()] = time.monotonic()
        try:
            yield
        finally:
            del self.open_since[threading.get_ident()]

    def has_worked_since(self, moment: float) -> bool:
        oldest = min(self.open_since.copy().values(), default=inf)
        return self.last_answer > moment or time.monotonic() - oldest > _TAKEN_SECONDS


@dataclass
class _Trial:
    """One request's attempts so far."""

    request: Request
    capabilities: Capabilities
    """What its errors teach stays here until an answer proves it, so one item misleads no other."""
    lessons: list[Meaning] = field(default_factory=list)
    retries: Counter[str] = field(default_factory=Counter)
    refused_since: float | None = None
    patient: bool = True


class _Failure(Exception):
    def __init__(self, error: ApiError, meaning: Meaning) -> None:
        self.error, self.meaning = error, meaning


class _Outage(_Failure):
    """Even a tiny request fails."""


class OpenAIEngine:
    batch_size = 1
    holds_memory = False

    def __init__(
        self, model: str, options: OpenAIOptions, key: str | None = None, *, quiet: bool = False
    ) -> None:
        """`key` stands in for the environment's, and a `quiet` engine gives no warnings."""
        self.model, self.options, self._own_key = model, options, key
        self.concurrency = options.concurrency
        self._health = {url: _Health() for url in options.base_url.split("|")}
        self.own_server = OwnServer(model, options)
        self._settings = options.model_dump(include=_IN_THE_KEY, exclude_defaults=True)
        self.was_taken_to_think = model_traits.was_taken_to_think(model, options)
        thinks = model_traits.thinks(model, options)
        self.default_max_tokens = REASONING_MAX_TOKENS if thinks else DEFAULT_MAX_TOKENS
        # Above 0 if the chat template opens the reasoning. The name decides a tie of the replies.
        self._opened_votes = 0.5 if model_traits.starts_inside_thought(model, options) else -0.5
        self._quiet, self._warned = quiet, set[str]()
        self._servers: dict[str, ApiClient] = {}
        self._endpoints = LoadBalancer(list(self._health), self.concurrency)
        self._lock = threading.Lock()

    @property
    def identity(self) -> dict[str, Any]:
        names = {"engine": "openai", "model": self.model, "endpoint": self.own_server.endpoint}
        return names | self._settings

    @cached_property
    def capabilities(self) -> Capabilities:
        """As far as it is known before the first call. The server's errors teach the rest."""
        capabilities, url = Capabilities.of(self.model, self.options), self.own_server.urls[0]
        if not model_traits.may_be_on_openrouter(self.model, url):
            return capabilities
        # OpenRouter takes any field, and passes on only those that it lists for the model.
        listing = self.listing(url) or {}
        if isinstance(supported := listing.get("supported_parameters"), list):
            unlisted = {name for name in SAMPLING if name not in supported}
        else:
            unlisted = {"temperature"} if is_at(url, OPENROUTER) else set()
        return replace(capabilities, ignored=capabilities.ignored | unlisted)

    def check(self, *, images: bool) -> None:
        if not self._own_key:
            for url in self.own_server.urls:
                check_key(self.model, self.options, url)
        for variable in variables_in(self.options.extra_body):
            if not os.environ.get(variable):
                raise UserError(f"The extra_body of openai:{self.model} needs {variable}. Set it.")

    def generate(self, requests: Sequence[Request]) -> list[Reply]:
        self.own_server.before_calls(len(requests))
        for url in self.own_server.down:
            if self._endpoints.retire(url):
                self._warn_once(f"{url} is down, so the other servers take its share.")
        return [self.finished(request, self._complete(request)) for request in requests]

    def finished(self, request: Request, reply: Reply) -> Reply:
        """A live or batched reply, cut at its stop, and with any change to its pictures."""
        changes = changed_pictures(request.messages, self.options.image_max_side)
        reply = reply.model_copy(update={"changed_pictures": changes}) if changes else reply
        return request.decoding.cut_at_stop(reply)

    def listing(self, url: str) -> Mapping[str, Any] | None:
        """What the server says of the model, which costs nothing. None if it says nothing."""
        try:
            self.check(images=False)
        except UserError:
            return None
        return self.server(url).listing(self.model)

    def amend(self, request: Request, reply: Reply) -> Reply:
        """In a cache of format 1, none of OpenAI's reasoning models was sent a temperature."""
        capabilities = self.capabilities
        if model_traits.has_openai_rules(self.model, self.options):
            capabilities = replace(capabilities, dropped=frozenset({"temperature", "top_p"}))
        return self.with_open_tag(reply).model_copy(update={"sent": capabilities.sent(request)})

    def close(self) -> None:
        with self._lock:
            for health in self._health.values():
                health.outage = None
            while self._servers:
                self._servers.popitem()[1].close()

    def _key(self, url: str) -> str:
        return self._own_key or key_for(self.options, url)

    def _complete(self, request: Request) -> Reply:
        while True:
            try:
                with self._endpoints.choose(request.messages) as url:
                    return self._ask(url, request)
            except _Outage as outage:
                if not self._endpoints.retire(url):
                    remedy = _REMEDIES.get(outage.meaning.action, _CHECK_THE_SERVER)
                    raise self._fatal(url, outage.error, remedy) from None
                cause = self.described(outage.error)
                self._warn_once(f"{url} is down, so the other servers take its share.", cause)
            except _Failure as failure:
                return Reply(error=self.described(failure.error))

    def _ask(self, url: str, request: Request) -> Reply:
        """Raises _Failure for a bad item, and _Outage if the fault is the server's."""
        health, trial = self._health[url], _Trial(request, self.capabilities)
        retries = self.options.max_retries
        try:
            return self._attempt(url, trial, retries if health.answered else _FEW_RETRIES)
        except _Failure as failure:
            if self._points_at_server(health, request, failure):
                self._probe(url, request, patient=failure.meaning.action != "wait")
            if failure.meaning.action != "retry" or not self._may_retry(trial, retries):
                raise
        return self._attempt(url, trial, retries)

    def _points_at_server(self, health: _Health, request: Request, failure: _Failure) -> bool:
        error, action = failure.error, failure.meaning.action
        if action == "fail":
            return False
        if action == "wait" or (not error.begun and error.status in (None, 403, 502, 503)):
            return True
        known = error.begun or bool(images_in(request.messages)) in health.answered
        with self._lock:
            health.failures += 1
            return health.failures >= (
                _FAILURES_BEFORE_PROBE if known else _FIRST_FAILURES_BEFORE_PROBE
            )

    def _probe(self, url: str, request: Request, *, patient: bool) -> None:
        """Ask something tiny in the same way, unless another call is answered meanwhile."""
        health, started = self._health[url], time.monotonic()
        pictures = [Image.blank()] if images_in(request.messages) else []
        probe = Request((Message.of("user", *pictures, "Say OK."),), request.decoding)
        with idle(), health.probing:
            if health.last_answer > started:
                return
            try:
                if not health.outage:
                    trial = _Trial(probe, self.capabilities, patient=patient)
                    self._attempt(url, trial, _FEW_RETRIES)
            except _Failure as failure:
                health.outage = _Outage(failure.error, failure.meaning)
            if health.outage:
                raise health.outage

    def _attempt(self, url: str, trial: _Trial, retries: int) -> Reply:
        """Do what each error asks for, until there is a reply. Raises _Failure."""
        health, request = self._health[url], trial.request
        while True:
            step, started = health.rate_limiter.wait_for_turn(), time.monotonic()
            try:
                with health.calling():
                    reply = self._send(url, request, trial.capabilities)
            except ApiError as error:
                prompts = [p for m in request.messages for p in m.parts if isinstance(p, str)]
                meaning = meaning_of(error, trial.capabilities.optional(request), prompts)
                if meaning.action == "wait" and self._may_wait(health, trial, error):
                    self._warn_once(f"openai:{self.model} hit a quota, so the run slows to it.")
                    health.rate_limiter.refused(step, error.retry_after or 0)
                elif meaning.action == "retry":
                    self._back_off(trial, error, retries, time.monotonic() - started)
                else:
                    self._adapt(url, trial, error, meaning)
            else:
                self._learn(health, trial)
                return reply

    def has_answered(self, *, images: bool) -> bool:
        """If so, `dialect` has learnt what the server refuses in such a request."""
        return any(images in health.answered for health in self._health.values())

    def server(self, url: str) -> ApiClient:
        with self._lock:
            if url not in self._servers:
                self._servers[url] = ApiClient(url, self._key(url), self.options.timeout)
            return self._servers[url]

    def body(self, request: Request, capabilities: Capabilities) -> dict[str, Any]:
        messages = to_wire(request.messages, self.options.image_max_side, self.options.image_detail)
        return capabilities.fields(request) | {"model": self.model, "messages": messages}

    def _send(self, url: str, request: Request, capabilities: Capabilities) -> Reply:
        server, body = self.server(url), self.body(request, capabilities)
        sent, started = capabilities.sent(request), time.monotonic()
        with paid_attempt(request, sent) as attempt:
            try:
                reply = self.with_open_tag(server.ask(body, responses=capabilities.responses))
            except ApiError as error:
                if CUT_OFF not in str(error.said):
                    # A gateway also says 503 when it has lost a server that was at work.
                    late = error.status == 503 and time.monotonic() - started > _TAKEN_SECONDS
                    attempt.usage, attempt.may_be_billed = error.usage, error.may_be_billed or late
                    raise
                reply = Reply(finish_reason="length", usage=error.usage)
            attempt.usage = reply.usage
        for name in SAMPLING:
            if name not in sent and getattr(request.decoding, name) is not None:
                effect = ", so its replies are sampled" if name == "temperature" else ""
                self._warn_once(f"openai:{self.model} takes no {name} and uses its own{effect}.")
        if (limit := capabilities.limit(request)) < request.decoding.max_tokens:
            self._warn_once(f"openai:{self.model} refused our token limit, and was given {limit}.")
        return reply.model_copy(update={"sent": sent}).settled()

    def with_open_tag(self, reply: Reply) -> Reply:
        """A server without a reasoning parser sends a cut-off thought as if it were an answer."""
        parted = part_reasoning(reply.text)
        if not reply.text or (reply.reasoning and not parted.reasoning):
            return reply
        if parted.reasoning or not reply.truncated:
            with self._lock:
                self._opened_votes += 1 if parted.opened_by_prompt else -1
        elif self._opened_votes > 0:
            return reply.model_copy(update={"text": f"<think>{reply.text}"})
        return reply

    def _may_wait(self, health: _Health, trial: _Trial, error: ApiError) -> bool:
        """A refusal costs nothing, so there is no limit while other calls get through."""
        now = time.monotonic()
        if trial.refused_since is None or health.has_worked_since(trial.refused_since):
            trial.refused_since = now
        patience = _QUOTA_SECONDS_PER_RETRY * self.options.max_retries if trial.patient else 0
        return (
            now - trial.refused_since < patience
            and (error.retry_after or 0) <= _LONGEST_RETRY_AFTER
        )

    def _may_retry(self, trial: _Trial, retries: int) -> bool:
        if trial.retries["costly"] > _COSTLY_RETRIES:
            return False
        if trial.retries["all"] >= min(retries, self.options.max_retries):
            return False
        trial.retries["all"] += 1
        return True

    def _back_off(self, trial: _Trial, error: ApiError, retries: int, seconds: float) -> None:
        slow = isinstance(error, TimedOut) or error.status in _GATEWAY_TIMEOUTS
        costly = isinstance(error, TimedOut) or seconds > _COSTLY_SECONDS
        trial.retries["costly"] += costly
        if slow or (isinstance(error, Unreachable) and seconds > _COSTLY_SECONDS):
            trial.lessons.append(lesson := Meaning("stream"))
            trial.capabilities = trial.capabilities.after(lesson, trial.request)
        if not self._may_retry(trial, retries):
            raise _Failure(error, Meaning("retry"))
        backoff = min(FIRST_BACKOFF * 2 ** (trial.retries["all"] - 1), _LONGEST_BACKOFF)
        pause(min(error.retry_after or backoff * random.uniform(0.75, 1), _LONGEST_RETRY_AFTER))

    def _adapt(self, url: str, trial: _Trial, error: ApiError, meaning: Meaning) -> None:
        if meaning.action == "stop":
            remedy = meaning.detail.format(key=key_advice(self.options, url))
            raise self._fatal(url, error, remedy)
        capabilities = trial.capabilities.after(meaning, trial.request)
        if capabilities == trial.capabilities:
            if meaning.action in ("stream", "responses"):
                raise self._fatal(url, error, _REMEDIES[meaning.action])
            raise _Failure(error, meaning)
        trial.capabilities = capabilities
        trial.lessons.append(meaning)

    def _learn(self, health: _Health, trial: _Trial) -> None:
        with self._lock:
            if trial.lessons:
                # Once a higher limit has worked, a refusal of it was about one long prompt.
                self.capabilities = self.capabilities.taught_by(
                    trial.capabilities, limit=not health.answered
                )
            health.answered |= {False, bool(images_in(trial.request.messages))}
            health.last_answer, health.failures, health.outage = time.monotonic(), 0, None

    def _fatal(self, url: str, error: ApiError, remedy: str) -> UserError:
        return UserError(
            f"openai:{self.model} at {url} failed. {self.described(error)}\n"
            f"{remedy}, then run the same command again: finished replies are cached."
        )

    def described(self, error: ApiError) -> str:
        others = (os.environ.get(name, "") for name in variables_in(self.options.extra_body))
        return error.describe(*map(self._key, self.own_server.urls), *others)

    def _warn_once(self, warning: str, detail: str = "") -> None:
        if not self._quiet and warning not in self._warned:
            self._warned.add(warning)
            logger.warning("%s", f"{warning} {detail}".strip())
