"""Runs as Python starts: setup.py puts this text into lm_eval_mathflow.pth.

It imports nothing of ours until lm-eval loads, so that a user's package of the same name is theirs.
"""

import os
import sys


class AwaitHarness:
    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> None:
        if name != "lm_eval":
            return
        from importlib.util import find_spec
        from pathlib import Path

        try:
            spec = find_spec("lm_eval_tasks")
            folder = Path(next(iter(spec.submodule_search_locations or ()))) if spec else Path()
            if not (folder / "lm_eval_private.py").exists():
                raise ImportError(f"{folder} hides its package lm_eval_tasks")
            from lm_eval_tasks.plugin import install

            install()
        except Exception as error:  # lm-eval must go on working for everything else.
            print(f"lm-eval-mathflow cannot plug into lm_eval: {error!r}", file=sys.stderr)


if os.environ.get("MATHFLOW_NO_PLUGIN", "0") in ("", "0"):
    sys.meta_path.insert(0, AwaitHarness)
