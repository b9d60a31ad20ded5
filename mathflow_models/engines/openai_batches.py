"""OpenAI's Batch API: files of requests, batches, and files of results."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import IO, Any, NamedTuple

from mathflow_models.chat import Reply, Request
from mathflow_models.engines import openai_responses, openai_wire
from mathflow_models.engines.api_errors import ApiError, meaning_of
from mathflow_models.engines.openai_api import CUT_OFF, OpenAIEngine

MOST_LINES, MOST_BYTES = 50_000, 190 * 10**6
FINAL = ("completed", "failed", "expired", "cancelled")
# Our clock and the provider's may differ.
_CLOCK_SECONDS = 86_400


class State(NamedTuple):
    status: str
    files: list[str]
    """Of its replies and of its errors."""
    done: int
    fault: str


class BatchApi:
    """Every method raises ApiError."""

    def __init__(self, engine: OpenAIEngine) -> None:
        self.engine = engine
        self._server = engine.server(engine.options.base_url.partition("|")[0])
        self._client = self._server.client

    @property
    def endpoint(self) -> str:
        return "/v1/responses" if self.engine.dialect.responses else "/v1/chat/completions"

    def line(self, key: str, request: Request) -> tuple[bytes, dict[str, Any]]:
        """A line of the input file, and the decoding settings that it sends."""
        dialect = replace(self.engine.dialect, stream=False)
        body = self.engine.body(request, dialect)
        body = openai_responses.to_responses(body) if dialect.responses else body
        line = {"custom_id": key, "method": "POST", "url": self.endpoint, "body": body}
        return json.dumps(line).encode() + b"\n", dialect.sent(request)

    def upload(self, file: IO[bytes]) -> str:
        file.seek(0)
        with self._server.calling():
            return self._client.files.create(file=("requests.jsonl", file), purpose="batch").id

    def create(self, file: str, name: str) -> str:
        with self._server.calling():
            return self._client.batches.create(
                input_file_id=file,
                endpoint=self.endpoint,  # type: ignore[arg-type]
                completion_window="24h",
                metadata={"mathflow": name},
            ).id

    def find(self, file: str, since: float) -> str | None:
        """The batch that was made of an input file. The newest are listed first."""
        with self._server.calling():
            for batch in self._client.batches.list(limit=100):
                if batch.input_file_id == file:
                    return batch.id
                if (batch.created_at or since) < since - _CLOCK_SECONDS:
                    break
        return None

    def state(self, batch: str) -> State:
        with self._server.calling():
            found = self._client.batches.retrieve(batch)
        with openai_wire.reading(found):
            errors = (found.errors and found.errors.data) or ()
            return State(
                found.status,
                list(filter(None, (found.output_file_id, found.error_file_id))),
                (found.request_counts and found.request_counts.completed) or 0,
                "; ".join(dict.fromkeys(f"{error.code}: {error.message}" for error in errors)),
            )

    def results(self, file: str) -> Iterator[dict[str, Any]]:
        with (
            self._server.calling(),
            self._client.files.with_streaming_response.content(file) as got,
        ):
            yield from (line for line in self._server.read_lines(got) if isinstance(line, dict))

    def discard(self, file: str) -> None:
        """Accounts have a limit on their stored files."""
        with suppress(ApiError), self._server.calling():
            self._client.files.delete(file)

    def reply(self, line: Mapping[str, Any], sent: Mapping[str, Any]) -> Reply | None:
        """None if the request is worth another try."""
        try:
            reply = _read(line, sent.get("max_tokens"))
        except ApiError as error:
            if CUT_OFF in str(error.said):
                reply = Reply(finish_reason="length")
            elif meaning_of(error, ()).action in ("retry", "wait", "stop"):
                return None
            else:
                return Reply(error=self.engine.described(error))
        more = {"sent": dict(sent), "batched": True}
        return self.engine.with_open_tag(reply).model_copy(update=more).settled()


def _read(line: Mapping[str, Any], limit: int | None) -> Reply:
    with openai_wire.reading(line):
        if not (response := line.get("response")):
            raise ApiError(None, line.get("error"))
        if (status := int(response.get("status_code") or 200)) != 200:
            raise ApiError(status, response.get("body") or line.get("error"))
        if "output" not in response["body"]:
            return openai_wire.read_completion(response["body"])
    return openai_responses.with_limit_seen(openai_responses.read_response(response["body"]), limit)
