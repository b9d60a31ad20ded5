"""From responses to verdicts and metrics. Live runs, rescoring and `mathflow grade` share it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar

from lm_eval_tasks.core.records import Attempt, Item, Record, StoredVerdict
from lm_eval_tasks.grading import GRADER_VERSION, Precision, Status, voting
from lm_eval_tasks.metrics import averaged, repeat_metrics, trust_metrics
from lm_eval_tasks.options import CommonOptions
from lm_eval_tasks.scoring.judge import answers, evidence, mistakes
from lm_eval_tasks.scoring.judge.check import run_check
from lm_eval_tasks.scoring.judge.judge import Judge
from mathflow_models.perception import fault_in
from mathflow_models.prompt import Perception
from mathflow_models.scheduler.planning import NOT_YET_ASKED, Job
from mathflow_models.support.hashing import fingerprint


class Scorer:
    """Rules first, then the judge. A benchmark overrides what it does differently."""

    uses_judge: ClassVar[bool] = True

    def __init__(self, options: CommonOptions) -> None:
        self.options = options

    def precision(self, item: Item) -> Precision | None:
        """How near a number must come, if the benchmark says. Rules and judge both follow it."""
        return None

    def mark(self, item: Item, attempt: Attempt) -> StoredVerdict:
        return answers.mark_by_rules(item, attempt.reply, self.precision(item))

    def consult(
        self, judge: Judge, item: Item, attempt: Attempt, perception: Perception | None = None
    ) -> Job[None]:
        """Put this benchmark's questions about one response to the judge."""
        scope = self.options.judge_scope
        if not attempt.correction:
            yield from answers.judge_answer(judge, item, attempt, scope, self.precision(item))
        if self.options.judge_errors and attempt.step == 0:
            yield from mistakes.label_error(judge, item, attempt, perception)

    @property
    def judge_sees_images(self) -> bool:
        return self.options.judge_errors

    def judge_wording(self) -> list[Mapping[str, str]]:
        """The text of the questions that `consult` asks, for the judge's prompt hash."""
        return [
            answers.WORDING,
            *([] if type(self).precision is Scorer.precision else [answers.PRECISION_WORDING]),
            *([mistakes.WORDING, evidence.WORDING] if self.options.judge_errors else []),
        ]

    def check_judge(self, judge: Judge) -> None:
        """Raise UserError unless the judge gets each kind of question right on a tiny problem."""
        check = fingerprint([self.judge_wording(), self.judge_sees_images])
        if check not in judge.checks_passed:
            run_check(judge, self.consult, images=self.judge_sees_images)
            judge.checks_passed.add(check)

    def mean_scores(self, record: Record) -> dict[str, float]:
        """`scores` over all of a record's draws."""
        if not record.attempts[-1].repeat:
            return self.scores(record)
        return averaged(list(map(self.scores, record.draws))) | repeat_metrics(record)

    def scores(self, record: Record) -> dict[str, float]:
        """Of one draw."""
        unhinted = record.attempts[0]
        errors = mistakes.error_shares(unhinted) if self.options.judge_errors else {}
        return {"acc": float(unhinted.correct), **errors}

    @classmethod
    def bundle(cls, problem_id: str) -> Sequence[str]:
        """The ids of the problems that are scored together with this one, itself among them.

        No limit, rank or skipped record parts them, and their errors are taken as correlated.
        """
        return (problem_id,)

    def bundle_scores(self, members: Sequence[Record]) -> dict[str, float]:
        """Metrics of a whole bundle, in the order of `bundle`. Its last member carries them."""
        return {}

    def with_bundle_scores(
        self, records: Sequence[Record], scores: Iterable[dict[str, float]]
    ) -> list[dict[str, float]]:
        """A bundle that lacks a member, as one in an imported file may, gets none."""
        by_id, result = {record.id: record for record in records}, []
        for record, own in zip(records, scores, strict=True):
            names = self.bundle(record.id)
            carries = names[1:] and record.id == names[-1] and by_id.keys() >= set(names)
            draws = zip(*(by_id[name].draws for name in names), strict=False) if carries else ()
            joint = list(map(self.bundle_scores, draws))
            result.append(averaged(joint) | own if joint else own)
        return result

    def describe_marking(self) -> dict[str, Any]:
        return {"grader": GRADER_VERSION}

    def score(self, records: Sequence[Record], judge: Judge | None) -> list[dict[str, float]]:
        """Mark `records` in place and return each one's metrics."""
        for record in records:
            _name_failures(record)
        for item, attempt in _attempts(records):
            attempt.rule_verdict, attempt.judgements = None, {}
            attempt.verdict = self._verdict(item, attempt)
        for record in (record for record in records if record.attempts[-1].repeat):
            self._vote(record)
        if judge:
            if judge.has_new_calls(self._consultations(judge, map(_scratch_copy, records))):
                self.check_judge(judge)
            judge.run(self._consultations(judge, records))
        scores = (self.mean_scores(record) | trust_metrics(record) for record in records)
        return self.with_bundle_scores(records, scores)

    def rehearse(self, records: Sequence[Record], judge: Judge) -> None:
        """For a dry run: what the judge would be asked, whatever the missing replies may be."""
        marks = [
            None if attempt.reply.finish_reason == NOT_YET_ASKED else self._verdict(item, attempt)
            for item, attempt in _attempts(records)
        ]
        for status in ("correct", "undecided", "wrong"):
            for (_, attempt), mark in zip(_attempts(records), marks, strict=True):
                attempt.verdict = mark or StoredVerdict(status=status, rule="supposed")
            judge.rehearse(self._consultations(judge, records), certain=status == "correct")

    def _verdict(self, item: Item, attempt: Attempt) -> StoredVerdict:
        mark = _without_answer(attempt) or self.mark(item, attempt)
        if not (correction := attempt.correction):
            return mark
        correction.original_verdict = correction.original_verdict or mark
        status: Status = "correct" if correction.correct else "wrong"
        return StoredVerdict(status=status, extracted=mark.extracted, rule="corrected")

    def _consultations(self, judge: Judge, records: Iterable[Record]) -> Iterator[Job[None]]:
        for record in records:
            for attempt in record.attempts:
                if attempt.reply.error is None:
                    yield self.consult(judge, record.item, attempt, record.perception)

    def _vote(self, record: Record) -> None:
        item, draws = record.item, record.unhinted
        given = [_answer_given(item, attempt) for attempt in draws]
        votes: Sequence[int | None]
        if item.choices:
            # Labels such as AB and BA are already in order, and are no products.
            votes = [given.index(answer) if answer else None for answer in given]
        else:
            votes = voting.camps(given, item.question, self.precision(item))
        for attempt, vote in zip(draws, votes, strict=True):
            attempt.vote = vote


def _answer_given(item: Item, attempt: Attempt) -> str | None:
    """What a draw votes for. The rules find its answer without the gold."""
    mark = (attempt.correction and attempt.correction.original_verdict) or attempt.verdict
    if mark is None or mark.status in ("no_answer", "unscored"):
        return None
    if not mark.extracted:
        return voting.last_words(attempt.reply.spoken)
    if not item.choices:
        return mark.extracted
    is_a_label = "/" not in mark.rule or mark.rule.endswith(("/label", "/conflict"))
    return voting.as_option(mark.extracted, item.choices, item.labels, is_label=is_a_label)


def _without_answer(attempt: Attempt) -> StoredVerdict | None:
    if attempt.reply.error is not None:
        return StoredVerdict(status="unscored", rule="request failed")
    if attempt.ended_on_tool_request:
        return StoredVerdict(status="no_answer", rule="ended on a tool request")
    return None


def _scratch_copy(record: Record) -> Record:
    """A copy whose verdicts and judgements can change without changing those of `record`."""
    attempts = [attempt.model_copy(update={"judgements": {}}) for attempt in record.attempts]
    return record.model_copy(update={"attempts": attempts})


def _name_failures(record: Record) -> None:
    """Bring a stored run's failures up to date. An import has no finish reason.

    It may have blocked and empty replies as answers, or an answer inside reasoning as a failure.
    """
    blind = record.perception and fault_in(record.perception)
    for attempt in record.attempts:
        reply = attempt.reply
        if reply.error is not None and (settled := reply.settled()).error is None:
            attempt.reply = settled
        is_old = reply.error is None and reply.sent is None and reply.finish_reason
        if is_old and (error := blind or reply.settled().error):
            attempt.reply = reply.model_copy(update={"error": error})


def _attempts(records: Sequence[Record]) -> Iterator[tuple[Item, Attempt]]:
    return ((record.item, attempt) for record in records for attempt in record.attempts)
