"""A perception model that says nothing about a picture."""

import json

import openai
import pytest

from lm_eval_tasks.runs import to_frame
from mathflow_models import solve
from mathflow_models.errors import UserError
from mathflow_models.sign_reader import ABSTAINS, FOUND_NOTHING
from tests.support import serving as served_models
from tests.support.datasets import mathvision_record, png, write, write_mathvision
from tests.support.reports import Figures
from tests.support.running import (
    docs,
    evaluate,
    judged,
    load_run,
    mathflow,
    pairs,
    pipeline,
    save_run,
    scores,
    solver,
)
from tests.support.vamps import tool

TASK = "mathvision_testmini"
READABLE = 1


@pytest.fixture(autouse=True)
def script(server):
    """The perception model reads only the picture of one shade."""

    def reply(request):
        if request.model == "eyes":
            return "AB = 3" if request.shades == [READABLE] else ABSTAINS
        return tool("y=x") if "desmos_plot" in request.text and not request.turn else "Answer: 42"

    server.script = reply


@pytest.fixture
def data(tmp_path):
    records = [mathvision_record(READABLE), mathvision_record(2)]
    return {"mathvision_data": write_mathvision(tmp_path / "data", records)}


@pytest.mark.parametrize("words", [ABSTAINS, FOUND_NOTHING])
@pytest.mark.parametrize("more", [{}, {"followups": 2}, {"perception_ei": "none"}])
def test_a_solver_that_sees_is_served_by_the_cache_of_a_direct_run(server, data, words, more):
    server.script = lambda request: words if request.model == "eyes" else "Answer: 42"
    evaluate(solver(server), TASK, data)
    found = scores(evaluate(pipeline(server, inference_sees_images=True, **more), TASK, data), TASK)
    assert (found["acc"], found["undescribed"]) == (1, 0)
    assert (len(server.asked("eyes")), len(server.asked("solver"))) == (2, 2)


def test_a_blind_solver_is_not_asked_and_a_rerun_pays_nothing(server, data):
    for _ in range(2):
        results = evaluate(pipeline(server), TASK, data)
        found = scores(results, TASK)
        assert (found["acc"], found["undescribed"], found["unscored"]) == (0.5, 0.5, 0)
        assert (len(server.asked("eyes")), len(server.asked("solver"))) == (3, 1)
    assert docs(results, TASK)[1]["perception"]["ei"] is None


def test_no_judge_is_asked_about_a_missing_reply(server, data, tmp_path):
    server.script = lambda _: ABSTAINS
    run = save_run(evaluate(pipeline(server), TASK, data), tmp_path / "run")
    judge = pairs(judged(server, judge_scope="all"))
    assert mathflow("rescore", run, "--metadata", judge, "--out", tmp_path / "judged") == 0
    assert not server.asked("judge")


def test_the_count_stays_beside_the_score(server, data, tmp_path):
    run = save_run(evaluate(pipeline(server), TASK, data), tmp_path / "run")
    assert list(to_frame(run)["undescribed"]) == [False, True]
    figures = Figures(tmp_path, "report", run)
    line = figures.line("verdicts", "MathVision testmini", "Undescribed")
    assert (line["value"], "1 undescribed" in line["caveats"]) == ("1", True)
    assert any("inference_sees_images=true" in warning for warning in figures.warnings)
    assert mathflow("rescore", run, "--out", tmp_path / "again") == 0
    assert scores(load_run(tmp_path / "again"), TASK)["undescribed"] == 0.5

    assert mathflow("hub", "results", run, "--unofficial", "--out", tmp_path / "hub") == 0
    [path] = (tmp_path / "hub/submissions").iterdir()
    submission = json.loads(path.read_bytes())
    assert submission["tasks"][TASK]["scores"].pop("undescribed") == 0.5
    write(path, submission)
    assert mathflow("hub", "leaderboard", path.parent, "--strict", "--out", tmp_path / "board")


def test_of_several_pictures_only_the_described_ones_are_spoken_of(server):
    pictures = [png(READABLE), png(2)]
    with pytest.raises(UserError, match="abstained"):
        solve(pictures, "Which?", **pipeline(server))
    solution = solve(pictures, "Which?", **pipeline(server, inference_sees_images=True))
    assert (solution.ei, solution.rp) == ("[image 1]\nAB = 3", None)
    [asked] = server.asked("solver")
    assert asked.shades == [READABLE, 2] and "AB = 3" in asked.text and ABSTAINS not in asked.text
    assert len(server.asked("eyes")) == 2


def test_a_description_stands_if_only_the_second_step_abstains(server):
    server.in_turn("AB = 3", FOUND_NOTHING, "Answer: 3")
    assert solve(png(2), "Find AB.", **pipeline(server)).rp is None
    assert FOUND_NOTHING not in server.asked("solver")[0].text


def test_no_question_is_answered_with_a_falsehood(server):
    server.in_turn("AB = 3", "<ask>And BC?</ask>", FOUND_NOTHING, "Answer: 3")
    solve(png(2), "Find AC.", **pipeline(server, perception_rp="none", followups=1))
    assert ABSTAINS in server.asked("solver")[1].text


def test_a_screenshot_is_shown_as_in_a_direct_run_or_ends_the_conversation(server, tmp_path):
    table = write(tmp_path / "t.csv", "question,answer\nPlot it.,42\n")
    task, options = "mathflow_custom", {"custom_data": table, "plot_tool": True}
    models = solver(server), pipeline(server, inference_sees_images=True), pipeline(server)
    found = [scores(evaluate(model, task, options), task) for model in models]
    assert [(own["acc"], own["undescribed"]) for own in found] == [(1, 0), (1, 0), (0, 1)]
    assert len(server.asked("solver")) == 2


@pytest.mark.parametrize("earlier", [False, True])
def test_a_client_is_told_why_a_blind_solver_cannot_answer(server, earlier):
    server.script = lambda _: ABSTAINS
    messages = [served_models.user(served_models.picture(), "Find AB.")]
    if earlier:
        messages += [{"role": "assistant", "content": "3"}, served_models.user("Why?")]
    with (
        served_models.serving(pipeline(server)) as served,
        pytest.raises(openai.BadRequestError, match="abstained"),
    ):
        served.client.chat.completions.create(model="eyes+solver", messages=messages)
    assert not server.asked("solver")
