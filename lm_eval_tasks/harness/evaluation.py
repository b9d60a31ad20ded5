"""What surrounds the harness's `evaluate` when the model or some of the tasks are ours."""

import gc
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from lm_eval import evaluator

from lm_eval_tasks import plugin
from lm_eval_tasks.core.caveats import in_harness_table
from lm_eval_tasks.core.lm_eval_private import groups_and_tasks, uneven_metrics
from lm_eval_tasks.corrections.verdicts import require_reply_codes
from lm_eval_tasks.harness.backend import StockBackend
from lm_eval_tasks.harness.check_arguments import check_strays, check_token_limits
from lm_eval_tasks.harness.output import guard_output
from lm_eval_tasks.harness.task import BenchmarkTask, Shared
from lm_eval_tasks.harness.unused_torch import seed_torch
from lm_eval_tasks.metrics import Share, clustered_stderr, pooled
from lm_eval_tasks.scoring.judge.judge import Judge
from lm_eval_tasks.scoring.scores import check_judge
from mathflow_models.adapter.model import MathFlow
from mathflow_models.cost.ledger import Ledger
from mathflow_models.cost.usage import Bill
from mathflow_models.engines.pool import done_with


def evaluate_with_ours(
    evaluate: Callable[..., Any],
    arguments: dict[str, Any],
    tracker: Any = None,
    command: Mapping[str, Any] | None = None,
) -> Any:
    """`arguments` are those of `evaluate`, and `command` those of any `simple_evaluate`."""
    lm, loaded = arguments["lm"], arguments["task_dict"]
    groups, tasks = (
        (loaded.get("groups", {}), loaded["tasks"])
        if "tasks" in loaded
        else groups_and_tasks(loaded)
    )
    ours = [task for task in tasks.values() if isinstance(task, BenchmarkTask)]
    is_ours = isinstance(lm, MathFlow)
    if (ours or is_ours) and tracker and tracker.output_path and lm.rank == 0:
        guard_output(tracker)
    if is_ours:
        check_token_limits(tasks, command or {})
    if is_ours and (len(ours) < len(tasks) or not _only_apis(lm, ours)):
        seed_torch()
    with (lm.ledger if is_ours else Ledger()).active() as ledger:
        results = (
            _evaluate(evaluate, arguments, ours, groups, command, only_ours=len(ours) == len(tasks))
            if ours
            else evaluate(**arguments)
        )
    if is_ours:
        lm.close_bill()
    elif any(task.judge for task in ours):
        costs = ours[0].shared.gather(ledger.bill.as_json())
        if results:
            results[plugin.COST] = Bill.of(costs).as_json()
    return results


def check_corrections_first(manager: Any, names: Sequence[Any]) -> None:
    """For a stock model, which the harness loads before it looks at any task."""
    loaded = manager.load(names)["tasks"].values()
    ours = [task for task in loaded if isinstance(task, BenchmarkTask)]
    shared = Shared(tasks=ours)
    for task in ours:
        task.shared = shared
        task.check_corrections()
    _check_verdicts_name_replies(ours)


def _only_apis(lm: MathFlow, tasks: Sequence[BenchmarkTask]) -> bool:
    specs = [role.spec for role in lm.pipeline.roles] + [task.options.judge for task in tasks]
    return lm.world_size == 1 and all(spec.startswith("openai:") for spec in specs if spec)


def _evaluate(
    evaluate: Callable[..., Any],
    arguments: dict[str, Any],
    ours: Sequence[BenchmarkTask],
    groups: Mapping[str, Any],
    command: Mapping[str, Any] | None,
    *,
    only_ours: bool,
) -> Any:
    lm = arguments["lm"]
    if command:
        check_strays(ours, command, only_ours=only_ours, is_our_model=isinstance(lm, MathFlow))
    judges = share_and_gather_judges(ours)
    if lm.world_size > 1:
        ours[0].shared.gather = lambda share: lm.gather_object(share, dst=0) or ()
    before_generating = partial(_check_before_generating, ours)
    if isinstance(lm, MathFlow):
        lm.before_generating, ours[0].shared.end_dry_run = before_generating, lm.end_dry_run
        # Another task would score the stand-ins, and may run them as code.
        lm.rehearses = bool(lm.ledger.forecast and judges and only_ours)
    else:
        chat = bool(arguments.get("apply_chat_template"))
        arguments = arguments | {"lm": StockBackend(lm, chat, before_generating)}
    try:
        with _thrifty(only_ours=only_ours), uneven_metrics(task.task_name for task in ours):
            results = evaluate(**arguments)
            if lm.world_size > 1:
                _collect_on_first_rank(lm, ours)
            if results:
                correct_bundles(results, ours)
                correct_groups(results, groups)
            return results
    finally:
        for judge in judges:
            done_with(judge.role.engine)
        if isinstance(lm, MathFlow):
            lm.before_generating, lm.rehearses = lambda: None, False


@contextmanager
def _thrifty(*, only_ours: bool) -> Iterator[None]:
    """Spare a run's millions of long-lived objects two kinds of walk that find nothing.

    One is the garbage collector's full pass. The other is the harness's copy of every sample in
    search of pixels to hash, where ours hold hashes already.
    """
    thresholds, hashing = gc.get_threshold(), getattr(evaluator, "LMEVAL_HASHMM", True)
    gc.set_threshold(*thresholds[:2], max(thresholds[2], 1000))
    evaluator.LMEVAL_HASHMM = hashing and not only_ours
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
        evaluator.LMEVAL_HASHMM = hashing


def _collect_on_first_rank(lm: Any, tasks: Sequence[BenchmarkTask]) -> None:
    """A group's figures are corrected from all its problems, of which each rank has a share."""
    for share in lm.gather_object([(task.clusters, task.metrics) for task in tasks], dst=0) or ():
        for task, (clusters, metrics) in zip(tasks, share, strict=True):
            task.clusters |= clusters
            task.metrics |= metrics


def correct_bundles(results: dict[str, Any], tasks: Iterable[BenchmarkTask]) -> None:
    """The harness takes a task's problems as independent, which those of a bundle are not."""
    for task in tasks:
        if task.predict_only or len(set(task.clusters.values())) == len(task.clusters):
            continue
        for name in task.aggregation():
            if not isinstance((column := _column(task, name))[0][1], Share):
                stderr = clustered_stderr([column], by_size=True)
                key = f"{name}_stderr,{task.filter_name}"
                results["results"][task.task_name][key] = "N/A" if stderr is None else stderr


def correct_groups(results: dict[str, Any], groups: Mapping[str, Any]) -> None:
    for group in groups.values():
        members = group.get_all_tasks()
        if group.has_aggregation and all(isinstance(task, BenchmarkTask) for task in members):
            row = _corrected_row(results["results"][group.name], group, members)
            results["results"][group.name], results["groups"][group.name] = row, dict(row)
            results["versions"][group.name] = max(task.VERSION for task in members)


def share_and_gather_judges(tasks: Sequence[BenchmarkTask]) -> dict[Judge, bool]:
    """Let tasks load things once between them. Returns each judge, and whether it needs eyes."""
    shared = Shared(tasks=tasks)
    judges: dict[Judge, bool] = {}
    for task in tasks:
        task.shared = shared
        if judge := task.judge:
            judges[judge] = judges.get(judge, False) or task.benchmark.judge_sees_images
    return judges


def _check_before_generating(tasks: Sequence[BenchmarkTask]) -> None:
    _check_verdicts_name_replies(tasks)
    check_judges(tasks)


def _check_verdicts_name_replies(tasks: Sequence[BenchmarkTask]) -> None:
    rows = (row for task in tasks for row in task.corrector.rows)
    require_reply_codes(rows, "this run would generate new ones")


def check_judges(tasks: Sequence[BenchmarkTask]) -> None:
    """Try each judge before any money is spent on what it has to mark."""
    for judge in dict.fromkeys(filter(None, (task.judge for task in tasks))):
        for task in tasks:
            if task.judge is judge:
                check_judge(task.benchmark, judge)
        judge.role.engine.close()  # A local solver needs the memory next.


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
    rows = task.metrics.items()
    return [(task.clusters[problem], row[metric]) for problem, row in rows if metric in row]
