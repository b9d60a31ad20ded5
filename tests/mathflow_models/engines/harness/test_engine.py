import pytest

from mathflow_models.engines import EnginePool
from mathflow_models.errors import UserError
from tests.support.datasets import write, write_flowverse
from tests.support.running import evaluate, scores

TASK = "flowverse_vision_primary"


def engine(name, **options):
    return EnginePool().role("inference", f"harness:{name}", options).engine


def test_a_stock_model_plays_both_roles_behind_the_cache(server, tmp_path):
    server.script = lambda request: "AB = 3" if request.model == "eyes" else "Answer: 42"
    url = f"base_url={server.url}/chat/completions"
    arguments = {
        "perception": "harness:local-chat-completions",
        "perception_model_args": f"model=eyes|{url}",
        "inference": "harness:local-chat-completions",
        "inference_model_args": f"model=solver|{url}",
        "inference_max_tokens": 77,
    }
    for _ in range(2):
        results = evaluate(dict(arguments), TASK, {"flowverse_data": write_flowverse(tmp_path)})
        assert scores(results, TASK)["cot_e"] == 1
    assert results["config"]["model_args"]["model"] == "eyes+solver"
    assert [request.shades for request in server.asked("eyes")] == [[16], [16]]
    asked = [(r.shades, "AB = 3" in r.text, r.body["max_tokens"]) for r in server.asked("solver")]
    assert asked == [([], True, 77)] * 5


def test_a_text_model_gets_plain_text_and_no_images(tmp_path):
    dummy = {"inference": "harness:dummy", "inference_chat_template": False}
    data = {"flowverse_data": write_flowverse(tmp_path)}
    results = evaluate(dict(dummy), "flowverse_text_plus", data)
    assert scores(results, "flowverse_text_plus")["unscored"] == 0
    with pytest.raises(UserError, match="cannot be sent images"):
        evaluate(dummy, TASK, data)


def test_new_weights_in_the_same_folder_are_another_model(tmp_path):
    def identity(weights, **more):
        write(tmp_path / "config.json", {})
        write(tmp_path / "model.safetensors", weights)
        return engine("hf", model_args={"pretrained": str(tmp_path), **more}).identity

    assert identity("old") == identity("old", batch_size=4) != identity("new")


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("hf-multimodel", {}, "Did you mean hf-multimodal"),
        ("mathflow", {}, "no stock model"),
        (
            "local-chat-completions",
            {"model_args": "model=m|api_key=sk-1"},
            "written to the results",
        ),
    ],
)
def test_bad_settings(name, options, message):
    with pytest.raises(UserError, match=message):
        engine(name, **options)
