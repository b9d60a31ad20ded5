"""Reusing embeddings and prefixes must change no reply, in every family that takes that path."""

import PIL.Image
import pytest

from mathflow_models.chat import Decoding, Message, Request
from mathflow_models.engines import EnginePool
from mathflow_models.images import Image
from tests.support.tiny_models import SMOL, TEXT_ONLY, write_tiny_model

pytestmark = pytest.mark.slow


def engine(folder, **options):
    return EnginePool().role("inference", f"hf:{folder}", {"device": "cpu"} | options).engine


def picture(colour, size=(40, 40)):
    return Image.from_pil(PIL.Image.new("RGB", size, colour))


def hinted(*opening):
    endings = ("Answer.", "Step one. Answer.", "Step one. Step two. Answer.", "")
    messages = (Message.of("user", *opening, "Find x.", ending) for ending in endings)
    return [Request((message,), Decoding(max_tokens=8)) for message in messages]


def test_every_family_that_reuses_is_tested_here():
    from mathflow_models.engines.hf_reuse import PROVEN_FAMILIES

    assert set(PROVEN_FAMILIES) == {*SMOL, *TEXT_ONLY}


@pytest.mark.parametrize("family", [*SMOL, *TEXT_ONLY])
def test_replies_equal_those_of_the_plain_path(family, tmp_path, monkeypatch):
    monkeypatch.setattr("mathflow_models.engines.hf_reuse._SPARE_TOKENS", 3)
    folder = write_tiny_model(family, tmp_path)
    batches = [hinted("One."), hinted("Another problem.") + hinted("One.")[:1]]
    if family in SMOL:
        red, blue, wide = picture("red"), picture("blue"), picture("green", (90, 30))
        batches += [hinted(red) + hinted(blue), hinted(red, "and", wide) + hinted(wide, "and", red)]
    reusing, plain = engine(folder), engine(folder, reuse=False)
    replies = [reusing.generate(batch) for batch in batches]
    assert replies == [[plain.generate([one])[0] for one in batch] for batch in batches]
    assert reusing._reuser and not plain._reuser
    assert reusing.identity == plain.identity
    if family in SMOL:
        assert replies[2][:4] != replies[2][4:], "the test's model must notice the image"


def test_an_image_is_encoded_once_and_a_prefix_is_read_once(tmp_path):
    model = engine(write_tiny_model("idefics3", tmp_path), image_splitting=False)
    network, encoded, read = model._load(), [], []
    network.model.vision_model.register_forward_hook(lambda *_: encoded.append(1))
    network.model.text_model.layers[0].mlp.register_forward_hook(
        lambda _, inputs, __: read.append(inputs[0].shape[1])
    )
    red, long = picture("red"), "A long problem. " * 50
    replies = model.generate(hinted(red, long)) + model.generate(hinted(red, "Short version."))
    assert len(encoded) == 1
    assert len(long) < sum(read) < 0.4 * sum(reply.usage.prompt_tokens for reply in replies)


def test_other_families_take_the_plain_path(tmp_path):
    model = engine(write_tiny_model("qwen2_vl", tmp_path))
    assert model.generate(hinted(picture("red")))[0].error is None
    assert model._reuser is None
