"""The `hf:` engine on a tiny random model with Qwen2.5-VL's processor and architecture."""

import PIL.Image
import pytest

from mathflow_models.chat import Decoding, Message, Request
from mathflow_models.engines import EnginePool
from mathflow_models.errors import UserError
from mathflow_models.images import Image
from tests.support.tiny_models import write_tiny_model

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    return write_tiny_model("qwen2_5_vl", tmp_path_factory.mktemp("qwen"))


def engine(folder, **options):
    return EnginePool().role("inference", f"hf:{folder}", {"device": "cpu"} | options).engine


def request(*sides):
    images = [Image.from_pil(PIL.Image.new("RGB", (side, side), "red")) for side in sides]
    return Request((Message.of("user", *images, "What is this?"),), Decoding(max_tokens=5))


def test_a_batch_with_different_images_is_greedy_and_equals_single_requests(checkpoint):
    model = engine(checkpoint)
    requests = [request(56), request(224, 112)]
    assert model.generate(requests) == [model.generate([one])[0] for one in requests]


def test_the_pixel_budget_and_image_size_reach_the_processor(checkpoint):
    def image_tokens(**options):
        [small], [large] = (engine(checkpoint, **options).generate([request(s)]) for s in (56, 280))
        return large.usage.prompt_tokens - small.usage.prompt_tokens + 4

    assert image_tokens() == 100  # One token for each square of 28 pixels.
    assert image_tokens(max_pixels=112 * 112) == 16
    assert image_tokens(image_max_side=140) == 25
    with pytest.raises(UserError, match="no switch for splitting"):
        engine(checkpoint, image_splitting=False).check(images=True)


def test_bfloat16(checkpoint):
    model = engine(checkpoint, dtype="bfloat16")
    assert model.generate([request(56)])[0].usage.completion_tokens == 5
    assert str(model._network.dtype) == "torch.bfloat16"


def test_weights_that_do_not_fit_are_loaded_once(checkpoint, monkeypatch):
    import torch

    loads = []

    def too_large(*_, **__):
        loads.append(1)
        raise torch.OutOfMemoryError

    monkeypatch.setattr("transformers.AutoModelForImageTextToText.from_pretrained", too_large)
    with pytest.raises(UserError, match="weights of hf:.* do not fit"):
        engine(checkpoint).generate([request(56)] * 4)
    assert len(loads) == 1


def test_a_missing_gpu_is_found_before_generating(checkpoint):
    with pytest.raises(UserError, match="cuda:99 was asked for"):
        engine(checkpoint, device="cuda:99", dtype="float32").check(images=True)
