"""A board as ranked tables: one for each metric of a group, or one for all of a lone task's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from hub_upload.leaderboard.boards import Board
from hub_upload.results.checks import Checked
from hub_upload.results.conditions import decoding_caveats, in_pairs
from hub_upload.results.models import in_words
from hub_upload.results.scoring import Tally, benchmark_of
from hub_upload.results.submission import Submission
from lm_eval_tasks import catalog
from lm_eval_tasks.catalog import members_of
from lm_eval_tasks.core.caveats import Caveat
from lm_eval_tasks.metrics import TRUST, find_metric, headline_metrics
from lm_eval_tasks.runs.intervals import Estimate

FLAGS = tuple(metric.name for metric in TRUST)


@dataclass(frozen=True)
class Column:
    title: str
    scope: str
    metric: str

    @property
    def sign(self) -> int:
        """What a score is multiplied by, for the higher to be the better."""
        return (
            -1
            if find_metric(benchmark_of(self.scope).metrics, self.metric).higher_is_better is False
            else 1
        )


@dataclass(frozen=True)
class Row:
    rank: int | None
    """By the first column; None for an entry that lacks it."""
    submission: Submission
    tallies: Mapping[str, Tally]
    system: str
    details: Sequence[str]
    cells: Sequence[Estimate | None]
    responses: int
    flags: Mapping[str, int]
    caveats: Sequence[Caveat] = ()
    """Those of this entry alone."""


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[Column]
    rows: Sequence[Row]


def tables_of(board: Board) -> list[Table]:
    members = members_of(board.family)
    scopes = list(dict.fromkeys([board.family, *members]))
    found = [
        {scope: entry.tallies[scope].estimates() for scope in scopes if scope in entry.tallies}
        for entry in board.entries
    ]

    def filled(columns: Sequence[Column]) -> list[Column]:
        return [c for c in columns if any(c.metric in one.get(c.scope, ()) for one in found)]

    present = (name for one in found for estimates in one.values() for name in estimates)
    ranked = {
        m.name: m.title for m in headline_metrics(benchmark_of(board.family).metrics, present)
    }
    if len(members) == 1:
        views = {"Scores": [Column(label, board.family, m) for m, label in ranked.items()]}
    else:
        views = {
            label: [Column(_heading(scope), scope, metric) for scope in scopes]
            for metric, label in ranked.items()
        }
    return [
        Table(title, columns, _rows(board, columns, found))
        for title, wanted in views.items()
        if (columns := filled(wanted))
    ]


def sort_value(estimate: Estimate) -> float:
    """Equal scores must tie, in whatever order they were added up."""
    return round(estimate.value, 9)


def _rows(
    board: Board, columns: Sequence[Column], found: Sequence[Mapping[str, Mapping[str, Estimate]]]
) -> list[Row]:
    cells = [[one.get(c.scope, {}).get(c.metric) for c in columns] for one in found]
    sign = columns[0].sign
    leading = [sign * sort_value(first) for first, *_ in cells if first]
    rows = []
    for entry, own in zip(board.entries, cells, strict=True):
        tasks = [task for task in members_of(board.family) if task in entry.tallies]
        tally = Tally([entry.tallies[task].columns[0] for task in tasks])
        said = decoding_caveats(entry.submission.tasks[task] for task in tasks)
        rows.append(
            Row(
                1 + sum(value > sign * sort_value(own[0]) for value in leading) if own[0] else None,
                entry.submission,
                entry.tallies,
                in_words(entry.submission.system) + "".join(f" ({text})" for text in said),
                _details(entry, tasks),
                own,
                tally.responses,
                {flag: tally.count(flag) for flag in FLAGS},
                said,
            )
        )
    return sorted(rows, key=lambda row: (row.rank is None, row.rank, row.submission.name))


def _details(entry: Checked, tasks: Sequence[str]) -> list[str]:
    submission = entry.submission
    lines = []
    for role, model in submission.system.roles.items():
        identity = {"weights": model.weights, "revision": model.revision}
        known = {name: value[:12] for name, value in identity.items() if value}
        settings = in_pairs(known | model.settings)
        lines.append(f"{role}: {model.engine}:{model.name}{f' ({settings})' * bool(settings)}")
    decodings = dict.fromkeys(in_pairs(submission.tasks[task].decoding) for task in tasks)
    lines += [f"decoding, unless a role sets its own: {text}" for text in decodings if text]
    return [*lines, f"run on {submission.date} with release {submission.release}"]


def _heading(scope: str) -> str:
    if scope not in catalog.tasks():
        return "All"
    words = catalog.tasks()[scope].variant.split("_")[-2:]
    return " ".join(word.upper() if word in ("en", "fa") else word.title() for word in words)
