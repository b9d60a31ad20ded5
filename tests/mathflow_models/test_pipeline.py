import pytest

from mathflow_models.errors import UserError
from tests.support.datasets import write_flowverse
from tests.support.running import docs, evaluate, pipeline, scores, solver
from tests.support.server import completion, failure
from tests.support.stock_tasks import stock_task

TASK = "flowverse_vision_primary"


@pytest.fixture
def data(tmp_path):
    return {"flowverse_data": write_flowverse(tmp_path), "cot_steps": "none"}


def by_name(request):
    return f"<think>hidden</think>{request.model} says {len(request.text)}"


def test_each_step_can_have_its_own_model(server, data):
    server.script = by_name
    [doc] = docs(evaluate(pipeline(server, perception_rp="openai:deriver"), TASK, data), TASK)
    ei, rp, inference = server.requests
    assert (ei.model, rp.model, inference.model) == ("eyes", "deriver", "solver")
    seen = doc["perception"]
    assert seen["ei"] == f"eyes says {len(ei.text)}" and seen["ei"] in rp.text
    assert seen["ei"] in inference.text and seen["rp"] in inference.text
    assert "hidden" not in rp.text + inference.text
    assert (ei.shades, rp.shades, inference.shades) == ([16], [16], [])


@pytest.mark.parametrize(("off", "kept"), [("ei", "rp"), ("rp", "ei")])
@pytest.mark.parametrize("spelling", ["none", None])
def test_either_step_can_be_switched_off(server, data, off, kept, spelling):
    [doc] = docs(evaluate(pipeline(server, **{f"perception_{off}": spelling}), TASK, data), TASK)
    assert doc["perception"][off] is None and doc["perception"][kept]
    assert len(server.asked("eyes")) == 1


def test_inference_can_see_the_image_too(server, data):
    evaluate(pipeline(server, inference_sees_images=True), TASK, data)
    assert server.asked("solver")[0].shades == [16]


@pytest.mark.parametrize("fault", [failure(400), completion(None, "length", reasoning="hmm")])
def test_without_a_description_the_item_is_unscored_and_not_solved_blind(server, data, fault):
    server.script = lambda request: fault if request.model == "eyes" else "Answer: 42"
    result = scores(evaluate(pipeline(server), TASK, data), TASK)
    assert (result["acc"], result["unscored"], server.asked("solver")) == (0, 1, [])


def test_gen_kwargs_reach_inference_only_and_yield_to_role_options(server, data):
    gen_kwargs = {"max_tokens": 50, "top_p": 0.5}
    evaluate(pipeline(server, inference_top_p=0.9), TASK, data, gen_kwargs=gen_kwargs)
    limits = [(r.body["max_tokens"], r.body.get("top_p")) for r in server.requests]
    assert limits == [(4096, None), (4096, None), (50, 0.9)]


def test_a_system_instruction_goes_to_inference_only(server, data):
    evaluate(pipeline(server), TASK, data, system_instruction="BE CAREFUL")
    assert ["BE CAREFUL" in request.text for request in server.requests] == [False, False, True]
    assert server.requests[-1].body["messages"][0] == {"role": "system", "content": "BE CAREFUL"}


@pytest.mark.parametrize("chat", [False, True])
def test_a_stock_task_gets_its_images_in_place_and_its_own_stops(server, chat):
    server.in_turn("same. And more")
    results = evaluate(solver(server), [stock_task()], {}, apply_chat_template=chat)
    [request] = server.requests
    assert (request.text, request.shades) == ("Compare <IMG> with <IMG>.", [1, 2])
    assert (request.body["stop"], request.body["max_tokens"]) == (["."], 9)
    assert scores(results, "theirs") == {"exact_match": 1}


def test_a_stock_task_through_the_pipeline_logs_its_trace(server):
    server.script = lambda r: f"shades {r.shades}" if r.model == "eyes" else "same"
    [sample] = evaluate(pipeline(server), [stock_task()], {})["samples"]["theirs"]
    expected = "[image 1]\nshades [1]\n\n[image 2]\nshades [2]"
    assert expected in server.asked("solver")[0].text
    assert sample["arguments"][0][2]["mathflow"][0]["perception"]["ei"] == expected


def test_repeats_of_a_stock_task_are_separate_calls(server):
    evaluate(solver(server), [stock_task(repeats=3)], {})
    assert len(server.requests) == 3


def test_likelihood_tasks_are_refused(server):
    task = stock_task(output_type="loglikelihood", metric_list=None, generation_kwargs=None)
    with pytest.raises(UserError, match="theirs needs log-likelihoods"):
        evaluate(solver(server), [task], {})


def chat_backend(server, **more):
    return {"model": "m", "base_url": f"{server.url}/chat/completions", **more}


def test_other_tasks_on_a_stock_backend_are_untouched_by_ours(server, data):
    run = {"model": "local-chat-completions", "apply_chat_template": True}
    evaluate(chat_backend(server), [stock_task()], {}, **run)
    [alone] = server.requests
    evaluate(chat_backend(server), ["flowverse_text_plus", stock_task()], data, **run)
    assert server.requests[-1].body == alone.body


def test_a_stock_chat_backend_reports_truncation(server, data):
    server.in_turn(completion(None, "length"))
    results = evaluate(chat_backend(server), TASK, data, model="local-chat-completions")
    assert scores(results, TASK)["truncated"] == 1


def test_a_text_only_backend_runs_text_plus_and_is_refused_images(data):
    results = evaluate({}, "flowverse_text_plus", data, model="dummy")
    assert scores(results, "flowverse_text_plus")["acc"] == 0
    with pytest.raises(UserError, match="has images"):
        evaluate({}, "flowverse_*", data, model="dummy")
