"""`openai:MODEL`: any endpoint that speaks OpenAI's chat completions."""

import ipaddress
import logging
import os
import re
import threading
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal
from urllib.parse import urlsplit

from pydantic import Field, field_validator

from mathflow_models.chat import Message, Reply, Request
from mathflow_models.engines.endpoints import Endpoints
from mathflow_models.engines.openai_wire import from_wire, to_wire
from mathflow_models.errors import UserError
from mathflow_models.settings import Settings

if TYPE_CHECKING:
    import openai

logger = logging.getLogger(__name__)

_REASONING_MODEL = re.compile(r"(?:^|/)(?:o\d|gpt-(?:[5-9]|[1-2]\d)(?!.*chat))", re.IGNORECASE)
_REFUSED = re.compile(
    r"unsupported|not support|not allowed|not permitted|unrecognized|unknown|unexpected|only",
    re.IGNORECASE,
)
_NO_SUCH_MODEL = re.compile(
    r"model_not_found|(?:unknown|invalid|no such|not a valid) model"
    r"|\bmodel\b\W*\S*\W*(?:does not exist|not exist|(?:is |was )?not found)",
    re.IGNORECASE,
)
# One bad problem fails all its versions and hints in a row, so a streak alone proves nothing.
_FAILURES_BEFORE_PROBE = 48
# For a server that has never answered, and for the request that tests one.
_FEW_RETRIES = 3

_Blame = Literal["item", "server", "either"]


class OpenAIOptions(Settings):
    base_url: str = Field(
        default_factory=lambda: os.environ.get("OPENAI_BASE_URL") or "https://api.openai.com/v1",
        validate_default=True,
    )
    api_key_env: str = "OPENAI_API_KEY"
    endpoint_id: str | None = None
    concurrency: int = Field(8, ge=1, le=1024)
    timeout: float = Field(600, gt=0)
    max_retries: int = Field(8, ge=0, le=100)
    reasoning_model: bool | None = None
    reasoning_effort: str | None = None
    extra_body: dict[str, Any] = Field(default_factory=dict)
    image_max_side: int | None = Field(None, gt=0)
    image_detail: Literal["auto", "low", "high"] | None = None

    @field_validator("base_url")
    @classmethod
    def _plain_urls(cls, value: str) -> str:
        urls = [u.strip().rstrip("/").removesuffix("/chat/completions") for u in value.split("|")]
        for parts in map(urlsplit, urls):
            if parts.scheme not in ("http", "https") or not parts.hostname:
                raise ValueError("give a URL such as http://localhost:8000/v1")
            if parts.username or parts.password or parts.query:
                raise ValueError("a URL is written to the results, so it may hold no key or query")
        return "|".join(urls)

    @field_validator("api_key_env")
    @classmethod
    def _variable_name(cls, value: str) -> str:
        if not value.isidentifier():
            raise ValueError("give the name of an environment variable, not the key itself")
        return value

    @field_validator("reasoning_effort", mode="before")
    @classmethod
    def _none_is_a_level(cls, value: object) -> object:
        return "none" if value is None else value

    @field_validator("extra_body")
    @classmethod
    def _keeps_the_request(cls, value: dict[str, Any]) -> dict[str, Any]:
        if taken := sorted(value.keys() & {"messages", "model", "stream", "n"}):
            raise ValueError(f"it may not set {', '.join(taken)}")
        return value


class OpenAIEngine:
    batch_size = 1
    holds_memory = False

    def __init__(self, model: str, options: OpenAIOptions, key: str | None = None) -> None:
        self.model, self.options, self._own_key = model, options, key
        self.concurrency = options.concurrency
        self._urls = options.base_url.split("|")
        self.identity = {
            "engine": "openai",
            "model": model,
            "endpoint": options.endpoint_id or "|".join(sorted(self._urls)),
        } | options.model_dump(
            include={
                "reasoning_model",
                "reasoning_effort",
                "extra_body",
                "image_max_side",
                "image_detail",
            },
            exclude_defaults=True,
        )
        reasons = options.reasoning_model
        if reasons is None:
            reasons = bool(_REASONING_MODEL.search(model))
        self._refused = {"max_tokens", "temperature", "top_p", "stop"} if reasons else set()
        self._warned: set[str] = set()
        self._clients: dict[tuple[str, int], openai.OpenAI] = {}
        self._endpoints = Endpoints(self._urls, self.concurrency)
        self._reached: set[str] = set()
        self._failures = 0
        self._lock = threading.Lock()

    def check(self, *, images: bool) -> None:
        named = "api_key_env" in self.options.model_fields_set
        if not self._key and (named or not all(map(_is_loopback, self._urls))):
            raise UserError(
                f"openai:{self.model} needs a key, and {self.options.api_key_env} is not set. "
                "Set it (to any text, if the server takes no key), or name another variable "
                "with <role>_api_key_env."
            )

    def generate(self, requests: Sequence[Request]) -> list[Reply]:
        return [request.decoding.cut_at_stop(self._complete(request)) for request in requests]

    def close(self) -> None:
        with self._lock:
            while self._clients:
                self._clients.popitem()[1].close()

    @property
    def _key(self) -> str:
        return self._own_key or os.environ.get(self.options.api_key_env, "").strip()

    def _complete(self, request: Request) -> Reply:
        while True:
            with self._endpoints.choose(request.messages) as url:
                reply, outage = self._ask(url, request)
            if not outage:
                return reply
            if not self._endpoints.retire(url):
                raise self._fatal(url, outage, "Check the server, its URL and these options")
            if url not in self._warned:
                self._warned.add(url)
                logger.warning("%s is down, so the other servers take its share. %s", url, outage)

    def _ask(self, url: str, request: Request) -> tuple[Reply, str | None]:
        """A reply, and the server's fault if it is down. A bad item is only left unscored."""
        few = min(_FEW_RETRIES, self.options.max_retries)
        retries = self.options.max_retries if url in self._reached else few
        reply, blame = self._attempt(url, request, retries)
        with self._lock:
            self._failures = self._failures + 1 if reply.error else 0
            if doubt := blame == "server" or self._failures >= _FAILURES_BEFORE_PROBE:
                self._failures = 0
        if doubt:
            probe = Request((Message.of("user", "Say OK."),), request.decoding)
            if outage := self._attempt(url, probe, few)[0].error:
                return reply, outage
        if blame != "item" and (left := self.options.max_retries - retries):
            reply, _ = self._attempt(url, request, left - 1)
        return reply, None

    def _attempt(self, url: str, request: Request, retries: int) -> tuple[Reply, _Blame]:
        """A reply, after retries, and what a failure points at."""
        import openai

        unreadable = 0
        while True:
            body = self._body(request)
            try:
                # The client retries timeouts, lost connections, 429 and 5xx, and obeys Retry-After.
                client = self._client(url, retries)
                reply = from_wire(client.post("/chat/completions", body=body, cast_to=object))
                self._reached.add(url)
                return reply, "item"
            except openai.APIStatusError as error:
                status, cause = error.status_code, self._scrub(str(error.body or error.message))
                if status in (400, 422) and self._learn(body, cause):
                    continue
                cause = f"HTTP {status}: {cause}"
                if fix := self._fix_for(status, cause):
                    raise self._fatal(url, cause, fix) from None
                passing = status >= 500 or status in (408, 409, 429)
                blame: _Blame = "either" if passing else "item"
                return Reply(error=cause), "server" if status in (403, 502, 503) else blame
            except openai.APITimeoutError:
                cause = f"No reply in {self.options.timeout:g} s (<role>_timeout)"
                return Reply(error=cause), "server"
            except openai.APIConnectionError as error:
                return Reply(error=self._scrub(f"Connection failed: {error.__cause__}")), "server"
            except ValueError as error:
                if unreadable == retries:
                    return Reply(error=self._scrub(f"Unreadable reply: {error}")), "server"
                time.sleep(min(0.25 * 2**unreadable, 8))
                unreadable += 1

    def _body(self, request: Request) -> dict[str, Any]:
        options, decoding = self.options, request.decoding
        body = decoding.model_dump(exclude_none=True, exclude={"extra"})
        if "seed" in body:
            body["seed"] += request.repeat
        if "stop" in body:
            body["stop"] = body["stop"][:4]  # The API's limit; `cut_at_stop` applies the rest.
        if options.reasoning_effort:
            body["reasoning_effort"] = options.reasoning_effort
        for field in body.keys() & self._refused.copy():
            value = body.pop(field)
            if field == "max_tokens":
                body["max_completion_tokens"] = value
            elif field != "stop" and field not in self._warned:
                self._warned.add(field)
                logger.warning("openai:%s takes no %s, so it uses its own.", self.model, field)
        messages = to_wire(request.messages, options.image_max_side, options.image_detail)
        extra = (decoding.extra or {}) | options.extra_body
        return body | extra | {"model": self.model, "messages": messages}

    def _learn(self, body: dict[str, Any], cause: str) -> bool:
        """Take up a reasoning model's rules from its refusal. True if the request will differ."""
        refused = set()
        if "max_completion_tokens" in cause and _REFUSED.search(cause):
            refused.add("max_tokens")
        elif _REFUSED.search(cause):
            refused = {f for f in ("temperature", "top_p", "stop") if re.search(rf"\b{f}\b", cause)}
        refused &= body.keys() - self.options.extra_body.keys()
        self._refused |= refused
        return bool(refused)

    def _fix_for(self, status: int, cause: str) -> str | None:
        if status == 401:
            return f"Check the API key in {self.options.api_key_env}"
        if status == 402 or "insufficient_quota" in cause:
            return "Add credit to the account"
        if status in (404, 405) or (status < 500 and _NO_SUCH_MODEL.search(cause)):
            return "Check the model's name and the base URL, which usually ends in /v1"
        return None

    def _fatal(self, url: str, cause: str, fix: str) -> UserError:
        return UserError(
            f"openai:{self.model} at {url} failed. {cause}\n"
            f"{fix}, then run the same command again: finished replies are cached."
        )

    def _scrub(self, text: str) -> str:
        """Servers quote keys in their errors, and errors are logged."""
        return (text.replace(self._key, "[key]") if len(self._key) > 7 else text)[:600]

    def _client(self, url: str, retries: int) -> "openai.OpenAI":
        import openai

        with self._lock:
            if (url, retries) not in self._clients:
                self._clients[url, retries] = openai.OpenAI(
                    base_url=url,
                    api_key=self._key or "unused",
                    timeout=openai.Timeout(
                        self.options.timeout, connect=min(10, self.options.timeout)
                    ),
                    max_retries=retries,
                    # A proxy could not reach this machine's loopback.
                    http_client=openai.DefaultHttpxClient(trust_env=not _is_loopback(url)),
                )
            return self._clients[url, retries]


def _is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost"
    return address.is_loopback or address.is_unspecified
