"""Scores from a submission's verdicts, by the very functions that score a live run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import fmean
from typing import Any

from lm_eval.tasks._yaml_loader import load_yaml

from hub_upload.results.submission import Answer, Conditions, Item, Submission, TaskResult
from lm_eval_tasks import plugin, records
from lm_eval_tasks.benchmark import Benchmark
from lm_eval_tasks.metrics import Share, pooled, trust_metrics
from lm_eval_tasks.options import TaskOptions
from lm_eval_tasks.runs.intervals import Estimate, Score, estimate
from mathflow_models.chat import Reply
from mathflow_models.prompt import ToolTrace
from mathflow_models.settings import parse_settings

# The metrics in which more is better, in the order in which they are shown.
RANKED = {
    "cot_e": "CoT-E",
    "acc": "Accuracy",
    "acc_gated": "Accuracy with a plot",
    "acc_filtered": "Accuracy by visual reasoning",
    "step_score": "Step score",
    "ei_f1": "EI F1",
    "rp_f1": "RP F1",
    "number_recall": "Number recall",
}
_WHOLE, _CUT = Reply(), Reply(finish_reason="length")


@dataclass(frozen=True)
class Tally:
    """A task or a group: the metrics of each problem of each task, with the problem's cluster."""

    columns: Sequence[Sequence[tuple[str, Mapping[str, float]]]]
    by_size: bool = True

    @property
    def problems(self) -> int:
        return len({cluster for column in self.columns for cluster, _ in column})

    @property
    def responses(self) -> int:
        return sum(share.total for share in self._shares("unscored"))

    @property
    def metrics(self) -> list[str]:
        return list({name: 0 for column in self.columns for _, row in column for name in row})

    def count(self, flag: str) -> int:
        """How many responses were unscored, undecided or truncated."""
        return sum(round(share * share.total) for share in self._shares(flag))

    def value(self, metric: str) -> float:
        if shares := self._shares(metric):
            return pooled(shares)
        scores = self._scores(metric)
        return fmean([score.value for score in scores], [score.weight for score in scores])

    def estimates(self) -> dict[str, Estimate]:
        present = self.metrics
        return {metric: estimate(self._scores(metric)) for metric in RANKED if metric in present}

    def _shares(self, metric: str) -> list[Share]:
        values = (row.get(metric) for column in self.columns for _, row in column)
        return [value for value in values if isinstance(value, Share)]

    def _scores(self, metric: str) -> list[Score]:
        return [
            Score(cluster, row[metric], 1 if self.by_size else 1 / len(column))
            for column in self.columns
            for cluster, row in column
            if metric in row
        ]


@cache
def _configs() -> list[dict[str, Any]]:
    return [load_yaml(path) for path in sorted(Path(plugin.TASKS_FOLDER).glob("*/tasks/*.yaml"))]


def known_tasks() -> dict[str, dict[str, Any]]:
    return {config["task"]: config for config in _configs() if "variant" in config}


def known_groups() -> dict[str, dict[str, Any]]:
    return {config["group"]: config for config in _configs() if "group" in config}


def members_of(name: str) -> list[str]:
    """A group's tasks, or the task itself."""
    return list(known_groups().get(name, {"task": [name]})["task"])


def benchmark_for(task: str, conditions: Conditions) -> Benchmark[Any]:
    """Options must have been checked against `score_options`, since others may name files."""
    judge = {"judge": "named in the submission"} if conditions.judge else {}
    config = known_tasks()[task]
    benchmark: Benchmark[Any] = config["benchmark"](
        config["variant"], parse_settings(TaskOptions, conditions.options | judge)
    )
    return benchmark


def score_options(task: str) -> list[str]:
    """A task's numbers, switches and choices. The rest are free text, which may hold paths."""
    prefixes = (*known_tasks()[task]["benchmark"].option_prefixes, "judge_")
    return [
        name
        for name, field in TaskOptions.model_fields.items()
        if name.startswith(prefixes)
        and name != "judge_options"
        and field.annotation not in (str, str | None)
    ]


def tallies(submission: Submission) -> dict[str, Tally]:
    """Each complete group, and then each task."""
    tasks = {name: _tally(name, task) for name, task in submission.tasks.items()}
    groups = {
        name: Tally(
            [tasks[member].columns[0] for member in config["task"]],
            config["aggregate_metric_list"][0]["weight_by_size"],
        )
        for name, config in known_groups().items()
        if tasks.keys() >= set(config["task"])
    }
    return groups | tasks


def _tally(name: str, task: TaskResult) -> Tally:
    benchmark = benchmark_for(name, task.conditions)
    column = []
    for item in task.items:
        record = _record(item)
        metrics = benchmark.scores(record) | trust_metrics(record)
        # It is counted in the response's text, which a submission does not hold.
        if (facts := item.answers[0].facts) and facts.number_recall is not None:
            metrics["number_recall"] = facts.number_recall
        column.append((benchmark.cluster(record), metrics))
    return Tally([column])


def _record(item: Item) -> records.Record:
    problem = records.Item(question="", gold="", steps=item.steps, facts={"ei": []})
    return records.Record(id=item.id, item=problem, attempts=list(map(_attempt, item.answers)))


def _attempt(answer: Answer) -> records.Attempt:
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
        reply=_CUT if answer.truncated else _WHOLE,
        tool=ToolTrace(plots=answer.plots) if answer.plots else None,
        facts=answer.facts.model_dump() if answer.facts else None,
        verdict=records.Mark(status=answer.status, rule="submitted"),
        judgements=judgements,
    )
