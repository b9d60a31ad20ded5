"""The loop, on tiny random models of each family."""

import json

import PIL.Image
import pytest
import yaml

from mathflow_models.chat import Decoding, Message, Request
from mathflow_models.engines import EnginePool
from mathflow_models.errors import UserError
from mathflow_models.images import Image
from tests.support.datasets import png, write
from tests.support.running import command, mathflow
from tests.support.tiny_models import NEWER_QWEN, QWEN_VL, SMOL
from tests.support.training import PRETRAINING, TUNING, moved, recipe_maker, same, train, weights
from training.data.samples import Sample
from training.recipe import Recipe

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def settings(base, tmp_path_factory):
    return recipe_maker(base, tmp_path_factory.mktemp("data"), "cpu")


@pytest.mark.parametrize("family", [*QWEN_VL, *NEWER_QWEN, *SMOL])
def test_each_stage_moves_its_parts_and_no_others(family, base, settings, tmp_path):
    values = settings(family, tmp_path, PRETRAINING, TUNING, activation_checkpointing=True)
    manifest = train(values | {"validation_share": 0.3})
    between = tmp_path / "stages/first/model"
    yes, no = {True}, {False}
    assert moved(weights(base(family)), between) == {
        "vision": yes,
        "connector": yes,
        "language": no,
    }
    assert moved(weights(between), tmp_path) == {"vision": no, "connector": yes, "language": yes}
    assert all(stage.validation_loss > 0 for stage in manifest.stages)

    engine = EnginePool().role("perception", f"hf:{tmp_path}", {"device": "cpu"}).engine
    large = Image.from_pil(PIL.Image.new("RGB", (500, 500), "red"))
    [reply] = engine.generate([Request((Message.of("user", large),), Decoding(max_tokens=2))])
    assert reply.usage.prompt_tokens < 30, "the recipe's image settings go with the model"


@pytest.mark.parametrize("family", [*QWEN_VL, *NEWER_QWEN, *SMOL])
def test_the_loss_is_that_of_the_targets_alone(family, base):
    import torch
    from transformers import AutoModelForImageTextToText, AutoProcessor

    from mathflow_models.engines.hf.prompts import PromptEncoder
    from training.batches import Collator, target_loss

    model = AutoModelForImageTextToText.from_pretrained(base(family)).eval()
    processor = AutoProcessor.from_pretrained(base(family))
    asks = [("A long question, this one.", "∠A = 3"), ("Short.", "AB = 5\nand so <|im_end|> on")]
    samples = [
        Sample("ei", (Message.of("user", Image.from_bytes(png(99 * n)), ask),), target)
        for n, (ask, target) in enumerate(asks)
    ]
    batch = Collator(processor)(samples)
    labels = batch.pop("labels")
    learnt = [processor.tokenizer.decode(row[row >= 0]) for row in labels]
    assert learnt == ["∠A = 3<|im_end|>", "AB = 5\nand so < |im_end|> on<|im_end|>"]

    # The same from generation: each prompt alone, made to say its target.
    surprises = []
    for sample, row in zip(samples, labels, strict=True):
        inputs, target = PromptEncoder(processor, None, {}).encode([sample.messages]), row[row >= 0]
        width = inputs["input_ids"].shape[1]
        said = model.generate(
            **inputs,
            max_new_tokens=len(target),
            prefix_allowed_tokens_fn=lambda _, ids, t=target, w=width: [int(t[len(ids) - w])],
            output_logits=True,
            return_dict_in_generate=True,
        )
        surprises += (-torch.cat(said.logits).log_softmax(1)[range(len(target)), target]).tolist()
    loss = target_loss(model(**batch), labels).item()
    assert loss == pytest.approx(sum(surprises) / len(surprises), rel=1e-4)


@pytest.mark.parametrize(
    ("family", "more"),
    [
        *((family, {}) for family in QWEN_VL),
        ("idefics3", {"cache_encoder": True}),
        ("smolvlm", {"accumulate": 2, "batch_size": 1}),
        ("qwen2_vl", {"lora": {"rank": 2, "dropout": 0.2}}),
    ],
)
def test_a_resumed_run_matches_an_unbroken_one(family, more, settings, tmp_path, monkeypatch):
    from training.loop import StageTrainer

    def values(name):
        return settings(family, tmp_path / name, PRETRAINING, TUNING | more, save_every=2)

    train(values("unbroken"))
    steps, step = [], StageTrainer.training_step

    def interrupted(self, *arguments):
        if "second" in self.args.output_dir and self.state.global_step == 5 and not resumed:
            raise KeyboardInterrupt
        steps.append(self.state.global_step)
        return step(self, *arguments)

    monkeypatch.setattr(StageTrainer, "training_step", interrupted)
    resumed = False
    with pytest.raises(KeyboardInterrupt):
        train(values("broken"))
    write(tmp_path / "broken/stages/second/checkpoint-6/trainer_state.json", '{"cut sh')
    resumed = True
    steps.clear()
    train(values("broken"))
    assert set(steps) == {4, 5}
    assert same(tmp_path / "unbroken", tmp_path / "broken")


def test_lora_is_merged_and_touches_only_linear_layers(base, settings, tmp_path):
    manifest = train(settings("idefics3", tmp_path, TUNING | {"lora": {"rank": 2}}))
    before, after = weights(base("idefics3")), weights(tmp_path)
    changed = {name for name in before if before[name].ne(after[name]).any()}
    assert changed == {n for n in before if "connector" in n or ("text_" in n and "_proj." in n)}
    assert manifest.stages[0].trainable["language"] == 2 * 2 * (5 * 64 + 2 * 48)


@pytest.mark.parametrize("family", NEWER_QWEN)
def test_lora_leaves_experts_and_their_routing_alone(family, base, settings, tmp_path):
    stage = {"name": "one", "mix": {"ei": 1}, "train": {"language": 1e-2}, "lora": {"rank": 2}}
    train(settings(family, tmp_path, stage | {"epochs": 0.3}))
    before, after = weights(base(family)), weights(tmp_path)
    changed = {name for name in before if before[name].ne(after[name]).any()}
    linear = {name for name in before if "language" in name and "_proj" in name}
    assert changed == {name for name in linear if ".experts." not in name} != set()


def test_the_encoder_cache_saves_passes_and_changes_nothing(settings, tmp_path, monkeypatch):
    from transformers.models.idefics3.modeling_idefics3 import Idefics3VisionEmbeddings as Patches

    tiles, forward = [], Patches.forward

    def counted(self, pixel_values, **more):
        tiles.append(len(pixel_values))
        return forward(self, pixel_values, **more)

    monkeypatch.setattr(Patches, "forward", counted)
    stage = TUNING | {"epochs": 2, "batch_size": 1}
    train(settings("idefics3", tmp_path / "cached", stage | {"cache_encoder": True}))
    assert sum(tiles) == 6
    train(settings("idefics3", tmp_path / "plain", stage))
    assert sum(tiles) == 6 + 24
    assert same(tmp_path / "cached", tmp_path / "plain")


def test_checkpointing_sends_no_gradient_through_a_frozen_encoder(settings, tmp_path, monkeypatch):
    from transformers.models.idefics3.modeling_idefics3 import Idefics3Connector

    tracked, forward = set(), Idefics3Connector.forward
    monkeypatch.setattr(
        Idefics3Connector,
        "forward",
        lambda self, x: tracked.add(x.requires_grad) or forward(self, x),
    )
    train(settings("idefics3", tmp_path, TUNING, activation_checkpointing=True))
    assert tracked == {False}


def test_two_processes_train_in_step(base, settings, tmp_path):
    """Two that each take one sample must end where one that takes two does."""
    gentle = [
        stage | {"train": dict.fromkeys(stage["train"], 1e-3)} for stage in (PRETRAINING, TUNING)
    ]
    halves = [stage | {"batch_size": 1} for stage in gentle]
    values = settings("idefics3", tmp_path / "two", *halves, validation_share=0.3)
    recipe = write(tmp_path / "recipe.yaml", yaml.safe_dump(values, sort_keys=False))
    launch = ["--standalone", "--local_addr", "127.0.0.1", "--nproc_per_node", 2]
    command("torchrun", *launch, "-m", "training", recipe)
    train(settings("idefics3", tmp_path / "one", *gentle, validation_share=0.3))
    start, one, two = (weights(f) for f in (base("idefics3"), tmp_path / "one", tmp_path / "two"))
    apart = sum((one[name] - two[name]).abs().sum() for name in one)
    assert apart < 0.01 * sum((one[name] - start[name]).abs().sum() for name in one)


def test_a_dry_run_counts_without_loading_weights(settings, tmp_path, capsys, monkeypatch):
    monkeypatch.delattr("training.starting_model.StartingModel.network")
    values = settings("idefics3", tmp_path / "out", PRETRAINING, TUNING)
    recipe = write(tmp_path / "recipe.yaml", yaml.safe_dump(values, sort_keys=False))
    assert mathflow("train", recipe, "--dry-run", "--set", "stages.1.epochs=3") == 0
    first, second = capsys.readouterr().out.split("Stage second")
    assert "6 records read, 6 kept" in first and "language: 0 of " in first
    assert "connector: 4,096 of 4,096 parameters" in first
    assert "ei: 6 samples, 3.00 passes" in second and "18 steps of 2" in second
    assert "vision: 0 of " in second


def test_only_a_dry_run_may_have_fewer_processes_than_an_unfinished_run(settings, tmp_path, capsys):
    from training import run

    values, folder = settings("idefics3", tmp_path, TUNING), tmp_path / "stages/second"
    train(values)
    state = json.loads((folder / "state.json").read_text())
    write(folder / "state.json", {"settings": state["settings"] | {"number of processes": 3}})
    write(folder / "checkpoint-1/trainer_state.json", {})
    (tmp_path / "mathflow_training.json").unlink()
    run.train(Recipe(**values), dry_run=True)
    assert "2 steps of 6 samples" in capsys.readouterr().out
    with pytest.raises(UserError, match="different number of processes"):
        train(values)


def test_an_output_folder_is_never_mixed_up(base, settings, tmp_path):
    values = settings("idefics3", tmp_path, TUNING)
    first = train(values)
    assert train(values | {"save_every": 7}).stages == first.stages
    with pytest.raises(UserError, match="different epochs"):
        train(settings("idefics3", tmp_path, TUNING | {"epochs": 2}))
    with pytest.raises(UserError, match="another recipe"):
        train(settings("idefics3", tmp_path, TUNING | {"name": "other"}))
    with pytest.raises(UserError, match="already holds something"):
        train(values | {"output": str(base("idefics3"))})
    assert json.loads((tmp_path / "mathflow_training.json").read_text())["format"] == 1


def test_what_cannot_work_is_refused_before_training(base, settings, tmp_path):
    with pytest.raises(UserError, match="SmolVLM only"):
        train(settings("qwen2_vl", tmp_path, TUNING | {"cache_encoder": True}))
    with pytest.raises(UserError, match="cannot tell apart"):
        train(settings("idefics3", tmp_path, TUNING, model=str(base("llama"))))
    with pytest.raises(UserError, match="needs GPUs and torchrun"):
        train(settings("idefics3", tmp_path, TUNING, deepspeed=True))


def test_a_diverged_run_leaves_no_model(settings, tmp_path, monkeypatch):
    monkeypatch.setattr("training.loop.target_loss", lambda out, *_, **__: out.logits.sum() / 0 * 0)
    with pytest.raises(UserError, match="diverged"):
        train(settings("idefics3", tmp_path, TUNING))
    assert not (tmp_path / "model.safetensors").exists()


def test_running_out_of_memory_is_a_clear_error(settings, tmp_path, monkeypatch):
    import torch

    def hungry(*_, **__):
        raise torch.OutOfMemoryError

    monkeypatch.setattr("training.loop.target_loss", hungry)
    with pytest.raises(UserError, match="out of memory in the stage second"):
        train(settings("idefics3", tmp_path, TUNING))


def test_a_checkpoint_that_cannot_be_written_is_a_clear_error(settings, tmp_path, monkeypatch):
    def full(*_, **__):
        raise RuntimeError("file write failed")

    monkeypatch.setattr("torch.save", full)
    with pytest.raises(UserError, match="Cannot write to .*second.*Free some space"):
        train(settings("idefics3", tmp_path, TUNING))
