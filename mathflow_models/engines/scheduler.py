"""Run many multi-step jobs at once, through the cache.

A job is a generator that yields the calls it needs and is sent their replies, so a pipeline, a
tool conversation or a judgement reads top to bottom while thousands of them share batches and
connections. Equal calls are made once, even by two runs that share a cache. No job waits for
another, and earlier jobs go first, which keeps a problem's prompts together for a server's prefix
cache.
"""

import heapq
import itertools
import logging
import queue
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Generator, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from mathflow_models.chat import Engine, Reply, images_in
from mathflow_models.engines.cache import ReplyCache, cache_key
from mathflow_models.engines.progress import Demand, Progress
from mathflow_models.engines.recall import label_of, recall, received, stored_reply
from mathflow_models.engines.roles import Call, Role
from mathflow_models.engines.shifts import Abandoned, Shift

logger = logging.getLogger(__name__)

_Result = TypeVar("_Result")
Job = Generator[Sequence[Call], list[Reply], _Result]
_Outcome = Reply | Exception | None
"""None if another run is making the call."""

NOT_YET_ASKED = "not yet asked"
"""The finish reason of the stand-in reply that `plan` gives for a call that is not cached."""
_POLL_SECONDS = 0.2


def plan(jobs: Iterable[Job[Any]], cache: ReplyCache) -> dict[Role, Demand]:
    """Count calls without making any."""
    demands: dict[Role, Demand] = defaultdict(Demand)
    seen: set[str] = set()

    def look_up(call: Call) -> Reply:
        key = cache_key(call.role.engine, call.request)
        (reply, redrawn), demand = recall(cache, call, key), demands[call.role]
        if key not in seen:
            seen.add(key)
            demand.cached += reply is not None
            demand.new += reply is None
            demand.redrawn += redrawn
            demand.images |= bool(images_in(call.request.messages))
        return reply or Reply(text=key, finish_reason=NOT_YET_ASKED)

    for job in jobs:
        try:
            calls = next(job)
            while True:
                calls = job.send([look_up(call) for call in calls])
        except StopIteration:
            pass
    return dict(demands)


def run(
    jobs: Iterable[Job[_Result]],
    cache: ReplyCache,
    expected: Mapping[Role, Demand] | None = None,
    *,
    keep_loaded: bool = False,
) -> list[_Result]:
    """Run jobs to their results. `expected` lists the stages in order, and how much each has to do.

    Local models take turns in memory, each until it has nothing to do, unless `keep_loaded`.
    """
    return _Scheduler[_Result](cache, expected or {}, keep_loaded).run(jobs)


@dataclass
class _Waiting(Generic[_Result]):
    index: int
    job: Job[_Result]
    keys: list[str] = field(default_factory=list)
    missing: int = 0


@dataclass(order=True)
class _Ticket:
    order: tuple[int, int]
    key: str = field(compare=False)
    call: Call = field(compare=False)


class _Scheduler(Generic[_Result]):
    def __init__(
        self, cache: ReplyCache, expected: Mapping[Role, Demand], keep_loaded: bool
    ) -> None:
        self._cache, self._progress, self._keep_loaded = cache, Progress(expected), keep_loaded
        self._results: dict[int, _Result] = {}
        self._replies: dict[str, Reply] = {}
        self._waiting: dict[str, list[_Waiting[_Result]]] = {}
        self._queues: dict[Engine, list[_Ticket]] = {role.engine: [] for role in expected}
        self._unanswered: Counter[Engine] = Counter()
        self._in_flight: Counter[Engine] = Counter()
        self._finished: queue.SimpleQueue[tuple[_Ticket, _Outcome]] = queue.SimpleQueue()
        self._elsewhere: list[_Ticket] = []
        self._next_poll = 0.0
        self._serial = itertools.count()
        self._loaded: Engine | None = None
        self._shift = Shift()
        self._lock = threading.Lock()

    def run(self, jobs: Iterable[Job[_Result]]) -> list[_Result]:
        try:
            for index, job in enumerate(jobs):
                self._advance(_Waiting(index, job), None)
            while self._waiting:
                self._change_turns()
                self._start_workers()
                # Local models run in this thread, where Ctrl-C reaches them.
                if self._finished.empty() and (batch := self._next_local_batch()):
                    self._progress.refresh()
                    self._generate(batch)
                self._take_outcome()
        except Exception:
            self._let_calls_land()
            raise
        finally:
            self._shift.over = True
            self._cache.release_all()
            self._progress.close()
        return [result for _, result in sorted(self._results.items())]

    def _take_outcome(self) -> None:
        with suppress(queue.Empty):
            ticket, outcome = self._finished.get(timeout=_POLL_SECONDS if self._elsewhere else None)
            if isinstance(outcome, Exception):
                raise outcome
            if outcome is None:
                self._elsewhere.append(ticket)
                self._progress.shared()
            else:
                self._deliver(ticket, outcome)
        # By now the other run may have the reply, or have failed or been killed.
        if self._elsewhere and time.monotonic() > self._next_poll:
            self._next_poll = time.monotonic() + _POLL_SECONDS
            while self._elsewhere:
                self._enqueue(self._elsewhere.pop())

    def _advance(self, waiting: _Waiting[_Result], replies: list[Reply] | None) -> None:
        """Step a job until it ends or needs a reply that nobody has yet."""
        while True:
            try:
                calls = next(waiting.job) if replies is None else waiting.job.send(replies)
            except StopIteration as end:
                self._results[waiting.index] = end.value
                return
            waiting.keys = [cache_key(call.role.engine, call.request) for call in calls]
            for key, call in zip(waiting.keys, calls, strict=True):
                if key not in self._replies and key not in self._waiting:
                    self._request(_Ticket((waiting.index, next(self._serial)), key, call))
                if key in self._waiting:
                    self._waiting[key].append(waiting)
                    waiting.missing += 1
            if waiting.missing:
                return
            replies = [self._replies[key] for key in waiting.keys]

    def _request(self, ticket: _Ticket) -> None:
        reply, redrawn = recall(self._cache, ticket.call, ticket.key)
        if reply:
            self._replies[ticket.key] = reply
            self._progress.note(ticket.call.role, reply)
            return
        self._waiting[ticket.key] = []
        self._progress.asked(ticket.call.role, redrawn=redrawn)
        self._unanswered[ticket.call.role.engine] += 1
        self._enqueue(ticket)

    def _enqueue(self, ticket: _Ticket) -> None:
        with self._lock:
            heapq.heappush(self._queues.setdefault(ticket.call.role.engine, []), ticket)

    def _deliver(self, ticket: _Ticket, reply: Reply) -> None:
        self._replies[ticket.key] = reply
        self._unanswered[ticket.call.role.engine] -= 1
        self._progress.answered(ticket.call.role, reply)
        for waiting in self._waiting.pop(ticket.key):
            waiting.missing -= 1
            if not waiting.missing:
                self._advance(waiting, [self._replies[key] for key in waiting.keys])

    def _generate(self, batch: list[_Ticket]) -> None:
        ours, unanswered = self._cache.claim([ticket.key for ticket in batch]), []
        for ticket in batch:
            if ticket.key not in ours:
                self._finished.put((ticket, None))
            elif reply := stored_reply(self._cache, ticket.call, ticket.key):
                self._cache.release(ticket.key)
                self._finished.put((ticket, reply))
            else:
                unanswered.append(ticket)
        requests = [ticket.call.request for ticket in unanswered]
        replies = batch[0].call.role.engine.generate(requests) if requests else []
        for ticket, reply in zip(unanswered, replies, strict=True):
            reply = received(ticket.call, reply)
            self._cache.put(ticket.key, reply, label_of(ticket.call, reply))
            self._finished.put((ticket, reply))

    def _change_turns(self) -> None:
        if self._keep_loaded or (self._loaded and self._unanswered[self._loaded]):
            return
        needed = (e for e in self._queues if e.holds_memory and self._unanswered[e])
        if wanted := next(needed, None):
            if self._loaded:
                self._loaded.close()
            self._loaded = wanted

    def _may_run(self, engine: Engine) -> bool:
        return self._keep_loaded or not engine.holds_memory or engine is self._loaded

    def _next_local_batch(self) -> list[_Ticket]:
        ready = [e for e, tickets in self._queues.items() if tickets and not e.concurrency]
        # The earliest stage first, so that the batches of later ones are full.
        if not (engine := next(filter(self._may_run, ready), None)):
            return []
        tickets = self._queues[engine]
        nearest = [heapq.heappop(tickets) for _ in range(min(len(tickets), 8 * engine.batch_size))]
        batch: list[_Ticket] = []
        for ticket in nearest:
            if len(batch) < engine.batch_size and _shape(ticket) == _shape(nearest[0]):
                batch.append(ticket)
            else:
                heapq.heappush(tickets, ticket)
        return batch

    def _start_workers(self) -> None:
        with self._lock:
            for engine in filter(self._may_run, self._queues):
                free = engine.concurrency - self._in_flight[engine]
                for _ in range(min(len(self._queues[engine]), free)):
                    self._in_flight[engine] += 1
                    # Daemons, so that Ctrl-C does not wait for a slow server.
                    threading.Thread(target=self._work, args=(engine,), daemon=True).start()

    def _work(self, engine: Engine) -> None:
        while True:
            with self._lock:
                if self._shift.over or not self._queues[engine] or not self._may_run(engine):
                    self._in_flight[engine] -= 1
                    return
                ticket = heapq.heappop(self._queues[engine])
            try:
                with self._shift.working():
                    self._generate([ticket])
            except Abandoned:
                pass
            except Exception as error:
                self._shift.over = True
                self._finished.put((ticket, error))

    def _let_calls_land(self) -> None:
        """Calls in flight are paid for, so let them reach the cache."""
        self._shift.over = True
        with suppress(KeyboardInterrupt):
            time.sleep(_POLL_SECONDS if self._shift.busy else 0)
            if busy := len(self._shift.busy):
                logger.warning(
                    "The run has to stop. Waiting for %d calls that are already paid for; "
                    "Ctrl-C gives them up.",
                    busy,
                )
            while self._shift.busy:
                time.sleep(0.02)


def _shape(ticket: _Ticket) -> object:
    request = ticket.call.request
    return request.decoding, bool(images_in(request.messages))
