"""The description reward, with a scripted solver."""

import math
import pickle
import re

import datasets
import pytest

from lm_eval_tasks.rewards import description_reward
from mathflow_models.errors import UserError
from mathflow_models.sign_reader import ABSTAINS, FOUND_NOTHING
from tests.support.datasets import mathvision_record, write_mathvision
from tests.support.running import evaluate, mathflow, pipeline, save_run, solver
from tests.support.server import completion, failure

TASK = "mathvision_testmini"
QUESTION = "In △ABC, AB = AC. Find AC."


def reads_ab(request):
    """A solver that knows AC = AB, and believes whatever else it is told."""
    if "FAIL" in request.text:
        return failure(400, "Bad luck")
    values = re.findall(r"(?:AB =|AC =|answer is) (\d+)", request.text)
    return f"Answer: {values[-1]}" if values else "I cannot tell."


@pytest.fixture
def reward(server):
    server.script = reads_ab
    return description_reward(**solver(server))


def paid(reward, descriptions, question=QUESTION, answer="12", **columns):
    count = len(descriptions)
    same = {"question": [question] * count, "answer": [answer] * count}
    return reward(completions=descriptions, **same | columns)


def test_only_a_description_that_leads_to_the_answer_is_paid(reward, server):
    logged = {}
    earned = {
        "AB = 12": 1,
        "<think>The answer is 3.</think>AB = 12": 1,
        "AB = 7": 0,
        "AC = 12": 0,
        "AB = 7\nThe answer is 12.": 0,
        "<think>AB = 12": 0,
    }
    assert paid(reward, list(earned), log_metric=logged.__setitem__) == list(earned.values())
    assert logged["rewards/description_reward/leaked"] == 2 / 6
    assert len(server.requests) == 3, "one without a description, and one for each honest text"
    assert paid(description_reward(**solver(server)), list(earned)) == list(earned.values())
    assert len(server.requests) == 3


def test_a_value_that_is_known_to_be_drawn_is_no_leak(reward):
    facts = [["CA = 12"], {"ei": ["AC = 12"]}, {"ei": ["AB = 12"], "rp": ["AC = 12"]}, None]
    assert paid(reward, ["AC = 12"] * 4, facts=facts) == [1, 1, 0, 0]


def test_a_problem_that_needs_no_picture_teaches_nothing(reward, server):
    descriptions = ["A triangle.", "AB = 7", "AC = 12"]
    assert paid(reward, descriptions, f"AB = 12. {QUESTION}") == [None, None, 0]
    assert len(server.requests) == 1


def test_a_failed_call_gets_its_groups_mean_and_is_made_again(reward, server):
    descriptions = ["AB = 12", "FAIL", "AB = 7", "AB = 7", "FAIL", "FAIL", "AB = 12"]
    images = [[1]] * 3 + [[2]] * 2 + [[3]] * 2
    assert paid(reward, descriptions, images=images) == [1, 0.5, 0, 0, None, 1, 1]
    assert paid(reward, ["AB = 12", "AB = 7"], f"FAIL. {QUESTION}") == [None, None]
    server.script = lambda request: "Answer: 12"
    assert paid(reward, ["FAIL"]) == [1]


@pytest.mark.parametrize(("reply", "earned"), [("Answer: 12\nFor", 1), ("We have AC = 12", 0)])
def test_a_cut_off_solver_must_have_declared_its_answer(reply, earned, reward, server):
    server.script = lambda request: completion(reply, "length") if "Z" in request.text else "No."
    assert paid(reward, ["Z is a point."]) == [earned]


@pytest.mark.parametrize("copied", [False, True])
@pytest.mark.parametrize(("processes", "calls"), [(1, 4), (2, 2)])
def test_max_cost_holds_across_calls_and_copies(copied, processes, calls, server, monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", str(processes))
    server.script = reads_ab
    # Every call costs 7 cents.
    prices = {"inference_price_in": 0, "inference_price_out": 10_000, "inference_max_tokens": 7}
    reward = description_reward(
        **solver(server, inference_endpoint_id="frozen"), **prices, max_cost=0.3
    )
    pickled = pickle.dumps(reward)
    with pytest.raises(UserError, match="Stopped at max_cost"):
        for length in range(9):
            paid(pickle.loads(pickled) if copied else reward, [f"AB = {length}"])
    assert len(server.requests) == calls


@pytest.mark.parametrize(
    ("options", "fault"),
    [
        ({"perception": "openai:eyes"}, "takes no perception"),
        ({"followups": 1}, "takes no followups"),
        ({"dry_run": True}, "no dry run"),
        ({"perception_style": "poem"}, "perception_style"),
        ({"max_tokens": 5}, "inference_max_tokens"),
    ],
)
def test_an_idle_option_is_refused(options, fault, server):
    with pytest.raises(UserError, match=fault):
        description_reward(**solver(server), **options)


def test_an_abstention_earns_nothing_and_costs_no_call(reward, server):
    assert reward([ABSTAINS, FOUND_NOTHING], answer=["12"] * 2, problem=[QUESTION] * 2) == [0, 0]
    assert not server.requests


def test_bad_data_is_refused_before_any_call(reward, server):
    with pytest.raises(UserError, match="column question or problem"):
        reward(["AB = 12"], answer=["12"], prompts=["Describe it."])
    with pytest.raises(UserError, match="completion 1 is empty"):
        reward(["AB = 12"] * 2, answer=["12", ""], problem=[QUESTION] * 2)
    with pytest.raises(UserError, match="a row has 2"):
        reward.pose({"images": [1, 2], "question": QUESTION, "answer": "12"})
    assert not server.requests


@pytest.fixture
def from_run(server, tmp_path):
    """A benchmark's options, and what `data from-run` makes of a run of it."""
    records = [mathvision_record(1), mathvision_record(2, options=["7", "42"], answer="B")]
    metadata = {"mathvision_data": write_mathvision(tmp_path / "data", records)}
    run = save_run(evaluate(solver(server), TASK, metadata), tmp_path / "run")
    out = tmp_path / "rl"
    assert mathflow("data", "from-run", run, "--as", "rl", "--out", out, "--allow-test-set") == 0
    return metadata, datasets.load_dataset(str(out), split="train", cache_dir=tmp_path / "hf")


@pytest.mark.parametrize("style", ["facts", "caption", "tikz"])
def test_both_models_are_asked_as_in_the_pipeline(style, from_run, server):
    metadata, data = from_run
    server.script = lambda request: "AB = 12" if request.images else "Answer: 0"
    models = pipeline(server, inference="openai:piped", perception_rp="none")
    evaluate(models | {"perception_style": style}, TASK, metadata)
    reward = description_reward(**solver(server, inference="openai:frozen"), perception_style=style)
    data = data.map(reward.pose)
    posed = {"<IMG>" + row["prompt"][0]["content"][1]["text"] for row in data}
    assert posed == {request.text for request in server.asked("eyes")}
    assert reward([[{"role": "assistant", "content": "AB = 12"}]] * 2, **data[:]) == [0, 0]
    described = {request.text for request in server.asked("frozen") if "AB = 12" in request.text}
    assert described == {request.text for request in server.asked("piped")}


@pytest.mark.slow
def test_under_trl_a_failed_call_has_no_advantage(server, base, tmp_path):
    trl = pytest.importorskip("trl")
    replies = ["No.", "Answer: 12", "Answer: 7", "Answer: 7", failure(400)]
    server.in_turn(*replies)
    data = datasets.Dataset.from_list([{"prompt": "Say", "question": QUESTION, "answer": "12"}])
    settings = trl.GRPOConfig(
        str(tmp_path),
        max_steps=1,
        num_generations=4,
        per_device_train_batch_size=4,
        max_completion_length=24,
        use_cpu=True,
        bf16=False,
        save_strategy="no",
    )

    def constant(completions, **columns):
        return [1.0] * len(completions)

    rewards = [description_reward(**solver(server)), constant]
    trainer = trl.GRPOTrainer(str(base("llama")), rewards, settings, train_dataset=data)
    trainer.train()
    wrong, also_wrong, failed, right = sorted(trainer._logs["advantages"])
    assert wrong == also_wrong < 0 < right and math.isclose(failed, 0, abs_tol=1e-5)
