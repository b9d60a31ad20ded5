import errno
import json
import re
from pathlib import Path

import pytest

from lm_eval_tasks.runs.files import read_run, read_runs
from tests.support.datasets import flowverse_record, write, write_flowverse
from tests.support.running import mathflow, pairs, solver


@pytest.fixture(params=["mathflow", "local-chat-completions"])
def run(request, server, tmp_path):
    data = write_flowverse(tmp_path / "data", [flowverse_record(1), flowverse_record(2)])
    stock = {"model": "solver", "base_url": f"{server.url}/chat/completions"}
    model = solver(server) if request.param == "mathflow" else stock
    return lambda out, tasks="flowverse_raw,flowverse_text_plus", *more: mathflow(
        *("run", "--model", request.param, "--model_args", pairs(model), "--log_samples"),
        *("--tasks", tasks, "--output_path", out),
        *("--metadata", f"flowverse_data={data}", "cot_steps=none", "--seed", "0,0,None,0"),
        *more,
    )


@pytest.mark.parametrize("out", ["file", "file/runs", "file/NAME.json", ".", "x" * 300])
def test_an_unwritable_output_is_refused_before_any_call(run, server, tmp_path, out):
    write(tmp_path / "file", "")
    write(tmp_path / "solver", "a file where the model's folder would be")
    assert "another --output_path" in run(tmp_path / out)
    assert server.requests == []


@pytest.mark.parametrize("out", ["new/runs", "new/NAME.json"])
def test_a_good_run_leaves_only_its_files(run, tmp_path, out):
    assert run(tmp_path / out) == 0
    assert len(read_run(tmp_path / "new").samples) == 2
    assert list(tmp_path.rglob(".*")) == []


def test_a_rerun_is_joined_only_to_its_like(run, tmp_path):
    out = tmp_path / "runs/NAME.json"
    assert run(out) == run(out, "flowverse_vision_dense") == 0
    assert run(out, "flowverse_raw", "--system_instruction", "Be brief.") == 0
    assert [sorted(found.samples) for found in read_runs(out.parent)] == [
        ["flowverse_raw"],
        ["flowverse_text_plus", "flowverse_vision_dense"],
    ]


def test_samples_cut_short_fail_the_command_and_are_kept(run, tmp_path, monkeypatch, capsys):
    def filling(path, *args, **kwargs):
        file = path.open(*args, **kwargs)

        def write_a_little(text):
            file.buffer.write(text[:9].encode())
            raise OSError(errno.ENOSPC, "No space left on device")

        if path.is_relative_to(tmp_path):
            file.write = write_a_little
        return file

    monkeypatch.setattr("lm_eval.loggers.evaluation_tracker.open", filling, raising=False)
    message = run(tmp_path / "runs")
    assert "The samples of flowverse_" in message and "|acc" in capsys.readouterr().out
    kept = read_run(Path(re.search("saved as (.*) instead", message)[1]))
    assert [len(rows) for rows in kept.samples.values()] == [2, 2]
    assert "[question 1]" in kept.samples["flowverse_raw"][0]["arguments"]["gen_args_0"]["arg_0"]


def test_results_that_go_nowhere_fail_the_command(run, server, tmp_path, private_cache):
    write(private_cache / "unsaved", "")
    server.script = lambda request: write(tmp_path / "runs", "") and "Answer: 42"
    message = run(tmp_path / "runs")
    assert "The results could not be written" in message and "Free some space" in message


def test_other_peoples_runs_are_left_alone(server, tmp_path, monkeypatch):
    monkeypatch.setattr("datasets.config.HF_HUB_OFFLINE", True)
    rows = write(tmp_path / "rows.json", [{"q": "1+1", "a": "2"}])
    task = {
        "task": "theirs",
        "dataset_path": "json",
        "dataset_kwargs": {"data_files": str(rows), "cache_dir": str(tmp_path / "datasets")},
        "test_split": "train",
        "doc_to_text": "q",
        "doc_to_target": "a",
    }
    write(tmp_path / "tasks/theirs.yaml", json.dumps(task))
    common = ["--include_path", tmp_path / "tasks", "--tasks", "theirs"]
    common += ["--output_path", rows / "x", "--seed", "0,0,None,0"]
    assert mathflow("run", "--model", "dummy", *common) == 0
    ours = ["--model", "mathflow", "--model_args", pairs(solver(server))]
    assert "another --output_path" in mathflow("run", *ours, *common)
