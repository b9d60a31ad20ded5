"""Send a run's calls in batches, wait for them, and take up those that an earlier run sent."""

import time
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import count
from tempfile import TemporaryFile
from typing import IO, Any

from mathflow_models.cache.batches import BatchRecord, BatchStore
from mathflow_models.chat import Engine, Reply
from mathflow_models.cost.ledger import Ledger
from mathflow_models.cost.reservations import Reservation
from mathflow_models.cost.tokens import prompt_tokens
from mathflow_models.engines.openai import batch_api
from mathflow_models.engines.openai.batch_api import BatchApi, BatchState
from mathflow_models.engines.openai.engine import OpenAIEngine
from mathflow_models.engines.openai.errors import ApiError, meaning_of
from mathflow_models.errors import UserError
from mathflow_models.scheduler.pending import Delay, PendingCall
from mathflow_models.scheduler.progress import Progress

FIRST_POLL, _SLOWEST_POLL = 0.2, 60.0
GRACE_SECONDS = 120.0
"""How long after its creation went unanswered a batch may still come to be listed."""
_MOST_ROUNDS, _MOST_FAULTS = 3, 8
_OVER_THE_QUEUE = "token_limit_exceeded"


@dataclass
class _OpenBatch:
    record: BatchRecord
    api: BatchApi
    pending_calls: dict[str, PendingCall] = field(default_factory=dict)
    settings: dict[str, dict[str, Any]] = field(default_factory=dict)
    tokens: float = 0.0
    queued: float = 0.0
    """The engine's tokens that were out once this batch was sent."""
    watched: bool = False
    """Whether this run has seen it under way."""
    unanswered_since: float = 0.0
    """When the request to create it ended, if that brought no id."""
    next_poll: float = 0.0
    pause: float = 0.0
    faults: int = 0


class ApiBatches:
    """Only the scheduler's own thread uses it. `back` takes each ticket's outcome."""

    def __init__(
        self,
        batch_store: BatchStore,
        ledger: Ledger,
        progress: Progress,
        back: Callable[[PendingCall, Reply | Delay], None],
    ) -> None:
        self._batch_store, self._ledger, self._progress, self._back = (
            batch_store,
            ledger,
            progress,
            back,
        )
        self._open: dict[str, _OpenBatch] = {}
        self._queue_limits: dict[Engine, float] = {}

    def __bool__(self) -> bool:
        return bool(self._open)

    def adopt(self, pending: PendingCall, record: BatchRecord) -> None:
        if record.name not in self._open:
            api, settings = _api(pending), self._batch_store.settings(record)
            ended = min(time.time(), record.created_at + api.engine.options.timeout)
            self._open[record.name] = _OpenBatch(
                record, api, settings=settings, unanswered_since=ended
            )
            self._progress.say(
                f"{pending.call.role.name}: waiting for the batch {record.remote_id or record.name}, "
                "which an earlier run sent."
            )
        batch = self._open[record.name]
        batch.pending_calls[pending.key] = pending
        batch.tokens += prompt_tokens(pending.call).high

    def abandon(self) -> None:
        """Settle the batches that a run leaves open as it stops. Those that it sent are charged."""
        for batch in self._open.values():
            for pending in batch.pending_calls.values():
                self._ledger.settle(pending.reservation)

    def submit(self, pending_calls: Sequence[PendingCall]) -> list[PendingCall]:
        """All are of one engine. Returns those for which its queue has no room yet."""
        api, left = _api(pending_calls[0]), list(reversed(pending_calls))
        while left and self._send_one(api, left):
            pass
        return left

    def _send_one(self, api: BatchApi, left: list[PendingCall]) -> bool:
        """Takes a file's worth from the end of `left`. Returns whether there is room for more."""
        engine = api.engine
        limit = self._queue_limits.get(engine) or engine.options.batch_tokens or float("inf")
        queued = sum(batch.tokens for batch in self._open.values() if batch.api.engine is engine)
        batch, room = _OpenBatch(BatchRecord(uuid.uuid4().hex, "", 0), api, watched=True), True
        with TemporaryFile() as file:
            while left and len(batch.pending_calls) < batch_api.MOST_LINES:
                tokens = prompt_tokens((pending := left[-1]).call).high
                if (queued or batch.tokens) and queued + batch.tokens + tokens > limit:
                    room = False
                    break
                line, sent = api.line(pending.key, pending.call.request)
                if batch.pending_calls and file.tell() + len(line) > batch_api.MOST_BYTES:
                    break
                pending.reservation = Reservation(pending.call, sent, batched=True)
                if not (room := self._ledger.reserve(pending.reservation)):
                    self._back(left.pop(), Delay.SHORT)
                    break
                file.write(line)
                batch.pending_calls[pending.key], batch.settings[pending.key] = left.pop(), sent
                batch.tokens += tokens
            if batch.pending_calls:
                batch.queued = queued + batch.tokens
                self._upload(batch, file)
                self._create(batch)
        return room and batch.record.name in self._open

    def _upload(self, batch: _OpenBatch, file: IO[bytes]) -> None:
        retries = min(3, batch.api.engine.options.max_retries)
        for attempt in count(1):
            try:
                batch.record.file = batch.api.upload(file)
                return
            except ApiError as error:
                if attempt > retries or not _passes(error):
                    for pending in batch.pending_calls.values():
                        self._ledger.settle(pending.reservation)
                    raise _fatal(batch.api, "upload a batch", error) from None
                time.sleep(min(error.retry_after or FIRST_POLL * 4**attempt, _SLOWEST_POLL))

    def _create(self, batch: _OpenBatch) -> None:
        record, role = batch.record, next(iter(batch.pending_calls.values())).call.role
        record.created_at = time.time()
        self._batch_store.enter(record, batch.settings)
        self._open[record.name] = batch
        for pending in batch.pending_calls.values():
            pending.reservation.may_be_billed = True
        try:
            self._batch_store.confirm(record, batch.api.create(record.file, record.name))
        except ApiError as error:
            cause = batch.api.engine.described(error)
            refused = not (_passes(error) or error.may_be_billed)
            if refused or _OVER_THE_QUEUE in str(error.said):
                self._finish(batch, BatchState("failed", [], 0, cause), {})
            else:
                batch.unanswered_since = time.time()
                self._progress.say(
                    f"{role.name}: the provider did not confirm a batch ({cause}). It is sent "
                    f"again only if it has not appeared within {GRACE_SECONDS:g} s."
                )
            return
        self._progress.say(
            f"{role.name}: sent {len(batch.pending_calls):,} requests as the batch {record.remote_id}. You "
            "may stop now, and run the same command later to collect them."
        )

    def poll(self) -> None:
        for batch in [b for b in self._open.values() if time.monotonic() >= b.next_poll]:
            batch.pause = min(max(batch.pause * 1.5, FIRST_POLL), _SLOWEST_POLL)
            batch.next_poll = time.monotonic() + batch.pause
            try:
                self._look_at(batch)
            except ApiError as error:
                batch.faults += 1
                if not _passes(error) or batch.faults > _MOST_FAULTS:
                    what = f"fetch the batch {batch.record.remote_id or batch.record.name}"
                    raise _fatal(batch.api, what, error, known=True) from None
            else:
                batch.faults = 0

    def _look_at(self, batch: _OpenBatch) -> None:
        record, api = batch.record, batch.api
        if not record.remote_id:
            remote_id = api.find(record.file, record.created_at)
            if not remote_id and time.time() < batch.unanswered_since + GRACE_SECONDS:
                return
            if not remote_id:
                # No batch can be made of a deleted file, so after that one more look is final.
                api.discard(record.file)
                remote_id = api.find(record.file, record.created_at)
            if not remote_id:
                self._finish(batch, BatchState("lost", [], 0, "the provider did not create it"), {})
                return
            self._batch_store.confirm(record, remote_id)
        if (state := api.state(str(record.remote_id))).status not in batch_api.FINAL:
            batch.watched = True
            role = next(iter(batch.pending_calls.values())).call.role
            self._progress.waiting(
                role, f"batch {state.status}, {state.done:,} of {len(batch.settings):,}"
            )
            return
        self._finish(batch, state, api.replies(state, batch.settings))

    def _finish(self, batch: _OpenBatch, state: BatchState, replies: dict[str, Reply]) -> None:
        self._batch_store.close(batch.record, replies, f"openai:{batch.api.engine.model}")
        del self._open[batch.record.name]
        # A split costs no round, since it ends with single requests.
        over = _OVER_THE_QUEUE in state.fault
        splits = over and (
            len(batch.pending_calls) > 1 or batch.queued > batch.tokens or not batch.queued
        )
        if splits:
            limit = max(batch.queued or batch.tokens, 2) / 2
            self._queue_limits[batch.api.engine] = min(
                limit, self._queue_limits.get(batch.api.engine, limit)
            )
            self._progress.say("The account's batch queue is full, so the requests go in parts.")
        for key, pending in batch.pending_calls.items():
            pending.rounds += not splits
            pending.reservation.may_be_billed = False  # Unless its reply says so.
            is_last = pending.rounds >= _MOST_ROUNDS and state.status != "lost"
            self._back(pending, _outcome(replies.get(key), state, is_last=is_last))
        batch.api.discard(batch.record.file)
        hopeless = state.status == "lost" and any(
            t.rounds >= _MOST_ROUNDS for t in batch.pending_calls.values()
        )
        # One that ended so before this run began has been seen to, or the user would not be back.
        if hopeless or (state.status in ("failed", "cancelled") and batch.watched and not splits):
            kept = sum(reply.error is None for reply in replies.values())
            raise UserError(
                f"The batch {batch.record.remote_id or batch.record.name} of openai:"
                f"{batch.api.engine.model} ended as {state.status}"
                f"{f' ({state.fault})' if state.fault else ''}. Its {kept:,} replies are "
                "kept. Run the same command again to send the rest, or leave out <role>_batch_api."
            )


def _outcome(reply: Reply | None, state: BatchState, *, is_last: bool) -> Reply | Delay:
    """What a batch made of a request. In its last round, what would be tried again is a failure."""
    if not is_last or (reply and not reply.given_up):
        return reply or Delay.AGAIN
    error = f"No reply in {_MOST_ROUNDS} batches; the last was {state.status}."
    if reply:
        return Reply(error=f"{error} {reply.error}", usage=reply.usage, batched=True)
    return Reply(error=error)


def _api(pending: PendingCall) -> BatchApi:
    engine = pending.call.role.engine
    assert isinstance(engine, OpenAIEngine)
    return BatchApi(engine)


def _passes(error: ApiError) -> bool:
    return meaning_of(error, ()).action in ("retry", "wait")


def _fatal(api: BatchApi, what: str, error: ApiError, *, known: bool = False) -> UserError:
    remedy = (
        "It is still on record, so run the same command again, with the key that sent it. "
        "`mathflow cache prune --kind batches` gives it up"
        if known
        else "If this provider has no Batch API, leave out <role>_batch_api"
    )
    return UserError(
        f"openai:{api.engine.model} could not {what}. {api.engine.described(error)}\n{remedy}."
    )
