"""What a report says, in no particular format. All of its text is untrusted."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Literal, NamedTuple, TypeVar

from lm_eval_tasks.runs.escaping import one_line
from lm_eval_tasks.runs.intervals import Difference, Estimate
from mathflow_models.engines.prices import dollars

SIGNATURE = "Written by lm-eval-mathflow, which replaces this file when asked to write it again."


@dataclass(frozen=True)
class Quoted:
    """A score that somebody else published, without an interval."""

    value: float


@dataclass(frozen=True)
class Dollars:
    value: float | None
    """None if it is unknown."""


Column = tuple[str, str]
"""A heading that neighbours may share, or nothing, and the column's own."""
Cell = str | int | float | Estimate | Quoted | Dollars | None
"""An int is a count, and a float is a p-value."""


@dataclass(frozen=True)
class Row:
    run: str
    labels: Sequence[str]
    cells: Mapping[Column, Cell]
    caveats: Sequence[str]
    """What must stand beside these figures wherever they appear."""
    problem: tuple[str, str, str] | None = None
    """The run, task and id of the one problem that this row is about."""
    baseline: str = ""
    """The run that its cells are differences from, if it stands below a row of scores."""
    scores_row: "Row | None" = None
    """That row of scores."""

    @property
    def empty(self) -> bool:
        return all(cell is None for cell in self.cells.values())


@dataclass
class Table:
    key: str
    title: str
    labels: Sequence[str]
    rows: Sequence[Row]
    note: str = ""
    max_rows: int | None = None
    """How many rows to show in formats that people read. CSV has them all."""
    wide: bool = False
    """Whether a page gives it the full width, and narrow cells."""
    columns: list[Column] = field(init=False)

    def __post_init__(self) -> None:
        self.rows = [row for row in self.rows if not row.empty]
        filled = {name for row in self.rows for name, v in row.cells.items() if v is not None}
        names = [n for n in dict.fromkeys(n for row in self.rows for n in row.cells) if n in filled]
        headings = [heading for heading, _ in names]
        self.columns = sorted(names, key=lambda name: headings.index(name[0]))
        if len(self.shown) < len(self.rows):
            self.note += f" These are the first {self.max_rows} of {len(self.rows):,}; CSV has all."

    @property
    def shown(self) -> Sequence[Row]:
        return self.rows[: self.max_rows]

    @property
    def headings(self) -> list[tuple[str, int]]:
        """Each shared heading with its number of columns; nothing if there are none."""
        spans = [(name, len(list(run))) for name, run in groupby(c[0] for c in self.columns)]
        return spans if any(name for name, _ in spans) else []

    def is_text(self, column: Column) -> bool:
        return any(isinstance(row.cells.get(column), str) for row in self.shown)


@dataclass(frozen=True)
class Finding:
    run: str
    topic: str
    sentence: str
    difference: Difference
    caveats: Sequence[str]


class Series(NamedTuple):
    name: str
    points: Mapping[str, Estimate | None]
    """By their place in the chart."""
    caveats: Sequence[str]
    cost: float = 0
    """In dollars, for a chart of that kind."""


@dataclass
class Chart:
    """A figure. `dots` lists places downwards, and `lines` and `matrix` list them across."""

    key: str
    title: str
    kind: Literal["dots", "lines", "matrix", "cost"]
    measure: str
    series: Sequence[Series]
    note: str = ""
    across: str = ""
    """What the horizontal axis shows, if not the measure."""

    def __post_init__(self) -> None:
        self.series = [series for series in self.series if any(series.points.values())]

    @property
    def places(self) -> list[str]:
        found = (place for series in self.series for place, at in series.points.items() if at)
        return list(dict.fromkeys(found))

    @property
    def estimates(self) -> list[Estimate]:
        return [point for series in self.series for point in series.points.values() if point]


class Highlight(NamedTuple):
    """One of the few things that a report opens with."""

    sentence: str
    caveats: Sequence[str]
    section: str
    """The key of the section that has the evidence."""


@dataclass
class Section:
    key: str
    title: str
    tables: Sequence[Table]
    findings: Sequence[Finding] = ()
    charts: Sequence[Chart] = ()

    def __post_init__(self) -> None:
        self.tables = [table for table in self.tables if table.rows]
        self.charts = [chart for chart in self.charts if len(chart.estimates) > 1]


@dataclass
class Document:
    title: str
    subject: str
    warnings: Sequence[str]
    sections: Sequence[Section]
    summary: Sequence[Highlight] = ()

    def __post_init__(self) -> None:
        self.sections = [s for s in self.sections if s.tables or s.charts or s.findings]

    @property
    def tables(self) -> list[Table]:
        return [table for section in self.sections for table in section.tables]

    @property
    def charts(self) -> list[Chart]:
        return [chart for section in self.sections for chart in section.charts]

    def reading(self, *, intervals_of_scores: bool = True) -> str:
        """How to read its figures. A writer may print intervals only for differences."""
        cells = [
            cell for table in self.tables for row in table.shown for cell in row.cells.values()
        ]
        has_differences = any(section.findings for section in self.sections) or any(
            isinstance(cell, Difference) for cell in cells
        )
        has_scores = any(isinstance(c, Estimate) and not isinstance(c, Difference) for c in cells)
        said = []
        if has_scores:
            said.append("Scores are percentages.")
        if has_differences:
            said.append("Differences are percentage points.")
        if has_differences or (has_scores and intervals_of_scores):
            said.append("Brackets hold 95% intervals, clustered by problem.")
        if said:
            said.append("Unscored and undecided replies earn 0 and stay in the denominator.")
        return " ".join(said)


_Said = TypeVar("_Said", Row, Finding)


def by_run(entries: Iterable[_Said]) -> Iterator[tuple[str, list[str], list[_Said]]]:
    """Each run, the caveats that all of its entries have, and those entries."""
    for run, grouped in groupby(entries, key=lambda entry: entry.run):
        own = list(grouped)
        yield run, shared_caveats(own), own


def shared_caveats(entries: Sequence[Row | Finding | Series]) -> list[str]:
    return [c for c in entries[0].caveats if all(c in entry.caveats for entry in entries)]


def column_name(column: Column) -> str:
    return ": ".join(filter(None, column))


def points(fraction: float, *, signed: bool = False) -> str:
    sign = "+" if signed and round(100 * fraction, 1) else ""
    return f"{100 * fraction:{sign}z.1f}".replace("-", "−")


def figure(cell: Cell) -> str:
    """A cell's text, without its interval."""
    match cell:
        case None:
            return "–"
        case Estimate() | Quoted():
            return points(cell.value, signed=isinstance(cell, Difference))
        case Dollars():
            return dollars(cell.value)
        case int():
            return f"{cell:,}"
        case float():
            return "<0.001" if cell < 0.001 else f"{cell:.3f}"
    return one_line(cell)


def interval(cell: Cell) -> str:
    return f"[{points(cell.low)}, {points(cell.high)}]" if isinstance(cell, Estimate) else ""
