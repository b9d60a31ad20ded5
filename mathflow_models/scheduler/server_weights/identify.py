"""Keep the replies of different weights apart, though one server gave them under one name.

The cache holds an observation of each set of weights that an address has served. Before a run the
server is observed again, and the run uses the replies of the weights that it then resembles.
"""

import logging
import secrets
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Literal

from filelock import FileLock
from pydantic import BaseModel, ValidationError

from mathflow_models.cache.store import ReplyCache
from mathflow_models.cost.ledger import current_ledger
from mathflow_models.engines.base import OwnServer
from mathflow_models.engines.roles import Role
from mathflow_models.errors import UserError
from mathflow_models.scheduler.server_weights import probes
from mathflow_models.scheduler.server_weights.prober import Prober
from mathflow_models.scheduler.server_weights.probes import Observation
from mathflow_models.support.hashing import digest

logger = logging.getLogger(__name__)

_MOST_ROUNDS = 3


class Weights(BaseModel):
    """One set of weights, as the cache stores it."""

    format: Literal[1] = 1
    tag: str
    observation: Observation
    mixed: bool = False
    """Whether other weights took their place during a run, and gave some of their replies."""


@contextmanager
def weights_checked(roles: Iterable[Role]) -> Iterator[None]:
    """Around all that makes cache keys or calls for these roles."""
    checks = identify_weights(roles)
    yield
    for check in checks:
        check.after_calls()


def identify_weights(roles: Iterable[Role]) -> list["_Check"]:
    by_server = {
        server: role for role in roles if (server := role.engine.own_server) and server.needs_check
    }
    checks = [_Check(role, server) for server, role in by_server.items()]
    for check in checks:
        check.before_calls()
    return checks


class _Check:
    def __init__(self, role: Role, server: OwnServer) -> None:
        self._role, self._server = role, server
        # Other options may choose another adapter, and have other cache keys anyway.
        self._server_key = digest({**role.engine.identity, "endpoint": server.address})
        self._current: Weights | None = None

    def before_calls(self) -> None:
        server, known = self._server, self._known()
        if known:
            server.tag = _new_tag() if known[0].mixed else known[0].tag
        server.confirmed, server.fault, server.calls = True, None, 0
        if current_ledger().forecast:  # A dry run makes no call, and supposes the last weights.
            return
        with closing(self._prober(known)) as prober:
            # A gateway to a company's model has no weights of its own, and a probe would cost.
            if server.may_be_gateway and not (known or prober.observation.said):
                return
            try:
                prober.ask_round()
                self._current = _repeated(known, prober.observation) or self._settle(prober)
            except UserError as fault:
                server.confirmed, server.fault = False, fault
                return
            server.down = [url for url in server.urls if url not in prober.urls]
        self._use(self._current, prober.observation, known)

    def after_calls(self) -> None:
        """A trainer may load new weights into a running server, or restart it between retries."""
        weights, server = self._current, self._server
        # So few calls take less time than the check before them did.
        if not weights or server.calls <= len(probes.QUESTIONS):
            return
        with closing(self._prober([weights])) as prober:
            for _ in range(_MOST_ROUNDS):
                try:
                    prober.ask_round()
                except UserError:  # A server may be shut down once its work is done.
                    return
                if weights.observation.resembles(prober.observation):
                    return
        self._store(weights.model_copy(update={"mixed": True}))
        raise UserError(
            f"The weights of {self._role.spec} at {server.address} changed during the run, so its "
            "replies come from two models and were not scored. Run the command again while they "
            f"stay the same, or add {self._claim(weights)} if they did not change."
        )

    def _settle(self, prober: Prober) -> Weights:
        """Ask until the server's own noise is known, and then choose the weights or add them."""
        # Runs that start together must not each add the same weights.
        with ReplyCache() as cache, FileLock(cache.path.with_suffix(".servers.lock")):
            known, seen = self._known(), prober.observation
            for _ in range(_MOST_ROUNDS - 1):
                if found := _repeated(known, seen):
                    return found
                prober.ask_round()
                if not known and seen.is_steady:
                    break
            alike = [w for w in known if not w.mixed and w.observation.resembles(seen)]
            if alike:
                return min(alike, key=lambda weights: weights.observation.distance(seen))
            # The first weights have no tag, so replies from before any check stay usable.
            self._store(new := Weights(tag=_new_tag() if known else "", observation=seen))
            return new

    def _use(self, weights: Weights, seen: Observation, known: Sequence[Weights]) -> None:
        server = self._server
        server.tag, server.confirmed = weights.tag, weights.observation.confirms(seen)
        weights.observation = weights.observation.completed_by(seen)
        self._store(weights)
        if known and known[0].tag != weights.tag and not known[0].mixed:
            logger.warning(
                "%s at %s has other weights than last time, so the replies of those are not used. "
                "Add %s if only the hardware or the server's settings have changed.",
                self._role.spec,
                server.address,
                self._claim(known[0]),
            )

    def _claim(self, weights: Weights) -> str:
        return f"{self._role.prefix}endpoint_id={self._server.endpoint_of(weights.tag)}"

    def _prober(self, known: Sequence[Weights]) -> Prober:
        expected = known[0].observation.answers.keys() if known else ()
        prober = Prober(self._role, self._server, expected)
        prober.read_listings()
        return prober

    def _known(self) -> list[Weights]:
        """The last to be seen comes first."""
        statement = "SELECT tag, weights FROM served WHERE server = ? ORDER BY seen DESC"
        with ReplyCache() as cache:
            return [_parsed(*row) for row in cache.query(statement, (self._server_key,))]

    def _store(self, weights: Weights) -> None:
        row = (self._server_key, weights.tag, time.time(), weights.model_dump_json())
        with ReplyCache() as cache:
            cache.query("REPLACE INTO served VALUES (?, ?, ?, ?)", row)


def _repeated(known: Iterable[Weights], seen: Observation) -> Weights | None:
    return next((w for w in known if not w.mixed and w.observation.repeats(seen)), None)


def _parsed(tag: str, text: str) -> Weights:
    try:
        return Weights.model_validate_json(text)
    except ValidationError:  # Nothing can be shown to have these weights any more.
        return Weights(tag=tag, observation=Observation(), mixed=True)


def _new_tag() -> str:
    return secrets.token_hex(4)
