"""Work out a submission's scores from its verdicts.

A submission holds no text. Its verdicts are put into records without any, which the benchmarks'
own functions then score, so that no metric is defined a second time here.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from hub_upload.results.submission import (
    DECODING_FLAGS,
    FROM_TEXT,
    SINCE_FORMAT_7,
    Conditions,
    Submission,
    SubmittedAnswer,
    SubmittedItem,
    TaskResult,
)
from lm_eval_tasks import catalog
from lm_eval_tasks.benchmark import Benchmark
from lm_eval_tasks.core import records
from lm_eval_tasks.core.caveats import Caveat, as_text
from lm_eval_tasks.core.provenance import Corrections, Data, Dropped, Plots, Provenance
from lm_eval_tasks.metrics import Metric, Share, headline_metrics, pooled, trust_metrics
from lm_eval_tasks.runs.intervals import Estimate, estimate_over_tasks
from lm_eval_tasks.scoring import Scorer, cluster_of, mean_scores, with_bundle_scores
from mathflow_models.chat import Reply
from mathflow_models.prompt import ToolTrace

_WHOLE = Reply()
_CUT = Reply(finish_reason="length")

_Column = Sequence[tuple[str, Mapping[str, float]]]
"""One task's problems, each as its cluster and its value of each metric."""


@dataclass(frozen=True)
class Tally:
    """The scores of a submitted task or group. It is to a submission what `Scope` is to a run."""

    columns: Sequence[_Column]
    by_size: bool = True
    """Whether problems weigh the same, rather than tasks."""
    benchmark: type[Benchmark[Any]] = Benchmark  # type: ignore[type-abstract]

    @property
    def problems(self) -> int:
        """How many problems it has. Versions count once, and each member of a bundle counts."""
        clusters = {cluster for column in self.columns for cluster, _ in column}
        return max([len(clusters), *map(len, self.columns)])

    @property
    def responses(self) -> int:
        return sum(share.total for share in self._shares("unscored"))

    @property
    def metrics(self) -> list[str]:
        return list(dict.fromkeys(name for row in self._rows() for name in row))

    @property
    def headline(self) -> list[Metric]:
        present = self.metrics
        declared = headline_metrics(self.benchmark.metrics, present)
        return [metric for metric in declared if metric.name in present]

    def count(self, flag: str) -> int:
        """How many responses were unscored, undecided, truncated or undescribed."""
        return sum(round(share * share.total) for share in self._shares(flag))

    def value(self, metric: str) -> float:
        """One of its metrics, as the harness's table has it."""
        shares = self._shares(metric)
        return pooled(shares) if shares else self._estimate(metric).value

    def estimates(self) -> dict[str, Estimate]:
        """Each headline metric with its interval."""
        return {metric.name: self._estimate(metric.name) for metric in self.headline}

    def _estimate(self, metric: str) -> Estimate:
        values = ([(cluster, row.get(metric)) for cluster, row in task] for task in self.columns)
        estimate = estimate_over_tasks(values, by_size=self.by_size)
        if estimate is None:
            raise KeyError(metric)
        return estimate

    def _shares(self, metric: str) -> list[Share]:
        values = (row.get(metric) for row in self._rows())
        return [value for value in values if isinstance(value, Share)]

    def _rows(self) -> Iterator[Mapping[str, float]]:
        return (row for column in self.columns for _, row in column)


def benchmark_of(name: str) -> type[Benchmark[Any]]:
    """The benchmark of a task or a group."""
    return catalog.tasks()[catalog.members_of(name)[0]].benchmark


def release_of(name: str) -> catalog.Release:
    """The official release of a task's or a group's data."""
    return catalog.release(benchmark_of(name).name)


def benchmark_for(name: str, conditions: Conditions) -> Benchmark[Any]:
    """A task's benchmark, with the options that were submitted."""
    task = catalog.tasks()[name]
    judge = {"judge": "named in the submission"} if conditions.judge else {}
    options = task.benchmark.options_class.stored(conditions.options | judge)
    return task.benchmark(task.variant, options)


def provenance_of(name: str, task: TaskResult) -> Provenance:
    """As much of the run's provenance as a submission keeps, so that both get the same caveats."""
    known = catalog.tasks()[name]
    conditions = task.conditions
    data = conditions.data
    caveats = [Caveat.from_stored(text) for text in conditions.caveats]
    caveats += [Caveat(kind) for flag, kind in DECODING_FLAGS.items() if task.decoding.get(flag)]
    plots = None
    if conditions.plots:
        plots = Plots(source=conditions.plots, items_with_one=data.problems)
    return Provenance(
        benchmark=known.benchmark.name,
        variant=known.variant,
        prompt_hash=conditions.wording,
        data=Data(
            source="",
            official=data.from_release,
            sample=data.sample,
            problems=data.problems,
            evaluated=data.problems,
            fingerprint=data.fingerprint,
            left_out=data.left_out,
            skipped=[""] * data.skipped,
            odd=[""] * data.odd,
        ),
        caveat=as_text(caveats) or None,
        visualizations=plots,
        options=conditions.options,
        judge=conditions.judge.model_dump() if conditions.judge else None,
        corrections=_corrections(conditions),
        asking_departures=conditions.departures,
    )


def _corrections(conditions: Conditions) -> Corrections | None:
    stated = conditions.corrections
    if not stated:
        return None
    unnamed = [Dropped(id="", reason="")] * stated.dropped
    return Corrections(**stated.model_dump(exclude={"dropped"}), dropped=unnamed)


def tallies(submission: Submission) -> dict[str, Tally]:
    """The scores of each complete group, and then of each task."""
    tasks = {name: _tally(name, task) for name, task in submission.tasks.items()}
    groups = {}
    for name, group in catalog.groups().items():
        if all(member in tasks for member in group.members):
            columns = [column for member in group.members for column in tasks[member].columns]
            groups[name] = Tally(columns, group.by_size, benchmark_of(name))
    return groups | tasks


def _tally(name: str, task: TaskResult) -> Tally:
    benchmark = benchmark_for(name, task.conditions)
    stand_ins = [_record(item) for item in task.items]
    # Earlier releases recorded the judge_steps of a joint run even for a task without marks.
    has_marks = any(answer.step_marks for item in task.items for answer in item.answers)
    if benchmark.options.judge_steps and not (has_marks or "step_score" in task.scores):
        benchmark.options = benchmark.options.model_copy(update={"judge_steps": False})
    # A run of an earlier release lacks them, whichever release submits it.
    unknown = set(SINCE_FORMAT_7) - task.scores.keys()
    if any(answer.undescribed for item in task.items for answer in item.answers):
        unknown.clear()
    rows = []
    for item, record in zip(task.items, stand_ins, strict=True):
        if benchmark.scores_follow_verdicts:
            metrics = mean_scores(benchmark, record)
        else:
            common = mean_scores(Scorer(benchmark.options), record)
            metrics = item.scores | {k: v for k, v in common.items() if k in task.scores}
        metrics |= trust_metrics(record)
        if facts := item.answers[0].facts:
            metrics |= facts.model_dump(include=set(FROM_TEXT), exclude_none=True)
        rows.append({metric: value for metric, value in metrics.items() if metric not in unknown})
    if benchmark.scores_follow_verdicts:
        rows = with_bundle_scores(benchmark, stand_ins, rows)
    clusters = [cluster_of(benchmark, record) for record in stand_ins]
    column = list(zip(clusters, rows, strict=True))
    return Tally([column], benchmark=type(benchmark))


def _record(item: SubmittedItem) -> records.Record:
    problem = records.Item(question="", gold="", steps=item.steps, facts={"ei": []})
    return records.Record(id=item.id, item=problem, attempts=list(map(_attempt, item.answers)))


def _attempt(answer: SubmittedAnswer) -> records.Attempt:
    correction = None
    if answer.corrected:
        is_correct = answer.status == "correct"
        correction = records.VerdictCorrection(reason="", correct=is_correct, reply="")
    return records.Attempt(
        step=answer.step,
        repeat=answer.repeat,
        vote=answer.vote,
        reply=_CUT if answer.truncated else _WHOLE,
        tool=ToolTrace(plots=answer.plots) if answer.plots else None,
        undescribed=answer.undescribed,
        facts=answer.facts.model_dump() if answer.facts else None,
        verdict=records.StoredVerdict(status=answer.status, rule="submitted"),
        judgements=_judgements(answer),
        correction=correction,
    )


def _judgements(answer: SubmittedAnswer) -> dict[str, records.Judgement]:
    """What the judge must have answered to each question that a metric reads."""
    judged: dict[str, dict[str, Any]] = {}
    if answer.error:
        judged["error"] = {"category": answer.error}
    if answer.category:
        judged["category"] = {"category": answer.category}
    if answer.step_marks:
        *step_marks, final_mark = answer.step_marks
        judged["steps"] = {"final_answer": "given"}
        judged["step_marks"] = {"step_marks": step_marks, "final_mark": final_mark}
    judgements = {question: records.Judgement(answer=fields) for question, fields in judged.items()}
    if answer.judge_failed:
        judgements["failed"] = records.Judgement(error="failed")
    return judgements
