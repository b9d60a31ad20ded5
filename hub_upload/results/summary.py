"""Sum up a submission for the terminal and for cards."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from hub_upload.results.checks import CheckedSubmission
from hub_upload.results.conditions import decoding_caveats, marking, warnings
from hub_upload.results.scoring import release_of
from lm_eval_tasks.catalog import members_of
from lm_eval_tasks.core.caveats import Caveat, CaveatKind, as_text
from lm_eval_tasks.metrics import find_metric
from lm_eval_tasks.runs.intervals import Estimate


@dataclass(frozen=True)
class ScoreSummary:
    """The headline scores of one task or group, with what must stand beside them."""

    name: str
    estimates: Mapping[str, Estimate]
    """By the metric's title."""
    unscored: int
    caveats: Sequence[Caveat]
    marking: str
    """Its protocol, judge and options."""

    @property
    def caveat(self) -> str:
        return as_text(self.caveats)


def summarise(checked: CheckedSubmission) -> list[ScoreSummary]:
    """A summary of each complete group, and then of each task."""
    summaries = []
    for name, tally in checked.tallies.items():
        members = members_of(name)
        tasks = {member: checked.submission.tasks[member] for member in members}
        count = tally.count("undescribed")
        undescribed = [Caveat(CaveatKind.UNDESCRIBED, count=count)] if count else []
        summary = ScoreSummary(
            name=name,
            estimates={
                find_metric(tally.benchmark.metrics, metric).title: estimate
                for metric, estimate in tally.estimates().items()
            },
            unscored=tally.count("unscored"),
            caveats=[*warnings(tasks), *decoding_caveats(tasks.values()), *undescribed],
            marking=marking(members[0], tasks[members[0]]),
        )
        summaries.append(summary)
    return summaries


def notices(tasks: Iterable[str]) -> list[str]:
    """Whose benchmarks these are, and on what terms."""
    releases = (release_of(task) for task in tasks)
    return list(dict.fromkeys(release.notice for release in releases if release.credit))
