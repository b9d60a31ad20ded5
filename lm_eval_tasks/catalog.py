"""The installed benchmarks, and their tasks and groups as the YAML files define them.

Ours are the folders here that have `tasks/`. Another package names its `Benchmark` class in the
`mathflow.benchmarks` entry points, and keeps `tasks/` beside that class's module.
"""

import inspect
import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import create_model

from lm_eval_tasks import plugin
from lm_eval_tasks.benchmark import Benchmark
from lm_eval_tasks.core.release import Release as Release
from lm_eval_tasks.core.task_configs import configs_of, folder_of, variant_of
from lm_eval_tasks.options import CommonOptions
from lm_eval_tasks.sources.locations import is_hub_id, split_revision
from mathflow_models.errors import UserError, suggestion

if TYPE_CHECKING:
    from lm_eval.tasks import TaskManager

logger = logging.getLogger(__name__)

_Kind = type[Benchmark[Any]]


@dataclass(frozen=True)
class Task:
    """An installed task: one variant of a benchmark, with the content of its YAML file."""

    benchmark: _Kind
    variant: str
    config: Mapping[str, Any]


@dataclass(frozen=True)
class Group:
    """An installed group of one benchmark's tasks, which has a joint score."""

    members: list[str]
    by_size: bool
    """Whether problems weigh the same in that score. Otherwise tasks do."""
    config: Mapping[str, Any]


@cache
def benchmarks() -> dict[str, _Kind]:
    """By name, in the order in which they are shown and tried."""
    found = {kind.name: kind for kind in _ours()}
    for point in entry_points(group=plugin.BENCHMARKS):
        try:
            kind = point.load()
            _check_fits(kind, found)
        except Exception as error:  # Another package's fault must not stop the other benchmarks.
            logger.warning("The benchmark %s is left out: %r", point.value, error)
        else:
            found[kind.name] = kind
    ranks = {name: (kind.release or Release(name)).rank for name, kind in found.items()}
    return {name: found[name] for name in sorted(found, key=lambda name: (ranks[name], name))}


def _ours() -> Iterator[_Kind]:
    for folder in Path(plugin.TASKS_FOLDER).glob("*/tasks"):
        module = import_module(f"{__package__}.{folder.parent.name}.benchmark")
        for _, kind in inspect.getmembers(module, inspect.isclass):
            if issubclass(kind, Benchmark) and kind.__module__ == module.__name__:
                yield kind


def _check_fits(kind: _Kind, others: Mapping[str, _Kind]) -> None:
    if kind.name in others:
        raise UserError(f"the name {kind.name} is taken")
    if not folder_of(kind).is_dir():
        raise UserError(f"its YAML files belong in {folder_of(kind)}")
    ours = kind.options_class
    for theirs in (other.options_class for other in others.values()):
        shared = (base for base in ours.__mro__ if issubclass(theirs, base))
        inherited = {name for base in shared for name in getattr(base, "model_fields", ())}
        if taken := sorted({*ours.added()} & {*theirs.added()} - inherited):
            raise UserError(f"the option {taken[0]} is taken")


def benchmark(name: str) -> _Kind:
    """The installed benchmark that a user named."""
    if name not in benchmarks():
        raise UserError(
            f"No benchmark {name} is installed.{suggestion(name, benchmarks())} The installed "
            f"ones are {', '.join(benchmarks())}."
        )
    return benchmarks()[name]


def declared(name: str) -> _Kind:
    """The benchmark of a stored run. One that is not installed here has the defaults."""
    return benchmarks().get(name, Benchmark)


def release(name: str) -> Release:
    """What is known of a benchmark's data, which may be no more than its name."""
    return declared(name).release or Release(name)


def releases() -> dict[str, Release]:
    return {name: release(name) for name in benchmarks()}


def claims(name: str, source: str) -> bool:
    """Whether a source is evidently this benchmark's data, before any of it is read."""
    if claims_source := release(name).claims_source:
        return claims_source(source)
    repository, _ = split_revision(source)
    return is_hub_id(source) and name in repository.lower().replace("-", "")


@cache
def task_options(*more: type[CommonOptions]) -> type[CommonOptions]:
    """Every benchmark's options in one class, since one `--metadata` serves all tasks."""
    kinds = dict.fromkeys([*(kind.options_class for kind in benchmarks().values()), *more])
    # A class that another one extends is in that one already.
    extended = {base for kind in kinds for base in kind.__mro__[1:]}
    bases = [kind for kind in kinds if kind not in extended]
    return create_model("TaskOptions", __base__=tuple(reversed(bases)), __module__=__name__)


@cache
def tasks(benchmark: str | None = None) -> dict[str, Task]:
    """All installed tasks by name, or those of one benchmark."""
    return {
        config["task"]: Task(kind, variant_of(config), config)
        for name, kind in benchmarks().items()
        if benchmark in (None, name)
        for config in configs_of(kind)
        if "variant" in config
    }


@cache
def groups() -> dict[str, Group]:
    def by_size(config: Mapping[str, Any]) -> bool:
        return bool((config.get("aggregate_metric_list") or [{}])[0].get("weight_by_size", True))

    return {
        config["group"]: Group(config["task"], by_size(config), config)
        for kind in benchmarks().values()
        for config in configs_of(kind)
        if "group" in config
    }


@cache
def suites() -> dict[str, dict[str, Any]]:
    """Groups of several benchmarks, which have no score of their own."""
    from lm_eval_tasks.core.lm_eval_private import load_yaml

    files = sorted(Path(plugin.TASKS_FOLDER).glob("suites/*.yaml"))
    return {config["group"]: config for config in map(load_yaml, files)}


def members_of(name: str) -> list[str]:
    """A group's tasks, or the task itself."""
    return list(groups()[name].members) if name in groups() else [name]


def tasks_named(name: str | None) -> list[str]:
    """The task itself, or those of a benchmark or a group. Without a name, all."""
    if name is None or (name in benchmarks() and name not in tasks()):
        return list(tasks(name))
    if name not in tasks() and name not in groups():
        raise UserError(
            f"There is no task {name}.{suggestion(name, tasks())} Try `mathflow tasks`."
        )
    return members_of(name)


def official(benchmark: str, variant: str) -> Task | None:
    """The installed task that is this variant of a benchmark."""
    return next((task for task in tasks(benchmark).values() if task.variant == variant), None)


def task_manager(
    metadata: dict[str, Any] | None = None, include_path: str | None = None
) -> "TaskManager":
    """A manager that knows only our tasks, which saves indexing thousands of stock ones."""
    from lm_eval.tasks import TaskManager

    plugin.install()
    folders = [*plugin.task_folders(), *filter(None, [include_path])]
    return TaskManager(include_path=folders, include_defaults=False, metadata=metadata)
