"""A table as a paper prints it: no intervals, the best in bold, and caveats as marks."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from string import ascii_lowercase
from typing import NamedTuple

from lm_eval_tasks.catalog import declared
from lm_eval_tasks.metrics import find_metric
from lm_eval_tasks.report.caveats import UNLIKE, fault_notes, in_full
from lm_eval_tasks.report.comparability import is_unlike
from lm_eval_tasks.report.document import Column, Quoted, Row, Table, figure, shared_caveats
from lm_eval_tasks.runs.intervals import Difference, Estimate
from lm_eval_tasks.runs.scored import ScoredRun

CLEAR = "*"


class Entry(NamedTuple):
    text: str
    bold: bool = False
    mark: str = ""


class Line(NamedTuple):
    names: Sequence[Entry]
    figures: Sequence[Entry]
    row: Row


@dataclass(frozen=True)
class Sheet:
    table: Table
    caption: str
    names: Sequence[str]
    """The headings of the columns that name a row."""
    lines: Sequence[Line]
    notes: Sequence[Entry]
    is_grouped: bool
    """Whether a first name, which is given once, stands for several lines."""


def sheet_of(table: Table, runs: Sequence[ScoredRun]) -> Sheet:
    below = {id(row.scores_row): row for row in table.shown}
    paired = (
        each for row in table.shown if not row.scores_row for each in (row, below.get(id(row)))
    )
    rows = list(_with_warnings(filter(None, paired), runs))
    best, common = set(_best(rows)), shared_caveats(rows)
    own = dict.fromkeys(c for row in rows for c in row.caveats if c not in common)
    marks = {c: ascii_lowercase[n % 26] * (n // 26 + 1) for n, c in enumerate(own)}
    scored = [row.run for row in rows if not row.baseline]
    is_grouped = bool(table.labels) and len(set(scored)) < len(scored)
    lines, previous = [], None
    for number, row in enumerate(rows):
        starts = not row.baseline and row.run != previous
        previous = previous if row.baseline else row.run
        texts = [row.run if starts else "", *row.labels]
        above = rows[number - 1].caveats if row.baseline else ()
        if row.baseline:
            texts = [*[""] * len(row.labels), "Δ"]
        mark = ",".join(marks[c] for c in row.caveats if c in marks and c not in above)
        names = [*map(Entry, texts[:-1]), Entry(texts[-1] or row.run, mark=mark)]
        figures = [_entry(row, column, (number, column) in best) for column in table.columns]
        lines.append(Line(names, figures, row))
    caption = f"{table.title}."
    if any(isinstance(cell, Estimate | Quoted) for row in rows for cell in row.cells.values()):
        caption += " Scores are percentages" + (", with the best in bold." if best else ".")
    notes = [Entry(in_full(caveat)) for caveat in common]
    notes += [Entry(in_full(caveat), mark=mark) for caveat, mark in marks.items()]
    if baseline := next((row.baseline for row in rows if row.baseline), None):
        notes.append(Entry(f"Δ is the difference from {baseline} in points, on the same problems."))
    if any(entry.mark == CLEAR for line in lines for entry in line.figures):
        notes.append(Entry("Significant at 5% in a paired test, unadjusted.", mark=CLEAR))
    notes += [Entry(table.note.strip())] * bool(table.note)
    of_models = any(row.run.startswith((run.name, run.model)) for row in rows for run in runs)
    first = "Model" if of_models and "Model" not in table.labels else ""
    return Sheet(table, caption, [first, *table.labels], lines, notes, is_grouped)


def _entry(row: Row, column: Column, bold: bool) -> Entry:
    cell = row.cells.get(column)
    return Entry(figure(cell), bold, CLEAR * (isinstance(cell, Difference) and cell.clear))


def _with_warnings(rows: Iterable[Row], runs: Sequence[ScoredRun]) -> Iterator[Row]:
    """What a report says at its top, and a table on its own would leave behind."""
    owners = {id(task.provenance): run for run in runs for task in run.tasks.values()}
    first: dict[str, ScoredRun] = {}
    for row in rows:
        scopes = [c.scope for c in row.cells.values() if isinstance(c, Estimate) and c.scope]
        tasks = {task: owners[id(task.provenance)] for scope in scopes for task in scope.tasks}
        found = [
            first.setdefault(task.name, run) is not run and is_unlike(first[task.name], run, [task])
            for task, run in sorted(tasks.items(), key=lambda pair: runs.index(pair[1]))
        ]
        said = fault_notes({task for scope in scopes for task in scope.tasks if not scope.part})
        yield replace(row, caveats=[*dict.fromkeys([*row.caveats, *said, *[UNLIKE] * any(found)])])


def _best(rows: Sequence[Row]) -> Iterator[tuple[int, Column]]:
    """Among the same metric on the same kind of problem. Figures that print alike tie."""
    cells = [
        (number, column, cell)
        for number, row in enumerate(rows)
        for column, cell in row.cells.items()
        if not row.baseline
    ]
    # Published scores follow another protocol, and a table of changes ranks nothing.
    if any(isinstance(cell, Quoted | Difference) for _, _, cell in cells):
        return
    rivals: dict[tuple[Column, str, str, str], dict[int, float]] = defaultdict(dict)
    for number, column, cell in cells:
        if isinstance(cell, Estimate) and (scope := cell.scope) and cell.metric:
            higher = find_metric(declared(scope.benchmark).metrics, cell.metric).higher_is_better
            if higher is not None:
                key = column, scope.name, scope.part, cell.metric
                rivals[key][number] = float(figure(cell).replace("−", "-")) * (1 if higher else -1)
    for (column, *_), values in rivals.items():
        top = max(values.values())
        values = values if any(values.values()) else {}
        yield from ((n, column) for n, value in values.items() if value == top and len(values) > 1)
