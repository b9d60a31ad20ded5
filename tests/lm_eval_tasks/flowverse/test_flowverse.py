import statistics

import pytest

from lm_eval_tasks import cot_e
from lm_eval_tasks.catalog import task_manager
from mathflow_models.errors import UserError
from tests.support.datasets import flowverse_record, write, write_flowverse
from tests.support.running import docs, evaluate, pipeline, provenance, scores, solver
from tests.support.server import completion, failure

TASK = "flowverse_vision_dense"


@pytest.fixture
def data(tmp_path):
    return {"flowverse_data": write_flowverse(tmp_path / "one")}


@pytest.fixture
def ten(tmp_path):
    records = [flowverse_record(n) for n in range(1, 11)]
    return {"flowverse_data": write_flowverse(tmp_path / "ten", records), "cot_steps": "none"}


def right_from_step_two(request):
    return "Answer: 42" if "STEP-b" in request.text else "Answer: 7"


def right_on_odd_problems(request):
    return "Answer: 42" if any(f" {n}]" in request.text for n in (1, 3, 5, 7, 9)) else "Answer: 7"


@pytest.mark.parametrize(
    ("options", "cot_e", "requests"),
    [
        ({}, 0.6, 5),
        ({"cot_alpha": 0.4}, 0.3, 5),
        ({"cot_protocol": "script"}, 1 / 5, 5),  # Each step alone: only one hint holds STEP-b.
        ({"cot_steps": "none"}, None, 1),
        ({"cot_steps": None}, None, 1),
    ],
)
def test_cot_options(server, data, options, cot_e, requests):
    server.script = right_from_step_two
    result = scores(evaluate(solver(server), TASK, data | options), TASK)
    assert (result.get("cot_e"), result["acc"]) == (pytest.approx(cot_e), 0)
    assert [request.shades for request in server.requests] == [[11]] * requests


def test_a_sampled_step_is_the_same_in_every_version(server, data):
    server.script = right_from_step_two
    results = evaluate(solver(server), "flowverse", data | {"cot_steps": "sample"})
    [(unhinted, step)] = {
        tuple(attempt["step"] for attempt in docs(results, task)[0]["attempts"])
        for task in results["samples"]
    }
    assert unhinted == 0
    assert scores(results, "flowverse")["cot_e"] == pytest.approx(0.8 * (step >= 2))


def test_sampled_steps_are_uniform_and_follow_the_seed():
    drawn = [cot_e.steps_to_ask(4, "sample", 0, str(n))[0] for n in range(4000)]
    assert all(900 < drawn.count(step) < 1100 for step in (1, 2, 3, 4))
    assert drawn != [cot_e.steps_to_ask(4, "sample", 1, str(n))[0] for n in range(4000)]


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        (["a", "b", "c"], ["a", "a\nb", "a\nb\nc"]),
        (["a", "a b", "a b c"], ["a", "a b", "a b c"]),
        (["a", "a b", "c"], ["a", "a\na b", "a\na b\nc"]),
    ],
)
def test_hints_accumulate_unless_they_already_do(steps, expected):
    assert cot_e.hints(steps, "paper") == expected


def test_shares_count_responses_and_failures_stay_in_the_denominator(server, tmp_path):
    def script(request):
        if " 2]" in request.text:
            return completion("Answer: 42")
        if "STEP-d" in request.text:
            return failure(400)
        return completion("So far", "length") if "STEP-c" in request.text else "Answer: 42"

    server.script = script
    folder = write_flowverse(tmp_path, [flowverse_record(1), flowverse_record(2, solution="None")])
    results = evaluate(solver(server), "flowverse", {"flowverse_data": folder})
    expected = {"acc": 1, "cot_e": 0.8, "unscored": 1 / 6, "truncated": 1 / 6, "undecided": 0}
    expected["undescribed"] = 0
    assert scores(results, TASK) == pytest.approx(expected)
    assert scores(results, "flowverse") == pytest.approx(expected)


def test_six_copies_of_a_score_are_no_surer_than_one(server, ten):
    server.script = right_on_odd_problems
    rows = evaluate(solver(server), "flowverse_*", ten)["results"]
    expected = statistics.stdev([0, 1] * 5) / 10**0.5
    assert rows["flowverse"]["acc_stderr,none"] == pytest.approx(expected)
    assert rows[TASK]["acc_stderr,none"] == pytest.approx(expected)


def test_options_up_to_f_and_the_word_none(server, tmp_path):
    choices = ["A. 1", "B. 2", "C. 3", "D. 4", "E. 5", "F. None"]
    record = flowverse_record(1, choices=choices, answer="F", only_question="None of these?")
    left_out = flowverse_record(2, answer="None", analyse="Answer: 42")
    server.in_turn("Answer: F")
    data = {"flowverse_data": write_flowverse(tmp_path, [record, left_out]), "cot_steps": "none"}
    results = evaluate(solver(server), TASK, data)
    assert scores(results, TASK)["acc"] == 1
    assert "None of these?\n\nOptions:\nA. 1\n" in server.requests[0].text
    assert "\nF. None\n" in server.requests[0].text
    assert provenance(results, TASK)["data"]["notes"] == {"left out for having no answer": ["2"]}


def test_generated_problems_are_marked_on_every_row(server):
    data = {"flowverse_data": "sample", "cot_steps": "none"}
    results = evaluate(solver(server), "flowverse_*", data, limit=4)
    keys = [key for row in results["results"].values() for key in row if "," in key]
    assert {key.split(",")[1] for key in keys} == {"sample"}
    plus, centric = (docs(results, f"flowverse_text_{name}") for name in ("plus", "centric"))
    assert [d["item"]["question"] for d in plus] == [d["item"]["question"] for d in centric]
    assert {doc["item"]["tags"]["language"] for doc in plus} == {"zh", "en"}


def test_own_wording_changes_the_prompt_and_its_hash(server, data, tmp_path):
    before = provenance(evaluate(solver(server), TASK, data), TASK)
    server.requests.clear()
    file = write(tmp_path / "words.yaml", "free_form: 用 \\boxed{} 作答\n".encode("gbk"))
    after = provenance(evaluate(solver(server), TASK, data | {"flowverse_prompts": file}), TASK)
    assert all(request.text.endswith("用 \\boxed{} 作答") for request in server.requests)
    assert after["prompt_hash"] != before["prompt_hash"]
    assert after["data"]["fingerprint"] == before["data"]["fingerprint"]
    write(file, "hint: no slot here")
    with pytest.raises(UserError, match="must hold {steps}"):
        evaluate(solver(server), TASK, data | {"flowverse_prompts": file})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cot_alfa": 1}, "Did you mean cot_alpha"),
        ({"flowvers_data": "x"}, "Did you mean flowverse_data"),
        ({"cot_alpha": 80}, "Bad value for cot_alpha"),
        ({"cot_steps": "some"}, "'all', 'none' or 'sample'"),
        ({"judge_errors": True}, "needs a judge"),
        ({"judge_base_url": "http://localhost/v1"}, "needs a judge"),
        ({"judge_api_key": "sk"}, "environment variable"),
    ],
)
def test_bad_task_options(server, data, options, message):
    with pytest.raises(UserError, match=message):
        evaluate(solver(server), TASK, data | options)


@pytest.mark.parametrize("damage", ["missing", "corrupt"])
def test_a_bad_image_stops_the_run_before_any_call(server, ten, damage):
    path = ten["flowverse_data"] / "images/6/9.png"
    path.unlink() if damage == "missing" else path.write_bytes(b"junk")
    with pytest.raises(UserError, match=r"problem 9: .*9\.png"):
        evaluate(solver(server), "flowverse_*", ten)
    assert server.requests == []
    # Images are lazy: one that is not needed is not read.
    results = evaluate(solver(server), "flowverse_*", ten | {"order": "file"}, limit=8)
    assert results["n-samples"][TASK]["effective"] == 8


def test_unsorted_samples_keep_their_numbers(server, ten):
    rows = evaluate(solver(server), TASK, ten, samples={TASK: [7, 2]})["samples"][TASK]
    assert [(row["doc_id"], row["doc"]["id"]) for row in rows] == [(7, "8"), (2, "3")]


def test_one_rank_and_three_give_the_same_scores(ten):
    def per_problem(world_size):
        found = {}
        for rank in range(world_size):
            task = task_manager(ten | {"cot_steps": "all"}).load([TASK])["tasks"][TASK]
            task.build_all_requests(rank=rank, world_size=world_size)
            for request in task.instances:
                request.resps.append(f"Answer: {40 + int(request.doc['id']) * request.idx % 3}")
            task.instances[-1].resps.append("padding, which must be ignored")
            task.apply_filters()
            for _, doc in task.doc_iterator(rank=rank, world_size=world_size):
                found[doc["id"]] = task.process_results(doc, [])
        return found

    assert per_problem(3) == per_problem(1)
    assert len({metrics["cot_e"] for metrics in per_problem(1).values()}) > 1


def test_an_interrupted_run_resumes(server, ten):
    server.script = lambda r: failure(401) if len(server.requests) > 7 else right_on_odd_problems(r)
    with pytest.raises(UserError, match="401"):
        evaluate(solver(server, inference_concurrency=1), TASK, ten)
    server.requests.clear()
    server.script = right_on_odd_problems
    results = evaluate(solver(server, inference_concurrency=5), TASK, ten)
    assert len(server.requests) == 3
    assert [row["acc"] for row in results["samples"][TASK]] == [1, 0] * 5


def test_the_same_text_with_another_image_is_another_call(server, tmp_path):
    records = [flowverse_record(n, only_question="Find x.") for n in (1, 2)]
    records.append(flowverse_record(3, only_question="Find x.", img_6="images/6/1.png"))
    data = {"flowverse_data": write_flowverse(tmp_path, records), "cot_steps": "none"}
    evaluate(solver(server), "flowverse_vision_primary", data)
    assert sorted(request.shades for request in server.requests) == [[16], [26]]


def test_another_solver_reuses_the_descriptions(server, data):
    evaluate(pipeline(server), TASK, data)
    server.requests.clear()
    evaluate(pipeline(server) | {"inference": "openai:other"}, TASK, data)
    assert [request.model for request in server.requests] == ["other"] * 5


def test_another_seed_draws_new_samples_but_keeps_greedy_replies(server, data):
    data |= {"cot_steps": "none"}
    for temperature in (0, 0.7):
        for seed in (1, 1, 2):
            options = {"gen_kwargs": {"temperature": temperature}, "numpy_random_seed": seed}
            evaluate(solver(server), TASK, data, **options)
    assert [request.body["temperature"] for request in server.requests] == [0, 0.7, 0.7]


def test_the_harness_caches_are_kept_out(server, data, tmp_path, monkeypatch):
    with pytest.raises(UserError, match="--use_cache"):
        evaluate(solver(server), TASK, data, use_cache=str(tmp_path / "db"))
    monkeypatch.setattr("lm_eval.caching.cache.PATH", str(tmp_path / "requests"))
    evaluate(solver(server), TASK, data | {"cot_steps": "none"}, cache_requests=True)
    evaluate(solver(server), TASK, data, cache_requests=True)
    assert len(server.requests) == 5


def test_a_dry_run_only_counts(server, data, capsys):
    evaluate(pipeline(server), TASK, data | {"cot_steps": "none"})
    server.requests.clear()
    with pytest.raises(SystemExit):
        evaluate(pipeline(server, dry_run=True), "flowverse", data)
    assert server.requests == []
    printed = capsys.readouterr().err
    assert "perception_rp (openai:eyes): 5 requests, 1 of them cached" in printed
    assert "inference (openai:solver): 30 requests, 1 of them cached" in printed
