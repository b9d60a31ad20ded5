"""The installed benchmarks, and their tasks and groups as the YAML files define them.

Ours are the folders here that have `tasks/`. Another package names its `Benchmark` class in the
`mathflow.benchmarks` entry points, and keeps `tasks/` beside that class's module.
"""

import inspect
import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import create_model

from lm_eval_tasks import plugin
from lm_eval_tasks.options import CommonOptions
from lm_eval_tasks.sources.known import KnownContent
from lm_eval_tasks.sources.locations import is_hub_id, split_revision
from lm_eval_tasks.sources.revisions import at_commit, at_pin
from mathflow_models.errors import UserError, suggestion

if TYPE_CHECKING:
    from lm_eval.tasks import TaskManager

    from lm_eval_tasks.benchmark import Benchmark

logger = logging.getLogger(__name__)

_Kind = type["Benchmark[Any]"]


@dataclass(frozen=True)
class Release:
    """What reports, cards and leaderboards say about a benchmark's data."""

    title: str
    option: str = ""
    """The task option that names its data, which `dataset_path` sets."""
    credit: str | None = None
    """Its citation."""
    licence: str | None = None
    """Only where its authors' own statement has been seen."""
    sizes: Mapping[str, int] = field(default_factory=dict)
    """Problems by variant, or under `*`, where the authors state them."""
    hub_id: str | None = None
    images_option: str | None = None
    """The task option that names its images, if they can lie apart from the records."""
    partial: bool = False
    """Whether the Hub release is announced as a part of the published problems."""
    leaves_out: bool = False
    """Whether it may have records that no run asks."""
    terms: str = ""
    """What else a user of its data must know, for cards."""
    revision: str | None = None
    """The commit of `hub_id` that is read unless the user names another."""
    known: KnownContent | None = None
    """What tells the authors' own files from an edited copy."""

    @property
    def notice(self) -> str:
        licence = self.licence and f"Its data is under {self.licence}."
        return " ".join(filter(None, [f"{self.credit or self.title}.", licence, self.terms]))

    def size(self, variant: str) -> int | None:
        return self.sizes.get(variant, self.sizes.get("*"))

    def address(self, source: str) -> str:
        """What to read and record for a source. For a Hub id, that is `ID@COMMIT`."""
        if source == self.hub_id and is_hub_id(source):
            return at_pin(source, self.revision)
        return at_commit(source)

    def is_on_hub(self, source: str, address: str) -> bool:
        """Whether a source, which was read at `address`, is the release that the Hub holds."""
        repository, revision = split_revision(source)
        if repository != self.hub_id or not is_hub_id(source):
            return False
        if self.revision:
            return revision is None or split_revision(address)[1] == self.revision
        # Any of the authors' revisions may be the one that a paper used. Anyone can propose one.
        return not (revision or "").startswith("refs/pr/")

    def naming(self, source: str, images: str | None = None) -> dict[str, str]:
        """The task options for a command's source and `--images`."""
        if not self.option:
            raise UserError(f"{self.title} has no option for its data, so it takes no source.")
        if images and not self.images_option:
            raise UserError(f"{self.title} finds its images by its records. Leave out --images.")
        return {self.option: source} | ({str(self.images_option): images} if images else {})


@dataclass(frozen=True)
class Task:
    benchmark: _Kind
    variant: str
    config: Mapping[str, Any]


@dataclass(frozen=True)
class Group:
    members: list[str]
    by_size: bool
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
    return dict(sorted(found.items(), key=lambda entry: (entry[1].rank, entry[0])))


def _ours() -> Iterator[_Kind]:
    for folder in Path(plugin.TASKS_FOLDER).glob("*/tasks"):
        module = import_module(f"{__package__}.{folder.parent.name}.benchmark")
        kinds: Iterator[Any] = (kind for kind in vars(module).values() if inspect.isclass(kind))
        yield from (k for k in kinds if k.__module__ == module.__name__ and hasattr(k, "pose"))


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
    if name not in benchmarks():
        raise UserError(
            f"No benchmark {name} is installed.{suggestion(name, benchmarks())} The installed "
            f"ones are {', '.join(benchmarks())}."
        )
    return benchmarks()[name]


@cache
def releases() -> dict[str, Release]:
    return {name: kind.release or Release(name) for name, kind in benchmarks().items()}


def release(name: str) -> Release:
    return releases().get(name) or Release(name)


@cache
def task_options(*more: type[CommonOptions]) -> type[CommonOptions]:
    """Every benchmark's options in one class, since one `--metadata` serves all tasks."""
    kinds = dict.fromkeys([*(kind.options_class for kind in benchmarks().values()), *more])
    bases = [k for k in kinds if not any(k is not sub and issubclass(sub, k) for sub in kinds)]
    return create_model("TaskOptions", __base__=tuple(reversed(bases)), __module__=__name__)


def folder_of(kind: _Kind) -> Path:
    return Path(inspect.getfile(kind)).with_name("tasks")


@cache
def _configs(kind: _Kind) -> list[dict[str, Any]]:
    from lm_eval_tasks.core.lm_eval_private import load_yaml

    return [load_yaml(path) for path in sorted(folder_of(kind).glob("*.yaml"))]


def variant_of(config: Mapping[str, Any]) -> str:
    """A YAML file may name the parts of its variant, such as a regime and a split."""
    variant = config["variant"]
    return "_".join(map(str, variant.values())) if isinstance(variant, dict) else str(variant)


@cache
def tasks(benchmark: str | None = None) -> dict[str, Task]:
    return {
        config["task"]: Task(kind, variant_of(config), config)
        for name, kind in benchmarks().items()
        if benchmark in (None, name)
        for config in _configs(kind)
        if "variant" in config
    }


@cache
def groups() -> dict[str, Group]:
    def by_size(config: Mapping[str, Any]) -> bool:
        return bool((config.get("aggregate_metric_list") or [{}])[0].get("weight_by_size", True))

    configs = (config for kind in benchmarks().values() for config in _configs(kind))
    return {c["group"]: Group(c["task"], by_size(c), c) for c in configs if "group" in c}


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
    return next((task for task in tasks(benchmark).values() if task.variant == variant), None)


def task_manager(
    metadata: dict[str, Any] | None = None, include_path: str | None = None
) -> "TaskManager":
    """A manager that knows only our tasks, which saves indexing thousands of stock ones."""
    from lm_eval.tasks import TaskManager

    plugin.install()
    folders = [*plugin.task_folders(), *filter(None, [include_path])]
    return TaskManager(include_path=folders, include_defaults=False, metadata=metadata)
