"""Run many multi-step jobs at once, through the cache.

A job is a generator that yields the calls it needs and is sent their replies, so a pipeline, a
tool conversation or a judgement reads top to bottom while thousands of them share batches and
connections. Equal calls are made once. No job waits for another, and earlier jobs go first, which
keeps a problem's prompts together for a server's prefix cache.
"""

import heapq
import itertools
import logging
import queue
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Generator, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from tqdm import tqdm

from mathflow_models.chat import Engine, Reply, images_in
from mathflow_models.engines.cache import ReplyCache, cache_key
from mathflow_models.engines.roles import Call, Role

logger = logging.getLogger(__name__)

_Result = TypeVar("_Result")
Job = Generator[Sequence[Call], list[Reply], _Result]

NOT_YET_ASKED = "not yet asked"
"""The finish reason of the stand-in reply that `plan` gives for a call that is not cached."""
_GRACE_SECONDS = 10


@dataclass
class Demand:
    """The distinct calls that jobs will make to one role."""

    cached: int = 0
    new: int = 0
    images: bool = False


def plan(jobs: Iterable[Job[Any]], cache: ReplyCache) -> dict[Role, Demand]:
    """Count calls without making any."""
    demands: dict[Role, Demand] = defaultdict(Demand)
    seen: set[str] = set()

    def look_up(call: Call) -> Reply:
        key = cache_key(call.role.engine, call.request)
        reply, demand = cache.get(key), demands[call.role]
        if key not in seen:
            seen.add(key)
            demand.cached += reply is not None
            demand.new += reply is None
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
    jobs: Iterable[Job[_Result]], cache: ReplyCache, expected: Mapping[Role, Demand] | None = None
) -> list[_Result]:
    """Run jobs to their results. `expected` gives the progress bars their totals."""
    return _Scheduler[_Result](cache, expected or {}).run(jobs)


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
    def __init__(self, cache: ReplyCache, expected: Mapping[Role, Demand]) -> None:
        self._cache, self._progress = cache, _Progress(expected)
        self._results: dict[int, _Result] = {}
        self._replies: dict[str, Reply] = {}
        self._waiting: dict[str, list[_Waiting[_Result]]] = {}
        self._queues: dict[Engine, list[_Ticket]] = defaultdict(list)
        self._in_flight: Counter[Engine] = Counter()
        self._finished: queue.SimpleQueue[tuple[_Ticket, Reply | Exception]] = queue.SimpleQueue()
        self._serial = itertools.count()
        self._local: Engine | None = None
        self._stopped = False
        self._lock = threading.Lock()

    def run(self, jobs: Iterable[Job[_Result]]) -> list[_Result]:
        try:
            for index, job in enumerate(jobs):
                self._advance(_Waiting(index, job), None)
            while self._waiting:
                self._start_workers()
                # Local models run in this thread, where Ctrl-C reaches them.
                if self._finished.empty() and (batch := self._next_local_batch()):
                    self._generate(batch)
                ticket, outcome = self._finished.get()
                if isinstance(outcome, Exception):
                    raise outcome
                self._deliver(ticket, outcome)
        except Exception:
            self._let_calls_land()
            raise
        finally:
            self._stopped = True
            self._progress.close()
        return [result for _, result in sorted(self._results.items())]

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
        if reply := self._cache.get(ticket.key):
            self._replies[ticket.key] = reply
            self._progress.note(ticket.call.role, reply)
            return
        self._waiting[ticket.key] = []
        self._progress.asked(ticket.call.role)
        with self._lock:
            heapq.heappush(self._queues[ticket.call.role.engine], ticket)

    def _deliver(self, ticket: _Ticket, reply: Reply) -> None:
        self._replies[ticket.key] = reply
        self._progress.answered(ticket.call.role, reply)
        for waiting in self._waiting.pop(ticket.key):
            waiting.missing -= 1
            if not waiting.missing:
                self._advance(waiting, [self._replies[key] for key in waiting.keys])

    def _generate(self, batch: list[_Ticket]) -> None:
        replies = batch[0].call.role.engine.generate([ticket.call.request for ticket in batch])
        for ticket, reply in zip(batch, replies, strict=True):
            self._cache.put(ticket.key, reply)
            self._finished.put((ticket, reply))

    def _next_local_batch(self) -> list[_Ticket]:
        """Stay with one local model while it has work, so that its batches are full."""
        ready = [e for e, tickets in self._queues.items() if tickets and not e.concurrency]
        if not ready:
            return []
        self._local = engine = self._local if self._local in ready and self._local else ready[0]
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
            for engine, tickets in self._queues.items():
                for _ in range(min(len(tickets), engine.concurrency - self._in_flight[engine])):
                    self._in_flight[engine] += 1
                    # Daemons, so that Ctrl-C does not wait for a slow server.
                    threading.Thread(target=self._work, args=(engine,), daemon=True).start()

    def _work(self, engine: Engine) -> None:
        while True:
            with self._lock:
                if self._stopped or not self._queues[engine]:
                    self._in_flight[engine] -= 1
                    return
                ticket = heapq.heappop(self._queues[engine])
            try:
                self._generate([ticket])
            except Exception as error:
                self._stopped = True
                self._finished.put((ticket, error))

    def _let_calls_land(self) -> None:
        """Calls in flight are paid for, so give them a moment to reach the cache."""
        self._stopped = True
        deadline = time.monotonic() + _GRACE_SECONDS
        while self._in_flight.total() and time.monotonic() < deadline:
            time.sleep(0.02)


def _shape(ticket: _Ticket) -> object:
    request = ticket.call.request
    return request.decoding, bool(images_in(request.messages))


class _Progress:
    """A bar for each role, and a word on what failed or was cut off."""

    def __init__(self, expected: Mapping[Role, Demand]) -> None:
        self._expected = expected
        self._bars: dict[Role, tqdm[Any]] = {}
        self._asked: Counter[Role] = Counter()
        self._truncated: Counter[Role] = Counter()
        self._errors: dict[Role, list[str]] = defaultdict(list)

    def asked(self, role: Role) -> None:
        self._asked[role] += 1
        if role not in self._bars:
            total = self._expected.get(role, Demand()).new
            self._bars[role] = tqdm(desc=role.name, total=total, unit="call", mininterval=1)
        self._bars[role].total = max(self._bars[role].total or 0, self._asked[role])

    def answered(self, role: Role, reply: Reply) -> None:
        self._bars[role].update()
        self.note(role, reply)

    def note(self, role: Role, reply: Reply) -> None:
        self._truncated[role] += reply.truncated
        if reply.error:
            self._errors[role].append(reply.error)

    def close(self) -> None:
        for role, bar in self._bars.items():
            bar.total = self._asked[role]
            bar.close()
        for role, count in (+self._truncated).items():
            logger.warning(
                "%s: %d replies were truncated at the token limit. Raise %s_max_tokens.",
                *(role.name, count, role.name),
            )
        for role, errors in self._errors.items():
            logger.warning(
                "%s: %d calls failed. What needed them is unscored, and running the same command "
                "again retries it. The first failure: %s",
                *(role.name, len(errors), errors[0]),
            )
