"""Where released names have moved to. Each still imports from its old place."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


def _each(old: str, new: str, names: str) -> dict[str, str]:
    return {f"{old}:{name}": f"{new}:{name}" for name in names.split()}


MOVED = {
    # A module that is gone, and the one that has its names; or one name, as `module:name`.
    "lm_eval_tasks.grading.characters": "mathflow_models.spellings",
    "lm_eval_tasks.grading.characters:normalise": "mathflow_models.spellings:plain_characters",
    "lm_eval_tasks.grading.judge": "lm_eval_tasks.judging.judge",
    "lm_eval_tasks.grading.judge_answers": "lm_eval_tasks.judging.answers",
    **_each(
        "lm_eval_tasks.grading.judge_answers", "lm_eval_tasks.harness.judge_check", "check_judge"
    ),
    "lm_eval_tasks.grading.judge_errors": "lm_eval_tasks.judging.mistakes",
    "lm_eval_tasks.options:TaskOptions": "lm_eval_tasks.catalog:TaskOptions",
    "lm_eval_tasks.commands.demo": "lm_eval_tasks.flowverse.demo",
    "lm_eval_tasks.flowverse.cot": "lm_eval_tasks.kit.cot",
    "lm_eval_tasks.flowverse.benchmark:gives_away": "lm_eval_tasks.kit.cot:gives_away",
    "lm_eval_tasks.runs.report.flowverse": "lm_eval_tasks.flowverse.report",
    "lm_eval_tasks.runs.report.vamps": "lm_eval_tasks.vamps.report",
    "lm_eval_tasks.sources.rows:read_rows": "lm_eval_tasks.sources.tables:read_rows",
    **_each(
        "mathflow_models.engines.scheduler",
        "mathflow_models.engines.planning",
        "NOT_YET_ASKED plan",
    ),
    "hub_upload.benchmarks": "lm_eval_tasks.catalog",
    "hub_upload.dataset.layouts": "lm_eval_tasks.kit.exporting",
    **_each(
        "hub_upload.dataset.layouts",
        "lm_eval_tasks.mathverse.layout",
        "version_of mathverse_record",
    ),
    "hub_upload.model.training:FILE": "mathflow_models.manifest:MANIFEST",
    "hub_upload.model.training:FORMAT": "mathflow_models.manifest:FORMAT",
    "hub_upload.model.training:Stage": "mathflow_models.manifest:StageResult",
    "hub_upload.model.training:Training": "mathflow_models.manifest:Manifest",
    **_each("hub_upload.privacy", "lm_eval_tasks.runs.privacy", "is_rooted is_path last_part"),
    "hub_upload.results.scoring:members_of": "lm_eval_tasks.catalog:members_of",
    **_each("training.output", "mathflow_models.manifest", "FORMAT MANIFEST Manifest read_stored"),
}
RENAMED_FLAGS = {"--mathverse-data": "--authors-data"}


def spellings(flag: str) -> list[str]:
    """A flag, and what it used to be called."""
    return [flag, *(old for old, new in RENAMED_FLAGS.items() if new == flag)]


def forwarded(module: str, name: str) -> Any:
    """What `module.name` has become. A module that lost a name calls this from `__getattr__`."""
    target = MOVED.get(f"{module}:{name}") or MOVED.get(module)
    if target is None or name.startswith("__"):
        raise AttributeError(f"module {module!r} has no attribute {name!r}")
    place, _, new_name = target.partition(":")
    return getattr(import_module(place), new_name or name)


class _OldModules(MetaPathFinder, Loader):
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        gone = any(old.partition(":")[0] == name for old in MOVED)
        return ModuleSpec(name, self) if gone else None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = lambda name: forwarded(module.__name__, name)


def install() -> None:
    """Last in line, so that it answers only for modules whose files are gone."""
    sys.meta_path.append(_OldModules())
