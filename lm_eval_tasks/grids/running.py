"""Run a grid's cells, each through the ordinary evaluator.

The calls are made ahead of it, in the order that loads local models least: all of a perception
model's descriptions, and then all of an inference model's cells.
"""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lm_eval import evaluator
from lm_eval.api.instance import Instance
from lm_eval.defaults import DEFAULT_OTHER_SEED
from lm_eval.loggers import EvaluationTracker

from lm_eval_tasks import catalog, plugin
from lm_eval_tasks.corrections.table import read_corrections
from lm_eval_tasks.corrections.verdicts import require_reply_codes
from lm_eval_tasks.grids.spec import Cell, Grid, cells_of
from lm_eval_tasks.harness.output import check_writable
from lm_eval_tasks.harness.task_files import refuse_hidden_tasks, refuse_unreadable_files
from lm_eval_tasks.scoring.judge.judge import Judge
from mathflow_models.adapter.model import MathFlow
from mathflow_models.cost.budget import Budget, CapReached
from mathflow_models.cost.estimate import Forecast, in_words
from mathflow_models.cost.ledger import DryRunOver, Ledger
from mathflow_models.engines.base import Engine
from mathflow_models.engines.pool import sharing_engines
from mathflow_models.errors import UserError
from mathflow_models.support.distributed import process_count
from mathflow_models.text.terminal import printable


@dataclass
class Outcome:
    cells: list[Cell]
    results: dict[Cell, Path] = field(default_factory=dict)
    failures: dict[Cell, str] = field(default_factory=dict)
    stopped: CapReached | None = None
    ledgers: list[Ledger] = field(default_factory=list)


class _Heard(Exception):
    def __init__(self, requests: Sequence[Instance], check: Callable[[], None]) -> None:
        self.requests, self.check = requests, check


class _Listener(MathFlow):
    """Takes the requests that the evaluator builds, and answers none."""

    def generate_until(self, requests: Sequence[Instance], disable_tqdm: bool = False) -> list[str]:
        raise _Heard(requests, self.before_generating)


def run_grid(grid: Grid, out: Path, *, dry_run: bool = False) -> Outcome:
    if process_count() > 1:
        raise UserError("A grid runs in one process. Start it without torchrun or accelerate.")
    plugin.require()
    if file := catalog.task_options().from_metadata(grid.metadata).corrections:
        require_reply_codes(read_corrections(file), "each cell of a grid has its own")
    with sharing_engines():
        return _Runner(grid, out, dry_run).run()


class _Runner:
    def __init__(self, grid: Grid, out: Path, dry_run: bool) -> None:
        self._grid, self._out, self._outcome = grid, out, Outcome(cells_of(grid))
        budget = None if grid.max_cost is None else Budget(grid.max_cost)
        self._forecast = Forecast() if dry_run else None
        self._models: dict[Cell, MathFlow] = {}
        for cell in self._outcome.cells:
            try:
                with Ledger(budget, self._forecast).active() as ledger:
                    self._models[cell] = MathFlow(run_seed=DEFAULT_OTHER_SEED, **cell.arguments)
            except UserError as error:
                raise UserError(f"{cell.name}: {error}") from error
            self._outcome.ledgers.append(ledger)
        self._heard: dict[bool, _Heard] = {}
        self._checked = False

    def run(self) -> Outcome:
        check_writable(self._out / "report.html")
        for cell in self._outcome.cells:
            self._listen(cell)
        if self._forecast:
            for cell in self._outcome.cells:
                with self._attending(cell), suppress(DryRunOver):
                    self._evaluate(cell)
            print("", *in_words(self._forecast.estimates()), sep="\n", file=sys.stderr)
            return self._outcome
        try:
            self._generate_and_score()
        except CapReached as stop:
            self._outcome.stopped = stop
        return self._outcome

    def _generate_and_score(self) -> None:
        cells = self._outcome.cells
        solvers = {self._solver(cell) for cell in cells}
        # The first column has each row once.
        rows = [c for c in cells if c.inference is cells[0].inference and self._describers(c)]
        # A model that also solves describes last, and solves first.
        describing = sorted(rows, key=self._describing_order(solvers))
        for first in describing:
            row = [cell for cell in cells if cell.perception is first.perception]
            with self._attending(first, "describing", row):
                self._prepare(first, only_describe=True)
        loaded = self._describers(describing[-1])[-1] if describing else None
        waiting = []
        judge = Judge.from_options(catalog.task_options().from_metadata(self._grid.metadata))
        for cell in sorted(cells, key=lambda cell: self._solver(cell) is not loaded):
            if cell not in self._outcome.failures:
                with self._attending(cell, "solving"):
                    self._prepare(cell)
                    waiting.append(cell)
            # A local judge would take turns with the solver in every cell.
            if not (judge and judge.role.engine.holds_memory):
                self._score(waiting)
        self._score(waiting)

    def _describing_order(self, solvers: set[Engine]) -> Callable[[Cell], tuple[bool, list[int]]]:
        """Rows that share a local model stand together."""
        places: dict[Engine, int] = {}

        def key(cell: Cell) -> tuple[bool, list[int]]:
            local = [engine for engine in self._describers(cell) if engine.holds_memory]
            return bool(solvers & set(local)), [places.setdefault(e, len(places)) for e in local]

        return key

    def _score(self, cells: list[Cell]) -> None:
        while cells:
            with self._attending(cell := cells.pop(0), "scoring"):
                self._outcome.results[cell] = self._evaluate(cell)

    def _solver(self, cell: Cell) -> Engine:
        return self._models[cell].pipeline.inference.engine

    def _describers(self, cell: Cell) -> list[Engine]:
        return [role.engine for role in self._models[cell].pipeline.roles[:-1]]

    @contextmanager
    def _attending(
        self, cell: Cell, doing: str = "counting", lost: Sequence[Cell] = ()
    ) -> Iterator[None]:
        """A fault here costs the cell, or those that are `lost`, and no other."""
        print(
            printable(f"\n== {cell.perception.name if lost else cell.name}: {doing}"),
            file=sys.stderr,
        )
        try:
            with self._models[cell].ledger.active():
                yield
        except (CapReached, _JudgeFault):
            raise
        except Exception as error:  # A library may raise anything for one model.
            said = (
                str(error) if isinstance(error, UserError) else f"{type(error).__name__}: {error}"
            )
            print(printable(f"Failed, and the grid goes on: {said}"), file=sys.stderr)
            self._outcome.failures |= dict.fromkeys(lost or [cell], said)

    def _listen(self, cell: Cell) -> None:
        """Faults of the tasks and their data show here, before any call."""
        if cell.perception.plot_tool not in self._heard:
            try:
                with self._models[cell].ledger.active():
                    self._simple_evaluate(cell, model=_Listener(**cell.arguments))
            except _Heard as heard:
                self._heard[cell.perception.plot_tool] = heard.with_traceback(None)

    def _prepare(self, cell: Cell, *, only_describe: bool = False) -> None:
        model, heard = self._models[cell], self._heard[cell.perception.plot_tool]

        def check_once() -> None:
            if not self._checked:
                try:
                    heard.check()
                except CapReached:
                    raise
                except UserError as error:
                    raise _JudgeFault(error) from error
            self._checked = True

        model.before_generating = check_once
        model.prepare(heard.requests, only_describe=only_describe)

    def _evaluate(self, cell: Cell) -> Path:
        tracker = EvaluationTracker(output_path=str(self._out / cell.folder / "results.json"))
        results = self._simple_evaluate(
            cell, model="mathflow", model_args=dict(cell.arguments), evaluation_tracker=tracker
        )
        names = {"perception": cell.perception.name, "inference": cell.inference.name}
        # The evaluator found all cached, since the calls were made ahead of it.
        ours, bill = results["config"]["mathflow"], self._models[cell].ledger.bill
        ours["grid"], made = names, {role: bill.spent[role].calls for role in ours["calls"]}
        ours["calls"] = {
            role: {"cached": sum(ours["calls"][role].values()) - new, "new": new}
            for role, new in made.items()
        }
        samples = results.pop("samples")
        tracker.save_results_aggregated(results, samples)
        for task, rows in samples.items():
            tracker.save_results_samples(task, rows)
        return self._out / cell.folder / f"results_{tracker.date_id}.json"

    def _simple_evaluate(self, cell: Cell, **arguments: Any) -> Any:
        grid = self._grid
        metadata = grid.metadata | ({"plot_tool": True} if cell.perception.plot_tool else {})
        manager = catalog.task_manager(metadata, grid.include_path)
        if missing := [pattern for pattern in grid.tasks if not manager.match_tasks([pattern])]:
            refuse_unreadable_files(f"Tasks not found: {missing[0]}", [], grid.include_path)
            raise UserError(f"The grid's task {missing[0]} does not exist. Try `mathflow tasks`.")
        refuse_hidden_tasks(grid.tasks, grid.include_path, manager)
        return evaluator.simple_evaluate(
            tasks=manager.match_tasks(grid.tasks),
            task_manager=manager,
            limit=grid.limit,
            gen_kwargs=grid.gen_kwargs and dict(grid.gen_kwargs),
            torch_random_seed=None,
            **arguments,
        )


class _JudgeFault(UserError):
    """It would cost every cell, so it ends the grid."""
