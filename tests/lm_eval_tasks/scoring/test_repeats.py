import json
import re

import pytest

from mathflow_models.chat import seed_of_draw
from mathflow_models.errors import UserError
from tests.support import datasets
from tests.support.hub_folders import build, read, submit
from tests.support.reports import Figures
from tests.support.running import (
    docs,
    evaluate,
    load_run,
    mathflow,
    pipeline,
    save_run,
    scores,
    solver,
)
from tests.support.server import failure
from tests.support.vamps import final

TASK = "flowverse_vision_dense"
SAMPLING = {"inference_temperature": 0.7, "inference_seed": 0}


def draw_of(request):
    return [seed_of_draw(0, draw) for draw in range(16)].index(request.body["seed"])


def drawing(*replies):
    return lambda request: replies[draw_of(request)]


def flowverse(tmp_path, **fields):
    folder = datasets.write_flowverse(tmp_path / "data", [datasets.flowverse_record(1, **fields)])
    return {"flowverse_data": folder}


@pytest.mark.parametrize(
    ("fields", "replies", "expected"),
    [
        ({"answer": "5"}, ["7", "5", "7", "5.0", r"\frac{10}{2}"], (0.6, 1, 1)),
        ({"answer": "7"}, ["7", "5", "7", "5.0", r"\frac{10}{2}"], (0.4, 1, 0)),
        ({"answer": "5"}, ["7", "5"], (0.5, 1, 0)),
        ({"answer": "7"}, ["7", "5"], (0.5, 1, 1)),
        ({"answer": "5"}, ["7", "7"], (0, 0, 0)),
        ({"answer": "5"}, [None, None, "5"], (1 / 3, 1, 1)),
        ({"answer": "5 cm"}, ["5", *["5 m"] * 4], (0.2, 1, 0)),
        ({"answer": "x=3"}, ["3", *["y=3"] * 4], (0.2, 1, 0)),
        ({"answer": "(1) 2; (2) 3"}, ["(1) 2; (2) 3", *["(1) 7; (2) 3"] * 4], (0.2, 1, 0)),
        ({"answer": "0.24"}, ["24", *["24%"] * 4], (0.8, 1, 1)),
        ({"answer": "x=1 or x=3"}, ["x=2", "x=3 或 x=1", "x=1 or x=3"], (2 / 3, 1, 1)),
        (
            {"answer": "B", "choices": ["3", "1/2", "9"]},
            ["A", "(B)", "0.5", "3", "B. 1/2"],
            (0.6, 1, 1),
        ),
    ],
)
def test_worked_examples(server, tmp_path, fields, replies, expected):
    server.script = drawing(
        *(f"Answer: {text}" if text else failure(400, "flagged") for text in replies)
    )
    options = flowverse(tmp_path, **fields) | {"repeats": len(replies), "cot_steps": "none"}
    found = scores(evaluate(solver(server, **SAMPLING), TASK, options), TASK)
    assert (found["acc"], found["pass_at_k"], found["maj_at_k"]) == pytest.approx(expected)


def test_draws_that_end_on_the_same_sentence_vote_together(server, tmp_path):
    server.script = drawing("The tallest bar is blue.", *["The tallest bar is red."] * 2)
    options = flowverse(tmp_path, answer="red") | {"repeats": 3, "cot_steps": "none"}
    assert scores(evaluate(solver(server, **SAMPLING), TASK, options), TASK)["maj_at_k"] == 1


def test_more_draws_pay_only_for_themselves_and_perception_runs_once(server, tmp_path):
    server.script = lambda r: (
        "Answer: 42" if r.body.get("seed") or "STEP-c" in r.text else "Answer: 7"
    )
    model, data = pipeline(server, perception_temperature=1, **SAMPLING), flowverse(tmp_path)
    evaluate(model, TASK, data)
    results = evaluate(model, TASK, data | {"repeats": 2})
    assert (len(server.asked("eyes")), len(server.asked("solver"))) == (2, 10)
    # The first draw scores 0.8 x 2/4, and the second 1.
    assert scores(results, TASK)["cot_e"] == pytest.approx(0.7)
    assert docs(results, TASK)[0]["record_format"] == 2 and results["configs"][TASK]["repeats"] == 2


def test_greedy_repeats_are_refused_unless_the_model_samples_anyway(server, tmp_path):
    options = flowverse(tmp_path) | {"repeats": 2, "cot_steps": "none"}
    for more in ({}, {"inference_temperature": 1, "inference_top_k": 1}):
        with pytest.raises(UserError, match="inference_temperature=0.7"):
            evaluate(solver(server, **more), TASK, options)
    stock = {"model": "m", "base_url": f"{server.url}/chat/completions"}
    how = {"model": "local-chat-completions", "apply_chat_template": True}
    with pytest.raises(UserError, match="--gen_kwargs temperature"):
        evaluate(stock, TASK, options, **how)
    with pytest.raises(UserError, match="scores descriptions"):
        evaluate(solver(server, **SAMPLING), "mathflow_perception", {"repeats": 2})
    assert not server.requests
    evaluate(stock, TASK, options, gen_kwargs={"temperature": 1}, **how)
    assert len({request.body["seed"] for request in server.requests}) == 2
    evaluate(solver(server, inference="openai:gpt-6-luna"), TASK, options)
    assert len(server.requests) == 4


def test_groups_are_scored_draw_by_draw(server, tmp_path):
    def script(request):
        # The first draw has only the steps right, and the second only the whole.
        return f"Answer: {'AB'[('multi' in request.text) == draw_of(request)]}"

    server.script = script
    data = {
        "wemath_data": datasets.write_wemath(tmp_path / "d", datasets.wemath_group(1)),
        "repeats": 2,
    }
    results = evaluate(solver(server, **SAMPLING), "wemath_testmini", data)
    assert scores(results, "wemath_testmini")["strict"] == 0.25
    figures = Figures(tmp_path, "report", run := save_run(results, tmp_path / "run"))
    assert figures("wemath-classes", "Strict", "Rote memorisation") == 0.5
    assert mathflow("export", run, "--out", tmp_path / "out") == 0
    firsts = [read(tmp_path / f"out/wemath/draw-{n}/solver.json")[0]["response"] for n in (1, 2)]
    assert firsts == ["Answer: B", "Answer: A"]


def test_from_a_run_to_a_leaderboard(server, tmp_path):
    def script(request):
        right = (draw_of(request) + len(request.model)) % 3
        return (
            final("2" if right else "3")
            if "<<FINAL>>" in request.text
            else f"Answer: {42 if right else 7}"
        )

    server.script = script
    records = [datasets.flowverse_record(n) for n in (1, 2)]
    data = {
        "flowverse_data": datasets.write_flowverse(tmp_path / "f", records),
        "vamps_data": datasets.write_vamps(tmp_path / "v", [datasets.vamps_record("a")]),
    }
    runs = []
    for name, repeats in (("solver", 3), ("b", 2)):
        model = solver(server, inference=f"openai:{name}", **SAMPLING)
        results = evaluate(
            model, ["flowverse", "vamps_direct_konkour_en"], data | {"repeats": repeats}
        )
        runs.append(save_run(results, tmp_path / name))
    first = load_run(runs[0])
    for task in ("flowverse", "vamps_direct_konkour_en"):
        found = scores(first, task)
        assert (found["acc"], found["pass_at_k"], found["maj_at_k"]) == pytest.approx((2 / 3, 1, 1))
    assert mathflow("rescore", runs[0]) == 0
    assert load_run(tmp_path / "solver-rescored")["results"] == first["results"]
    line = Figures(tmp_path, "report", runs[0]).line("flowverse", "", "All: Maj@K")
    assert line["problems"] == "2" and "repeated 3 times" in line["caveats"]
    figures = Figures(tmp_path, "compare", *runs)
    assert figures("differences", "FlowVerse All / Acc", "B − A") == pytest.approx(1 / 3)
    assert not [
        x
        for x in figures.table("differences")
        if x["row"].endswith("/ Acc") and x["column"] == "Lost"
    ]
    assert any("repeats=3 against repeats=2" in warning for warning in figures.warnings)
    path = submit(runs[0], hub := tmp_path / "hub", "--unofficial")
    build("leaderboard", hub, "--strict", "--out", tmp_path / "board")
    assert re.search(
        r'"flowverse","maj_at_k",1\.0', (tmp_path / "board/leaderboard.csv").read_text()
    )
    submission = read(path)
    del submission["tasks"]["vamps_direct_konkour_en"]["items"][0]["answers"][0]
    path.write_text(json.dumps(submission))
    assert mathflow("hub", "leaderboard", hub, "--strict", "--out", tmp_path / "board") != 0
