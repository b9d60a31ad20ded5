"""How the verdicts of a run changed when it was scored again."""

from collections import Counter
from collections.abc import Iterator

from lm_eval_tasks.runs.files import Run


def describe_changes(before: Run, after: Run) -> str:
    """How many verdicts changed, and from what to what. Hinted responses count too."""
    pairs = [pair for pair in zip(_statuses(before), _statuses(after), strict=True) if pair[0]]
    if not pairs:
        return "The run had no verdicts before."
    changes = Counter((old, new) for old, new in pairs if old != new)
    gained = sum(count for (_, new), count in changes.items() if new == "correct")
    lost = sum(count for (old, _), count in changes.items() if old == "correct")
    total = f"{changes.total()} of {len(pairs)} verdicts changed"
    if not changes:
        return f"{total}."
    lines = (f"  {old} -> {new}: {count}" for (old, new), count in changes.most_common())
    return "\n".join(
        [f"{total}: {gained} became correct and {lost} stopped being correct.", *lines]
    )


def _statuses(run: Run) -> Iterator[str | None]:
    for task in sorted(run.samples):
        yield from (a.status for record in run.brief_records(task) for a in record.attempts)
