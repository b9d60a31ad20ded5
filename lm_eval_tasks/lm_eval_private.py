"""The private parts of lm-eval that we use. No other module imports one."""

from collections.abc import Mapping
from typing import Any

from lm_eval._cli.utils import key_val_to_dict, try_parse_json
from lm_eval.evaluator_utils import _handle_back_comp as groups_and_tasks
from lm_eval.evaluator_utils import _process_results
from lm_eval.tasks._yaml_loader import load_yaml

__all__ = ["aggregate", "groups_and_tasks", "key_val_to_dict", "load_yaml", "try_parse_json"]


def aggregate(
    values: Mapping[Any, Mapping[tuple[str, str], list[float]]], groups: Mapping[str, Any]
) -> dict[str, Any]:
    """The tables of a results file, from each task's values by metric and filter."""
    accumulators = {
        task.task_name: {"task": task, "raw_metrics": own, "logged_samples": []}
        for task, own in values.items()
    }
    return dict(_process_results(accumulators, groups)._to_eval_results())
