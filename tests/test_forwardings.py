import subprocess
import sys
from collections import defaultdict
from importlib import import_module
from pkgutil import resolve_name

import pytest

from lm_eval_tasks.flowverse.data import read_problem
from lm_eval_tasks.sources.rows import Row
from mathflow_models.forwardings import MOVED
from tests.support.datasets import flowverse_record


@pytest.mark.parametrize(("old", "new"), MOVED.items())
def test_a_moved_name_imports_from_its_old_place(old, new):
    (old_module, _, old_name), (new_module, _, new_name) = old.partition(":"), new.partition(":")
    names = [name for name in vars(import_module(new_module)) if not name.startswith("_")]
    for before, now in [(old_name, new_name)] if old_name else zip(names, names, strict=True):
        found = resolve_name(f"{new_module}:{now.removesuffix('()')}")
        expected = found() if now.endswith("()") else found
        assert getattr(import_module(old_module), before) == expected


def test_an_old_place_can_be_a_programs_first_import():
    # Libraries stay loaded between the attempts, and all that is ours is forgotten.
    code = f"""
import importlib, sys
finders, ours = sys.meta_path[:], ("hub_upload", "lm_eval_tasks", "mathflow_models", "training")
for module, name in {dict(old.partition(":")[::2] for old in MOVED)}.items():
    getattr(importlib.import_module(module), name or "__name__")
    sys.meta_path[:] = finders
    for loaded in [loaded for loaded in sys.modules if loaded.startswith(ours)]:
        del sys.modules[loaded]
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_replaced_names_give_what_they_gave():
    from hub_upload.results.checks import published_size
    from hub_upload.results.scoring import known_groups, known_tasks, score_options
    from lm_eval_tasks.catalog import task_configs
    from lm_eval_tasks.commands.data import Kind
    from lm_eval_tasks.flowverse.benchmark import VERSIONS, item_for, version_text
    from lm_eval_tasks.options import is_about_marking

    problem = read_problem(Row(record := flowverse_record(1), ""), defaultdict(list))
    fields, image = VERSIONS["vision_dense"]
    assert (fields, image) == (("EC1", "EC2", "only_question"), "img_1")
    text = " ".join(record[field] for field in fields if record[field] != "None")
    assert version_text(problem, "vision_dense") == text
    assert item_for(problem, "vision_dense", []).question == text
    assert [config["variant"] for config in task_configs("mathvision")] == ["test", "testmini"]
    assert set(known_groups()["mathverse"]["task"]) < known_tasks().keys()
    assert (published_size("mathvision_testmini"), Kind.vamps) == (304, "vamps")
    assert "cot_alpha" in score_options("flowverse_raw")
    assert is_about_marking("cot_alpha") and not is_about_marking("cot_steps")


def test_a_name_that_never_was_is_still_an_error():
    with pytest.raises(ImportError):
        from lm_eval_tasks.grading.judge import nothing  # noqa: F401


def test_released_problem_classes_keep_their_arguments():
    from lm_eval_tasks.mathverse.data import MathVerseProblem
    from lm_eval_tasks.mathvision.data import MathVisionProblem

    assert MathVisionProblem("1", "How many?", [], "5", "1.png", None, {}).image == "1.png"
    assert MathVerseProblem("1", "", {}, "1.png", "Find x.", [], "5", None, {}).stem == "Find x."
