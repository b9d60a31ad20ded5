"""Runs as Python starts: setup.py puts this text into lm_eval_mathflow.pth.

It imports nothing of ours until lm-eval loads, so that a user's package of the same name is theirs.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec

OURS = "lm_eval_tasks"


class AwaitHarness:
    """An import finder that installs our plugin when lm-eval is first looked for."""

    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> "ModuleSpec | None":
        if name == OURS:
            return beside_a_plain_folder()
        if name != "lm_eval":
            return None
        from importlib.util import find_spec

        try:
            if (spec := find_spec(OURS)) and not is_ours(spec):
                folder = next(iter(spec.submodule_search_locations or ()), spec.origin)
                raise ImportError(f"{folder} hides its package {OURS}. Rename that folder")
            from lm_eval_tasks.plugin import install

            install()
        except Exception as error:  # lm-eval must go on working for everything else.
            print(f"lm-eval-mathflow cannot plug into lm_eval: {error!r}", file=sys.stderr)
        return None


def is_ours(spec: "ModuleSpec") -> bool:
    from pathlib import Path

    return bool(spec.origin and (Path(spec.origin).parent / "core/lm_eval_private.py").exists())


def beside_a_plain_folder() -> "ModuleSpec | None":
    """A spec that shares our package's name with a user's folder that has no `__init__.py`.

    Python would pass over that folder in favour of ours. If both have some module, the name is the
    user's alone.
    """
    from importlib.machinery import ModuleSpec
    from pathlib import Path

    def modules(*folders: Path) -> set[str]:
        files = (file.relative_to(folder) for folder in folders for file in folder.rglob("*.py"))
        return {file.parts[0].removesuffix(".py") for file in files}

    folders = filter(os.path.isdir, (Path(entry, OURS).absolute() for entry in sys.path))
    theirs = [folder for folder in folders if not os.access(folder / "__init__.py", os.F_OK)]
    # In a virtual environment this file runs twice, and the two hooks must not ask each other.
    others = (f for f in sys.meta_path if getattr(f, "__name__", "") != AwaitHarness.__name__)
    specs = (finder.find_spec(OURS, None) for finder in others if theirs)
    spec = next((spec for spec in specs if spec and spec.origin), None)
    if not (spec and is_ours(spec)):
        return None
    if modules(*theirs) & modules(Path(str(spec.origin)).parent):
        spec = ModuleSpec(OURS, None, is_package=True)
    spec.submodule_search_locations = [*map(str, theirs), *(spec.submodule_search_locations or ())]
    return spec


if os.environ.get("MATHFLOW_NO_PLUGIN", "0") in ("", "0"):
    sys.meta_path.insert(0, AwaitHarness)
