"""Score a run's responses again, without generating."""

import logging
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from lm_eval.evaluator_utils import _process_results

from lm_eval_tasks.catalog import task_manager
from lm_eval_tasks.harness.evaluation import check_judges, correct_groups, share_and_gather_judges
from lm_eval_tasks.harness.task import BenchmarkTask
from lm_eval_tasks.options import TaskOptions, is_about_marking
from lm_eval_tasks.runs.files import Run
from mathflow_models.errors import UserError

logger = logging.getLogger(__name__)

# They decided what was asked, and scoring has to know.
_KEPT = ("cot_steps", "cot_protocol", "mathverse_query")


def rescore(run: Run, changes: Mapping[str, Any]) -> Run:
    """A new run with the same responses. Options that `changes` does not name stay as they were."""
    for name in run.results["configs"].keys() - run.samples.keys():
        logger.warning("%s is not one of our tasks, and is left out.", name)
    loaded = task_manager(_options(run, changes)).load(list(run.samples))
    tasks: dict[str, BenchmarkTask] = loaded["tasks"]
    share_and_gather_judges(list(tasks.values()))
    check_judges(list(tasks.values()))
    samples, accumulators = {}, {}
    for name, task in tasks.items():
        task.rescore(run.records(name), run.origin(name))
        task.config.generation_kwargs = run.results["configs"][name].get("generation_kwargs")
        samples[name] = [_rescored_row(task, row) for row in run.samples[name]]
        values = defaultdict(list)
        for metrics in task.metrics.values():
            for metric, value in metrics.items():
                values[metric, task.filter_name].append(value)
        accumulators[name] = {"task": task, "raw_metrics": values, "logged_samples": []}
    results = _process_results(accumulators, loaded["groups"])._to_eval_results()
    correct_groups(results, loaded["groups"])
    results["n-samples"] = {name: run.results["n-samples"][name] for name in tasks}
    kept = {key: value for key, value in run.results.items() if key != "groups"}
    return Run(kept | results, samples)


def _options(run: Run, changes: Mapping[str, Any]) -> dict[str, Any]:
    before = {k: v for task in run.samples for k, v in run.origin(task)["options"].items()}
    options = {k: v for k, v in before.items() if is_about_marking(k) or k in _KEPT}
    # A results file may be a stranger's, and must not choose where this user's key is sent.
    if before.get("judge") and "judge" not in changes:
        raise UserError(
            f"This run was judged by {before['judge']}. Name a judge with its options "
            f"(judge={before['judge']} reuses its cached verdicts), or say judge=none."
        )
    if not TaskOptions.from_metadata({"judge": changes.get("judge")}).judge:
        options = {k: v for k, v in options.items() if not k.startswith("judge")}
    chosen = TaskOptions.from_metadata(options | dict(changes))
    for name in changes:
        if not is_about_marking(name):
            raise UserError(
                f"{name} cannot change without generating again. Rescoring takes judge, "
                "judge_<option>, cot_alpha, vamps_extraction and vamps_judge_images."
            )
    if "cot_alpha" in changes and chosen.cot_protocol == "script":
        raise UserError("cot_alpha has no effect here: cot_protocol=script weights steps equally.")
    return options | dict(changes)


def _rescored_row(task: BenchmarkTask, row: Mapping[str, Any]) -> dict[str, Any]:
    doc = {"id": row["doc"]["id"]}
    metrics = task.process_results(doc, [])
    kept = {key: value for key, value in row.items() if key not in row["metrics"]}
    return kept | {"doc": doc, "filter": task.filter_name, "metrics": list(metrics), **metrics}
