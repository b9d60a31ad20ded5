"""The YAML files in which a benchmark defines its tasks and groups."""

import inspect
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any


def folder_of(benchmark: type) -> Path:
    """The folder `tasks` beside the module of a benchmark's class."""
    return Path(inspect.getfile(benchmark)).with_name("tasks")


@cache
def configs_of(benchmark: type) -> list[dict[str, Any]]:
    """The content of each of its files, be it a task's or a group's."""
    from lm_eval_tasks.core.lm_eval_private import load_yaml

    return [load_yaml(path) for path in sorted(folder_of(benchmark).glob("*.yaml"))]


def variant_of(config: Mapping[str, Any]) -> str:
    """Which of a benchmark's tasks a file defines. It may name parts, such as regime and split."""
    variant = config["variant"]
    return "_".join(map(str, variant.values())) if isinstance(variant, dict) else str(variant)


def official_config(benchmark: type, variant: str) -> Mapping[str, Any]:
    """The file of one of its tasks, or nothing. A subclass has the files of its base."""
    for base in benchmark.__mro__:
        if "name" not in vars(base):
            continue
        for config in configs_of(base):
            if "variant" in config and variant_of(config) == variant:
                return config
    return {}
