"""Where released names have moved to. Each still imports from its old place."""

import sys
from collections.abc import Sequence
from functools import partial
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from pkgutil import resolve_name
from types import ModuleType
from typing import Any


def _each(old: str, new: str, names: str) -> dict[str, str]:
    """`OLD>NEW` among the names is one that was also renamed."""
    pairs = (name.partition(">") for name in names.split())
    return {f"{old}:{was}": f"{new}:{now or was}" for was, _, now in pairs}


_GRADING, _REPORT = "lm_eval_tasks.grading", "lm_eval_tasks.runs.report"
_CATALOG, _FORMER = "lm_eval_tasks.catalog", "lm_eval_tasks.former"
_ENGINES, _OBJECTS = "mathflow_models.engines", "mathflow_models.tool_loop.objects"
MOVED = {
    # A module that is gone, and the one that has its names; or one name, as `module:name`.
    # A value that has become a function ends in `()`.
    f"{_GRADING}.characters": "mathflow_models.spellings",
    f"{_GRADING}.characters:normalise": "mathflow_models.spellings:plain_characters",
    f"{_GRADING}.comparison:gold_spellings": f"{_GRADING}.reading:gold_texts",
    f"{_GRADING}.judge": "lm_eval_tasks.judging.judge",
    f"{_GRADING}.judge_answers": "lm_eval_tasks.judging.answers",
    f"{_GRADING}.judge_answers:check_judge": "lm_eval_tasks.harness.judge_check:check_judge",
    f"{_GRADING}.judge_errors": "lm_eval_tasks.judging.mistakes",
    f"{_GRADING}.prose:CONCLUDES": f"{_GRADING}.finding:_CONCLUDES",
    f"{_GRADING}.prose:REFUSES": f"{_GRADING}.language:REFUSES",
    f"{_GRADING}.prose:sentences": f"{_GRADING}.claims:sentences",
    f"{_GRADING}.values:Context": f"{_GRADING}.quantities:Context",
    **_each(f"{_GRADING}.values", f"{_GRADING}.verdict", "Match any_of>best"),
    **_each(f"{_GRADING}.words", f"{_GRADING}.language", "FUNCTIONS has_words"),
    f"{_GRADING}.words:with_digits": f"{_GRADING}.numerals:with_digits",
    **_each(_CATALOG, _CATALOG, "TaskOptions>task_options() RELEASES>releases()"),
    f"{_CATALOG}:task_configs": f"{_FORMER}:task_configs",
    "lm_eval_tasks.options:TaskOptions": f"{_CATALOG}:task_options()",
    "lm_eval_tasks.options:is_about_marking": f"{_CATALOG}:TaskOptions.is_about_marking",
    "lm_eval_tasks.commands.data:Kind": f"{_FORMER}:Kind",
    "lm_eval_tasks.commands.demo": "lm_eval_tasks.flowverse.demo",
    "lm_eval_tasks.flowverse.cot": "lm_eval_tasks.kit.cot",
    "lm_eval_tasks.flowverse.benchmark:gives_away": "lm_eval_tasks.kit.cot:gives_away",
    **_each("lm_eval_tasks.flowverse.benchmark", _FORMER, "VERSIONS item_for version_text"),
    f"{_REPORT}.flowverse": "lm_eval_tasks.flowverse.report",
    f"{_REPORT}.flowverse:diagnosis_section": "lm_eval_tasks.flowverse.report:_diagnosis",
    **_each(f"{_REPORT}.names", _FORMER, "BENCHMARKS HEADLINE"),
    f"{_REPORT}.scores:score_section": f"{_FORMER}:score_section",
    f"{_REPORT}.vamps": "lm_eval_tasks.vamps.report",
    f"{_REPORT}.vamps:regime_table": "lm_eval_tasks.vamps.report:_regime_table",
    f"{_REPORT}.vamps:vamps_section": "lm_eval_tasks.vamps.report:_section",
    "lm_eval_tasks.sources.rows:read_rows": "lm_eval_tasks.sources.tables:read_rows",
    **_each(f"{_ENGINES}.scheduler", f"{_ENGINES}.planning", "NOT_YET_ASKED plan"),
    **_each(_OBJECTS, "mathflow_models.json_text", "MAX_CHARACTERS objects_in"),
    "hub_upload.benchmarks": _CATALOG,
    "hub_upload.command:Kind": f"{_FORMER}:Kind",
    "hub_upload.dataset.layouts": "lm_eval_tasks.kit.exporting",
    "hub_upload.dataset.layouts:LAYOUTS": "hub_upload.dataset.export:_layouts()",
    **_each(
        "hub_upload.dataset.layouts",
        "lm_eval_tasks.mathverse.layout",
        "version_of mathverse_record",
    ),
    **_each(
        "hub_upload.model.training",
        "mathflow_models.manifest",
        "FILE>MANIFEST FORMAT Stage>StageResult Training>Manifest",
    ),
    **_each("hub_upload.privacy", "lm_eval_tasks.runs.privacy", "is_rooted is_path last_part"),
    "hub_upload.results.checks:published_size": f"{_FORMER}:published_size",
    "hub_upload.results.scoring:members_of": f"{_CATALOG}:members_of",
    **_each(
        "hub_upload.results.scoring",
        _FORMER,
        "RANKED>HEADLINE known_tasks known_groups score_options",
    ),
    "training.data.problems:read_flowverse": "training.data.problems:read_problem",
    "training.recipe:BenchmarkData": f"{_FORMER}:BenchmarkData",
    **_each("training.output", "mathflow_models.manifest", "FORMAT MANIFEST Manifest read_stored"),
}
RENAMED_FLAGS = {"--mathverse-data": "--authors-data"}


def spellings(flag: str) -> list[str]:
    """A flag, and what it used to be called."""
    return [flag, *(old for old, new in RENAMED_FLAGS.items() if new == flag)]


def forwarded(module: str, name: str) -> Any:
    """What `module.name` has become."""
    target = MOVED.get(f"{module}:{name}") or MOVED.get(module)
    if target is None or name.startswith("__"):
        raise AttributeError(f"module {module!r} has no attribute {name!r}")
    found = resolve_name(target.removesuffix("()") if ":" in target else f"{target}:{name}")
    return found() if target.endswith("()") else found


class _OldPlaces(MetaPathFinder, Loader):
    """Loads each module that has lost a name, or stands in for one whose file is gone."""

    modules = frozenset(old.partition(":")[0] for old in MOVED)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in self.modules:
            return None
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        specs = (finder.find_spec(name, path) for finder in later if hasattr(finder, "find_spec"))
        spec = next(filter(None, specs), ModuleSpec(name, None))
        spec.loader_state, spec.loader = spec.loader, self
        return spec

    def exec_module(self, module: Any) -> None:
        _forward(module)
        if loader := module.__spec__.loader_state:
            module.__loader__ = module.__spec__.loader = loader
            loader.exec_module(module)


def _forward(module: ModuleType) -> None:
    vars(module).setdefault("__getattr__", partial(forwarded, module.__name__))


def install() -> None:
    sys.meta_path.insert(0, _OldPlaces())
    # These are still loading, and it was they that imported us.
    for name in _OldPlaces.modules & sys.modules.keys():
        _forward(sys.modules[name])
