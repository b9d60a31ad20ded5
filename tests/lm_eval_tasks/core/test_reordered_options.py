"""A YAML that changes the options moves the prompt with the gold, or is refused."""

import pytest

from lm_eval_tasks import catalog, plugin
from lm_eval_tasks.core.task_configs import folder_of
from mathflow_models.errors import UserError
from tests.support import datasets
from tests.support.datasets import flowverse_record, write, write_flowverse
from tests.support.running import docs, mathflow, scores, solver

REVERSED = {"doc_to_choice": "{{choices | reverse}}"}
LISTED = "{{question}}{% for c in choices | reverse %}\n{{'ABC'[loop.index0]}}. {{c}}{% endfor %}"
INLINE = {"question": "x?\nA. 10\nB. 20", "answer": "A"}
DATA = {
    "wemath_testmini": lambda folder: datasets.write_wemath(folder, datasets.wemath_group(1)),
    "dynamath": datasets.write_dynamath,
    "mathverse_text_lite": datasets.write_mathverse,
    "mathverse_vision_only": datasets.write_mathverse,
    "mathflow_custom": lambda folder: write(folder / "t.json", [INLINE]),
}


@pytest.fixture
def derive(server, tmp_path):
    """Runs an official task with some keys changed."""
    from lm_eval import simple_evaluate
    from lm_eval.tasks import TaskManager

    def run(task, changes, data=None):
        official = folder_of(catalog.tasks()[task].benchmark) / f"{task}.yaml"
        source = data or DATA[task](tmp_path / "data")
        keys = {"include": str(official), "task": "mine", "dataset_path": str(source)}
        write(tmp_path / "tasks/mine.yaml", keys | changes)
        paths = [*plugin.task_folders(), tmp_path / "tasks"]
        manager = TaskManager(include_path=paths, include_defaults=False)
        return simple_evaluate(
            "mathflow", solver(server), ["mine"], task_manager=manager, torch_random_seed=None
        )

    return run


@pytest.mark.parametrize(
    ("task", "changes"),
    [
        *((task, REVERSED) for task in DATA),
        ("wemath_testmini", REVERSED | {"doc_to_text": "{{question}}"}),
        ("wemath_testmini", REVERSED | {"doc_to_text": "{{option}}\n" + LISTED}),
        ("mathflow_custom", {"doc_to_choice": "{{[]}}"}),
    ],
)
def test_a_gold_never_moves_alone(derive, server, task, changes):
    with pytest.raises(UserError, match="the gold would move and the prompt would not"):
        derive(task, changes)
    assert not server.requests


def test_a_prompt_never_moves_alone(derive):
    with pytest.raises(UserError, match="another order than doc_to_choice"):
        derive("wemath_testmini", {"doc_to_text": LISTED})


def test_both_move_if_the_text_lists_the_new_options(derive, server, tmp_path):
    data = datasets.write_wemath(tmp_path / "data", datasets.wemath_group(1, answer="A"))
    server.script = lambda request: "Answer: C"
    results = derive("wemath_testmini", REVERSED | {"doc_to_text": LISTED}, data)
    assert all("B. 20\nC. 10" in request.text for request in server.requests)
    assert scores(results, "mine")["acc"] == 1


def test_flowverse_keeps_a_gold_with_its_key(derive, server, tmp_path):
    choices = {"A": "10", "B": "20", "D": "40", "E": "50"}
    record = flowverse_record(1, choices=choices, answer="D", solution=["Add them."])
    results = derive("flowverse_text_plus", {}, write_flowverse(tmp_path / "data", [record]))
    assert "C. 40\nD. 50" in server.requests[0].text
    assert docs(results, "mine")[0]["item"]["gold_indices"] == [2]


def test_data_check_gives_each_columns_role(tmp_path, capsys):
    text = f"question,option_1,option_2,answer,hint,topic,notes\nx?,7,8,2,Add.,sums,{'long ' * 30}"
    assert mathflow("data", "check", write(tmp_path / "t.csv", text)) == 0
    said = capsys.readouterr().out
    roles = ("option_2: choices", "hint: context", "topic: breakdown", "notes: unused")
    assert all(f"column {role}\n" in said for role in roles)
    assert "the model never sees: topic, notes\n" in said


def test_a_run_names_the_columns_that_it_does_not_send(derive, tmp_path, caplog):
    derive("mathflow_custom", {}, write(tmp_path / "t.json", [INLINE | {"caption": "A square."}]))
    assert "never sees the columns caption" in caplog.text
