"""`mathflow tasks`: list the tasks, or print one."""

from collections.abc import Mapping
from typing import Annotated, Any

import typer
import yaml

from mathflow_models.errors import UserError, suggestion

_FIRST_KEYS = (
    "task",
    "group",
    "class",
    "benchmark",
    "variant",
    "output_type",
    "dataset_path",
    "doc_to_text",
    "doc_to_image",
)


def tasks(
    name: Annotated[str | None, typer.Argument(help="The task or group to print.")] = None,
) -> None:
    """List the tasks, or print one's whole YAML, ready to copy and edit."""
    from lm_eval_tasks import catalog

    if name is None:
        _print_list()
        return
    configs = {key: task.config for key, task in catalog.tasks().items()}
    configs |= {key: group.config for key, group in catalog.groups().items()}
    configs |= catalog.suites()
    if name not in configs:
        raise UserError(
            f"There is no task {name}.{suggestion(name, configs)} Try `mathflow tasks`."
        )
    print(_as_yaml(configs[name]), end="")


def _print_list() -> None:
    from lm_eval_tasks import catalog
    from lm_eval_tasks.metrics import headline_metrics

    group_of = {task: name for name, group in catalog.groups().items() for task in group.members}
    rows = [("Task", "Group", "Metrics")]
    for name, task in catalog.tasks().items():
        metrics = [metric.name for metric in headline_metrics(task.benchmark.metrics)]
        if listed := [entry["metric"] for entry in task.config.get("metric_list", ())]:
            metrics = [metric for metric in metrics if metric in listed]
        rows.append((name, group_of.get(name, ""), ", ".join(metrics)))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (cell.ljust(width) for cell, width in zip(row, widths, strict=True))
        print("  ".join(cells).rstrip())
    for name, suite in catalog.suites().items():
        print(f"\n{name} runs {', '.join(suite['task'])}.")


class _Dumper(yaml.SafeDumper):
    """Writes a function or a class as lm-eval reads it: `!function module.name`, unquoted."""

    def represent_data(self, data: Any) -> yaml.Node:
        if callable(data):
            return self.represent_scalar("!function", f"{data.__module__}.{data.__qualname__}")
        return super().represent_data(data)

    def choose_scalar_style(self) -> str:
        is_function = getattr(self.event, "tag", None) == "!function"
        return "" if is_function else str(super().choose_scalar_style())


def _as_yaml(config: Mapping[str, Any]) -> str:
    first = {key: config[key] for key in _FIRST_KEYS if key in config}
    return yaml.dump(
        {**first, **config},
        Dumper=_Dumper,
        sort_keys=False,
        allow_unicode=True,
        default_flow_style=None,
        width=999,
    )
