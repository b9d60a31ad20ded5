"""A submission's scores as the lines of a table."""

from collections.abc import Mapping
from dataclasses import dataclass

from hub_upload.results.checks import Checked, caveat
from hub_upload.results.conditions import describe
from hub_upload.results.scoring import RANKED, members_of
from lm_eval_tasks.runs.intervals import Estimate


@dataclass(frozen=True)
class Line:
    name: str
    estimates: Mapping[str, Estimate]
    """By the metric's label."""
    unscored: int
    caveat: str
    marking: str


def summarise(checked: Checked) -> list[Line]:
    lines = []
    for name, tally in checked.tallies.items():
        tasks = {member: checked.submission.tasks[member] for member in members_of(name)}
        caveats = [caveat(member, task.conditions.data) for member, task in tasks.items()]
        caveats += ["self-drawn plots" for t in tasks.values() if t.conditions.plots == "drawn"]
        described = describe(*next(iter(tasks.items())))
        lines.append(
            Line(
                name,
                {RANKED[metric]: estimate for metric, estimate in tally.estimates().items()},
                tally.count("unscored"),
                "; ".join(dict.fromkeys(filter(None, caveats))),
                "; ".join(f"{k}: {described[k]}" for k in ("Judge", "Options") if k in described),
            )
        )
    return lines
