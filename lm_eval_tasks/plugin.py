"""Let plain `lm_eval` find our tasks and our model.

lm-eval 0.4 reads no entry points, so `harness/pth_hook.py` calls `install` as lm-eval loads. The
patches name our model and our evaluation as entry points would, and load them only for a run that
uses them. `MATHFLOW_NO_PLUGIN=1` switches the hook off.
"""

import inspect
import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from contextvars import ContextVar
from functools import wraps
from importlib.machinery import ModuleSpec
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

TASKS_FOLDER = str(Path(__file__).absolute().parent)
BENCHMARKS = "mathflow.benchmarks"
"""The entry points through which other packages add benchmarks."""
COST = "mathflow_cost"
"""Where `evaluate` leaves a judge's cost beside a stock model, as it writes no `config`."""
_MODEL, _TASK = "mathflow_models.adapter.model", "lm_eval_tasks.harness.task"
_EVALUATION = "lm_eval_tasks.harness.evaluation:evaluate_with_ours"
_CORRECTIONS = "lm_eval_tasks.harness.evaluation:check_corrections_first"
_TORCH_PUT_OFF = "lm_eval_tasks.harness.unused_torch:torch_put_off"
_OWN_TEMPLATES = "lm_eval_tasks.core.lm_eval_private:own_chat_templates"
_TASK_FILES = "lm_eval_tasks.harness.task_files"
_faults: list[str] = []


def task_folders() -> list[str]:
    """Ours, and the `tasks` beside the module of each benchmark that another package adds."""
    folders = [TASKS_FOLDER]
    for point in entry_points(group=BENCHMARKS):
        with suppress(Exception):  # The catalogue says what is wrong with it.
            if (spec := find_spec(point.module)) and spec.origin:
                folders.append(str(Path(spec.origin).with_name("tasks")))
    return list(dict.fromkeys(folders))


def install() -> None:
    """Patch lm-eval's modules, now or as they load. Calling it again does nothing."""
    if _Finder in sys.meta_path:
        return
    sys.meta_path.insert(0, _Finder)
    for name in _PATCHES.keys() & sys.modules.keys():
        _patch(sys.modules[name])


def require() -> None:
    """Our tasks rely on the patches for their images, their judge's check and their errors."""
    from mathflow_models.errors import UserError
    from mathflow_models.text.terminal import escape_logs

    escape_logs()
    install()
    import lm_eval.evaluator  # noqa: F401

    if _faults:
        raise UserError(
            f"{_faults[0]}. Its tasks could be scored wrongly, so none was run. Install a release "
            "of lm-eval that it supports: pip install 'lm-eval>=0.4.13,<0.5'."
        )


class _Finder:
    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        if name not in _PATCHES:
            return None
        for finder in sys.meta_path:
            if finder is _Finder or not hasattr(finder, "find_spec"):
                continue
            if spec := finder.find_spec(name, path, target):
                spec.loader = spec.loader and _Loader(spec.loader)  # type: ignore[assignment]
                return spec
        return None


class _Loader:
    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        _patch(module)


def _patch(module: Any) -> None:
    try:
        _PATCHES[module.__name__](module)
    except Exception as error:  # A changed lm-eval must go on working for everything else.
        _faults.append(f"lm-eval-mathflow cannot plug into {module.__name__}: {error!r}")
        print(_faults[-1], file=sys.stderr)


def _add_model(_: Any) -> None:
    from lm_eval.api.registry import model_registry

    if "mathflow" not in model_registry:
        model_registry.register("mathflow", target=f"{_MODEL}:MathFlow")


def _add_tasks(module: Any) -> None:
    manager = module.TaskManager
    initialise, match_tasks = manager.__init__, manager.match_tasks

    @wraps(initialise)
    def with_our_folder(
        self: Any, verbosity: Any = None, include_path: Any = None, *args: Any, **kwargs: Any
    ) -> None:
        theirs = include_path if isinstance(include_path, list | tuple) else [include_path]
        theirs = [path for path in theirs if path]
        defaults = args[0] if args else kwargs.get("include_defaults", True)
        named = set(map(os.path.realpath, theirs))
        ours = [path for path in task_folders() if os.path.realpath(path) not in named]
        # Ours come first, so that a user's task of the same name wins.
        paths = [*ours, *theirs] if defaults else theirs
        initialise(self, verbosity, paths, *args, **kwargs)
        self.include_path = include_path

    @wraps(match_tasks)
    def with_whole_groups(self: Any, task_list: list[str]) -> list[str]:
        return _as_groups(match_tasks(self, task_list), self.task_index)

    @wraps(load := manager.load)
    def load_once(self: Any, task_list: Any) -> Any:
        if isinstance(task_list, list):
            task_list = _as_groups(task_list, self.task_index)
        return load(self, task_list)

    # A release that reads our entry points needs no help in finding the folder.
    if not hasattr(module, "discover_plugin_task_paths"):
        manager.__init__ = with_our_folder
    manager.match_tasks, manager.load = with_whole_groups, load_once


def _as_groups(tasks: list[Any], index: dict[str, Any]) -> list[Any]:
    """Replace a complete set of members by our group, which adds the All row."""
    folders = tuple(os.path.realpath(folder) + os.sep for folder in task_folders())
    groups = {
        name: entry.cfg["task"]
        for name, entry in index.items()
        if entry.kind.name == "GROUP" and str(entry.yaml_path).startswith(folders)
    }
    # A suite's members are groups themselves, which must be put together first.
    for name, members in sorted(groups.items(), key=lambda group: bool(groups.keys() & group[1])):
        if name in tasks or all(member in tasks for member in members):
            within = [*members, *(task for member in members for task in groups.get(member, ()))]
            tasks = [name if task in within else task for task in tasks]
            first = tasks.index(name)
            tasks = [task for i, task in enumerate(tasks) if task != name or i == first]
    return tasks


def _surround_evaluate(module: Any) -> None:
    evaluate, simple_evaluate = module.evaluate, module.simple_evaluate
    # Only the outer function knows what the user asked for, and only the inner one whose tasks run.
    asked: ContextVar[dict[str, Any] | None] = ContextVar("asked", default=None)

    @wraps(simple_evaluate)
    def remember_command(*args: Any, **kwargs: Any) -> Any:
        command = dict(zip(("model", "model_args"), args, strict=False)) | kwargs
        model = command.get("model")
        is_ours = model == "mathflow" or type(model).__module__ == _MODEL
        manager, tasks = command.get("task_manager"), command.get("tasks")
        if not is_ours and tasks and "corrections" in (getattr(manager, "metadata", None) or {}):
            resolve_name(_CORRECTIONS)(manager, tasks)
        before = asked.set(command)
        try:
            with ExitStack() as stack:
                if is_ours:
                    stack.enter_context(resolve_name(_TORCH_PUT_OFF)())
                    stack.enter_context(resolve_name(_OWN_TEMPLATES)())
                results = simple_evaluate(*args, **kwargs)
        finally:
            asked.reset(before)
        if results and COST in results:
            results["config"]["mathflow"] = {"cost": results.pop(COST)}
        return results

    @wraps(evaluate)
    def evaluate_ours_too(*args: Any, **kwargs: Any) -> Any:
        if not {_TASK, _MODEL} & sys.modules.keys():
            return evaluate(*args, **kwargs)
        arguments = dict(inspect.signature(evaluate).bind(*args, **kwargs).arguments)
        command = asked.get() or {}
        return resolve_name(_EVALUATION)(
            evaluate, arguments, command.get("evaluation_tracker"), command
        )

    module.evaluate, module.simple_evaluate = evaluate_ours_too, remember_command
    module.get_git_commit_hash = _git_commit


def _git_commit() -> str | None:
    """As the harness records it, but without git's "fatal: not a git repository"."""
    command = ["git", "describe", "--always"]
    try:
        return subprocess.check_output(command, stderr=subprocess.DEVNULL, text=True).strip()
    except (subprocess.CalledProcessError, OSError):
        from lm_eval.loggers.utils import get_commit_from_path

        commit: str | None = get_commit_from_path(Path.cwd())
        return commit


def _explain_task_files(module: Any) -> None:
    process_tasks = module.EvaluatorConfig.process_tasks

    @wraps(process_tasks)
    def with_causes(self: Any, *args: Any, **kwargs: Any) -> Any:
        from yaml import YAMLError

        words = [self.tasks] if isinstance(self.tasks, str) else self.tasks
        wanted = [task for word in words for task in word.split(",")]
        try:
            manager = process_tasks(self, *args, **kwargs)
        except (ValueError, YAMLError) as error:
            said = str(error) if isinstance(error, ValueError) else "A task file cannot be read."
            resolve_name(_TASK_FILES).refuse_unreadable_files(said, wanted, self.include_path)
            raise
        if self.include_path:
            resolve_name(_TASK_FILES).refuse_hidden_tasks(wanted, self.include_path, manager)
        return manager

    module.EvaluatorConfig.process_tasks = with_causes


def _shorten_errors(module: Any) -> None:
    execute = module.HarnessCLI.execute

    def execute_politely(self: Any, arguments: Any) -> None:
        try:
            execute(self, arguments)
        except KeyboardInterrupt:
            if _MODEL not in sys.modules:
                raise
            print("\nInterrupted. Run the same command again to resume.", file=sys.stderr)
            raise SystemExit(130) from None
        except ValueError as error:
            from mathflow_models.errors import UserError
            from mathflow_models.text.terminal import printable

            if not isinstance(error, UserError):
                raise
            raise SystemExit(printable(f"\nError: {error}")) from error

    module.HarnessCLI.execute = execute_politely


_PATCHES: dict[str, Callable[[Any], None]] = {
    "lm_eval.models": _add_model,
    "lm_eval.tasks.manager": _add_tasks,
    "lm_eval.evaluator": _surround_evaluate,
    "lm_eval.config.evaluate_config": _explain_task_files,
    "lm_eval._cli.harness": _shorten_errors,
}
