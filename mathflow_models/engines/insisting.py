"""Ask a model again until its reply can be used. The judge and the splitter both do."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from mathflow_models.chat import Message, Reply
from mathflow_models.engines.cache import ReplyCache, cache_key
from mathflow_models.engines.planning import Job, plan
from mathflow_models.engines.roles import Call, Role
from mathflow_models.engines.scheduler import run

_Answer = TypeVar("_Answer")


class Unusable(ValueError):
    """Why a reply cannot be used, with the turns that ask for a better one."""

    def __init__(self, fault: str, *turns: Message) -> None:
        super().__init__(fault)
        self.turns = turns


class Insisting:
    def __init__(self, role: Role, attempts: int = 3) -> None:
        self.role, self._attempts = role, attempts
        self._rejected: list[Call] = []

    def insist(self, messages: Sequence[Message], read: Callable[[Reply], _Answer]) -> Job[_Answer]:
        """`read` raises Unusable to have it asked again. The last attempt's is passed on."""
        calls: list[Call] = []
        while True:
            calls.append(self.role.call(messages, self.role.decoding()))
            [reply] = yield calls[-1:]
            try:
                return read(reply)
            except Unusable as fault:
                if len(calls) >= self._attempts:
                    self._rejected += calls
                    raise
                messages = [*messages, *fault.turns]

    def rehearse(self, jobs: Iterable[Job[Any]], *, certain: bool) -> None:
        """Tell a dry run's forecast of the calls, of which only `certain` ones are sure to come."""
        with ReplyCache() as cache:
            plan(jobs, cache, certain=certain)
        self._rejected.clear()

    def run(self, jobs: Iterable[Job[Any]], cache: ReplyCache | None = None) -> list[Any]:
        with cache or ReplyCache() as replies:
            results = run(jobs, replies)
            # Replies that led nowhere are failures too: kept, they would be replayed for ever.
            for call in self._rejected:
                lower = dict(replies.under_lower_limits(self.role.engine, call.request))
                replies.forget([cache_key(self.role.engine, call.request), *lower.values()])
            self._rejected.clear()
        return results
