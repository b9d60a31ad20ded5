"""The run's seed, which is in the cache key of every sampled reply."""

import numpy as np
import pytest
from lm_eval import evaluator

from lm_eval_tasks import catalog, plugin
from mathflow_models.cache import ReplyCache, cache_key
from mathflow_models.chat import Decoding, Message, Request
from tests.support.asking import role_at
from tests.support.datasets import write_flowverse
from tests.support.running import docs, load_run, mathflow, pairs, solver

TASK = "flowverse_text_plus"
UNSEEDED = int(np.random.RandomState().get_state()[1][0])


@pytest.mark.parametrize(
    ("flag", "seed"),
    [
        ([], 1234),
        (["--seed", "7"], 7),
        (["--seed", "0"], 0),
        (["--seed", "1,2,3,4"], 2),
        (["--seed", "None,4294967295,None,None"], 2**32 - 1),
        (["--seed", "1,None,3,4"], UNSEEDED),
        (["--seed", "None"], UNSEEDED),
    ],
)
def test_samples_are_stored_under_the_seed_for_numpy(server, tmp_path, flag, seed):
    model = solver(server, inference_temperature=0.7, inference_endpoint_id="mine")
    data = {"flowverse_data": write_flowverse(tmp_path / "data"), "cot_steps": "none"}
    arguments = ["--model", "mathflow", "--model_args", pairs(model), "--tasks", TASK, *flag]
    out = tmp_path / "out"
    assert mathflow("run", *arguments, "--metadata", pairs(data), "--output_path", out) == 0
    [doc] = docs(load_run(out), TASK)
    messages = tuple(map(Message.from_json, doc["attempts"][0]["prompt"]))
    request = Request(messages, Decoding(temperature=0.7), run_seed=seed)
    with ReplyCache() as cache:
        assert cache.get(
            cache_key(role_at(server.url, "solver", endpoint_id="mine").engine, request)
        )


def test_the_seed_holds_where_simple_evaluate_was_imported_before_our_patch(server, tmp_path):
    plugin.require()
    model = solver(server, inference_temperature=0.7)
    data = {"flowverse_data": str(write_flowverse(tmp_path)), "cot_steps": "none"}

    def new_calls(simple_evaluate, seed):
        before = len(server.requests)
        manager = catalog.task_manager(data)
        simple_evaluate(
            model="mathflow",
            model_args=dict(model),
            tasks=[TASK],
            task_manager=manager,
            numpy_random_seed=seed,
        )
        return len(server.requests) - before

    patched = evaluator.simple_evaluate
    assert new_calls(patched, 7) > 0
    assert new_calls(patched.__wrapped__, 7) == 0
    assert new_calls(patched.__wrapped__, 8) > 0
