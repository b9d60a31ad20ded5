"""Say why the harness cannot use a user's task file.

It skips such a file in silence. The task is then "not found", or a pattern matches fewer tasks, or
an official task runs in place of the user's own of that name.
"""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import yaml

from lm_eval_tasks.core.lm_eval_private import load_yaml
from mathflow_models.errors import UserError

_MOST_SHOWN = 5
_TASK_NAME = re.compile(r"""^\s*(?:task|group):\s*["']?([\w.-]+)""", re.MULTILINE)


def refuse_unreadable_files(said: str, tasks: Sequence[str], include_path: str | None) -> None:
    """After the harness has failed with `said`, name the files that may be the cause, if any.

    `tasks` are as the user wrote them, so they may be files or folders.
    """
    places = [*tasks, *filter(None, [include_path])]
    paths = dict.fromkeys(path for place in places for path in _yaml_files(place))
    if faults := [f"{path} {fault}" for path in paths if (fault := _fault_in(path))]:
        raise UserError("\n".join([said, *faults[:_MOST_SHOWN]]))


def refuse_hidden_tasks(patterns: Sequence[str], include_path: str | None, manager: Any) -> None:
    """Refuse a skipped file that defines a wanted task of ours, unless another of theirs does."""
    paths = list(_yaml_files(include_path)) if include_path else []
    own_files = {path.resolve() for path in paths}
    for path in paths:
        text = _text(path)
        name = _TASK_NAME.search(text)
        if not name or "lm_eval_tasks" not in text:
            continue
        source = getattr(manager.task_index.get(name[1]), "yaml_path", None)
        is_found = source is not None and source.resolve() in own_files
        is_wanted = any(fnmatch(name[1], pattern) for pattern in patterns)
        if is_wanted and not is_found and (fault := _fault_in(path)):
            raise UserError(f"{path} defines {name[1]}, but it {fault}")


def _yaml_files(place: str) -> Iterator[Path]:
    found = sorted(Path(place).rglob("*")) if Path(place).is_dir() else [Path(place)]
    return (path for path in found if path.suffix.lower() in (".yaml", ".yml") and path.is_file())


def _text(path: Path) -> str:
    return path.read_text("utf-8-sig", errors="replace")


def _fault_in(path: Path) -> str | None:
    """Why the harness passes over this file, and the fix."""
    if path.suffix != ".yaml":
        return "is not read, because lm-eval reads only files that end in .yaml. Rename it."
    try:
        config = load_yaml(path, resolve_func=False)
    except yaml.MarkedYAMLError as error:
        return _syntax_fault(error)
    except (yaml.YAMLError, OSError, ValueError, RecursionError) as error:
        return f"cannot be read: {' '.join(str(error).split())}"
    return None if config.keys() & {"task", "group"} else "has no `task:` line. Add one."


def _syntax_fault(error: yaml.MarkedYAMLError) -> str:
    """The fault may lie in a file that this one includes."""
    mark = error.problem_mark
    if mark:
        lines = _text(Path(mark.name)).splitlines()
        line = lines[mark.line] if mark.line < len(lines) else ""
        where = f"line {mark.line + 1} of {Path(mark.name).name}"
        if line.lstrip().startswith("```"):
            return f"has a code fence in {where}. Remove it."
        if "\t" in line:
            return f"has a tab in {where}. Use spaces."
    return f"is not valid YAML: {' '.join(str(error).split())}"
