"""How the verdicts of a run changed when it was scored again."""

from collections import Counter

from lm_eval_tasks.runs.files import Run


def describe_changes(before: Run, after: Run) -> str:
    """How many verdicts changed, and from what to what. Hinted responses count too."""
    earlier, later = _statuses(before), _statuses(after)
    # Corrections may have dropped a problem from one of the two.
    pairs = [(old, later[key]) for key, old in earlier.items() if old and key in later]
    if not pairs:
        return "The run had no verdicts before."
    changes = Counter((old, new) for old, new in pairs if old != new)
    gained = sum(count for (_, new), count in changes.items() if new == "correct")
    lost = sum(count for (old, _), count in changes.items() if old == "correct")
    total = f"{changes.total():,} of {len(pairs):,} verdicts changed"
    if not changes:
        return f"{total}."
    lines = (f"  {old} -> {new}: {count}" for (old, new), count in changes.most_common())
    return "\n".join(
        [f"{total}: {gained} became correct and {lost} stopped being correct.", *lines]
    )


def _statuses(run: Run) -> dict[tuple[str, str, int], str | None]:
    """Each response's status, by task, problem and the number of the attempt."""
    return {
        (task, record.id, number): attempt.status
        for task in sorted(run.samples)
        for record in run.brief_records(task)
        for number, attempt in enumerate(record.attempts)
    }
