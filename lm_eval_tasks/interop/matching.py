"""Join another tool's responses to their problems, which the file or `--data` holds."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from string import ascii_uppercase
from typing import Any

from lm_eval_tasks import catalog
from lm_eval_tasks.benchmark import Posed
from lm_eval_tasks.core.records import Item, Record
from lm_eval_tasks.dataset import DataSet, Note, Notes, Question, refuse, refuse_import
from lm_eval_tasks.harness.loading import load_identified
from lm_eval_tasks.interop.formats import ExternalFile, Imported
from lm_eval_tasks.interop.result_files import EvalTool
from lm_eval_tasks.sources.pictures import Pictures
from lm_eval_tasks.sources.rows import Row, RowError
from mathflow_models.errors import UserError

NO_IMAGE = Note("whose image was not found")
ODD = Note("left out, as the release's own record is faulty", leaves_out=True)


class _NotInData(RowError):
    """The data has no usable problem of a row's id."""


class Matcher:
    """Turns a file's rows into the records of one task."""

    def __init__(self, file: ExternalFile, tool: EvalTool, task: str) -> None:
        self.file, self.tool, self.task = file, tool, task
        known, self.source = catalog.tasks()[task], file.flags.get("data")
        self._release = catalog.release(known.benchmark.name)
        options = self._release.naming(self.source) if self.source else {}
        self.benchmark = known.benchmark(known.variant, known.benchmark.options_class(**options))

    @cached_property
    def data(self) -> DataSet[Any]:
        if not self.source:
            hub_id = self._release.hub_id
            remedy = f"--data {hub_id}, or name a copy" if hub_id else "--data with the problems"
            raise UserError(
                f"{self.file.path} is {self._release.title} results by {self.tool.name}, but lacks "
                f"what grading needs to know of the problems. Add {remedy}."
            )
        data = load_identified(self.benchmark).excused()
        refuse(data.source, data.faults)
        return data

    @cached_property
    def by_id(self) -> dict[str, Any]:
        return {problem.id: problem for problem in self.data.problems}

    def named(self, name: str) -> Any:
        if name not in self.by_id:
            raise _NotInData(f"{self.source} has no problem {name} in {self.task}")
        return self.by_id[name]

    def check_gold(self, problem: Any, said: str) -> None:
        if not self._has_gold(problem, said):
            raise RowError(f"its answer {said!r} is not that of {self.source}")

    def imported(
        self, read: Callable[[Row, Notes], Any] | None, rows: Sequence[Row] | None = None
    ) -> Imported:
        """`read` gives a row's problem. Without it, the data's order does."""
        rows = self.file.rows if rows is None else rows
        found = DataSet[Record](str(self.file.path), Pictures([], []))
        order = [] if read else self._order(rows)

        def record(row: Row) -> Record | None:
            try:
                problem = read(row, found.notes) if read else order[_position(row)]
                problem = self._from_data(problem) if self.source else problem
            except _NotInData:
                if len(found.notes.get(ODD, ())) >= len(self.data.odd):
                    raise
                found.notes[ODD].append(row.where)
                return None
            item, attempts = self._item(problem, found), [self.tool.attempt(row)]
            lacking = problem.id in found.notes.get(NO_IMAGE, [])[-1:]
            return Record(id=problem.id, item=item, attempts=attempts, lacks_images=lacking)

        found.read(rows, record)
        refuse_import(found)
        return Imported(self.task, found.problems, notes=dict(found.notes))

    def _from_data(self, theirs: Any) -> Any:
        """The data's copy of a problem, with its options in the order that the model saw."""
        ours = self.named(theirs.id)
        self.check_gold(ours, self.benchmark.view(theirs).gold)
        if isinstance(ours, Question) and sorted(theirs.choices) == sorted(ours.choices):
            return replace(ours, choices=theirs.choices, gold_indices=theirs.gold_indices)
        return ours

    def _item(self, problem: Any, found: DataSet[Record]) -> Item:
        if self.source:
            try:
                posed = self.benchmark.pose(problem, self.data)
            except RowError:
                if not isinstance(problem, Question):
                    raise
                found.notes[NO_IMAGE].append(problem.id)
            else:
                self._refuse_plots(posed)
                return posed.item
        return self.benchmark.pose(replace(problem, image=None), found).item

    def _refuse_plots(self, posed: Posed) -> None:
        """Plots that a model drew, or that we would draw for it, are not in the data."""
        if any(ask.prompt.tool for ask in posed.asks) or self.benchmark.caveat([posed.item]):
            raise UserError(
                f"The scores of {self.task} depend on the plots that the model saw, which "
                f"{self.file.path} does not record. Import the file that the benchmark's own "
                "scripts write."
            )

    def _order(self, rows: Sequence[Row]) -> Sequence[Any]:
        """Copies of a data set differ in whether a bundle's problems stand together."""
        bundled, misfits = replace(self.data), []
        bundled.keep_whole(self.benchmark.bundle)
        for order in (self.data.problems, bundled.problems):
            if not (misfit := next(iter(self._misfits(rows, order)), None)):
                return order
            misfits.append(misfit)
        raise UserError(
            f"{misfits[0].where}: its question and answer are not those at its doc_id in "
            f"{self.source}. Give --data the very data that {self.tool.name} ran, in its order."
        )

    def _misfits(self, rows: Sequence[Row], order: Sequence[Any]) -> Iterable[Row]:
        for row in rows:
            problem = order[place] if (place := _position(row)) < len(order) else None
            asked = _letters(row.text("input", "question"))
            fits = problem and _letters(problem.question)[:60] in asked
            if not (fits and self._has_gold(problem, row.literal("answer"))):
                yield row

    def _has_gold(self, problem: Any, said: str) -> bool:
        view = self.benchmark.view(problem)
        options = ((ascii_uppercase[n], view.choices[n]) for n in view.gold_indices or ())
        return any(_same(said, gold) for gold in (view.gold, *(x for xs in options for x in xs)))


def unnamed(row: Row) -> str:
    """An id for a problem that is known only by its place, which pairs with no real one."""
    return f"doc-{_position(row)}"


def _position(row: Row) -> int:
    if not (place := row.text("doc_id")).isdecimal():
        raise RowError(f"{row.where}: doc_id should be a position, not {place!r}")
    return int(place)


def _letters(text: str) -> str:
    return re.sub(r"<image ?\d*>|\W", "", text)


def _same(one: str, other: str) -> bool:
    """A spreadsheet turns 54.0 into 54."""
    try:
        return one == other or float(one) == float(other)
    except ValueError:
        return False
