"""The batches that have been sent, written down beside the replies so that none is sent twice.

A batch is entered before the provider is asked to create it. Its input file's id is known by then,
and leads to the batch if the answer never arrives.
"""

import json
import time
from collections.abc import Iterable, Mapping
from dataclasses import astuple, dataclass
from typing import Any

from mathflow_models.cache.store import ReplyCache
from mathflow_models.chat import Reply


@dataclass
class BatchRecord:
    """A batch that has been sent, or was about to be, and has not been collected."""

    name: str
    """Ours."""
    file: str
    """The provider's id for its input file."""
    created_at: float
    remote_id: str | None = None
    """The provider's id for it."""


class BatchStore:
    """The cache's tables of open batches, and of their requests and uncollected replies."""

    def __init__(self, cache: ReplyCache) -> None:
        self._cache = cache

    def enter(self, record: BatchRecord, settings: Mapping[str, Mapping[str, Any]]) -> None:
        """Record a batch before it is created. `settings` has each key's decoding settings."""
        with self._cache.transaction():
            self._cache.query("INSERT INTO batches VALUES (?, ?, ?, ?)", astuple(record))
            for key, sent in settings.items():
                row = (key, record.name, json.dumps(sent))
                self._cache.query("REPLACE INTO batched VALUES (?, ?, ?, NULL)", row)

    def confirm(self, record: BatchRecord, remote_id: str) -> None:
        record.remote_id = remote_id
        self._cache.query("UPDATE batches SET remote = ? WHERE name = ?", (remote_id, record.name))

    def find(self, key: str) -> Reply | BatchRecord | None:
        """A request's reply if it is back and not yet taken, or else the batch that holds it."""
        statement = (
            "SELECT reply, batches.* FROM batched LEFT JOIN batches USING (name) WHERE key = ?"
        )
        rows = self._cache.query(statement, (key,))
        if not rows:
            return None
        reply, *record = rows[0]
        return Reply.model_validate_json(reply) if reply else BatchRecord(*record)

    def settings(self, record: BatchRecord) -> dict[str, dict[str, Any]]:
        rows = self._cache.query("SELECT key, sent FROM batched WHERE name = ?", (record.name,))
        return {key: json.loads(sent) for key, sent in rows}

    def close(
        self, record: BatchRecord, replies: Mapping[str, Reply], model: str | None = None
    ) -> None:
        """Keep the replies and failures for whichever run makes their calls, and pays for them.

        The batch's other calls are free to be sent again. `model` is as `mathflow cache` names it.
        """
        with self._cache.transaction():
            for key, reply in replies.items():
                row = (reply.model_dump_json(), key, record.name)
                self._cache.query("UPDATE batched SET reply = ? WHERE key = ? AND name = ?", row)
                statement = "INSERT OR IGNORE INTO labels (key, model, stored) VALUES (?, ?, ?)"
                self._cache.query(statement, (key, model, time.time()))
            self._cache.query(
                "DELETE FROM batched WHERE name = ? AND reply IS NULL", (record.name,)
            )
            self._cache.query("DELETE FROM batches WHERE name = ?", (record.name,))

    def taken(self, key: str) -> None:
        """Forget a batched reply that a run has now stored and paid for."""
        self._cache.query("DELETE FROM batched WHERE key = ?", (key,))

    def records(self) -> Iterable[BatchRecord]:
        return [BatchRecord(*row) for row in self._cache.query("SELECT * FROM batches")]
