"""An imported file's own marks, put through the same metrics as our verdicts."""

from collections.abc import Iterator, Sequence

from lm_eval_tasks.catalog import declared
from lm_eval_tasks.core.caveats import as_text, stored_in
from lm_eval_tasks.core.parts import Part
from lm_eval_tasks.core.provenance import Provenance
from lm_eval_tasks.core.records import Attempt, Record, StoredVerdict
from lm_eval_tasks.metrics import headline_metrics
from lm_eval_tasks.runs.files import Run
from lm_eval_tasks.scoring.scores import with_bundle_scores


def is_marked(record: Record) -> bool:
    return all(attempt.their_mark for attempt in record.attempts)


def disagrees(attempt: Attempt) -> bool:
    return attempt.their_mark is not None and attempt.their_mark.correct != attempt.correct


def both_scores(
    provenance: Provenance, records: Sequence[Record]
) -> dict[str, tuple[dict[str, float], dict[str, float]]]:
    """Their headline metrics and ours, by id, for each record that they marked throughout."""
    kind, marked = declared(provenance.benchmark), list(filter(is_marked, records))
    if not marked or not kind.part(Part.IMPORTER):
        return {}
    benchmark = kind(provenance.variant, kind.options_class.stored(provenance.options))
    # A metric that needs our judge has no counterpart among their marks.
    names = {m.name for m in headline_metrics(kind.metrics) if not m.switch}

    def scores(side: Sequence[Record]) -> Iterator[dict[str, float]]:
        for row in with_bundle_scores(benchmark, side, map(benchmark.scores, side)):
            yield {name: value for name, value in row.items() if name in names}

    sides = zip(scores(list(map(_as_they_marked, marked))), scores(marked), strict=True)
    return dict(zip((record.id for record in marked), sides, strict=True))


def _as_they_marked(record: Record) -> Record:
    def theirs(attempt: Attempt) -> Attempt:
        correct = attempt.their_mark and attempt.their_mark.correct
        verdict = StoredVerdict(status="correct" if correct else "wrong", rule="their mark")
        return attempt.model_copy(update={"verdict": verdict})

    return record.model_copy(update={"attempts": list(map(theirs, record.attempts))})


def describe_audit(run: Run) -> Iterator[str]:
    """For the terminal: each task's caveats, and how far the file's own marks agree."""
    for task in run.samples:
        in_table = stored_in(run.provenance(task))
        if further := [caveat for caveat in run.caveats(task) if caveat not in in_table]:
            yield f"{task}: {as_text(further)}."
        marked = [a for record in run.records(task) for a in record.attempts if a.their_mark]
        if marked:
            right = sum(a.their_mark.correct for a in marked if a.their_mark)
            yield (
                f"{task}: of {len(marked):,} marked responses, the file calls {right:,} right and "
                f"we {sum(a.correct for a in marked):,}. We disagree on "
                f"{sum(map(disagrees, marked)):,}, which `mathflow report` lists."
            )
