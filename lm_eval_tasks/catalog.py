"""Our tasks by name, read from their YAML files."""

from pathlib import Path
from typing import Any

from lm_eval.tasks import TaskManager
from lm_eval.tasks._yaml_loader import load_yaml

from lm_eval_tasks import plugin


def task_manager(metadata: dict[str, Any] | None = None) -> TaskManager:
    """A manager that knows only our tasks, which saves indexing thousands of stock ones."""
    plugin.install()
    return TaskManager(include_path=plugin.TASKS_FOLDER, include_defaults=False, metadata=metadata)


def task_configs(benchmark: str) -> list[dict[str, Any]]:
    """The configuration of each of a benchmark's tasks, groups aside."""
    files = sorted(Path(plugin.TASKS_FOLDER, benchmark, "tasks").glob("*.yaml"))
    return [config for config in map(load_yaml, files) if "variant" in config]
