"""The reply cache: every call is stored as it returns, so running a command again resumes it."""

import sqlite3
import threading
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Self

from pydantic import ValidationError

from mathflow_models.chat import Engine, Reply, Request
from mathflow_models.errors import UserError
from mathflow_models.hashing import digest
from mathflow_models.storage import cache_folder, unwritable

FORMAT = 1
_PATIENCE = 60


def cache_key(engine: Engine, request: Request) -> str:
    return digest({"model": engine.identity, **request.to_json()})


class ReplyCache:
    """One SQLite file that threads and processes can share."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = path or cache_folder() / "replies.sqlite"
        self._lock = threading.Lock()
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._database = sqlite3.connect(
                self.path, timeout=_PATIENCE, isolation_level=None, check_same_thread=False
            )
        except (OSError, sqlite3.Error) as error:
            raise unwritable(self.path, error) from error
        [(found,)] = self._run("PRAGMA user_version")
        if found > FORMAT:
            raise UserError(
                f"The cache {self.path} has format {found}, and this release reads up to {FORMAT}. "
                "Upgrade lm-eval-mathflow, or set MATHFLOW_CACHE to another folder."
            )
        if found == 0:
            self._run("PRAGMA journal_mode = WAL")
            self._run("CREATE TABLE IF NOT EXISTS replies (key TEXT PRIMARY KEY, reply TEXT)")
            self._run(f"PRAGMA user_version = {FORMAT}")
        self._run("PRAGMA synchronous = NORMAL")

    def get(self, key: str) -> Reply | None:
        rows = self._run("SELECT reply FROM replies WHERE key = ?", (key,))
        try:
            return Reply.model_validate_json(rows[0][0]) if rows else None
        except ValidationError:
            return None  # A damaged row is asked for again and overwritten.

    def put(self, key: str, reply: Reply) -> None:
        # A stored failure would be replayed for ever instead of being retried.
        if reply.error is None:
            self._run("REPLACE INTO replies VALUES (?, ?)", (key, reply.model_dump_json()))

    def forget(self, keys: Iterable[str]) -> None:
        for key in keys:
            self._run("DELETE FROM replies WHERE key = ?", (key,))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._database.close()

    def _run(self, statement: str, values: Sequence[str] = ()) -> list[Any]:
        deadline = time.monotonic() + _PATIENCE
        while True:
            try:
                with self._lock:
                    return self._database.execute(statement, values).fetchall()
            except sqlite3.OperationalError as error:
                # SQLite does not wait by itself when two processes switch a new file to WAL.
                if "locked" not in str(error) or time.monotonic() > deadline:
                    raise unwritable(self.path, error) from error
                time.sleep(0.05)
            except sqlite3.DatabaseError as error:
                raise UserError(
                    f"The reply cache {self.path} is damaged: {error}. Move the file away to start "
                    "an empty one; `sqlite3 OLD .recover | sqlite3 NEW` saves what is readable."
                ) from error
