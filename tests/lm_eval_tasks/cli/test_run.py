"""What `mathflow run` keeps, what it prints, and what it says of a task file that is skipped."""

from pathlib import Path

import pytest
import yaml

from tests.support.datasets import flowverse_record, write, write_flowverse
from tests.support.running import mathflow, pairs, solver

TASK = "flowverse_text_plus"
TASK_FILE = """class: !function lm_eval_tasks.harness.task.BenchmarkTask
task: {name}
metric_list:
  - metric: acc
"""


@pytest.fixture
def metadata(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = write_flowverse(tmp_path / "data", [flowverse_record(1)])
    return {"flowverse_data": str(data), "cot_steps": "none"}


@pytest.fixture
def run(server, metadata):
    model = ["--model", "mathflow", "--model_args", pairs(solver(server))]
    return lambda *more: mathflow("run", *model, "--metadata", pairs(metadata), *more)


@pytest.mark.parametrize(("options", "folder"), [([], "runs"), (["--output_path", "out"], "out")])
def test_a_run_can_be_rescored_without_asking_for_samples(run, options, folder):
    assert run("--tasks", TASK, *options) == 0
    assert mathflow("rescore", folder) == 0


def test_a_config_file_is_obeyed_and_the_run_is_quiet(server, metadata, capfd, caplog):
    config = {
        "model": "mathflow",
        "model_args": solver(server, inference="openai:Qwen-Instruct"),
        "tasks": [TASK],
        "metadata": metadata,
        "log_samples": False,
        "output_path": "mine",
    }
    assert mathflow("run", "--config", write(Path("c.yaml"), yaml.safe_dump(config))) == 0
    assert [path.name[:7] for path in Path("mine").glob("*/*")] == ["results"]
    said = capfd.readouterr().err + caplog.text
    assert "fatal" not in said and "chat template" not in said


SPOILT = [
    ("t.yaml", TASK_FILE.replace("  - ", "\t- "), "has a tab in line 4"),
    ("t.yaml", f"```yaml\n{TASK_FILE}```\n", "has a code fence in line 1"),
    ("t.YAML", TASK_FILE, "end in .yaml"),
    ("t.yml", TASK_FILE, "end in .yaml"),
    ("t.yaml", f"{TASK_FILE}include: gone.yaml\n", "gone.yaml"),
    ("t.yaml", f"{TASK_FILE}doc_to_text: {{{{a}}}} b\n", "is not valid YAML"),
]


@pytest.mark.parametrize(("file", "text", "cause"), SPOILT)
@pytest.mark.parametrize(
    ("name", "wanted"), [("mine", "mine"), (TASK, TASK), ("flowverse_text_x", "flowverse_text_*")]
)
def test_a_skipped_task_file_is_named_with_the_cause(run, server, file, text, cause, name, wanted):
    write(Path("tasks", file), text.format(name=name))
    error = run("--include_path", "tasks", "--tasks", wanted)
    assert f"tasks/{file}" in error and cause in error and not server.requests


@pytest.mark.parametrize(("file", "text", "cause"), SPOILT[:3])
def test_so_is_one_that_is_given_as_the_task(run, file, text, cause):
    assert cause in run("--tasks", write(Path(file), text.format(name="mine")))


def test_a_spoilt_file_of_another_task_stops_nothing(run):
    write(Path("tasks/t.yml"), TASK_FILE.format(name="other"))
    assert run("--include_path", "tasks", "--tasks", TASK) == 0
