"""Correct the harness's standard errors, which take all problems as independent."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from lm_eval_tasks.core.caveats import in_harness_table
from lm_eval_tasks.harness.task import BenchmarkTask
from lm_eval_tasks.metrics import Share, clustered_stderr, pooled


def correct_bundles(results: dict[str, Any], tasks: Iterable[BenchmarkTask]) -> None:
    """Cluster the standard errors of each task whose problems come in bundles."""
    for task in tasks:
        has_bundles = len(set(task.clusters.values())) < len(task.clusters)
        if task.predict_only or not has_bundles:
            continue
        for name in task.aggregation():
            column = _column(task, name)
            _, first_value = column[0]
            if not isinstance(first_value, Share):
                stderr = clustered_stderr([column], by_size=True)
                key = f"{name}_stderr,{task.filter_name}"
                results["results"][task.task_name][key] = "N/A" if stderr is None else stderr


def correct_groups(results: dict[str, Any], groups: Mapping[str, Any]) -> None:
    """Give each group of our tasks its clustered standard errors, its caveats and a version."""
    for group in groups.values():
        members = group.get_all_tasks()
        if group.has_aggregation and all(isinstance(task, BenchmarkTask) for task in members):
            row = _corrected_row(results["results"][group.name], group, members)
            results["results"][group.name] = row
            results["groups"][group.name] = dict(row)
            results["versions"][group.name] = max(task.VERSION for task in members)


def _corrected_row(
    row: Mapping[str, Any], group: Any, tasks: Sequence[BenchmarkTask]
) -> dict[str, Any]:
    """The harness takes a group's tasks as independent, which makes its error far too small."""
    row = dict(row)
    for caveat in in_harness_table([task.provenance for task in tasks]):
        row["alias"] += f" ({caveat})"
    for config in group.aggregate_metric_list:
        name = config.metric
        for filter_name in {task.filter_name for task in tasks}:
            columns = [_column(task, name) for task in tasks if task.filter_name == filter_name]
            values = [value for column in columns for _, value in column]
            if not values:
                continue
            stderr = None
            if isinstance(values[0], Share):
                row[f"{name},{filter_name}"] = pooled([v for v in values if isinstance(v, Share)])
            else:
                stderr = clustered_stderr(list(filter(None, columns)), config.weight_by_size)
            row[f"{name}_stderr,{filter_name}"] = "N/A" if stderr is None else stderr
    return row


def _column(task: BenchmarkTask, metric: str) -> list[tuple[str, float]]:
    """Each problem's cluster and value, for those that have this metric."""
    rows = task.metrics.items()
    return [(task.clusters[problem], row[metric]) for problem, row in rows if metric in row]
