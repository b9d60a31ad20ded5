"""Send a run's calls in batches, wait for them, and take up those that an earlier run sent."""

import time
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import count
from math import inf
from tempfile import TemporaryFile
from typing import IO, Any

from mathflow_models.cache import BatchRecord, BatchStore
from mathflow_models.chat import Reply
from mathflow_models.cost import Ledger, Reservation, prompt_tokens
from mathflow_models.engines import BatchEngine, BatchError, BatchState, Role
from mathflow_models.errors import UserError
from mathflow_models.scheduler.dispatch import Delay, PendingCall
from mathflow_models.scheduler.progress import Progress

FIRST_POLL = 0.2
_SLOWEST_POLL = 60.0
GRACE_SECONDS = 120.0
"""How long after its creation went unanswered a batch may still come to be listed."""
_MOST_ROUNDS = 3
_MOST_FAULTS = 8
_LOST = BatchState("lost", fault="the provider did not create it")


@dataclass
class _OpenBatch:
    """A batch that this run waits for."""

    record: BatchRecord
    engine: BatchEngine
    calls: dict[str, PendingCall] = field(default_factory=dict)
    """Those of its requests that this run needs, by cache key."""
    settings: dict[str, dict[str, Any]] = field(default_factory=dict)
    """The decoding settings of all its requests, by cache key."""
    tokens: float = 0.0
    queued: float = 0.0
    """The engine's tokens that were out once this batch was sent. 0 if an earlier run sent it."""
    watched: bool = False
    """Whether this run has seen it under way."""
    unanswered_since: float = 0.0
    """When the request to create it ended, if that brought no id."""
    next_poll: float = 0.0
    pause: float = 0.0
    faults: int = 0

    @property
    def name(self) -> str:
        return self.record.remote_id or self.record.name

    @property
    def role(self) -> Role:
        return next(iter(self.calls.values())).call.role


class ApiBatches:
    """A run's open batches. Only the scheduler's own thread uses it.

    Each call's outcome goes to `settle`.
    """

    def __init__(
        self,
        store: BatchStore,
        ledger: Ledger,
        progress: Progress,
        settle: Callable[[PendingCall, Reply | Delay], None],
    ) -> None:
        self._store = store
        self._ledger = ledger
        self._progress = progress
        self._settle = settle
        self._open: dict[str, _OpenBatch] = {}
        self._queue_limits: dict[BatchEngine, float] = {}
        """What refusals have taught of the tokens that an account may have queued."""

    @property
    def any_open(self) -> bool:
        return bool(self._open)

    def adopt(self, pending: PendingCall, record: BatchRecord) -> None:
        """Wait for a call that is in a batch of an earlier run."""
        if record.name not in self._open:
            engine = pending.call.role.engine.batch_api()
            self._open[record.name] = batch = _OpenBatch(
                record,
                engine,
                settings=self._store.settings(record),
                unanswered_since=min(time.time(), record.created_at + engine.timeout),
            )
            self._progress.say(
                f"{pending.call.role.name}: waiting for the batch {batch.name}, "
                "which an earlier run sent."
            )
        batch = self._open[record.name]
        batch.calls[pending.key] = pending
        batch.tokens += prompt_tokens(pending.call).high

    def submit(self, engine: BatchEngine, calls: Sequence[PendingCall]) -> list[PendingCall]:
        """Send claimed calls. Returns those for which the queue or the cap has no room yet."""
        left = list(reversed(calls))
        has_room = True
        while left and has_room:
            has_room = self._send_one(engine, left)
        return left

    def poll(self) -> None:
        """Look at each batch whose turn it is, and settle the calls of those that have ended."""
        due = [batch for batch in self._open.values() if time.monotonic() >= batch.next_poll]
        for batch in due:
            batch.pause = min(max(batch.pause * 1.5, FIRST_POLL), _SLOWEST_POLL)
            batch.next_poll = time.monotonic() + batch.pause
            try:
                self._look_at(batch)
            except BatchError as error:
                batch.faults += 1
                if not error.is_transient or batch.faults > _MOST_FAULTS:
                    raise UserError(
                        f"{batch.engine.name} could not fetch the batch {batch.name}. "
                        f"{error.cause}\nIt is still on record, so run the same command again, "
                        "with the key that sent it. `mathflow cache prune --kind batches` gives it "
                        "up."
                    ) from None
            else:
                batch.faults = 0

    def abandon(self) -> None:
        """Settle the batches that a run leaves open as it stops. Those that it sent are charged."""
        for batch in self._open.values():
            for pending in batch.calls.values():
                self._ledger.settle(pending.reservation)

    def _send_one(self, engine: BatchEngine, left: list[PendingCall]) -> bool:
        """Send a file's worth from the end of `left`. Returns whether there is room for more."""
        batch = _OpenBatch(BatchRecord(uuid.uuid4().hex, "", 0), engine, watched=True)
        with TemporaryFile() as file:
            has_room = self._fill(batch, file, left)
            if batch.calls:
                self._upload(batch, file)
                self._create(batch)
        return has_room and batch.record.name in self._open

    def _fill(self, batch: _OpenBatch, file: IO[bytes], left: list[PendingCall]) -> bool:
        """Move calls from `left` into a batch. False if the queue or the cap stopped it."""
        engine = batch.engine
        limit = self._queue_limits.get(engine) or engine.most_queued_tokens or inf
        queued_before = sum(other.tokens for other in self._open.values() if other.engine is engine)
        batch.queued = queued_before
        while left and len(batch.calls) < engine.most_lines:
            pending = left[-1]
            tokens = prompt_tokens(pending.call).high
            # An empty queue takes one request, however large.
            if batch.queued and batch.queued + tokens > limit:
                return False
            line, settings = engine.line(pending.key, pending.call.request)
            if batch.calls and file.tell() + len(line) > engine.most_bytes:
                return True
            left.pop()
            pending.reservation = Reservation(pending.call, settings, batched=True)
            if not self._ledger.reserve(pending.reservation):
                self._settle(pending, Delay.OVER_BUDGET)
                return False
            file.write(line)
            batch.calls[pending.key] = pending
            batch.settings[pending.key] = settings
            batch.tokens += tokens
            batch.queued = queued_before + batch.tokens
        return True

    def _upload(self, batch: _OpenBatch, file: IO[bytes]) -> None:
        for attempt in count(1):
            try:
                batch.record.file = batch.engine.upload(file)
                return
            except BatchError as error:
                if attempt > batch.engine.upload_retries or not error.is_transient:
                    for pending in batch.calls.values():
                        self._ledger.settle(pending.reservation)
                    raise UserError(
                        f"{batch.engine.name} could not upload a batch. {error.cause}\n"
                        "If this provider has no Batch API, leave out <role>_batch_api."
                    ) from None
                time.sleep(min(error.retry_after or FIRST_POLL * 4**attempt, _SLOWEST_POLL))

    def _create(self, batch: _OpenBatch) -> None:
        record = batch.record
        record.created_at = time.time()
        self._store.enter(record, batch.settings)
        self._open[record.name] = batch
        for pending in batch.calls.values():
            pending.reservation.may_be_billed = True
        try:
            self._store.confirm(record, batch.engine.create(record.file, record.name))
        except BatchError as error:
            was_refused = not (error.is_transient or error.may_be_billed)
            if was_refused or error.queue_is_full:
                state = BatchState("failed", fault=error.cause, queue_is_full=error.queue_is_full)
                self._finish(batch, state, {})
            else:
                batch.unanswered_since = time.time()
                self._progress.say(
                    f"{batch.role.name}: the provider did not confirm a batch ({error.cause}). It "
                    f"is sent again only if it has not appeared within {GRACE_SECONDS:g} s."
                )
            return
        self._progress.say(
            f"{batch.role.name}: sent {len(batch.calls):,} requests as the batch {batch.name}. You "
            "may stop now, and run the same command later to collect them."
        )

    def _look_at(self, batch: _OpenBatch) -> None:
        record, engine = batch.record, batch.engine
        if not record.remote_id:
            found = engine.find(record.file, record.created_at)
            if not found and time.time() < batch.unanswered_since + GRACE_SECONDS:
                return
            if not found:
                # No batch can be made of a deleted file, so after that one more look is final.
                engine.discard(record.file)
                found = engine.find(record.file, record.created_at)
            if not found:
                self._finish(batch, _LOST, {})
                return
            self._store.confirm(record, found)
        state = engine.state(str(record.remote_id))
        if state.has_ended:
            self._finish(batch, state, engine.replies(state, batch.settings))
            return
        batch.watched = True
        status = f"batch {state.status}, {state.done:,} of {len(batch.settings):,}"
        self._progress.waiting(batch.role, status)

    def _finish(self, batch: _OpenBatch, state: BatchState, replies: dict[str, Reply]) -> None:
        self._store.close(batch.record, replies, batch.engine.name)
        del self._open[batch.record.name]
        was_alone_in_queue = len(batch.calls) == 1 and 0 < batch.queued <= batch.tokens
        splits = state.queue_is_full and not was_alone_in_queue
        if splits:
            self._halve_queue_limit(batch)
        for key, pending in batch.calls.items():
            if not splits:  # A split costs no round, since it ends with single requests.
                pending.rounds += 1
            pending.reservation.may_be_billed = False  # Unless its reply says so.
            is_last = pending.rounds >= _MOST_ROUNDS and state is not _LOST
            self._settle(pending, _outcome(replies.get(key), state, is_last=is_last))
        batch.engine.discard(batch.record.file)
        rounds = max(pending.rounds for pending in batch.calls.values())
        keeps_getting_lost = state is _LOST and rounds >= _MOST_ROUNDS
        # One that ended so before this run began has been seen to, or the user would not be back.
        has_just_failed = state.status in ("failed", "cancelled") and batch.watched and not splits
        if keeps_getting_lost or has_just_failed:
            raise _ended_badly(batch, state, replies)

    def _halve_queue_limit(self, batch: _OpenBatch) -> None:
        limit = max(batch.queued or batch.tokens, 2) / 2
        self._queue_limits[batch.engine] = min(limit, self._queue_limits.get(batch.engine, inf))
        self._progress.say("The account's batch queue is full, so the requests go in parts.")


def _outcome(reply: Reply | None, state: BatchState, *, is_last: bool) -> Reply | Delay:
    """What a batch made of a request. In its last round, what would be tried again is a failure."""
    if not is_last or (reply and not reply.given_up):
        return reply or Delay.UNANSWERED
    error = f"No reply in {_MOST_ROUNDS} batches; the last was {state.status}."
    if reply:
        return Reply(error=f"{error} {reply.error}", usage=reply.usage, batched=True)
    return Reply(error=error)


def _ended_badly(batch: _OpenBatch, state: BatchState, replies: dict[str, Reply]) -> UserError:
    why = f" ({state.fault})" if state.fault else ""
    kept = sum(reply.error is None for reply in replies.values())
    return UserError(
        f"The batch {batch.name} of {batch.engine.name} ended as {state.status}{why}. Its "
        f"{kept:,} replies are kept. Run the same command again to send the rest, or leave out "
        "<role>_batch_api."
    )
