"""The judge sees all that its question needs, or the run is refused."""

import json
import shutil

import pytest

from mathflow_models.support.hashing import fingerprint
from tests.support import datasets, vamps
from tests.support.judging import judgements, verdict, with_judge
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
from tests.support.server import completion

ERRORS, STEPS = "flowverse_vision_dense", "mathverse_vision_only"
DIRECT, TOOL = "vamps_direct_konkour_en", "vamps_tool_konkour_en"
QUESTIONS = {ERRORS: {"judge_errors": True}, STEPS: {"judge_steps": True}, DIRECT: {}}
WRONG = "Answer: 3"


@pytest.fixture
def data(tmp_path):
    return {
        "flowverse_data": datasets.write_flowverse(tmp_path / "flowverse"),
        "cot_steps": "none",
        "mathverse_data": datasets.write_mathverse(tmp_path / "mathverse"),
        "vamps_data": datasets.write_vamps(
            tmp_path / "vamps", [datasets.vamps_record("a", stem=9)]
        ),
    }


def approving(request):
    """A judge that finds in the response's favour, in whichever form is asked for."""
    form = request.text.rpartition("in this form:")[2]
    answers = {
        "selected_option": {"rationale": "", "category": "other", "selected_option": "2"},
        "step_marks": {"reason": "", "step_marks": [1], "final_mark": 1},
        "final_answer": {"steps": ["one"], "final_answer": "B"},
        "category": {"reason": "", "category": "perception"},
    }
    answer = next((answer for key, answer in answers.items() if f'"{key}"' in form), None)
    return json.dumps(answer) if answer else verdict("correct")


def ask(server, data, task, solve, model=solver, **options):
    server.script = with_judge(solve, approving)
    options = QUESTIONS.get(task, {}) | options
    return evaluate(model(server), task, data | judged(server, **options))


@pytest.mark.parametrize("task", QUESTIONS)
@pytest.mark.parametrize(
    "reply", [f"<think>AB is 8</think>{WRONG}", completion(WRONG, reasoning="AB is 8")]
)
def test_it_sees_the_reasoning(server, data, task, reply):
    ask(server, data, task, reply)
    assert "AB is 8" in judgements(server)[0].text


@pytest.mark.parametrize("task", QUESTIONS)
def test_it_sees_both_descriptions_of_a_pipeline(server, data, task):
    def solve(request):
        if request.model == "solver":
            return WRONG
        return "CD = 16" if "further properties" in request.text else "AB = 8"

    ask(server, data, task, solve, pipeline)
    text = judgements(server)[0].text
    assert text.index("AB = 8") < text.index("CD = 16") < text.index(WRONG)


@pytest.mark.parametrize("task", [ERRORS, STEPS, TOOL])
def test_it_sees_every_turn_and_screenshot(server, data, task):
    last = vamps.final("3") if task == TOOL else WRONG
    first = completion(vamps.tool("y=x^7"), reasoning="Plot it first")
    ask(server, data, task, lambda request: last if request.turn else first, plot_tool=True)
    asked = judgements(server)[0]
    assert all(said in asked.text for said in ("Plot it first", "y=x^7", "tool_result_1", last))
    assert asked.images[-1] == server.asked("solver")[-1].images[-1]


def test_it_sees_a_tool_call_that_was_made_in_the_apis_own_form(server, data):
    arguments = json.dumps({"expressions": [{"latex": "y=x^7"}]})
    call = {"type": "function", "function": {"name": "desmos_plot", "arguments": arguments}}
    first = completion(None, "tool_calls", tool_calls=[call])
    ask(server, data, TOOL, lambda request: vamps.final("2") if request.turn else first)
    assert "message_1_tool_calls" in judgements(server)[0].text


@pytest.mark.parametrize("task", QUESTIONS)
def test_nothing_is_cut_out_of_a_long_response(server, data, task):
    reply = f"{'So. ' * 9000}AB is 8. {'So. ' * 9000}\n{WRONG}"
    ask(server, data, task, reply, judge_scope="all")
    assert reply in judgements(server)[0].text


def test_a_mistake_in_withheld_reasoning_need_not_be_guessed(server, data):
    unlabelled = json.dumps({"reason": "No working is shown.", "category": None})
    reply = completion(WRONG, tokens=900)
    reply.body["usage"]["completion_tokens_details"] = {"reasoning_tokens": 890}
    server.script = with_judge(reply, unlabelled)
    found = scores(
        evaluate(solver(server), ERRORS, data | judged(server, judge_errors=True)), ERRORS
    )
    [asked] = judgements(server)
    assert "reasoned in private" in asked.text
    assert [found[name] for name in ("err_perception", "err_reasoning", "unscored")] == [0, 0, 0]


@pytest.mark.parametrize(
    ("task", "reply"),
    [
        *((task, f"It may be 42. {vamps.tool('y=x')}") for task in (ERRORS, STEPS, TOOL)),
        (DIRECT, completion(None, "length", reasoning="It may be option 2, but")),
    ],
)
def test_a_response_that_never_concluded_has_no_answer(server, data, task, reply):
    options = {"judge_scope": "all", "plot_tool": task != DIRECT}
    results = ask(server, data, task, reply, **options)
    assert docs(results, task)[0]["attempts"][0]["verdict"]["status"] == "no_answer"
    assert scores(results, task).get("step_score", 0) == 0


@pytest.mark.parametrize(
    ("task", "scope", "released"),
    [
        (ERRORS, "all", "baf6018659debdd2"),
        (ERRORS, "undecided", "3ea80c1413d1da31"),
        (STEPS, "undecided", "ec68506d453993b3"),
        (DIRECT, "undecided", "a9785f50dc719307"),
    ],
)
def test_a_question_that_was_whole_keeps_its_cached_verdict(server, data, task, scope, released):
    ask(server, data, task, WRONG, judge_scope=scope)
    assert fingerprint([request.text for request in judgements(server)]) == released


@pytest.fixture
def answers(tmp_path):
    """Wrong responses to two problems, and the data set that has their pictures."""
    records = [datasets.mathvision_record(n) for n in (1, 2)]
    datasets.write_mathvision(tmp_path / "data", records)
    response = "<think>AB is 8</think>Answer: 987"
    rows = [{"index": r["id"], "question": "?", "answer": r["answer"]} for r in records]
    rows = [row | {"prediction": response} for row in rows]
    return datasets.write(tmp_path / "m_MathVision_MINI.json", rows)


def label_errors(server, run):
    server.script = with_judge(None, approving)
    return mathflow("rescore", run, pairs(judged(server, judge_errors=True)))


def test_an_import_needs_its_pictures_for_errors_but_not_for_verdicts(server, answers, tmp_path):
    assert mathflow("import", answers, "--out", tmp_path / "blind") == 0
    assert "--data" in label_errors(server, tmp_path / "blind")
    assert server.requests == []
    assert mathflow("rescore", tmp_path / "blind", pairs(judged(server, judge_scope="all"))) == 0

    assert mathflow("import", answers, "--data", tmp_path / "data", "--out", tmp_path / "run") == 0
    server.requests.clear()
    assert label_errors(server, tmp_path / "run") == 0
    assert [(len(r.images), "AB is 8" in r.text) for r in judgements(server)] == [(1, True)] * 2


def test_one_picture_that_an_import_did_not_find_is_named(server, answers, tmp_path):
    next((tmp_path / "data").rglob("2.*g")).unlink()
    assert mathflow("import", answers, "--data", tmp_path / "data", "--out", tmp_path / "run") == 0
    assert "1 problems, such as 2," in label_errors(server, tmp_path / "run")
    assert server.requests == []


def test_pictures_that_are_not_in_the_store_stop_it_before_any_call(
    server, data, tmp_path, private_cache
):
    server.script = lambda request: WRONG
    run = save_run(evaluate(solver(server), ERRORS, data), tmp_path / "run")
    shutil.rmtree(private_cache / "images")
    assert "1 are not in this cache" in label_errors(server, run)
    assert server.asked("judge") == []


def test_an_imported_version_without_pictures_needs_none(server, tmp_path):
    records = [datasets.flowverse_record(1, response=WRONG)]
    file = datasets.write(tmp_path / "flowverse_text_plus.json", records)
    assert mathflow("import", file, "--out", tmp_path / "run") == 0
    assert label_errors(server, tmp_path / "run") == 0
    assert scores(load_run(tmp_path / "run-rescored"), "flowverse_text_plus")["err_perception"] == 1
