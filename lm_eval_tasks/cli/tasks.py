"""`mathflow tasks`: list the tasks, or print one."""

from collections.abc import Mapping
from typing import Annotated, Any

import typer
import yaml

from lm_eval_tasks.metrics import headline_metrics
from mathflow_models.errors import UserError, suggestion

_FIRST = ("task", "group", "class", "benchmark", "variant", "output_type", "dataset_path")


def tasks(
    name: Annotated[str | None, typer.Argument(help="The task or group to print.")] = None,
) -> None:
    """List the tasks, or print one's whole YAML, ready to copy and edit."""
    from lm_eval_tasks import catalog

    entries: dict[str, catalog.Task | catalog.Group] = {**catalog.tasks(), **catalog.groups()}
    known = {key: entry.config for key, entry in entries.items()} | catalog.suites()
    if name in known:
        print(_as_yaml(known[name]), end="")
        return
    if name is not None:
        raise UserError(f"There is no task {name}.{suggestion(name, known)} Try `mathflow tasks`.")
    group_of = {task: name for name, group in catalog.groups().items() for task in group.members}
    rows = [("Task", "Group", "Metrics")]
    for key, task in catalog.tasks().items():
        listed = [entry["metric"] for entry in task.config.get("metric_list", ())]
        shown = (
            m.name
            for m in headline_metrics(task.benchmark.metrics)
            if m.name in listed or not listed
        )
        rows.append((key, group_of.get(key, ""), ", ".join(shown)))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
    for key, suite in catalog.suites().items():
        print(f"\n{key} runs {', '.join(suite['task'])}.")


class _Dumper(yaml.SafeDumper):
    def represent_data(self, data: Any) -> yaml.Node:
        if callable(data):
            return self.represent_scalar("!function", f"{data.__module__}.{data.__qualname__}")
        return super().represent_data(data)

    def choose_scalar_style(self) -> str:
        is_function = getattr(self.event, "tag", None) == "!function"
        return "" if is_function else str(super().choose_scalar_style())


def _as_yaml(config: Mapping[str, Any]) -> str:
    keys = [key for key in _FIRST if key in config]
    keys += [key for key in ("doc_to_text", "doc_to_image") if key in config]
    whole = {key: config[key] for key in (*keys, *config)}
    return yaml.dump(
        whole,
        None,
        _Dumper,
        sort_keys=False,
        allow_unicode=True,
        default_flow_style=None,
        width=999,
    )
