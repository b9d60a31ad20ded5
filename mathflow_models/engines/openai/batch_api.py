"""OpenAI's Batch API: files of requests, batches, and files of results."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import IO, Any, NamedTuple

from mathflow_models.chat import Reply, Request, Usage
from mathflow_models.engines.openai import chat_completions, responses
from mathflow_models.engines.openai.engine import CUT_OFF, OpenAIEngine
from mathflow_models.engines.openai.errors import ApiError, Unreadable, meaning_of

MOST_LINES, MOST_BYTES = 50_000, 190 * 10**6
FINAL = ("completed", "failed", "expired", "cancelled")
# Our clock and the provider's may differ.
_CLOCK_SECONDS = 86_400
_NEVER_RUN = ("batch_expired", "batch_cancelled")


class BatchState(NamedTuple):
    status: str
    files: list[str]
    """Of its replies and of its errors."""
    done: int
    fault: str
    failed: int = 0
    """How many of its requests have failed, beside those that are `done`."""


class BatchApi:
    """Every method raises ApiError."""

    def __init__(self, engine: OpenAIEngine) -> None:
        self.engine = engine
        self._server = engine.server(engine.options.base_url.partition("|")[0])
        self._client = self._server.client

    @property
    def endpoint(self) -> str:
        return "/v1/responses" if self.engine.capabilities.responses else "/v1/chat/completions"

    def line(self, key: str, request: Request) -> tuple[bytes, dict[str, Any]]:
        """A line of the input file, and the decoding settings that it sends."""
        capabilities = replace(self.engine.capabilities, stream=False)
        body = self.engine.body(request, capabilities)
        body = responses.to_responses(body) if capabilities.responses else body
        line = {"custom_id": key, "method": "POST", "url": self.endpoint, "body": body}
        return json.dumps(line).encode() + b"\n", capabilities.sent(request)

    def upload(self, file: IO[bytes]) -> str:
        file.seek(0)
        with self._calling():
            return self._client.files.create(file=("requests.jsonl", file), purpose="batch").id

    def create(self, file: str, name: str) -> str:
        with self._calling():
            return self._client.batches.create(
                input_file_id=file,
                endpoint=self.endpoint,  # type: ignore[arg-type]
                completion_window="24h",
                metadata={"mathflow": name},
            ).id

    def find(self, file: str, since: float) -> str | None:
        """The batch that was made of an input file. The newest are listed first."""
        with self._calling():
            for batch in self._client.batches.list(limit=100):
                if batch.input_file_id == file:
                    return batch.id
                if (batch.created_at or since) < since - _CLOCK_SECONDS:
                    break
        return None

    def state(self, batch: str) -> BatchState:
        with self._calling():
            found = self._client.batches.retrieve(batch)
        with chat_completions.reading(found):
            errors = (found.errors and found.errors.data) or ()
            return BatchState(
                found.status,
                list(filter(None, (found.output_file_id, found.error_file_id))),
                (found.request_counts and found.request_counts.completed) or 0,
                "; ".join(dict.fromkeys(f"{error.code}: {error.message}" for error in errors)),
                (found.request_counts and found.request_counts.failed) or 0,
            )

    def replies(
        self, state: BatchState, settings: Mapping[str, Mapping[str, Any]]
    ) -> dict[str, Reply]:
        """Read what became of a finished batch's requests, whose keys `settings` has.

        Those that may have been billed are marked `batched`. Those that are worth another try are
        `given_up`, or absent if they cost nothing.
        """
        found: dict[str, Reply | None] = {}
        damaged = False
        for line in (line for file in state.files for line in self._lines(file)):
            if isinstance(line, dict) and (key := str(line.get("custom_id"))) in settings:
                found[key] = self._reply(line, settings[key])
            else:
                damaged = True
        replies = {key: reply for key, reply in found.items() if reply}
        # A batch that ended early may be silent about the requests that it never ran.
        answered = sum(reply.error is None for reply in replies.values())
        lacks_lines = state.done > answered or state.done + state.failed > len(found)
        if damaged or lacks_lines or state.status == "completed":
            lost = _given_up("Its line in the batch's output is damaged or missing.", Usage())
            replies |= dict.fromkeys(settings.keys() - found.keys(), lost)
        return replies

    def discard(self, file: str) -> None:
        """Accounts have a limit on their stored files."""
        with suppress(ApiError), self._calling():
            self._client.files.delete(file)

    @contextmanager
    def _calling(self) -> Iterator[None]:
        """The client does not check that a 200 holds what it should."""
        try:
            with self._server.calling():
                yield
        except (json.JSONDecodeError, AttributeError) as error:
            raise Unreadable(error) from None

    def _lines(self, file: str) -> Iterator[Any]:
        with self._calling(), self._client.files.with_streaming_response.content(file) as got:
            yield from self._server.read_lines(got)

    def _reply(self, line: Mapping[str, Any], sent: Mapping[str, Any]) -> Reply | None:
        try:
            reply = _read(line, sent.get("max_tokens"))
        except ApiError as error:
            if CUT_OFF not in str(error.said):
                return self._failure(error)
            reply = Reply(finish_reason="length", usage=error.usage)
        if reply is None:
            return None
        more = {"sent": dict(sent), "batched": True}
        return self.engine.with_open_tag(reply).model_copy(update=more).settled()

    def _failure(self, error: ApiError) -> Reply | None:
        cause = self.engine.described(error)
        if meaning_of(error, ()).action in ("retry", "wait", "stop"):
            return _given_up(cause, error.usage) if error.may_be_billed else None
        return Reply(error=cause, usage=error.usage, batched=error.may_be_billed or None)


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
