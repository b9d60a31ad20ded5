"""From responses to verdicts and metrics. Live runs, rescoring and `mathflow grade` share it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar

from lm_eval_tasks.grading import GRADER_VERSION
from lm_eval_tasks.judging import answers, mistakes
from lm_eval_tasks.judging.judge import Judge
from lm_eval_tasks.metrics import trust_metrics
from lm_eval_tasks.options import CommonOptions
from lm_eval_tasks.records import Attempt, Item, Mark, Record
from mathflow_models.engines import Job
from mathflow_models.perception import fault_in


class Marker:
    """Rules first, then the judge. A benchmark overrides what it does differently."""

    uses_judge: ClassVar[bool] = True

    def __init__(self, options: CommonOptions) -> None:
        self.options = options

    def mark(self, item: Item, attempt: Attempt) -> Mark:
        return answers.mark_by_rules(item, attempt.reply)

    def consult(self, judge: Judge, item: Item, attempt: Attempt) -> Job[None]:
        """Put this benchmark's questions about one response to the judge."""
        yield from answers.judge_answer(judge, item, attempt, self.options.judge_scope)
        if self.options.judge_errors and attempt.step == 0:
            yield from mistakes.label_error(judge, item, attempt)

    @property
    def judge_sees_images(self) -> bool:
        return self.options.judge_errors

    def judge_wording(self) -> list[Mapping[str, str]]:
        """The text of the questions that `consult` asks, for the judge's prompt hash."""
        return [
            answers.WORDING,
            *([mistakes.WORDING] if self.options.judge_errors else []),
        ]

    def scores(self, record: Record) -> dict[str, float]:
        unhinted = record.attempts[0]
        errors = mistakes.error_shares(unhinted) if self.options.judge_errors else {}
        return {"acc": float(unhinted.correct), **errors}

    def describe_marking(self) -> dict[str, Any]:
        return {"grader": GRADER_VERSION}

    def score(self, records: Sequence[Record], judge: Judge | None) -> list[dict[str, float]]:
        """Mark `records` in place and return each one's metrics."""
        for record in records:
            _name_failures(record)
        for item, attempt in _attempts(records):
            attempt.rule_verdict, attempt.judgements = None, {}
            failed = attempt.reply.error is not None
            attempt.verdict = (
                Mark(status="unscored", rule="request failed")
                if failed
                else self.mark(item, attempt)
            )
        if judge:
            judge.run(
                self.consult(judge, item, attempt)
                for item, attempt in _attempts(records)
                if attempt.reply.error is None
            )
        return [self.scores(record) | trust_metrics(record) for record in records]


def _name_failures(record: Record) -> None:
    """Release 0.1 logged blocked and empty replies as answers. An import has no finish reason."""
    blind = record.perception and fault_in(record.perception)
    for attempt in record.attempts:
        reply = attempt.reply
        is_old = reply.error is None and reply.sent is None and reply.finish_reason
        if is_old and (error := blind or reply.settled().error):
            attempt.reply = reply.model_copy(update={"error": error})


def _attempts(records: Sequence[Record]) -> Iterator[tuple[Item, Attempt]]:
    return ((record.item, attempt) for record in records for attempt in record.attempts)
