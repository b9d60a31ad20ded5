"""Real small models: the `hf:` engine, the stock backends, and `transformers serve`."""

import socket
import subprocess
import sys
import time
from pathlib import Path

import PIL.Image
import pytest

from mathflow_models.chat import Decoding, Message, Request
from mathflow_models.engines import EnginePool
from mathflow_models.errors import UserError
from mathflow_models.images import Image
from tests.support.datasets import flowverse_record, write_flowverse
from tests.support.running import docs, evaluate, scores

pytestmark = pytest.mark.slow

VISION, TEXT = "HuggingFaceTB/SmolVLM-256M-Instruct", "HuggingFaceTB/SmolLM2-135M-Instruct"
COLOUR = "What colour is this image? Answer in one word."


@pytest.fixture(scope="module")
def one_tile(tmp_path_factory):
    """SmolVLM without image splitting, which stock tools cannot switch off and is 14x slower."""
    from huggingface_hub import snapshot_download

    folder = tmp_path_factory.mktemp("smolvlm")
    patterns = ["*.json", "*.txt", "*.jinja", "model.safetensors"]
    for path in Path(snapshot_download(VISION, allow_patterns=patterns)).glob("*.*"):
        if path.name == "preprocessor_config.json":
            text = path.read_text().replace('_splitting": true', '_splitting": false')
            (folder / path.name).write_text(text)
        else:
            (folder / path.name).symlink_to(path)
    return folder


def engine(model, **options):
    return EnginePool().role("inference", f"hf:{model}", {"device": "cpu"} | options).engine


def request(*parts, **decoding):
    return Request((Message.of("user", *parts),), Decoding(**{"max_tokens": 6} | decoding))


def plain(colour):
    return Image.from_pil(PIL.Image.new("RGB", (64, 64), colour))


def test_a_vision_model_sees_each_requests_own_image():
    model = engine(VISION, image_splitting=False)
    red, blue = model.generate(
        [request(plain("red"), COLOUR), request(plain("blue"), f"{COLOUR} <image>")]
    )
    assert "red" in red.text.lower()
    assert "blue" in blue.text.lower()
    assert 64 < red.usage.prompt_tokens < 128  # One tile is 64 tokens.
    assert model.generate([request("Say hello.")])[0].text
    assert model.identity["dtype"] == "float32"


def test_reuse_changes_no_reply_of_a_real_vision_model():
    asks = [request(plain("red"), COLOUR + end) for end in ("", " Be sure.", " Be sure, please.")]
    reusing = engine(VISION, image_splitting=False)
    assert reusing.generate(asks) == engine(VISION, image_splitting=False, reuse=False).generate(
        asks
    )
    assert reusing._prefix_cache


def test_batching_changes_no_reply():
    model = engine(TEXT)
    texts = ["What is the capital of France?", "Write a long story about a dragon, please."]
    requests = [request(text, max_tokens=12) for text in texts]
    together = model.generate(requests)
    assert together == [model.generate([one])[0] for one in requests]
    assert (together[0].finish_reason, together[1].finish_reason) == ("stop", "length")
    [stopped] = model.generate([request(texts[0], max_tokens=12, stop=(" is",))])
    assert stopped.text == together[0].text.partition(" is")[0] != together[0].text


def test_samples_follow_the_seed():
    model = engine(TEXT)
    a, again, b = (
        model.generate([request("Invent a name.", temperature=1.5, seed=seed)])[0].text
        for seed in (1, 1, 2)
    )
    assert a == again != b


def test_a_prompt_that_does_not_fit_fails_alone():
    short, long = engine(TEXT, max_length=60).generate([request("Hello."), request("word " * 99)])
    assert short.error is None and short.usage.completion_tokens == 6
    assert "does not fit" in long.error and "60" in long.error


def test_a_text_model_is_refused_images_before_it_loads():
    model = engine(TEXT)
    with pytest.raises(UserError, match="text-only.*perception="):
        model.check(images=True)
    assert model._network is None


def test_hf_multimodal_runs_text_plus_beside_an_image_version(one_tile, tmp_path, monkeypatch):
    from lm_eval.models.hf_vlms import HFMultimodalLM

    shades, encode = [], HFMultimodalLM.tok_batch_multimodal_encode

    def spy(self, strings, images, **options):
        shades.extend(image.getpixel((0, 0))[0] for own in images for image in own)
        encoded = encode(self, strings, images, **options)
        assert (encoded["input_ids"] == self.image_token_id).sum() == 64 * len(strings)
        return encoded

    monkeypatch.setattr(HFMultimodalLM, "tok_batch_multimodal_encode", spy)
    tasks = ["flowverse_text_plus", "flowverse_vision_primary"]
    results = evaluate(
        {"pretrained": str(one_tile), "dtype": "float32"},
        tasks,
        {"flowverse_data": write_flowverse(tmp_path), "cot_steps": "none"},
        model="hf-multimodal",
        device="cpu",
        apply_chat_template=True,
        gen_kwargs={"max_new_tokens": 3},
    )
    assert shades == [16]
    assert all(docs(results, task)[0]["attempts"][0]["reply"]["text"] for task in tasks)


def test_a_stock_model_in_a_role_gives_the_hf_engines_text():
    arguments = {"model_args": f"pretrained={TEXT}|dtype=float32|max_length=60", "device": "cpu"}
    stock = EnginePool().role("inference", "harness:hf", arguments).engine
    asks = [request("What is the capital of France?"), request("word " * 99)]
    short, long = stock.generate(asks)
    assert short.text == engine(TEXT).generate(asks[:1])[0].text
    assert "would cut the prompt" in long.error
    assert len(stock.identity["arguments"]["pretrained"]["commit"]) == 40


def test_a_stock_text_model_runs_text_plus_and_nothing_that_it_would_get_wrong(tmp_path):
    from lm_eval.models.huggingface import HFLM

    model = HFLM(TEXT, device="cpu", dtype="float32", max_length=512)
    data = {"flowverse_data": write_flowverse(tmp_path), "cot_steps": "none"}
    few = {"max_gen_toks": 4}
    results = evaluate(
        None, "flowverse_text_plus", data, model=model, gen_kwargs=few, apply_chat_template=True
    )
    assert scores(results, "flowverse_text_plus")["truncated"] == 1
    with pytest.raises(UserError, match="flowverse_raw, problem 1 has images.*a task without"):
        evaluate(None, "flowverse_*", data, model=model, gen_kwargs=few)
    with pytest.raises(UserError, match="would cut the prompt"):
        evaluate(None, "flowverse_text_plus", data, model=model)


@pytest.fixture(scope="module")
def served(one_tile, tmp_path_factory):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    program = Path(sys.executable).with_name("transformers")
    options = ["--host", "127.0.0.1", "--port", str(port), "--device", "cpu", "--dtype", "float32"]
    with (log := tmp_path_factory.mktemp("serve") / "serve.log").open("w") as file:
        process = subprocess.Popen([program, "serve", one_tile, *options], stdout=file, stderr=file)
    try:
        for _ in range(1200):
            assert process.poll() is None, log.read_text()
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.25)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        process.kill()
        process.wait()


def test_transformers_serve(served, one_tile, tmp_path):
    folder = write_flowverse(tmp_path, [flowverse_record(1, only_question=COLOUR)])
    PIL.Image.new("RGB", (64, 64), "blue").save(folder / "images/6/1.png")
    prompts = tmp_path / "prompts.yaml"
    prompts.write_text("free_form: ''")
    data = {"flowverse_data": folder, "cot_steps": "none", "flowverse_prompts": prompts}
    ours = {"inference": f"openai:{one_tile}", "inference_base_url": served}
    stock = {"model": str(one_tile), "base_url": f"{served}/chat/completions"}
    for model, arguments in [("mathflow", ours), ("local-chat-completions", stock)]:
        results = evaluate(
            arguments, "flowverse_vision_primary", data, model, gen_kwargs={"max_gen_toks": 6}
        )
        reply = docs(results, "flowverse_vision_primary")[0]["attempts"][0]["reply"]
        assert "blue" in reply["text"].lower()
        assert reply["usage"]["prompt_tokens"] > 64


def served_reply(url, model, asked, **options):
    role = EnginePool().role("inference", f"openai:{model}", {"base_url": url} | options)
    return role.engine.generate([asked])[0]


def test_a_real_server_streams_the_reply_that_it_sends_whole(served, one_tile):
    asked = request(plain("red"), COLOUR)
    whole, streamed = (served_reply(served, one_tile, asked, stream=s) for s in (False, True))
    assert streamed == whole
    assert "red" in whole.text.lower()
    assert whole.finish_reason == "stop" and whole.usage.prompt_tokens > 64


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("api", ["chat", "responses"])
def test_a_reply_that_a_real_server_cuts_off_is_truncated(served, one_tile, api, stream):
    asked = request("Write a long story about a dragon.", max_tokens=3)
    reply = served_reply(served, one_tile, asked, api=api, stream=stream)
    assert reply.text and reply.truncated and reply.usage.completion_tokens == 3


def test_a_prompt_that_a_real_server_cannot_fit_is_a_failure(served, one_tile):
    assert "8192" in served_reply(served, one_tile, request("word " * 9000)).error
