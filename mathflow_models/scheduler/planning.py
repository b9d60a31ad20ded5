"""Walk through jobs without making a call, to count what they need."""

from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Sequence
from functools import cache as remembered
from typing import Any, TypeVar

from mathflow_models.cache.batches import BatchStore
from mathflow_models.cache.lookup import recall
from mathflow_models.cache.store import ReplyCache, cache_key
from mathflow_models.chat import Reply, images_in
from mathflow_models.cost.ledger import current_ledger
from mathflow_models.engines.pool import current_residency
from mathflow_models.engines.roles import Call, Role
from mathflow_models.scheduler.progress import Demand

_Result = TypeVar("_Result")
Job = Generator[Sequence[Call], list[Reply], _Result]

NOT_YET_ASKED = "not yet asked"
"""The finish reason of the stand-in reply that is given for a call that is not cached."""


class BackgroundWork(tuple[Call, ...]):
    """No calls, but work that a job waits for. Whoever drives the job may do it in a thread."""

    work: Callable[[], object]


def aside(work: Callable[[], _Result]) -> Job[_Result]:
    """The result of `work`, without holding up other jobs."""
    errand = BackgroundWork()
    errand.work = once = remembered(work)
    yield errand
    return once()


def plan(
    jobs: Iterable[Job[Any]],
    cache: ReplyCache,
    results: list[Any] | None = None,
    *,
    certain: bool = True,
) -> dict[Role, Demand]:
    """`results` collects what the jobs make of the stand-ins. A dry run's forecast sees all."""
    demands: dict[Role, Demand] = defaultdict(Demand)
    seen: set[str] = set()
    forecast, failures = current_ledger().forecast, current_residency().failures

    def look_up(call: Call) -> Reply:
        key = cache_key(call.role.engine, call.request)
        (reply, redrawn), demand = recall(cache, call, key), demands[call.role]
        reply = reply or failures.get(key)
        if key not in seen:
            seen.add(key)
            demand.cached += reply is not None
            demand.new += reply is None
            demand.redrawn += redrawn
            demand.images |= bool(images_in(call.request.messages))
            if forecast:
                bought = reply is None and BatchStore(cache).find(key) is not None
                forecast.note(call, key, reply, certain=certain, bought=bought)
        return reply or Reply(text=key, finish_reason=NOT_YET_ASKED)

    for job in jobs:
        try:
            calls = next(job)
            while True:
                calls = job.send([look_up(call) for call in calls])
        except StopIteration as end:
            if results is not None:
                results.append(end.value)
    return dict(demands)
