"""The `RunContext`: what the models and the judge of one run have in common."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, NoReturn, Self

from mathflow_models.cost import Budget, Forecast, Ledger, in_words
from mathflow_models.engines import EnginePool, OwnServer
from mathflow_models.support.distributed import Ranks


class DryRunOver(SystemExit):
    """Ends a dry run once all has been counted. Uncaught, it exits with the status 0."""


@dataclass
class RunContext:
    """A run's money, engines and processes. Whatever plans or makes calls is given one."""

    ledger: Ledger
    engines: EnginePool = field(default_factory=EnginePool)
    ranks: Ranks = field(default_factory=lambda: Ranks(join=False))
    shows_progress: bool = True
    """Whether counts and bars are printed. Warnings are logged either way."""
    is_grid_cell: bool = False
    """Whether it is one of a command's several runs, which share a cap and a dry run's estimate."""
    weights_checks: dict[OwnServer, Any] | None = field(default_factory=dict)
    """The own servers whose weights this command has identified.

    None while no command is under way, as for a model that a script keeps between evaluations.
    """
    preflight: Callable[[], None] | None = field(default=None, init=False)
    """What must pass before a model makes a call that is not cached. `evaluation` sets it."""
    rehearses: bool = field(default=False, init=False)
    """Whether a dry run goes on with stand-ins for the replies. `evaluation` sets it."""

    @classmethod
    def of(
        cls,
        *,
        max_cost: float | None,
        dry_run: bool = False,
        ranks: Ranks | None = None,
        **fields: Any,
    ) -> Self:
        """A context with a ledger of its own. `max_cost` has no default, lest a cap be lost."""
        ranks = ranks or Ranks(join=False)
        budget = None
        if max_cost is not None:
            all_gather = ranks.share if ranks.size > 1 else None
            budget = Budget(max_cost, ranks.rank, ranks.size, all_gather)
        return cls(Ledger(budget, Forecast() if dry_run else None), ranks=ranks, **fields)

    @property
    def is_dry_run(self) -> bool:
        return self.ledger.forecast is not None

    @contextmanager
    def evaluation(
        self, preflight: Callable[[], None] | None = None, *, rehearses: bool = False
    ) -> Iterator[None]:
        """Hold what the tasks of one evaluation need of the model, until the block ends.

        Args:
            preflight: Raises UserError if the replies could not be scored, so that none is bought.
            rehearses: Whether the tasks end a dry run themselves, after counting a judge's calls.
        """
        before = (self.preflight, self.rehearses, self.weights_checks)
        self.preflight = preflight
        self.rehearses = rehearses
        if self.weights_checks is None:
            self.weights_checks = {}
        try:
            yield
        finally:
            self.preflight, self.rehearses, self.weights_checks = before

    def end_dry_run(self) -> NoReturn:
        """Print the estimate, which a grid does once for all its cells, and raise DryRunOver."""
        if self.ledger.forecast and not self.is_grid_cell:
            of_each_rank = self.ranks.share(self.ledger.forecast.estimates())
            if self.ranks.rank == 0:
                print(*in_words(chain.from_iterable(of_each_rank)), sep="\n", file=sys.stderr)
        raise DryRunOver(0)
