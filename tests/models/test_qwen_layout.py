"""The `hf:` engine on a tiny random model with Qwen2.5-VL's processor and architecture."""

import PIL.Image
import pytest

from mathflow_models.chat import Decoding, Message, Request
from mathflow_models.engines import EnginePool
from mathflow_models.errors import UserError
from mathflow_models.images import Image

pytestmark = pytest.mark.slow

MARKS = ["<|vision_start|>", "<|image_pad|>", "<|vision_end|>", "<|video_pad|>"]
TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }} {% for p in m.content %}"
    "{{ p.text if p.type == 'text' else '<|vision_start|><|image_pad|><|vision_end|>' }}"
    "{% endfor %}<|im_end|>{% endfor %}<|im_start|>assistant"
)


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    pytest.importorskip("torchvision", reason="Qwen's processor needs torchvision")
    import torch
    import transformers as hf

    tokenizer = hf.AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
    tokenizer.add_special_tokens({"additional_special_tokens": MARKS})
    start, image, end, video = tokenizer.convert_tokens_to_ids(MARKS)
    sizes = {"hidden_size": 32, "intermediate_size": 32}
    config = hf.Qwen2_5_VLConfig(
        text_config=sizes
        | {
            "vocab_size": len(tokenizer),
            "num_hidden_layers": 1,
            "num_attention_heads": 2,
            "num_key_value_heads": 2,
            "initializer_range": 0.5,
            "rope_parameters": {"rope_type": "default", "mrope_section": [2, 3, 3]},
        },
        vision_config=sizes | {"depth": 1, "num_heads": 2, "out_hidden_size": 32},
        image_token_id=image,
        video_token_id=video,
        vision_start_token_id=start,
        vision_end_token_id=end,
    )
    folder = tmp_path_factory.mktemp("qwen")
    torch.manual_seed(0)
    model = hf.Qwen2_5_VLForConditionalGeneration(config)
    # Real checkpoints ship with defaults like these, which must not apply.
    model.generation_config.update(do_sample=True, temperature=5.0, repetition_penalty=1.5)
    model.save_pretrained(folder)
    hf.Qwen2_5_VLProcessor(
        hf.Qwen2VLImageProcessor(), tokenizer, hf.Qwen2VLVideoProcessor(), chat_template=TEMPLATE
    ).save_pretrained(folder)
    return folder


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
