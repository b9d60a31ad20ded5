"""OpenAI's Batch API: files of requests, batches, and files of results."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import IO, Any

from mathflow_models.chat import Reply, Request, Usage
from mathflow_models.engines.batch_engine import BatchEngine, BatchError, BatchState
from mathflow_models.engines.openai import chat_completions, responses
from mathflow_models.engines.openai.client import ApiClient
from mathflow_models.engines.openai.errors import ApiError, Unreadable, meaning_of
from mathflow_models.engines.openai.session import ApiSession

_ENDS = ("completed", "failed", "expired", "cancelled")
_NEVER_RUN = ("batch_expired", "batch_cancelled")
_QUEUE_IS_FULL = "token_limit_exceeded"
# Our clock and the provider's may differ.
_CLOCK_SECONDS = 86_400


class BatchApi(BatchEngine):
    """The batches of an `openai:` engine."""

    most_lines = 50_000
    most_bytes = 190 * 10**6

    def __init__(self, session: ApiSession) -> None:
        self.name = f"openai:{session.model}"
        self.most_queued_tokens = session.options.batch_tokens
        self.timeout = session.options.timeout
        self.upload_retries = min(3, session.options.max_retries)
        self._session = session
        self._url = session.options.urls[0]

    def has_answered(self, *, images: bool) -> bool:
        return self._session.has_answered(self._url, images=images)

    def line(self, key: str, request: Request) -> tuple[bytes, dict[str, Any]]:
        capabilities = replace(self._session.capabilities, stream=False)
        body = self._session.body(request, capabilities)
        if capabilities.responses:
            body = responses.to_responses(body)
        line = {"custom_id": key, "method": "POST", "url": self._endpoint, "body": body}
        return json.dumps(line).encode() + b"\n", capabilities.effective_decoding(request)

    def upload(self, file: IO[bytes]) -> str:
        file.seek(0)
        with self._calling() as client:
            return client.sdk.files.create(file=("requests.jsonl", file), purpose="batch").id

    def create(self, file: str, name: str) -> str:
        with self._calling() as client:
            return client.sdk.batches.create(
                input_file_id=file,
                endpoint=self._endpoint,  # type: ignore[arg-type]
                completion_window="24h",
                metadata={"mathflow": name},
            ).id

    def find(self, file: str, since: float) -> str | None:
        with self._calling() as client:
            for batch in client.sdk.batches.list(limit=100):  # The newest come first.
                if batch.input_file_id == file:
                    return batch.id
                if (batch.created_at or since) < since - _CLOCK_SECONDS:
                    break
        return None

    def state(self, batch: str) -> BatchState:
        with self._calling() as client:
            found = client.sdk.batches.retrieve(batch)
            with chat_completions.reading(found):
                return _state_of(found)

    def replies(
        self, state: BatchState, settings: Mapping[str, Mapping[str, Any]]
    ) -> dict[str, Reply]:
        found: dict[str, Reply | None] = {}
        is_damaged = False
        for file in state.files:
            for line in self._lines(file):
                if isinstance(line, dict) and (key := str(line.get("custom_id"))) in settings:
                    found[key] = self._reply(line, settings[key])
                else:
                    is_damaged = True
        replies = {key: reply for key, reply in found.items() if reply}
        # A batch that ended early may be silent about the requests that it never ran.
        answered = sum(reply.error is None for reply in replies.values())
        lacks_lines = state.done > answered or state.done + state.failed > len(found)
        if is_damaged or lacks_lines or state.status == "completed":
            lost = _given_up("Its line in the batch's output is damaged or missing.", Usage())
            replies |= dict.fromkeys(settings.keys() - found.keys(), lost)
        return replies

    def finished(self, request: Request, reply: Reply) -> Reply:
        return self._session.finished(request, reply)

    def discard(self, file: str) -> None:
        with suppress(BatchError), self._calling() as client:
            client.sdk.files.delete(file)

    @property
    def _endpoint(self) -> str:
        return "/v1/responses" if self._session.capabilities.responses else "/v1/chat/completions"

    @contextmanager
    def _calling(self) -> Iterator[ApiClient]:
        """Give the client, and turn whatever goes wrong with it into BatchError."""
        client = self._session.client(self._url)
        try:
            with client.calling():
                yield client
        except (json.JSONDecodeError, AttributeError) as error:
            # The library does not check that a 200 holds what it should.
            raise self._batch_error(Unreadable(error)) from None
        except ApiError as error:
            raise self._batch_error(error) from None

    def _batch_error(self, error: ApiError) -> BatchError:
        return BatchError(
            cause=self._session.describe(error),
            is_transient=meaning_of(error, ()).action in ("retry", "wait"),
            may_be_billed=error.may_be_billed,
            queue_is_full=_QUEUE_IS_FULL in str(error.said),
            retry_after=error.retry_after,
        )

    def _lines(self, file: str) -> Iterator[Any]:
        with (
            self._calling() as client,
            client.sdk.files.with_streaming_response.content(file) as response,
        ):
            yield from client.read_lines(response)

    def _reply(self, line: Mapping[str, Any], settings: Mapping[str, Any]) -> Reply | None:
        try:
            reply = _read(line, settings.get("max_tokens"))
        except ApiError as error:
            if not error.is_token_limit:
                return self._failure(error)
            reply = Reply(finish_reason="length", usage=error.usage)
        if reply is None:
            return None
        reply = self._session.with_open_tag(reply)
        return reply.model_copy(update={"sent": dict(settings), "batched": True}).settled()

    def _failure(self, error: ApiError) -> Reply | None:
        cause = self._session.describe(error)
        if meaning_of(error, ()).action in ("retry", "wait", "stop"):
            return _given_up(cause, error.usage) if error.may_be_billed else None
        return Reply(error=cause, usage=error.usage, batched=True if error.may_be_billed else None)


def _state_of(batch: Any) -> BatchState:
    errors = batch.errors.data if batch.errors else None
    fault = "; ".join(dict.fromkeys(f"{error.code}: {error.message}" for error in errors or ()))
    counts = batch.request_counts
    return BatchState(
        status=batch.status,
        has_ended=batch.status in _ENDS,
        files=tuple(filter(None, (batch.output_file_id, batch.error_file_id))),
        done=(counts.completed or 0) if counts else 0,
        failed=(counts.failed or 0) if counts else 0,
        fault=fault,
        queue_is_full=_QUEUE_IS_FULL in fault,
    )


def _given_up(cause: str, usage: Usage) -> Reply:
    return Reply(error=cause, finish_reason="error", usage=usage, batched=True)


def _read(line: Mapping[str, Any], limit: int | None) -> Reply | None:
    """None for a request that the batch ended without running."""
    with chat_completions.reading(line):
        if not (response := line.get("response")):
            if line["error"].get("code") in _NEVER_RUN:
                return None
            raise ApiError(None, line["error"])
        body, status = response.get("body"), response.get("status_code") or 200
    with chat_completions.keeping_usage(body), chat_completions.reading(line):
        if status not in (200, "200"):
            known = int(status) if str(status).isdecimal() else None
            raise ApiError(known, body or line.get("error"))
        try:
            if "output" not in body:
                return chat_completions.read_completion(body)
            return responses.with_limit_seen(responses.read_response(body), limit)
        except ApiError as error:
            error.begun = True
            raise
