"""Keep the replies of different weights apart, though one server gave them under one name.

The cache holds an observation of each set of weights that an address has served. Once in a command
the server is observed again, and the command uses the replies of the weights that it resembles.
After new calls, and before their replies are scored, it must still resemble them.
"""

import logging
import secrets
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Literal

from filelock import FileLock
from pydantic import BaseModel, ValidationError

from mathflow_models.cache import ReplyCache
from mathflow_models.context import RunContext
from mathflow_models.cost import Ledger
from mathflow_models.engines import OwnServer, Role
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
def weights_checked(roles: Iterable[Role], context: RunContext) -> Iterator[None]:
    """Identify these roles' weights, and confirm them if the block made calls.

    It must surround all that makes cache keys or calls for them.
    """
    checks = identify_weights(roles, context)
    yield
    for check in checks:
        check.confirm(context.ledger)


def identify_weights(roles: Iterable[Role], context: RunContext) -> list["_Check"]:
    """Find out which weights each own server has, unless this command already knows."""
    checks = {} if context.weights_checks is None else context.weights_checks
    role_of = {role.engine.own_server: role for role in roles}
    needed = []
    for server, role in role_of.items():
        if not (server and server.needs_check):
            continue
        check = checks.get(server)
        if check and check.stands:
            check.is_fresh = False
        else:
            checks[server] = check = _Check(role, server)
            check.identify(context.ledger)
        needed.append(check)
    return needed


class _Check:
    """One identification of a server's weights."""

    def __init__(self, role: Role, server: OwnServer) -> None:
        self._role = role
        self._server = server
        # Other options may choose another adapter, and have other cache keys anyway.
        self._server_key = digest({**role.engine.identity, "endpoint": server.address})
        self._current: Weights | None = None
        self.is_fresh = True
        """Whether it was made just before the calls that are now to be confirmed."""
        self.stands = False
        """False if the server could not be asked, or its weights have changed since."""

    def identify(self, ledger: Ledger) -> None:
        """Set the server's tag, and with it the cache keys of its replies."""
        server, known = self._server, self._known()
        if known:
            server.tag = _new_tag() if known[0].mixed else known[0].tag
        server.confirmed = True
        server.fault = None
        server.calls = 0
        if not ledger.forecast:  # A dry run makes no call, and supposes the last weights.
            self._observe(known, ledger)
        self.stands = server.fault is None

    def confirm(self, ledger: Ledger) -> None:
        """Raise UserError if other weights may have given some of the new replies.

        A trainer may load new weights into a running server, or restart it between retries.
        """
        weights, server = self._current, self._server
        calls = server.calls
        server.calls = 0
        # A few calls right after the identification take less time than it did.
        harmless_calls = len(probes.QUESTIONS) if self.is_fresh else 0
        if not weights or calls <= harmless_calls:
            return
        with closing(self._prober([weights], ledger)) as prober:
            for _ in range(_MOST_ROUNDS):
                try:
                    prober.ask_round()
                except UserError:  # A server may be shut down once its work is done.
                    return
                if weights.observation.resembles(prober.observation):
                    return
        self.stands = False
        self._store(weights.model_copy(update={"mixed": True}))
        raise UserError(
            f"The weights of {self._role.spec} at {server.address} changed during the run, so its "
            "replies come from two models and were not scored. Run the command again while they "
            f"stay the same, or add {self._claim(weights)} if they did not change."
        )

    def _observe(self, known: Sequence[Weights], ledger: Ledger) -> None:
        server = self._server
        with closing(self._prober(known, ledger)) as prober:
            # A gateway to a company's model has no weights of its own, and a probe would cost.
            if server.may_be_gateway and not (known or prober.observation.said):
                return
            try:
                prober.ask_round()
                self._current = _repeated(known, prober.observation) or self._settle(prober)
            except UserError as fault:
                server.confirmed = False
                server.fault = fault
                return
            server.down = [url for url in server.urls if url not in prober.urls]
        self._use(self._current, prober.observation, known)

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
            new = Weights(tag=_new_tag() if known else "", observation=seen)
            self._store(new)
            return new

    def _use(self, weights: Weights, seen: Observation, known: Sequence[Weights]) -> None:
        server = self._server
        server.tag = weights.tag
        server.confirmed = weights.observation.confirms(seen)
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

    def _prober(self, known: Sequence[Weights], ledger: Ledger) -> Prober:
        expected = known[0].observation.answers.keys() if known else ()
        prober = Prober(self._role, self._server, ledger, expected)
        prober.read_listings()
        return prober

    def _known(self) -> list[Weights]:
        """The weights that this address has served. The last to be seen comes first."""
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
