import json

import pytest

from mathflow_models.errors import UserError
from tests.support.datasets import MATHVERSE_SHADES, mathverse_record, png, write, write_mathverse
from tests.support.hub import serve_splits
from tests.support.judging import judgements, with_judge
from tests.support.running import docs, evaluate, judged, pipeline, scores, solver

ONLY = "mathverse_vision_only"


@pytest.fixture
def data(tmp_path):
    return {"mathverse_data": write_mathverse(tmp_path)}


def expected_requests():
    shades = {version: [shade] for version, (_, shade) in MATHVERSE_SHADES.items()}
    return sorted(
        (mathverse_record(version)["query_cot"], shade)
        for version, shade in (shades | {"Text Only": []}).items()
    )


def sent(server):
    return sorted((r.text.removeprefix("<IMG>"), r.shades) for r in server.requests)


@pytest.mark.parametrize("file", ["", "testmini.json"])
def test_each_version_sends_its_query_and_all_leaves_out_text_only(server, data, file):
    server.script = lambda r: "Answer: B" if "[Text" in r.text else "Answer: C"
    source = {"mathverse_data": data["mathverse_data"] / file}
    results = evaluate(solver(server), "mathverse_*", source)
    assert sent(server) == expected_requests()
    assert scores(results, "mathverse")["acc"] == pytest.approx(2 / 5)
    assert scores(results, "mathverse_text_only")["acc"] == 1


def test_the_hub_copy(server, monkeypatch):
    rows = [mathverse_record(v) | {"image": png(s)} for v, (_, s) in MATHVERSE_SHADES.items()]
    splits = {
        ("AI4Math/MathVerse", "testmini", "testmini"): rows,
        ("AI4Math/MathVerse", *["testmini_text_only"] * 2): [mathverse_record("Text Only")],
    }
    serve_splits(monkeypatch, splits, ["image"])
    evaluate(solver(server), "mathverse_*", {})
    assert sent(server) == expected_requests()


@pytest.mark.parametrize(("response", "acc"), [("35°", 1), ("55°", 0), ("B", 1)])
def test_vision_only_is_graded_with_options_that_no_model_sees(server, data, response, acc):
    server.script = lambda request: "a diagram" if request.model == "eyes" else response
    results = evaluate(pipeline(server), ONLY, data)
    assert scores(results, ONLY)["acc"] == acc
    assert not any("35" in request.text or "Find x" in request.text for request in server.requests)
    assert not any("THINK FIRST" in request.text for request in server.asked("eyes"))


def test_vision_only_without_a_sibling_is_refused(server, data):
    write(data["mathverse_data"] / "testmini.json", [mathverse_record("Vision Only")])
    with pytest.raises(UserError, match="no version of it has a question"):
        evaluate(solver(server), ONLY, data)


def test_the_leaderboards_query(server, data):
    evaluate(solver(server), ONLY, data | {"mathverse_query": "direct"})
    assert server.requests[0].text == "<IMG>BE BRIEF"


def step_judge(marks, final):
    def script(request):
        if '"step_marks"' in request.text:
            return json.dumps({"reason": "", "step_marks": marks, "final_mark": final})
        return json.dumps({"steps": ["one", "two", "three"], "final_answer": "C"})

    return with_judge("WORKING. Answer: C", script)


@pytest.mark.parametrize(
    ("marks", "final", "expected"), [([1, 0, 0], 0, 0.175), ([1, 1, 1], 1, 1), ([0, 1, 0], 1, 0.65)]
)
def test_step_score(server, data, marks, final, expected):
    server.script = step_judge(marks, final)
    results = evaluate(solver(server), ONLY, data | judged(server, judge_steps=True))
    assert scores(results, ONLY)["step_score"] == pytest.approx(expected)
    listing, marking = judgements(server)
    assert "WORKING" in listing.text and "Find x" not in listing.text and not listing.images
    assert "Find x" in marking.text and "B. 35°" in marking.text and marking.shades == [60]


def test_miscounted_marks_are_unscored(server, data):
    server.script = step_judge([1, 1], 1)
    results = evaluate(solver(server), ONLY, data | judged(server, judge_steps=True))
    assert (scores(results, ONLY)["step_score"], scores(results, ONLY)["unscored"]) == (0, 1)
    assert "exactly 3" in docs(results, ONLY)[0]["attempts"][0]["judgements"]["step_marks"]["error"]


def test_error_categories_add_up_over_the_group(server, data):
    label = json.dumps({"reason": "", "category": "reasoning"})
    server.script = with_judge(lambda r: "Answer: B" if "[Text" in r.text else "Answer: C", label)
    results = evaluate(solver(server), "mathverse", data | judged(server, judge_errors=True))
    assert scores(results, "mathverse")["err_reasoning"] == 1
    assert scores(results, "mathverse_text_lite")["err_reasoning"] == 0
