"""Adapters, processors from elsewhere, pixel budgets, and checkpoints that are not whole."""

import json
import shutil

import PIL.Image
import pytest

from hub_upload.results.models import model_of
from hub_upload.results.submission import Model
from mathflow_models.adapter.model import MathFlow
from mathflow_models.chat import Decoding, Message, Reply, Request
from mathflow_models.engines import EnginePool
from mathflow_models.engines.format1 import amend
from mathflow_models.engines.hf.prompts import ImageOptions, set_image_options
from mathflow_models.errors import UserError
from mathflow_models.images import Image
from tests.support.datasets import write
from tests.support.tiny_models import write_tiny_model
from tests.support.training import TUNING, recipe_maker, train

pytestmark = pytest.mark.slow


def role(folder, **options):
    options = {name: str(value) for name, value in options.items()}
    return EnginePool().role("inference", f"hf:{folder}", {"device": "cpu"} | options)


def ask(images=True):
    parts = [Image.from_pil(PIL.Image.new("RGB", (56, 56), "red"))] if images else []
    return Request((Message.of("user", *parts, "What is this?"),), Decoding(max_tokens=8))


def replies(folder, images=True, **options):
    return role(folder, **options).engine.generate([ask(images)])


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def remove(folder, *patterns):
    for path in [path for pattern in patterns for path in folder.glob(pattern)]:
        path.unlink()


def halve(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def resave(path, change):
    from safetensors.torch import load, save

    path.write_bytes(save(change(load(path.read_bytes())), {"format": "pt"}))


def write_adapter(model, folder, **settings):
    """Returns the folders of a random adapter, and of the model with that adapter merged in."""
    import peft

    network = role(model).engine._load()
    config = peft.LoraConfig(r=2, target_modules=["q_proj"], init_lora_weights=False, **settings)
    adapted = peft.get_peft_model(network, config)
    adapted.save_pretrained(folder / "lora")
    adapted.merge_and_unload().save_pretrained(folder / "merged")
    return folder / "lora", folder / "merged"


@pytest.mark.parametrize("family", ["idefics3", "qwen2_5_vl", "llama"])
def test_an_adapter_gives_the_replies_of_the_merged_model(base, tmp_path, family):
    model, sees = base(family), family != "llama"
    adapter, merged = write_adapter(model, tmp_path)
    adapted = replies(model, sees, adapter=adapter)
    assert adapted == replies(merged, sees, processor=model) != replies(model, sees)


def test_an_adapter_and_a_processor_are_part_of_the_model(base, tmp_path):
    model = base("llama")
    adapter, _ = write_adapter(model, tmp_path)
    plain, adapted = role(model), role(model, adapter=adapter)
    assert plain.engine.identity.keys() == {"engine", "weights", "dtype"}
    assert role(model, processor=model).engine.identity != plain.engine.identity
    published = Model(**model_of(adapted.describe()))
    assert published.name == f"{model.name}+local-{published.settings['adapter'][:8]}"
    moved = adapter.rename(tmp_path / "moved")
    assert role(model, adapter=moved).engine.identity == adapted.engine.identity
    resave(moved / "adapter_model.safetensors", lambda old: {k: v * 2 for k, v in old.items()})
    assert role(model, adapter=moved).engine.identity != adapted.engine.identity


def test_a_run_with_an_adapter_has_its_own_name():
    arguments = {"perception": "hf:org/eyes", "inference": "openai:solver"}
    assert MathFlow(**arguments).name == "eyes+solver"
    assert MathFlow(**arguments, perception_adapter="out/lora/").name == "eyes-lora+solver"


def test_an_adapter_that_would_not_be_used_in_full_is_refused(base, tmp_path):
    model = base("llama")
    adapter, _ = write_adapter(model, tmp_path)
    with pytest.raises(UserError, match=f"<role>=hf:{model},<role>_adapter={adapter}"):
        role(adapter).describe()
    with pytest.raises(UserError, match="not a LoRA adapter"):
        role(model, adapter=model).describe()
    with pytest.raises(UserError, match="does not fit.*no match"):
        replies(base("idefics3"), adapter=adapter)
    edit(adapter / "adapter_config.json", r=4)
    with pytest.raises(UserError, match="does not fit"):
        replies(model, False, adapter=adapter)
    edit(adapter / "adapter_config.json", peft_type="PROMPT_TUNING")
    with pytest.raises(UserError, match="not a plain LoRA"):
        role(model, adapter=adapter).engine.check(images=False)


@pytest.mark.parametrize("spec", ["openai:any", "harness:hf", "vllm:any"])
@pytest.mark.parametrize("option", ["adapter", "processor"])
def test_other_engines_refuse_an_adapter_and_a_processor(spec, option):
    with pytest.raises(UserError, match=f"inference_{option}"):
        EnginePool().role("inference", spec, {option: "me/mine"})


DAMAGE = {
    "no usable processor": lambda f: remove(f, "*processor*", "tokenizer*", "chat*"),
    "no usable processor.*trained from": lambda f: remove(f, "*processor*"),
    "no usable processor.*(_processor|Copy in)": lambda f: remove(f, "tokenizer*"),
    "has no usable": lambda f: halve(f / "tokenizer.json"),
    "config.json cannot be read.*again": lambda f: halve(f / "config.json"),
    "config.json of .* cannot be used": lambda f: edit(f / "config.json", text_config=7),
    "model.safetensors cannot be read.*again": lambda f: halve(f / "model.safetensors"),
    "holds no weights": lambda f: remove(f, "*.safetensors"),
    "novel, is not built.*Upgrade": lambda f: edit(f / "config.json", model_type="novel"),
    "kimi_vl, is not built.*trust_remote_code": lambda f: edit(
        f / "config.json", model_type="kimi_vl", auto_map={"AutoConfig": "code.Config"}
    ),
    "ends in -HF": lambda f: edit(f / "config.json", model_type="internvl_chat"),
}


@pytest.fixture(scope="module")
def recipe(base, tmp_path_factory):
    return recipe_maker(base, tmp_path_factory.mktemp("problems"), "cpu")


@pytest.mark.parametrize("message", DAMAGE)
def test_a_damaged_checkpoint_gives_one_line_before_it_loads(base, recipe, tmp_path, message):
    DAMAGE[message](folder := shutil.copytree(base("qwen2_5_vl"), tmp_path / "model"))
    with pytest.raises(UserError, match=message) as evaluating:
        role(folder).engine.check(images=True)
    with pytest.raises(UserError, match=message) as training:
        train(recipe("qwen2_5_vl", tmp_path / "out", TUNING, model=str(folder)))
    assert "\n" not in f"{evaluating.value}{training.value}"


@pytest.mark.parametrize("family", ["llama", "qwen2"])
def test_a_text_model_needs_its_tokenizer(base, tmp_path, family):
    remove(folder := shutil.copytree(base(family), tmp_path / "model"), "tokenizer*")
    with pytest.raises(UserError, match="no usable tokenizer.*<role>_processor"):
        role(folder).engine.check(images=False)


def test_weights_are_never_made_up(base, tmp_path):
    folder = shutil.copytree(base("llama"), tmp_path / "model")
    resave(folder / "model.safetensors", lambda old: {k: old[k] for k in old if "mlp" not in k})
    with pytest.raises(UserError, match="lacks 6 of the weights"):
        replies(folder, False)


def test_a_processor_with_other_tokens_is_refused(base, tmp_path):
    model = write_tiny_model("qwen2_vl", tmp_path)
    edit(model / "config.json", image_token_id=151655)
    with pytest.raises(UserError, match="not those of the model"):
        role(model, processor=base("idefics3")).engine.check(images=True)


def test_mistrals_own_tokenizer_is_not_used(tmp_path, monkeypatch):
    folder = write_tiny_model("llama", tmp_path)
    edit(folder / "config.json", model_type="mistral")
    (folder / "tekken.json").write_text("{}")
    for module in ("models.auto.tokenization_auto", "integrations.mistral.tokenizer"):
        monkeypatch.setattr(f"transformers.{module}.is_mistral_common_available", lambda: True)
    assert replies(folder, False)[0].usage.prompt_tokens > len("What is this?")


@pytest.mark.parametrize("family", ["qwen3_omni_moe", "phi4_multimodal"])
def test_models_that_also_hear_are_run_on_images(base, family):
    [seeing], [blind] = replies(base(family)), replies(base(family), False)
    assert seeing.usage.completion_tokens == blind.usage.completion_tokens == 8
    assert seeing.usage.prompt_tokens > blind.usage.prompt_tokens + 3


def test_phi_4_is_not_sent_images_without_its_vision_adapter(base, tmp_path):
    folder = shutil.copytree(base("phi4_multimodal"), tmp_path / "model")
    write(folder / "vision-lora/adapter_config.json", {})
    with pytest.raises(UserError, match="vision-lora.*<role>_adapter"):
        role(folder).engine.check(images=True)


class Holder:
    def __init__(self, family):
        import transformers

        self.image_processor = getattr(transformers, f"{family}ImageProcessor")()

    def pixels(self, side):
        images = self.image_processor
        inputs = images(images=[PIL.Image.new("RGB", (side, side))], return_tensors="pt")
        return int(inputs["image_grid_thw"].prod()) * images.patch_size**2


@pytest.mark.parametrize("family", ["Qwen2VL", "Glm4v", "Glm46V", "Glm5Next", "Kimi_K25"])
def test_a_pixel_budget_counts_pixels_in_every_family(family):
    processor, least = Holder(family), None if family == "Kimi_K25" else 224 * 224
    set_image_options(processor, family, ImageOptions(min_pixels=least, max_pixels=448 * 448))
    padded = 476 if family == "Kimi_K25" else 448  # It rounds each side up to a whole token.
    assert 0.85 * 448**2 < processor.pixels(900) <= padded**2
    assert not least or least <= processor.pixels(56) < 1.3 * least


@pytest.mark.parametrize("family", ["Kimi_K25", "Gemma3", "Idefics3", "MuseGlimmer"])
def test_a_pixel_budget_that_cannot_apply_is_refused(family):
    with pytest.raises(UserError, match="Remove min_pixels"):
        set_image_options(Holder(family), family, ImageOptions(min_pixels=9999))


def test_old_replies_under_a_misread_pixel_budget_are_asked_again(base):
    old, engine = Reply(text="5"), role(base("qwen2_vl"), max_pixels=9999).engine
    assert amend(engine, ask(), old) == old
    engine.checkpoint.processor.image_processor = Holder("Glm4v").image_processor
    assert (amend(engine, ask(), old), amend(engine, ask(images=False), old)) == (None, old)
