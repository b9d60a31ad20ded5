"""Where a page says each caveat: once at its top if it holds for all, and else at its rows."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from lm_eval_tasks.core.caveats import Caveat, explained
from lm_eval_tasks.report.caveats import caveats_of
from lm_eval_tasks.report.document import Chart, Document, Table, shared_caveats
from lm_eval_tasks.runs.files import images_of
from lm_eval_tasks.runs.scored import ScoredRun
from mathflow_models.errors import counted

_Notice = tuple[str, str]
"""A topic, and the rest of its sentence if there is one."""


class Notices(NamedTuple):
    """What stands at the top of a page."""

    common: Sequence[Caveat]
    """The caveats that are said there, and nowhere below."""
    of_all: Sequence[_Notice]
    """Those in words."""
    others: Sequence[_Notice]


def common_to(runs: Sequence[ScoredRun]) -> list[Caveat]:
    """The caveats of every score of these runs. A count of replies stays by its score."""
    first, *others = (caveats_of([scope]) for run in runs for scope in run.scopes.values())
    return [c for c in first if c.count is None and all(c in other for other in others)]


def notices_of(document: Document, runs: Sequence[ScoredRun]) -> Notices:
    """The notices of a page. A table that is written alone keeps its own caveats."""
    is_alone = len(document.tables) == 1 and not document.charts
    common = [] if is_alone else common_to(runs)
    said = explained(common)
    of_all = []
    for caveat in common:
        label, _, detail = str(caveat).partition(": ")
        meaning = "".join(explained([caveat])).partition(": ")[2]
        rest = f"{detail}; {meaning}" if detail and meaning else detail or meaning
        of_all.append((label[0].upper() + label[1:], rest))
    warnings = [warning for warning in document.warnings if warning not in said]
    if not is_alone:
        warnings += (note for run in runs if run.is_imported for note in _what_an_import_lacks(run))
    others = [(topic, rest) for topic, _, rest in (text.partition(": ") for text in warnings)]
    return Notices(common, of_all, others)


def without(chart: Chart, common: Sequence[Caveat]) -> Chart:
    """A chart with only the caveats that the top of its page does not say."""
    own = [s._replace(caveats=[c for c in s.caveats if c not in common]) for s in chart.series]
    return replace(chart, series=own)


def said_by_title(table: Table) -> list[Caveat]:
    """The caveats that all runs in a table share, which its title says for them."""
    if len({row.run for row in table.shown}) < 2:
        return []
    return [c for c in shared_caveats(table.shown) if c.count is None]


def _what_an_import_lacks(run: ScoredRun) -> Iterator[str]:
    records = [problem.record for task in run.tasks.values() for problem in task.problems]
    if not any(attempt.their_mark for record in records for attempt in record.attempts):
        yield f"No audit: the file that {run.name} was imported from has no marks of its own."
    remedy = "`mathflow import` adds them if --data names the data set with its pictures."
    if lacking := sum(record.lacks_images for record in records):
        yield (
            f"Pictures missing: those of {counted(lacking, 'problem')} of {run.name} were not "
            f"found when it was imported. {remedy}"
        )
    elif not any(map(images_of, records)):
        yield f"No pictures: {run.name} was imported without any. {remedy}"
