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
import os
import queue
import sys
import threading
import time
from collections import Counter
from collections.abc import Iterable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Generic, TypeVar, cast

from mathflow_models.cache.batches import BatchRecord
from mathflow_models.cache.lookup import recall
from mathflow_models.cache.store import ReplyCache, cache_key
from mathflow_models.chat import Engine, Reply, Rolling, images_in
from mathflow_models.cost.budget import Need
from mathflow_models.cost.ledger import current_ledger
from mathflow_models.engines.cancellation import Abandoned, CancelScope
from mathflow_models.engines.openai.engine import OpenAIEngine
from mathflow_models.engines.pool import current_residency
from mathflow_models.engines.roles import Role, uses_batches
from mathflow_models.scheduler.api_batches import ApiBatches
from mathflow_models.scheduler.dispatch import Dispatcher, Outcome
from mathflow_models.scheduler.local_batches import RollingCalls
from mathflow_models.scheduler.pending import Delay, PendingCall
from mathflow_models.scheduler.planning import BackgroundWork, Job
from mathflow_models.scheduler.progress import Demand, Progress

logger = logging.getLogger(__name__)

_Result = TypeVar("_Result")
_POLL_SECONDS = 0.2
_MOST_THREADS = 8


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


class _Scheduler(Generic[_Result]):
    def __init__(
        self, cache: ReplyCache, expected: Mapping[Role, Demand], keep_loaded: bool
    ) -> None:
        self._cache, self._keep_loaded, self._ledger = cache, keep_loaded, current_ledger()
        self._progress = Progress(expected, self._ledger.so_far)
        self._residency = current_residency()
        self._results: dict[int, _Result] = {}
        self._replies: dict[str, Reply] = dict(self._residency.failures)
        self._waiting: dict[str, list[_Waiting[_Result]]] = {}
        self._queues: dict[Engine, list[PendingCall]] = {role.engine: [] for role in expected}
        self._unanswered: Counter[Engine] = Counter()
        self._in_flight: Counter[Engine] = Counter()
        self._finished: queue.SimpleQueue[tuple[PendingCall, Outcome] | Future[object]] = (
            queue.SimpleQueue()
        )
        self._dispatcher = Dispatcher(cache, self._ledger, lambda *ended: self._finished.put(ended))
        batch_store, back = self._dispatcher.batch_store, self._dispatcher.from_batch
        self._batches = ApiBatches(batch_store, self._ledger, self._progress, back)
        self._rolling: dict[Engine, RollingCalls] = {}
        self._threads = ThreadPoolExecutor(min(_cores(), _MOST_THREADS))
        self._background: dict[Future[object], _Waiting[_Result]] = {}
        """Calls will follow them, so meanwhile no batch is closed and no model is unloaded."""
        self._short: list[PendingCall] = []
        self._held_up: set[Engine] = set()
        """Those that must wait for some call to end, for want of money or of room in a queue."""
        self._elsewhere: list[PendingCall] = []
        self._next_poll = 0.0
        self._serial = itertools.count()
        self._cancel_scope = CancelScope()
        self._lock = threading.Lock()

    def run(self, jobs: Iterable[Job[_Result]]) -> list[_Result]:
        try:
            for index, job in enumerate(jobs):
                self._advance(_Waiting(index, job), None)
            while self._waiting or self._background:
                self._change_turns()
                self._start_workers()
                # Local models run in this thread, where Ctrl-C reaches them.
                if self._finished.empty():
                    self._run_local()
                if self._finished.empty() and not self._background:
                    self._tend_batches()
                    self._tend_budget()
                self._take_outcome()
            if budget := self._ledger.budget:
                budget.confer(None, together=self._cache.shared)
        except Exception:
            self._let_calls_land()
            raise
        finally:
            self._cancel_scope.over = True
            self._threads.shutdown(wait=False, cancel_futures=True)
            self._dispatcher.abandon()
            self._batches.abandon()
            self._cache.release_all()
            self._progress.close()
        return [result for _, result in sorted(self._results.items())]

    def _take_outcome(self) -> None:
        with suppress(queue.Empty):
            ended = self._finished.get(not self._rolling, _POLL_SECONDS)
            if isinstance(ended, Future):
                ended.result()
                self._advance(self._background.pop(ended), [])
            else:
                self._act_on(*ended)
        # By now the other run may have the reply, or have failed or been killed.
        if self._elsewhere and time.monotonic() > self._next_poll:
            self._next_poll = time.monotonic() + max(_POLL_SECONDS, len(self._elsewhere) / 1000)
            while self._elsewhere:
                self._enqueue(self._elsewhere.pop())

    def _act_on(self, pending: PendingCall, outcome: Outcome) -> None:
        match outcome:
            case Exception():
                raise outcome
            case Reply():
                self._go_on()
                self._deliver(pending, outcome)
            case BatchRecord():
                self._batches.adopt(pending, outcome)
            case Delay.ELSEWHERE:
                self._elsewhere.append(pending)
                self._progress.shared()
            case Delay.SHORT:
                self._short.append(pending)
                self._held_up.add(pending.call.role.engine)
            case Delay.AGAIN:
                self._go_on()
                self._enqueue(pending)

    def _go_on(self) -> None:
        self._held_up.clear()
        while self._short:
            self._enqueue(self._short.pop())

    def _tend_budget(self) -> None:
        """With nothing in flight, no more money will come free here."""
        if not (self._short and (budget := self._ledger.budget)):
            return
        idle = not (self._batches or any(self._in_flight.values())) and self._finished.empty()
        if idle:
            need = Need(min(t.reservation.held for t in self._short), self._progress.left())
            self._cache.release_all()  # A rank that still has money may need the same calls.
            budget.confer(need, together=self._cache.shared)
            self._go_on()

    def _is_batched(self, engine: Engine) -> bool:
        """A cache in memory is a trial's, which cannot wait."""
        return uses_batches(engine) and self._cache.shared

    def _to_submit(self) -> OpenAIEngine | None:
        """An earlier stage that is still at work would add to the batch."""
        for engine, pending_calls in self._queues.items():
            if self._is_batched(engine):
                if (
                    pending_calls
                    and engine not in self._held_up
                    and isinstance(engine, OpenAIEngine)
                ):
                    return engine
            elif self._in_flight[engine] or (pending_calls and self._may_run(engine)):
                break
        return None

    def _tend_batches(self) -> None:
        if engine := self._to_submit():
            queued, self._queues[engine] = sorted(self._queues[engine]), []
            left = self._dispatcher.claim(queued)
            # A batch cannot learn which fields the server refuses, so one request goes ahead live.
            untried = (t for t in left if not engine.has_answered(images=_shape(t)[1]))
            if first := next(untried, None):
                left.remove(first)
                self._dispatcher.ask([first])
            elif left and self._finished.empty() and (left := self._batches.submit(left)):
                self._held_up.add(engine)
            for pending in left:
                self._enqueue(pending)
        self._batches.poll()

    def _advance(self, waiting: _Waiting[_Result], replies: list[Reply] | None) -> None:
        """Step a job until it ends or needs a reply that nobody has yet."""
        while True:
            try:
                calls = next(waiting.job) if replies is None else waiting.job.send(replies)
            except StopIteration as end:
                self._results[waiting.index] = end.value
                return
            if isinstance(calls, BackgroundWork):
                self._background[errand := self._threads.submit(calls.work)] = waiting
                errand.add_done_callback(self._finished.put)
                return
            waiting.keys = [cache_key(call.role.engine, call.request) for call in calls]
            for key, call in zip(waiting.keys, calls, strict=True):
                if key not in self._replies and key not in self._waiting:
                    self._request(PendingCall((waiting.index, next(self._serial)), key, call))
                if key in self._waiting:
                    self._waiting[key].append(waiting)
                    waiting.missing += 1
            if waiting.missing:
                return
            replies = [self._replies[key] for key in waiting.keys]

    def _request(self, pending: PendingCall) -> None:
        reply, redrawn = recall(self._cache, pending.call, pending.key)
        if reply:
            self._replies[pending.key] = _compact(reply)
            self._progress.note(pending.call.role, reply)
            self._ledger.reuse(pending.call, pending.key, reply)
            return
        self._waiting[pending.key] = []
        self._progress.asked(pending.call.role, redrawn=redrawn)
        self._unanswered[pending.call.role.engine] += 1
        self._enqueue(pending)

    def _enqueue(self, pending: PendingCall) -> None:
        with self._lock:
            heapq.heappush(self._queues.setdefault(pending.call.role.engine, []), pending)

    def _deliver(self, pending: PendingCall, reply: Reply) -> None:
        self._replies[pending.key] = reply = _compact(reply)
        self._unanswered[pending.call.role.engine] -= 1
        if reply.error is not None:
            self._residency.failures[pending.key] = reply
        self._progress.answered(pending.call.role, reply)
        for waiting in self._waiting.pop(pending.key):
            waiting.missing -= 1
            if not waiting.missing:
                self._advance(waiting, [self._replies[key] for key in waiting.keys])

    def _generate(self, batch: list[PendingCall]) -> None:
        self._dispatcher.ask(self._dispatcher.claim(batch))

    def _change_turns(self) -> None:
        loaded = self._residency.loaded
        if self._keep_loaded or (loaded and (self._unanswered[loaded] or self._background)):
            return
        needed = (e for e in self._queues if e.holds_memory and self._unanswered[e])
        if wanted := next(needed, None):
            if loaded:
                loaded.close()
            self._residency.loaded = wanted

    def _may_run(self, engine: Engine) -> bool:
        has_turn = self._keep_loaded or not engine.holds_memory or engine is self._residency.loaded
        return has_turn and engine not in self._held_up and not self._is_batched(engine)

    def _run_local(self) -> None:
        # The earliest stage first, so that the batches of later ones are full.
        for engine, pending_calls in self._queues.items():
            queued = bool(pending_calls) and not engine.concurrency and self._may_run(engine)
            if queued and not _rolls(pending_calls[0]) and not self._background:
                self._progress.refresh()
                self._generate(self._next_batch(engine))
                return
            if (queued and _rolls(pending_calls[0])) or engine in self._rolling:
                self._roll(engine, pending_calls if queued else [])
                return

    def _roll(self, engine: Engine, pending_calls: list[PendingCall]) -> None:
        """Fill the batch's free places, and generate one token."""
        if engine not in self._rolling:
            batch = cast(Rolling, engine).rolling_batch()
            self._rolling[engine] = RollingCalls(batch, self._dispatcher)
        calls, joining = self._rolling[engine], list[PendingCall]()
        while (
            pending_calls
            and len(calls) + len(joining) < engine.batch_size
            and _rolls(pending_calls[0])
        ):
            joining.append(heapq.heappop(pending_calls))
        if joining:
            self._progress.refresh()
            calls.admit(joining)
        calls.step()
        self._in_flight[engine] = len(calls)
        if not calls:
            del self._rolling[engine]

    def _next_batch(self, engine: Engine) -> list[PendingCall]:
        pending_calls = self._queues[engine]
        nearest = [
            heapq.heappop(pending_calls)
            for _ in range(min(len(pending_calls), 8 * engine.batch_size))
        ]
        batch: list[PendingCall] = []
        for pending in nearest:
            if len(batch) < engine.batch_size and _shape(pending) == _shape(nearest[0]):
                batch.append(pending)
            else:
                heapq.heappush(pending_calls, pending)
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
                if self._cancel_scope.over or not self._queues[engine] or not self._may_run(engine):
                    self._in_flight[engine] -= 1
                    return
                pending = heapq.heappop(self._queues[engine])
            try:
                with self._cancel_scope.working():
                    self._generate([pending])
            except Abandoned:
                pass
            except Exception as error:
                self._cancel_scope.over = True
                self._finished.put((pending, error))

    def _let_calls_land(self) -> None:
        """Calls in flight are paid for, so let them reach the cache."""
        self._cancel_scope.over = True
        with suppress(KeyboardInterrupt):
            time.sleep(_POLL_SECONDS if self._cancel_scope.busy else 0)
            if busy := len(self._cancel_scope.busy):
                logger.warning(
                    "The run has to stop. Waiting for %d calls that are already paid for; "
                    "Ctrl-C gives them up.",
                    busy,
                )
            while self._cancel_scope.busy:
                time.sleep(0.02)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _rolls(pending: PendingCall) -> bool:
    engine = pending.call.role.engine
    return isinstance(engine, Rolling) and engine.rolls(pending.call.request)


def _compact(reply: Reply) -> Reply:
    """With fresh copies of its long texts, which are kept to the end of the run.

    Left where they were decoded, among buffers, they would strand two thirds as much memory again.
    """
    texts = {"text": reply.text, "reasoning": reply.reasoning or ""}
    copies = {name: text[:-1] + text[-1] for name, text in texts.items() if len(text) > 1000}
    return reply.model_copy(update=copies) if copies else reply


def _shape(pending: PendingCall) -> tuple[object, bool]:
    request = pending.call.request
    return request.decoding, bool(images_in(request.messages))
