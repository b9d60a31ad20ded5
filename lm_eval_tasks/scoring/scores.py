"""From responses to verdicts and metrics. Runs, rescoring, imports and `grade` all come here."""

from collections.abc import Iterable, Iterator, Sequence

from lm_eval_tasks.core.records import OURS, Attempt, Item, Record, StoredVerdict
from lm_eval_tasks.grading import Status, voting
from lm_eval_tasks.metrics import averaged, repeat_metrics, trust_metrics
from lm_eval_tasks.scoring import marked
from lm_eval_tasks.scoring.judge import Judge, run_check
from lm_eval_tasks.scoring.marking import Case
from lm_eval_tasks.scoring.scorer import Scorer
from mathflow_models.perception import fault_in
from mathflow_models.prompt import Perception
from mathflow_models.scheduler import NOT_YET_ASKED, Job
from mathflow_models.support.hashing import fingerprint


def score_records(
    scorer: Scorer, records: Sequence[Record], judge: Judge | None
) -> list[dict[str, float]]:
    """Write the verdicts into `records`, by the rules and then the judge. Return their metrics."""
    for record in records:
        _name_failures(record)
    for item, attempt in _attempts(records):
        attempt.rule_verdict = None
        attempt.judgements = {}
        attempt.verdict = _verdict(scorer, item, attempt)
    for record in records:
        if record.is_repeated:
            _vote(scorer, record)
    if scorer.marking:
        marked.mark_by_rules(scorer.marking, records, has_judge=bool(judge))
    else:
        for _, attempt in _attempts(records):
            attempt.markings.pop(OURS, None)  # It is the verdict itself now.
    if judge:
        if judge.has_new_calls(_consultations(scorer, judge, map(_scratch_copy, records))):
            check_judge(scorer, judge)
        judge.run(_consultations(scorer, judge, records))
    scores = (mean_scores(scorer, record) | trust_metrics(record) for record in records)
    return with_bundle_scores(scorer, records, scores)


def mean_scores(scorer: Scorer, record: Record) -> dict[str, float]:
    """Return a problem's metrics over all of its draws."""
    if not record.is_repeated:
        return scorer.scores(record)
    return averaged([scorer.scores(draw) for draw in record.draws]) | repeat_metrics(record)


def with_bundle_scores(
    scorer: Scorer, records: Sequence[Record], scores: Iterable[dict[str, float]]
) -> list[dict[str, float]]:
    """Add each bundle's metrics to those of its last member.

    A bundle that lacks a member, as one in an imported file may, gets none.
    """
    by_id = {record.id: record for record in records}
    result = []
    for record, own in zip(records, scores, strict=True):
        members = scorer.bundle(record.id)
        is_last_member = len(members) > 1 and record.id == members[-1]
        if is_last_member and by_id.keys() >= set(members):
            draws = zip(*(by_id[member].draws for member in members), strict=False)
            result.append(averaged([scorer.bundle_scores(draw) for draw in draws]) | own)
        else:
            result.append(own)
    return result


def cluster_of(scorer: Scorer, record: Record) -> str:
    """Return a record's unit for the standard error: its bundle, or its problem's versions."""
    members = scorer.bundle(record.id)
    return members[0] if len(members) > 1 else scorer.problem_key(record)


def check_judge(scorer: Scorer, judge: Judge) -> None:
    """Raise UserError unless the judge gets each kind of question right on a tiny problem."""
    if marking := scorer.marking:
        check = f"{marking.judge_tokens} tokens"
        if marking.judge_model and check not in judge.checks_passed:
            marked.check_reachable(marking, judge)
            judge.checks_passed.add(check)
        if not scorer.asks_beyond_verdicts:
            return
    check = fingerprint([scorer.judge_wording(), scorer.judge_sees_images])
    if check not in judge.checks_passed:
        run_check(judge, scorer.consult, images=scorer.judge_sees_images)
        judge.checks_passed.add(check)


def rehearse_judge(scorer: Scorer, records: Sequence[Record], judge: Judge) -> None:
    """For a dry run, count what the judge would be asked, whatever the missing replies may be."""
    known = [
        None if attempt.reply.finish_reason == NOT_YET_ASKED else _verdict(scorer, item, attempt)
        for item, attempt in _attempts(records)
    ]
    for supposed in ("correct", "undecided", "wrong"):
        for (_, attempt), verdict in zip(_attempts(records), known, strict=True):
            attempt.verdict = verdict or StoredVerdict(status=supposed, rule="supposed")
        if scorer.marking:
            marked.rehearse(scorer.marking, records, suppose_open=supposed == "undecided")
        judge.rehearse(_consultations(scorer, judge, records), certain=supposed == "correct")


def _verdict(scorer: Scorer, item: Item, attempt: Attempt) -> StoredVerdict:
    verdict = _without_answer(attempt) or scorer.mark(item, attempt)
    if not (correction := attempt.correction):
        return verdict
    correction.original_verdict = correction.original_verdict or verdict
    status: Status = "correct" if correction.correct else "wrong"
    return StoredVerdict(status=status, extracted=verdict.extracted, rule="corrected")


def _without_answer(attempt: Attempt) -> StoredVerdict | None:
    if attempt.reply.error is not None:
        return StoredVerdict(status="unscored", rule="request failed")
    if attempt.undescribed:
        return marked.UNDESCRIBED
    if attempt.ended_on_tool_request:
        return StoredVerdict(status="no_answer", rule="ended on a tool request")
    return None


def _consultations(scorer: Scorer, judge: Judge, records: Iterable[Record]) -> Iterator[Job[None]]:
    for record in records:
        for case in marked.cases_of(record):
            if case.attempt.has_reply:
                yield _consultation(scorer, judge, case, record.perception)


def _consultation(
    scorer: Scorer, judge: Judge, case: Case, perception: Perception | None
) -> Job[None]:
    if scorer.marking:
        yield from marked.settle(scorer.marking, judge, case)
    if not scorer.marking or scorer.asks_beyond_verdicts:
        yield from scorer.consult(judge, case.item, case.attempt, perception)


def _vote(scorer: Scorer, record: Record) -> None:
    item, draws = record.item, record.unhinted
    given = [answer_given(item, attempt) for attempt in draws]
    votes: Sequence[int | None]
    if item.choices:
        # Labels such as AB and BA are already in order, and are no products.
        votes = [given.index(answer) if answer else None for answer in given]
    else:
        votes = voting.camps(given, item.question, scorer.precision(item))
    for attempt, vote in zip(draws, votes, strict=True):
        attempt.vote = vote


def answer_given(item: Item, attempt: Attempt) -> str | None:
    """What a draw votes for. The rules find its answer without the gold."""
    verdict = attempt.verdict
    if attempt.correction and attempt.correction.original_verdict:
        verdict = attempt.correction.original_verdict
    if verdict is None or verdict.status in ("no_answer", "unscored"):
        return None
    if not verdict.extracted:
        return voting.last_words(attempt.reply.spoken)
    if not item.choices:
        return verdict.extracted
    is_a_label = "/" not in verdict.rule or verdict.rule.endswith(("/label", "/conflict"))
    return voting.as_option(verdict.extracted, item.choices, item.labels, is_label=is_a_label)


def _scratch_copy(record: Record) -> Record:
    """A copy whose verdicts and judgements can change without changing those of `record`."""
    attempts = [attempt.model_copy(update={"judgements": {}}) for attempt in record.attempts]
    return record.model_copy(update={"attempts": attempts})


def _name_failures(record: Record) -> None:
    """Bring a stored run's failures up to date. An import has no finish reason.

    It may have blocked and empty replies as answers, or an answer inside reasoning as a failure.
    """
    perception_fault = fault_in(record.perception) if record.perception else None
    for attempt in record.attempts:
        reply = attempt.reply
        if reply.error is not None:
            if (settled := reply.settled()).error is None:
                attempt.reply = settled
            continue
        is_old = reply.sent is None and reply.finish_reason
        if is_old and (error := perception_fault or reply.settled().error):
            attempt.reply = reply.model_copy(update={"error": error})


def _attempts(records: Sequence[Record]) -> Iterator[tuple[Item, Attempt]]:
    return ((record.item, attempt) for record in records for attempt in record.attempts)
