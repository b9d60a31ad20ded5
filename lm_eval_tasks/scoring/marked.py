"""Put another project's verdicts in the place of ours, which the records keep beside them."""

from collections.abc import Iterable, Sequence

from lm_eval_tasks.core.records import OURS, PROTOCOL_FORMAT, Record, StoredVerdict
from lm_eval_tasks.scoring.judge import Judge, fail_check
from lm_eval_tasks.scoring.marking import Case, Marking
from mathflow_models.chat import Decoding, Message
from mathflow_models.scheduler import NOT_YET_ASKED, Job

UNDESCRIBED = StoredVerdict(status="no_answer", rule="undescribed")
"""Under every marking, since some would guess an option for a reply that says nothing."""
_OPEN = StoredVerdict(status="undecided", rule="left to the judge")
_CHECK = "What is half of 14? Reply with the number alone."


def without_judge(marking: Marking, case: Case) -> StoredVerdict:
    """The verdict by its rules, or by the judge's outputs in an imported file."""
    return _by_rules(marking, case) or marking.recalled(case)


def mark_by_rules(marking: Marking, records: Sequence[Record], *, has_judge: bool) -> None:
    """Give each response the marking's verdict. With a judge, `settle` must follow."""
    marking.prepare(with_judge=has_judge)
    for record in records:
        record.record_format = PROTOCOL_FORMAT
        for case in cases_of(record):
            attempt = case.attempt
            if has_judge:
                theirs = _by_rules(marking, case) or _OPEN
            else:
                theirs = without_judge(marking, case)
            ours = attempt.correction.original_verdict if attempt.correction else attempt.verdict
            attempt.markings = attempt.markings | {OURS: ours or _OPEN, marking.name: theirs}
            if not attempt.correction:
                attempt.verdict = theirs


def rehearse(marking: Marking, records: Sequence[Record], *, suppose_open: bool) -> None:
    """For a dry run, mark the cached responses, and perhaps leave all others to the judge."""
    for record in records:
        for case in cases_of(record):
            if case.attempt.reply.finish_reason != NOT_YET_ASKED:
                case.attempt.verdict = _by_rules(marking, case) or _OPEN
            elif suppose_open and marking.judge_model:
                case.attempt.verdict = _OPEN


def settle(marking: Marking, judge: Judge, case: Case) -> Job[None]:
    """Ask the judge about a response, if the marking's rules left it open."""
    attempt = case.attempt
    if attempt.verdict == _OPEN:
        attempt.verdict = yield from marking.heard(case, judge)
        attempt.markings = attempt.markings | {marking.name: attempt.verdict}


def cases_of(record: Record) -> Iterable[Case]:
    is_corrected = record.correction is not None
    return (Case(record.item, own, record.originals, is_corrected) for own in record.attempts)


def check_reachable(marking: Marking, judge: Judge) -> None:
    """Raise UserError unless the judge says something within the marking's token limit."""
    judge.role.engine.check(images=False)
    examinee = judge.for_a_check()
    decoding = Decoding(max_tokens=marking.judge_tokens)

    def question() -> Job[str | None]:
        [reply] = yield [examinee.call([Message.of("user", _CHECK)], decoding)]
        if reply.error or reply.spoken:
            return reply.error
        return "It said nothing within the token limit. Raise judge_max_tokens if it reasons."

    [fault] = examinee.run([question()])
    if fault:
        fail_check(examinee, fault)


def _by_rules(marking: Marking, case: Case) -> StoredVerdict | None:
    if case.attempt.undescribed:
        return UNDESCRIBED
    if case.attempt.reply.error is None:
        return marking.by_rules(case)
    return marking.of_failure(case) or StoredVerdict(status="unscored", rule="request failed")
