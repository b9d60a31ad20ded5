"""Several commands write to one folder."""

import shutil

import pytest

from lm_eval_tasks.runs.files import read_run, read_runs
from lm_eval_tasks.runs.scored import read_scored
from tests.support.datasets import flowverse_record, write_flowverse
from tests.support.hub_folders import read, submit
from tests.support.reports import Figures
from tests.support.running import evaluate, load_run, mathflow, save_run, scores, solver

pytestmark = pytest.mark.usefixtures("any_data_is_official")

RAW, PLUS = "flowverse_raw", "flowverse_text_plus"
REST = [f"flowverse_{v}" for v in ("text_centric", "text_limited", "vision_dense")]
REST += ["flowverse_vision_centric", "flowverse_vision_primary"]


@pytest.fixture
def runs(tmp_path):
    return tmp_path / "runs"


@pytest.fixture
def again(server, tmp_path, runs, private_cache):
    """Runs with fresh replies, and returns the results file's name."""
    data = write_flowverse(tmp_path / "data", [flowverse_record(1), flowverse_record(2)])

    def run(tasks, answer=42, model=(), metadata=(), **harness):
        for file in private_cache.glob("*.sqlite*"):
            file.unlink()
        server.script = lambda request: f"Answer: {answer}"
        options = {"flowverse_data": data, "cot_steps": "none", **dict(metadata)}
        save_run(evaluate(solver(server, **dict(model)), tasks, options, **harness), runs)
        return max(runs.rglob("results_*")).name

    return run


def accuracies(folder):
    return [
        {name: scope.mean("acc").value for name, scope in run.scopes.items()}
        for run in read_scored([folder])
    ]


def test_every_command_takes_the_newest_result(again, runs, tmp_path, caplog):
    again([RAW], 0)
    assert mathflow("pack", runs) == 0
    newest = again([RAW])
    chosen = f"Chosen: model/{newest} for {RAW}."
    assert chosen in Figures(tmp_path, "report", runs).warnings
    assert mathflow("pack", runs) == 0 and chosen in caplog.text
    assert accuracies(runs) == accuracies(tmp_path / "runs.zip") == [{RAW: 1}]
    assert mathflow("rescore", runs) == 0
    assert scores(load_run(tmp_path / "runs-rescored"), RAW)["acc"] == 1
    assert read(submit(runs, tmp_path / "hub", "--unofficial"))["tasks"][RAW]["scores"]["acc"] == 1


def test_a_pack_that_is_the_only_copy_stays(again, runs):
    again([RAW], 0)
    assert mathflow("pack", runs) == 0
    shutil.rmtree(runs)
    again([RAW])
    assert "another --out" in mathflow("pack", runs)


def test_other_tasks_are_joined_and_a_group_is_averaged_afresh(again, runs, tmp_path):
    again([PLUS, *REST], 0)
    again([RAW])
    again([PLUS], model={"inference_concurrency": 2})
    assert mathflow("pack", runs) == 0
    for place in (runs, tmp_path / "runs.zip"):
        [found] = accuracies(place)
        assert (found[RAW], found[PLUS], found["flowverse"]) == (1, 1, pytest.approx(1 / 6))
        assert "flowverse" not in read_run(place).results["results"]
    groups = read(submit(runs, tmp_path / "hub", "--unofficial"))["groups"]
    assert groups["flowverse"]["acc"] == pytest.approx(1 / 6)
    assert mathflow("rescore", runs) == 0
    assert accuracies(tmp_path / "runs-rescored") == [found]


@pytest.mark.parametrize(
    "change",
    [
        {"model": {"inference_temperature": 0.7}},
        {"metadata": {"cot_steps": "sample"}},
        {"gen_kwargs": "max_gen_toks=9"},
        {"limit": 1},
    ],
)
def test_unlike_results_are_never_joined(again, runs, caplog, change):
    earlier = again(REST, 0)
    again([PLUS], **change)
    assert accuracies(runs) == [{PLUS: 1}, dict.fromkeys(REST, 0)]
    assert earlier.removesuffix(".json") in read_scored([runs])[1].name
    assert list(read_run(runs).samples) == [PLUS]
    assert "Left out: flowverse_" in caplog.text and earlier in caplog.text


def test_data_that_was_edited_in_between_is_not_joined(again, runs, tmp_path):
    again([RAW])
    write_flowverse(tmp_path / "data", [flowverse_record(1), flowverse_record(2, answer="7")])
    again([PLUS])
    assert accuracies(runs) == [{PLUS: 0.5}, {RAW: 1}]


def test_a_displaced_run_with_other_settings_is_named(again, runs):
    earlier = again([RAW], 0)
    again([RAW], model={"inference_max_tokens": 9000})
    [run] = read_runs(runs)
    assert f"Not used: model/{earlier}, which has other settings" in run.notes[1]


def test_a_trial_does_not_displace_the_whole_run(again, runs):
    whole = again([RAW])
    again([RAW], 0, limit=1)
    assert read_run(runs).path.name == whole and "only some" in read_run(runs).notes[1]
    other = again([RAW], 0, limit=1, metadata={"cot_steps": "sample"})
    assert read_run(runs).path.name == other


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [("results_*", {RAW: 0, PLUS: 0}), (f"samples_{RAW}_*", {RAW: 0, PLUS: 1})],
)
@pytest.mark.parametrize("kept", [0, 200])
def test_what_is_half_written_is_passed_over(again, runs, tmp_path, pattern, expected, kept):
    again([RAW, PLUS], 0)
    again([RAW, PLUS])
    damaged = max(runs.rglob(pattern))
    damaged.write_bytes(damaged.read_bytes()[:kept])
    assert accuracies(runs) == [expected]
    [note] = (w for w in Figures(tmp_path, "report", runs).warnings if w.startswith("Passed"))
    assert damaged.name in note and str(tmp_path) not in note


def test_predictions_are_rescored_but_not_reported(again, runs):
    again([RAW], 0)
    predicted = again([RAW], predict_only=True)
    assert accuracies(runs) == [{RAW: 0}] and read_run(runs).path.name == predicted


def test_a_folder_of_several_models(again, runs, tmp_path):
    again([RAW], 0)
    assert "two runs or more" in mathflow("compare", runs)
    again([RAW], model={"inference": "openai:strong"})
    again([RAW], model={"inference": "openai:vendor/strong"})
    assert accuracies(runs) == [{RAW: 0}, {RAW: 1}, {RAW: 1}]
    assert len({run.name for run in read_scored([runs])}) == 3
    compared = Figures(tmp_path, "compare", runs)
    assert compared.table("differences") and not any("Chosen" in w for w in compared.warnings)
    assert "each of the 3 runs" in mathflow("report", runs, "--name", "a")
    assert "holds 3 runs" in mathflow("pack", runs)
