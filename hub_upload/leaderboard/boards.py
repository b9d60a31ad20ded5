"""Sort submissions into boards, on each of which every task was run under the same conditions."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from hub_upload.results.checks import Checked
from hub_upload.results.conditions import describe, warnings
from hub_upload.results.scoring import release_of
from lm_eval_tasks import catalog
from lm_eval_tasks.catalog import members_of
from lm_eval_tasks.core.caveats import Caveat

_Conditions = Mapping[str, Mapping[str, str]]


@dataclass
class Board:
    family: str
    """A group, or a task that is in none."""
    conditions: dict[str, Mapping[str, str]] = field(default_factory=dict)
    """By task."""
    entries: list[Checked] = field(default_factory=list)

    @property
    def title(self) -> str:
        benchmark = release_of(self.family).title
        variant = self.family.replace("-", "_").partition("_")[2].replace("_", " ")
        return f"{benchmark}: {variant}" if variant and variant != benchmark.lower() else benchmark

    @property
    def warnings(self) -> list[Caveat]:
        """Copies with the fingerprint of a run on the release need no warning."""
        witnesses = {
            name: max(
                (e.submission.tasks[name] for e in self.entries if name in e.submission.tasks),
                key=lambda task: task.conditions.data.from_release,
            )
            for name in self.conditions
        }
        return warnings(witnesses)

    def differences(self, other: _Conditions) -> list[str]:
        """How `other` differs in the tasks that both have."""
        found = []
        for task in (task for task in self.conditions if task in other):
            ours, theirs = self.conditions[task], other[task]
            for label in (k for k in {**ours, **theirs} if ours.get(k) != theirs.get(k)):
                old, new = (side.get(label, "").split(", ") for side in (ours, theirs))
                options = [pair for pair in new if pair not in old] if label == "Options" else []
                found += list(filter(None, options)) or [label.lower()]
        return list(dict.fromkeys(found))

    def stated(self) -> dict[str, list[str]]:
        """Each condition, with the values that it has among the tasks."""
        values: dict[str, dict[str, None]] = {}
        for task in members_of(self.family):
            for label, value in self.conditions.get(task, {}).items():
                values.setdefault(label, {})[value] = None
        return {label: list(found) for label, found in values.items()}


def arrange(accepted: Sequence[Checked]) -> list[Board]:
    grouped = {task for group in catalog.groups() for task in members_of(group)}
    families = [*catalog.groups(), *(task for task in catalog.tasks() if task not in grouped)]
    # Those without a published data set are last.
    families.sort(key=lambda name: (not release_of(name).hub_id, name))
    return [board for family in families for board in _boards(family, accepted)]


def _boards(family: str, accepted: Iterable[Checked]) -> list[Board]:
    members = members_of(family)
    described = [
        ({n: describe(n, t) for n, t in entry.submission.tasks.items() if n in members}, entry)
        for entry in accepted
    ]
    boards: list[Board] = []
    # Whole groups go first, so that runs of a few versions join them.
    for conditions, entry in sorted(described, key=lambda d: (-len(d[0]), d[1].stem)):
        if not conditions:
            continue
        overlapping = (board for board in boards if board.conditions.keys() & conditions.keys())
        board = next((b for b in overlapping if not b.differences(conditions)), None)
        if board is None:
            boards.append(board := Board(family))
        board.conditions |= conditions
        board.entries.append(entry)
    return sorted(boards, key=lambda board: ("Caveat" in board.stated(), -len(board.entries)))
