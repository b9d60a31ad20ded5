"""A submission's scores as the lines of a table."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from hub_upload.results.checks import Checked
from hub_upload.results.conditions import decoding_caveats, marking, warnings
from hub_upload.results.scoring import release_of
from lm_eval_tasks.catalog import members_of
from lm_eval_tasks.core.caveats import Caveat, as_text
from lm_eval_tasks.metrics import find_metric
from lm_eval_tasks.runs.intervals import Estimate


@dataclass(frozen=True)
class ScoreSummary:
    name: str
    estimates: Mapping[str, Estimate]
    """By the metric's label."""
    unscored: int
    caveats: Sequence[Caveat]
    marking: str

    @property
    def caveat(self) -> str:
        return as_text(self.caveats)


def summarise(checked: Checked) -> list[ScoreSummary]:
    lines = []
    for name, tally in checked.tallies.items():
        tasks = {member: checked.submission.tasks[member] for member in members_of(name)}
        titled = {
            find_metric(tally.benchmark.metrics, m).title: found
            for m, found in tally.estimates().items()
        }
        caveats = [*warnings(tasks), *decoding_caveats(tasks.values())]
        marked = marking(*next(iter(tasks.items())))
        lines.append(ScoreSummary(name, titled, tally.count("unscored"), caveats, marked))
    return lines


def notices(tasks: Iterable[str]) -> list[str]:
    """Whose benchmarks these are, and on what terms."""
    releases = (release_of(task) for task in tasks)
    return list(dict.fromkeys(release.notice for release in releases if release.credit))
