"""Ask a model again until its reply can be used. The judge and the splitter both do."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from mathflow_models.cache import ReplyCache, cache_key
from mathflow_models.chat import Message, Reply
from mathflow_models.context import RunContext
from mathflow_models.engines import Call, Role
from mathflow_models.scheduler.event_loop import run
from mathflow_models.scheduler.planning import Job, plan
from mathflow_models.scheduler.server_weights import weights_checked

_Answer = TypeVar("_Answer")


class Unusable(ValueError):
    """Why a reply cannot be used, with the turns that ask for a better one."""

    def __init__(self, fault: str, *turns: Message) -> None:
        super().__init__(fault)
        self.turns = turns


class Reasking:
    """Puts questions to one role, and asks again while its reply cannot be used."""

    def __init__(self, role: Role, context: RunContext, attempts: int = 3) -> None:
        self.role = role
        self.context = context
        self._attempts = attempts
        self._rejected: list[Call] = []

    def call(self, messages: Sequence[Message]) -> Call:
        return self.role.call(messages, self.role.decoding())

    def ask_until_usable(
        self, messages: Sequence[Message], read: Callable[[Reply], _Answer]
    ) -> Job[_Answer]:
        """Return what `read` makes of a reply. It raises Unusable to have another asked for.

        The last attempt's Unusable is passed on.
        """
        calls: list[Call] = []
        while True:
            call = self.call(messages)
            calls.append(call)
            [reply] = yield [call]
            try:
                return read(reply)
            except Unusable as fault:
                if len(calls) >= self._attempts:
                    self._rejected += calls
                    raise
                messages = [*messages, *fault.turns]

    def rehearse(self, jobs: Iterable[Job[Any]], *, certain: bool) -> None:
        """Tell a dry run's forecast of the calls, of which only `certain` ones are sure to come."""
        with ReplyCache() as cache, weights_checked([self.role], self.context):
            plan(jobs, cache, self.context, certain=certain)
        self._rejected.clear()

    def has_new_calls(self, jobs: Iterable[Job[Any]]) -> bool:
        """Whether running `jobs` would need a reply that is not cached."""
        with ReplyCache() as cache, weights_checked([self.role], self.context):
            plans = (plan([job], cache, self.context) for job in jobs)
            found = any(demand.new for demands in plans for demand in demands.values())
        self._rejected.clear()
        return found

    def run(self, jobs: Iterable[Job[Any]]) -> list[Any]:
        """Run jobs that are made of `ask_until_usable`, and return their results."""
        with ReplyCache() as cache, weights_checked([self.role], self.context):
            results = run(jobs, cache, self.context)
            # Replies that led nowhere are failures too: kept, they would be replayed for ever.
            self._forget(self._rejected, cache)
            self._rejected.clear()
        return results

    def _forget(self, calls: Iterable[Call], cache: ReplyCache) -> None:
        for call in calls:
            lower = dict(cache.under_lower_limits(self.role.engine, call.request))
            cache.forget([cache_key(self.role.engine, call.request), *lower.values()])
