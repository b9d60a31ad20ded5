"""One server of an API: a single request over HTTP, with no retries."""

import ipaddress
import json
import re
import ssl
import time
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from itertools import chain
from typing import Any, cast
from urllib.parse import parse_qsl, urlsplit

from mathflow_models.chat import Reply
from mathflow_models.engines.openai import chat_completions
from mathflow_models.engines.openai import responses as responses_api
from mathflow_models.engines.openai.errors import (
    ApiError,
    NotConnected,
    TimedOut,
    Unreachable,
    Unreadable,
    seconds_to_wait,
)

_MOST_BYTES = 2**29
_LISTING_SECONDS = 30
# Gateways send blank lines and comments while a model thinks. We wait this many timeouts.
_TIMEOUTS_OF_WAITING = 6
_STREAM_LINE = (b"data:", b"event:", b"id:", b"retry:")


class ApiClient:
    """The connections to one URL, made through the `openai` library."""

    def __init__(self, url: str, key: str, timeout: float) -> None:
        import openai

        address, _, query = url.partition("?")
        is_azure = query or re.search(r"\.azure\.(?:com|us|cn)$", urlsplit(url).hostname or "")
        self._address = address
        self._timeout = timeout
        # Loading the root certificates takes longer than a call to a server on this machine.
        is_plain = is_loopback(url) and urlsplit(url).scheme == "http"
        self.sdk = openai.OpenAI(
            base_url=address,
            api_key=key or "unused",
            default_query=dict(parse_qsl(query)),
            default_headers={"api-key": key} if is_azure else None,
            timeout=openai.Timeout(timeout, connect=min(10, timeout)),
            max_retries=0,
            http_client=openai.DefaultHttpxClient(
                verify=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if is_plain else True,
                # A proxy could not reach this machine's loopback.
                trust_env=not is_loopback(url),
                # A redirect to another host loses the usual key header, but would keep Azure's.
                follow_redirects=not is_azure,
            ),
        )

    def ask(self, body: Mapping[str, Any], *, responses: bool) -> Reply:
        """Send a chat request, in either API's form. Raises ApiError."""
        if responses:
            # Azure's older addresses name the deployment for chat only.
            address = re.sub(r"/deployments/[^/]+$", "", self._address)
            url = f"{address}/responses"
            body = responses_api.to_responses(body)
            join, read = responses_api.last_response, responses_api.read_response
        else:
            url = f"{self._address}/chat/completions"
            join, read = chat_completions.join_chunks, chat_completions.read_completion
        with closing(self._post(url, body)) as response:
            lines = self._lines(response)
            try:
                first = next(lines, b"")
                # By what came, since some servers stream unasked, and some do not when asked.
                if first.startswith(_STREAM_LINE):
                    whole = join(_events(chain([first], lines)))
                else:
                    whole = _json(b"\n".join(chain([first], lines)))
                with chat_completions.keeping_usage(whole):
                    reply = read(whole)
            except ApiError as error:
                error.begun = not isinstance(error, Unreadable)
                raise
        return responses_api.with_limit_seen(reply, body.get("max_output_tokens"))

    def listing(self, model: str) -> Mapping[str, Any] | None:
        """The model's entry under `/models`, or None if the server gives none."""
        try:
            with self.calling():
                page = self.sdk.get(
                    "/models", cast_to=object, options={"timeout": _LISTING_SECONDS}
                )
            with chat_completions.reading(page):
                entries = {entry["id"]: entry for entry in cast(Any, page)["data"]}
        except ValueError:  # ApiError is one, and so is the client's error for a body of no JSON.
            return None
        # OpenRouter has variants such as `:nitro`. llama.cpp gives its one model any name.
        entry: Mapping[str, Any] | None = entries.get(model) or entries.get(model.partition(":")[0])
        if not entry and len(entries) == 1:
            [entry] = entries.values()
        return entry

    def read_lines(self, response: Any) -> Iterator[Any]:
        """Read a file of JSON Lines, which may be larger than any reply. A damaged line is None."""
        for line in self._lines(response, float("inf")):
            try:
                yield _json(line)
            except Unreadable:
                yield None

    def close(self) -> None:
        self.sdk.close()

    def _post(self, url: str, body: Mapping[str, Any]) -> Any:
        import openai

        with self.calling():
            stream = self.sdk.post(
                url, body=body, cast_to=object, stream=True, stream_cls=openai.Stream[object]
            )
        return stream.response

    @contextmanager
    def calling(self) -> Iterator[None]:
        """Turns the client's errors into ApiError."""
        import openai

        try:
            yield
        except openai.APIStatusError as error:
            said = error.body or error.message
            wait = seconds_to_wait(error.response.headers, said)
            failure = ApiError(error.status_code, said, wait)
            with suppress(Unreadable):
                failure.usage = chat_completions.usage_in(_json(error.response.content))
            raise failure from None
        except openai.APIConnectionError as error:
            raise self._broken(error.__cause__ or error) from None

    def _lines(self, response: Any, most: float = _MOST_BYTES) -> Iterator[bytes]:
        """The lines that say something, as bytes because text would also be split at U+2028."""
        unfinished = bytearray()
        size = 0
        last_heard = time.monotonic()
        for chunk in self._chunks(response):
            unfinished += chunk
            lines: list[bytearray] = []
            if b"\n" in chunk:  # Splitting a long line again at each chunk would be quadratic.
                *lines, unfinished = unfinished.split(b"\n")
            lines = [line.removeprefix(BOM_UTF8) for line in lines]
            lines = [line for line in lines if _says_something(line)]
            yield from map(bytes, lines)
            if lines or (chunk.strip() and _says_something(unfinished)):
                last_heard = time.monotonic()
            elif time.monotonic() - last_heard > _TIMEOUTS_OF_WAITING * self._timeout:
                raise TimedOut(None, "The server sent only keep-alive signals (<role>_timeout).")
            size += len(chunk)
            if size > most:
                raise TimedOut(None, f"The reply had not ended after {_MOST_BYTES >> 20} MB.")

    def _chunks(self, response: Any) -> Iterator[bytes]:
        try:
            yield from response.iter_bytes()
        except Exception as error:  # The HTTP library depends on the release of `openai`.
            raise self._broken(error) from None
        yield b"\n"

    def _broken(self, cause: BaseException) -> Unreachable:
        if type(cause).__name__ in ("ReadTimeout", "WriteTimeout"):
            return TimedOut(None, f"No reply in {self._timeout:g} s (<role>_timeout)")
        if type(cause).__name__ in ("ConnectError", "ConnectTimeout", "PoolTimeout", "ProxyError"):
            return NotConnected(None, f"Connection failed: {cause}")
        return Unreachable(None, f"Connection failed: {cause}")


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost"
    return address.is_loopback or address.is_unspecified


def _says_something(line: bytearray) -> bool:
    """Blank lines and comments only keep the connection alive."""
    return bool(line.strip()) and not line.startswith(b":")


def _events(lines: Iterable[bytes]) -> Iterator[Any]:
    """The JSON of each server-sent event.

    The `openai` library's own stream is not used. It passes over a first event after a byte-order
    mark and llama.cpp's `error:` lines, loses the token counts that come with an error, and lets
    keep-alive comments hold a call for ever.
    """
    for line in lines:
        name, _, data = line.partition(b":")
        if name == b"data" and data.strip() == b"[DONE]":
            return
        if name == b"data" and data.strip():
            yield _json(data)
        elif name == b"error":
            yield {"error": _json(data)}


def _json(data: bytes) -> Any:
    text = data.decode(errors="replace")
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise Unreadable(text) from None
