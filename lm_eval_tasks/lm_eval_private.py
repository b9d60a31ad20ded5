"""The private parts of lm-eval that we use. No other module imports one."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from lm_eval._cli.utils import key_val_to_dict, try_parse_json
from lm_eval.evaluator_utils import _handle_back_comp as groups_and_tasks
from lm_eval.evaluator_utils import _process_results
from lm_eval.tasks._yaml_loader import load_yaml

__all__ = [
    "aggregate",
    "groups_and_tasks",
    "key_val_to_dict",
    "load_yaml",
    "try_parse_json",
    "uneven_metrics",
]


@contextmanager
def uneven_metrics(tasks: Iterable[str]) -> Iterator[None]:
    """Without the harness's warning that only some problems have a metric, as ours intend."""
    marks = [f"[{task}]" for task in tasks]

    def keep(record: logging.LogRecord) -> bool:
        said = record.getMessage()
        return "over-weighted" not in said or not any(mark in said for mark in marks)

    logger = logging.getLogger(_process_results.__module__)
    logger.addFilter(keep)
    try:
        yield
    finally:
        logger.removeFilter(keep)


def aggregate(
    values: Mapping[Any, Mapping[tuple[str, str], list[float]]], groups: Mapping[str, Any]
) -> dict[str, Any]:
    """The tables of a results file, from each task's values by metric and filter."""
    accumulators = {
        task.task_name: {"task": task, "raw_metrics": own, "logged_samples": []}
        for task, own in values.items()
    }
    with uneven_metrics(accumulators):
        return dict(_process_results(accumulators, groups)._to_eval_results())
