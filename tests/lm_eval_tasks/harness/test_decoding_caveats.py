"""How replies were really made shows in results files, reports and submissions."""

import pytest

from tests.support import datasets as made
from tests.support.hub_folders import everything_in, read, submit
from tests.support.running import (
    evaluate,
    load_run,
    mathflow,
    pipeline,
    provenance,
    save_run,
    solver,
)
from tests.support.server import completion, failure
from tests.support.two_problems import RIGHT, TASK, first_gets, write_two_problems

pytestmark = pytest.mark.usefixtures("no_backoff")


@pytest.fixture
def data(tmp_path):
    return write_two_problems(tmp_path / "data")


def without_temperature(model):
    def script(request):
        if request.model == model and "temperature" in request.body:
            return failure(400, "`temperature` is deprecated for this model.")
        return RIGHT

    return script


KEEP = {"inference_temperature": 0.7, "inference_keep_finished": True}


@pytest.mark.parametrize(
    ("script", "options", "caveat", "decoding"),
    [
        (without_temperature("solver"), {}, "sampled replies", {"sampled": True}),
        (
            without_temperature("eyes"),
            {},
            "sampled descriptions",
            {"temperature": 0, "sampled_descriptions": True},
        ),
        (
            first_gets(completion("AB = ", "length"), "eyes"),
            {},
            "cut-off descriptions",
            {"temperature": 0, "cut_off_descriptions": True},
        ),
        (
            first_gets(RIGHT),
            KEEP,
            "short samples kept",
            {"temperature": 0.7, "sampled": True, "short_samples_kept": True},
        ),
    ],
)
def test_a_caveat_follows_the_score_everywhere(
    server, data, tmp_path, capsys, script, options, caveat, decoding
):
    server.script = script
    # The second run is from the cache, which must not lose the caveat.
    evaluate(pipeline(server, inference_max_tokens=50 if options else 99, **options), TASK, data)
    results = evaluate(pipeline(server, inference_max_tokens=99, **options), TASK, data)
    assert caveat in results["results"][TASK]["alias"]
    [sent] = provenance(results, TASK)["sent"]["inference"]
    assert sent.get("temperature") == decoding.get("temperature")
    assert results["config"]["mathflow"]["sent"] == provenance(results, TASK)["sent"]
    run = save_run(results, tmp_path / "run")

    assert mathflow("rescore", run) == 0
    assert provenance(load_run(tmp_path / "run-rescored"), TASK) == provenance(load_run(run), TASK)
    assert mathflow("report", run, "--out", tmp_path / "report.md") == 0
    assert f"{caveat.capitalize()}: " in (tmp_path / "report.md").read_text()
    capsys.readouterr()
    path = submit(run, tmp_path / "out", "--unofficial")
    submitted = read(path)["tasks"][TASK]["decoding"]
    assert {k: v for k, v in submitted.items() if "max_" not in k and k != "until"} == decoding
    assert caveat in " ".join(capsys.readouterr().out.split())
    assert mathflow("hub", "leaderboard", path, "--out", tmp_path / "board") == 0
    assert caveat in everything_in(tmp_path / "board")


def test_a_greedy_run_has_no_caveat_and_a_group_has_those_of_its_tasks(server, tmp_path):
    data = {"flowverse_data": made.write_flowverse(tmp_path), "cot_steps": "none"}
    results = evaluate(solver(server), ["flowverse"], data)
    assert "sampled" not in str(results["results"])
    results = evaluate(solver(server, inference="openai:gpt-6-luna"), ["flowverse"], data)
    assert "(sampled replies)" in results["groups"]["flowverse"]["alias"]
    assert provenance(results, "flowverse_text_plus")["sent"] == {
        "inference": [{"max_tokens": 32768}]
    }


def test_a_limit_that_extra_body_removes_breaks_nothing(server, data):
    results = evaluate(solver(server, inference_extra_body={"max_tokens": None}), TASK, data)
    assert provenance(results, TASK)["sent"] == {"inference": [{"temperature": 0}]}
