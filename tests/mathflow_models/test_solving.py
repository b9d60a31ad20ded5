import asyncio
import multiprocessing
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import PIL.Image
import pytest

from mathflow_models import UserError, solve, unload
from tests.support.running import pipeline, solver
from tests.support.server import completion, failure


@pytest.fixture
def diagram(tmp_path):
    PIL.Image.new("RGB", (40, 40), "grey").save(tmp_path / "diagram.png")
    return tmp_path / "diagram.png"


def test_solve_gives_the_descriptions_and_the_answer_and_pays_once(server, diagram, capsys):
    server.in_turn("AB = 3", "It is isosceles.", "<think>Hm.</think> Answer: 3")
    for _ in range(2):
        solution = solve(diagram, "Find AC.", **pipeline(server))
        assert (solution.ei, solution.rp) == ("AB = 3", "It is isosceles.")
        assert (solution.text, solution.truncated) == ("Answer: 3", False)
    assert len(server.asked("eyes")) == 2 and len(server.asked("solver")) == 1
    assert capsys.readouterr() == ("", "")


def test_an_image_is_a_path_bytes_a_picture_a_list_or_none(server, diagram):
    server.script = lambda request: completion(str(len(request.images)), finish="length")
    forms = [str(diagram), diagram.read_bytes(), PIL.Image.open(diagram)]
    solutions = [solve(image, "How many?", **solver(server)) for image in (*forms, forms, None)]
    assert [solution.text for solution in solutions] == ["1", "1", "1", "3", "0"]
    assert solutions[0].truncated and solutions[0].ei is None


@pytest.mark.parametrize(
    ("image", "options", "message"),
    [
        ("missing.png", {}, "Cannot read the image missing.png"),
        (b"not a picture", {}, "damaged"),
        (3, {}, "not int"),
        (None, {"dry_run": True}, "no dry run"),
        (None, {"inference_temprature": 1}, "inference_temperature"),
        (None, {"max_cost": 0, "inference_price_in": 1, "inference_price_out": 1}, "max_cost"),
        (None, {}, "too long"),
    ],
)
def test_a_fault_is_raised_and_python_goes_on(server, image, options, message):
    server.script = lambda request: failure(400, "too long")
    with pytest.raises(UserError, match=message):
        solve(image, "Find x.", **solver(server), **options)


def test_it_works_in_an_event_loop_in_threads_in_forks_and_under_torchrun(server, monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    server.script = lambda request: request.text.split()[0]

    async def in_a_notebook():
        return solve(None, "loop", **solver(server)).text

    assert asyncio.run(in_a_notebook()) == "loop"
    forking = ProcessPoolExecutor(2, multiprocessing.get_context("fork"))
    for name, pool in {"thread": ThreadPoolExecutor(4), "fork": forking}.items():
        questions = [f"{name}{n % 3}" for n in range(6)]
        with pool:
            calls = [pool.submit(solve, None, text, **solver(server)) for text in questions]
            assert [call.result(60).text for call in calls] == questions
    assert len(server.asked("solver")) == 7


def test_a_local_model_is_loaded_once_for_many_calls(base, diagram, monkeypatch):
    from transformers import PreTrainedModel

    loads, load = [], PreTrainedModel.from_pretrained.__func__
    counted = classmethod(lambda *a, **k: loads.append(1) or load(*a, **k))
    model = {"inference": f"hf:{base('idefics3')}", "inference_max_tokens": 2}
    monkeypatch.setattr(PreTrainedModel, "from_pretrained", counted)
    with ThreadPoolExecutor(3) as pool:
        assert len(list(pool.map(lambda text: solve(diagram, text, **model), "abc"))) == 3
    assert len(loads) == 1
    unload()
    solve(diagram, "d", **model)
    unload()
    assert len(loads) == 2


def test_importing_the_packages_stays_cheap():
    code = (
        "import sys, mathflow_models, lm_eval_tasks.runs;"
        "assert not {'lm_eval', 'pandas', 'openai'} & {*sys.modules}"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
