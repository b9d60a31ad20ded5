"""Scores from a submission's verdicts, by the very functions that score a live run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from hub_upload.results.submission import (
    DECODING_FLAGS,
    Conditions,
    Submission,
    SubmittedAnswer,
    SubmittedItem,
    TaskResult,
)
from lm_eval_tasks import catalog
from lm_eval_tasks.benchmark import Benchmark
from lm_eval_tasks.core import records
from lm_eval_tasks.core.provenance import Corrections, Data, Dropped, Plots, Provenance
from lm_eval_tasks.metrics import (
    Metric,
    Score,
    Share,
    headline_metrics,
    pooled,
    trust_metrics,
    weighed,
)
from lm_eval_tasks.runs.intervals import Estimate, estimate
from lm_eval_tasks.scoring.scorer import Scorer
from lm_eval_tasks.scoring.scores import cluster_of, mean_scores, with_bundle_scores
from mathflow_models.chat import Reply
from mathflow_models.prompt import ToolTrace

_WHOLE, _CUT = Reply(), Reply(finish_reason="length")


@dataclass(frozen=True)
class Tally:
    """A task or a group: the metrics of each problem of each task, with the problem's cluster."""

    columns: Sequence[Sequence[tuple[str, Mapping[str, float]]]]
    by_size: bool = True
    benchmark: type[Benchmark[Any]] = Benchmark  # type: ignore[type-abstract]

    @property
    def problems(self) -> int:
        clusters = {cluster for column in self.columns for cluster, _ in column}
        return max([len(clusters), *map(len, self.columns)])

    @property
    def responses(self) -> int:
        return sum(share.total for share in self._shares("unscored"))

    @property
    def metrics(self) -> list[str]:
        return list({name: 0 for column in self.columns for _, row in column for name in row})

    @property
    def headline(self) -> list[Metric]:
        present = self.metrics
        return [
            metric
            for metric in headline_metrics(self.benchmark.metrics, present)
            if metric.name in present
        ]

    def count(self, flag: str) -> int:
        """How many responses were unscored, undecided or truncated."""
        return sum(round(share * share.total) for share in self._shares(flag))

    def value(self, metric: str) -> float:
        if shares := self._shares(metric):
            return pooled(shares)
        scores = self._scores(metric)
        return fmean([score.value for score in scores], [score.weight for score in scores])

    def estimates(self) -> dict[str, Estimate]:
        return {metric.name: estimate(self._scores(metric.name)) for metric in self.headline}

    def _shares(self, metric: str) -> list[Share]:
        values = (row.get(metric) for column in self.columns for _, row in column)
        return [value for value in values if isinstance(value, Share)]

    def _scores(self, metric: str) -> list[Score]:
        values = ([(cluster, row.get(metric)) for cluster, row in task] for task in self.columns)
        return weighed(values, self.by_size)


def benchmark_of(name: str) -> type[Benchmark[Any]]:
    """Of a task or a group."""
    return catalog.tasks()[catalog.members_of(name)[0]].benchmark


def release_of(name: str) -> catalog.Release:
    return catalog.release(benchmark_of(name).name)


def benchmark_for(name: str, conditions: Conditions) -> Benchmark[Any]:
    task = catalog.tasks()[name]
    judge = {"judge": "named in the submission"} if conditions.judge else {}
    options = task.benchmark.options_class.stored(conditions.options | judge)
    return task.benchmark(task.variant, options)


def provenance_of(name: str, task: TaskResult) -> Provenance:
    """As much of the run's provenance as a submission keeps, so that both get the same caveats."""
    conditions, data, known = task.conditions, task.conditions.data, catalog.tasks()[name]
    flagged = (kind.value for flag, kind in DECODING_FLAGS.items() if task.decoding.get(flag))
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
        caveat="; ".join([*conditions.caveats, *flagged]) or None,
        visualizations=Plots(source=conditions.plots, items_with_one=data.problems)
        if conditions.plots
        else None,
        options=conditions.options,
        judge=conditions.judge.model_dump() if conditions.judge else None,
        corrections=_corrections(conditions),
    )


def _corrections(conditions: Conditions) -> Corrections | None:
    if not (stated := conditions.corrections):
        return None
    unnamed = [Dropped(id="", reason="")] * stated.dropped
    return Corrections(**stated.model_dump(exclude={"dropped"}), dropped=unnamed)


def tallies(submission: Submission) -> dict[str, Tally]:
    """Each complete group, and then each task."""
    tasks = {name: _tally(name, task) for name, task in submission.tasks.items()}
    groups = {
        name: Tally([tasks[m].columns[0] for m in group.members], group.by_size, benchmark_of(name))
        for name, group in catalog.groups().items()
        if tasks.keys() >= set(group.members)
    }
    return groups | tasks


def _tally(name: str, task: TaskResult) -> Tally:
    benchmark = benchmark_for(name, task.conditions)
    stand_ins, rows = list(map(_record, task.items)), []
    for item, record in zip(task.items, stand_ins, strict=True):
        if benchmark.scores_follow_verdicts:
            metrics = mean_scores(benchmark, record)
        else:
            common = mean_scores(Scorer(benchmark.options), record)
            metrics = item.scores | {k: v for k, v in common.items() if k in task.scores}
        metrics |= trust_metrics(record)
        # It is counted in the response's text, which a submission does not hold.
        if (facts := item.answers[0].facts) and facts.number_recall is not None:
            metrics["number_recall"] = facts.number_recall
        rows.append(metrics)
    if benchmark.scores_follow_verdicts:
        rows = with_bundle_scores(benchmark, stand_ins, rows)
    column = list(zip((cluster_of(benchmark, record) for record in stand_ins), rows, strict=True))
    return Tally([column], benchmark=type(benchmark))


def _record(item: SubmittedItem) -> records.Record:
    problem = records.Item(question="", gold="", steps=item.steps, facts={"ei": []})
    return records.Record(id=item.id, item=problem, attempts=list(map(_attempt, item.answers)))


def _attempt(answer: SubmittedAnswer) -> records.Attempt:
    judged: dict[str, dict[str, Any]] = {}
    if answer.error:
        judged["error"] = {"category": answer.error}
    if answer.category:
        judged["category"] = {"category": answer.category}
    if marks := answer.step_marks:
        judged["steps"] = {"final_answer": "given"}
        judged["step_marks"] = {"step_marks": marks[:-1], "final_mark": marks[-1]}
    judgements = {question: records.Judgement(answer=said) for question, said in judged.items()}
    if answer.judge_failed:
        judgements["failed"] = records.Judgement(error="failed")
    return records.Attempt(
        step=answer.step,
        repeat=answer.repeat,
        vote=answer.vote,
        reply=_CUT if answer.truncated else _WHOLE,
        tool=ToolTrace(plots=answer.plots) if answer.plots else None,
        facts=answer.facts.model_dump() if answer.facts else None,
        verdict=records.StoredVerdict(status=answer.status, rule="submitted"),
        judgements=judgements,
        correction=records.VerdictCorrection(
            reason="", correct=answer.status == "correct", reply=""
        )
        if answer.corrected
        else None,
    )
