import subprocess
import sys
from importlib import import_module

import pytest

from mathflow_models.forwardings import MOVED


@pytest.mark.parametrize(("old", "new"), MOVED.items())
def test_a_moved_name_imports_from_its_old_place(old, new):
    (old_module, _, old_name), (new_module, _, new_name) = old.partition(":"), new.partition(":")
    names = [name for name in vars(import_module(new_module)) if not name.startswith("_")]
    for before, now in [(old_name, new_name)] if old_name else zip(names, names, strict=True):
        assert getattr(import_module(old_module), before) is getattr(import_module(new_module), now)


@pytest.mark.parametrize("module", [old for old in MOVED if ":" not in old])
def test_an_old_module_can_be_a_programs_first_import(module):
    subprocess.run([sys.executable, "-c", f"import {module}"], check=True)


def test_a_name_that_never_was_is_still_an_error():
    with pytest.raises(ImportError):
        from lm_eval_tasks.grading.judge import nothing  # noqa: F401
