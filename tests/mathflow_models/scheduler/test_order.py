"""The order of calls, which decides what a server's prefix cache can reuse."""

import threading
from itertools import groupby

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
