"""Tell the user how a run's calls are going."""

import logging
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from tqdm import tqdm

from mathflow_models.chat import Reply
from mathflow_models.engines.roles import Role

logger = logging.getLogger(__name__)


@dataclass
class Demand:
    """The distinct calls that jobs will make to one role."""

    cached: int = 0
    new: int = 0
    images: bool = False


class Progress:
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
            self._bars[role] = tqdm(
                desc=role.name, total=total, unit="call", mininterval=1, smoothing=0
            )
        self._bars[role].total = max(self._bars[role].total or 0, self._asked[role])

    def answered(self, role: Role, reply: Reply) -> None:
        self._bars[role].update()
        self.note(role, reply)

    def note(self, role: Role, reply: Reply) -> None:
        self._truncated[role] += reply.truncated
        if reply.error:
            self._errors[role].append(reply.error)

    def refresh(self) -> None:
        """A batch's replies arrive faster than a bar redraws, which leaves it a batch behind."""
        for bar in self._bars.values():
            bar.refresh()

    def close(self) -> None:
        for role, bar in self._bars.items():
            bar.total = self._asked[role]
            bar.close()
        for role, count in (+self._truncated).items():
            logger.warning(
                "%s: %d replies were truncated at the token limit. Raise %smax_tokens.",
                *(role.name, count, role.prefix),
            )
        for role, errors in self._errors.items():
            logger.warning(
                "%s: %d calls failed. What needed them is unscored, and running the same command "
                "again retries it. The first failure: %s",
                *(role.name, len(errors), errors[0]),
            )
