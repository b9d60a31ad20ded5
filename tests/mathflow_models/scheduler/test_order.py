"""The order of calls, which decides what a prefix cache can reuse and how often a model loads."""

import threading
from itertools import groupby

from mathflow_models.adapter.model import MathFlow
from mathflow_models.chat import Reply
from mathflow_models.engines import KINDS, Engine
from mathflow_models.images import Image
from mathflow_models.prompt import Prompt
from mathflow_models.support.settings import Settings
from tests.support.datasets import flowverse_record, write_flowverse
from tests.support.running import evaluate, pipeline, scores, solver


def test_all_prompts_with_one_image_go_out_together(server, tmp_path):
    data = write_flowverse(tmp_path, [flowverse_record(n) for n in (1, 2)])
    evaluate(solver(server, inference_concurrency=1), "flowverse", {"flowverse_data": data})
    runs = [shades for shades, _ in groupby(request.shades for request in server.requests)]
    assert runs == [[11], [], [15], [16], [21], [], [25], [26]]


def test_inference_does_not_wait_for_the_slowest_description(server, tmp_path):
    solved = threading.Event()

    def script(request):
        if request.model == "solver":
            solved.set()
        elif request.shades == [16] and not solved.wait(60):
            return "held up"
        return "Answer: 0" if "held up" in request.text else "Answer: 42"

    server.script, task = script, "flowverse_vision_primary"
    data = write_flowverse(tmp_path, [flowverse_record(n) for n in (1, 2)])
    assert scores(evaluate(pipeline(server), task, {"flowverse_data": data}), task)["acc"] == 1


def test_a_model_that_is_used_again_begins_with_its_first_stage(monkeypatch):
    asked = []

    class Local(Engine):
        holds_memory = True

        def __init__(self, model, options):
            super().__init__(model)

        @property
        def identity(self):
            return {"model": self.display_name}

        def generate(self, requests, context=None):
            asked.append(self.display_name)
            return [Reply(text="A square.") for _ in requests]

    monkeypatch.setitem(KINDS, "local", (Settings, Local))
    model = MathFlow(perception_ei="local:eyes", inference="local:solver")
    for question in ("Find x.", "Find y."):
        prompts = [Prompt((question,)), Prompt((Image.blank(), question))]
        model.run_jobs(lambda prompts=prompts: map(model.pipeline.solve, prompts))
    assert asked == ["eyes", "solver", "solver"] * 2
