"""Our part of `mathflow run --help`, made from the settings that a run checks."""

from collections.abc import Iterator
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel

from lm_eval_tasks.catalog import task_options
from mathflow_models.adapter.model_args import ROLES, RunOptions
from mathflow_models.chat import Decoding
from mathflow_models.engines import KINDS, RoleOptions, option_names

_KINDS_OF_VALUE = {bool: "true|false", int: "INTEGER", float: "NUMBER", dict: "MAPPING"}


def our_options() -> str:
    """The text that follows lm-eval's own help."""
    return "\n\n".join("\n  ".join([title, *lines]) for title, lines in option_groups().items())


def option_groups() -> dict[str, list[str]]:
    """A line for each of our options, under headings that say where it is given."""
    return {
        "--model mathflow --model_args KEY=VALUE,... (see docs/models.md)": [
            *(f"{role}=ENGINE:MODEL" for role in reversed(ROLES)),
            "config=FILE.yaml",
            *_lines(RunOptions),
        ],
        "Options of a role, where ROLE is one of those four, or judge in --metadata": [
            f"ROLE_{line}"
            for line in (*_lines(Decoding), *_lines(RoleOptions))
            if line.partition("=")[0] in option_names()
        ],
        **{
            f"Options of a role on the engine {kind}:": [f"ROLE_{line}" for line in _lines(options)]
            for kind, (options, _) in KINDS.items()
        },
        "--metadata KEY=VALUE ... (see docs/tasks.md)": [
            line for line in _lines(task_options()) if not line.startswith("judge_options=")
        ],
    }


def _lines(settings: type[BaseModel]) -> Iterator[str]:
    for name, field in settings.model_fields.items():
        usage = f"{name}={_values(field.annotation)}"
        default = None if field.default_factory or field.is_required() else field.default
        if default is None:
            yield usage
        else:
            shown = str(default).lower() if isinstance(default, bool) else default
            yield f"{usage}  (default: {shown})"


def _values(kind: Any) -> str:
    """What a setting of this type takes, such as `true|false`."""
    if get_origin(kind) is Literal:
        return "|".join(map(str, get_args(kind)))
    if known := _KINDS_OF_VALUE.get(get_origin(kind) or kind):
        return known
    return "|".join(_values(k) for k in get_args(kind) if k is not type(None)) or "TEXT"
