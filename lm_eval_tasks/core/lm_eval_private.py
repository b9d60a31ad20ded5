"""The private parts of lm-eval that we use. No other module imports one."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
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
    "own_chat_templates",
    "try_parse_json",
    "uneven_metrics",
]


def uneven_metrics(tasks: Iterable[str]) -> AbstractContextManager[None]:
    """Without the harness's warning that only some problems have a metric, as ours intend."""
    names = "|".join(map(re.escape, tasks))
    return _without_warning(_process_results.__module__, rf"\[(?:{names})\].*over-weighted")


def own_chat_templates() -> AbstractContextManager[None]:
    """Without its advice to apply a chat template, which our engines do themselves."""
    return _without_warning("lm_eval.evaluator", "appears to be an instruct or chat variant")


@contextmanager
def _without_warning(source: str, pattern: str) -> Iterator[None]:
    def keep(record: logging.LogRecord) -> bool:
        return not re.search(pattern, record.getMessage())

    logger = logging.getLogger(source)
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
