"""Training in bfloat16, alone and under DeepSpeed, with tiny random models."""

import json
from pathlib import Path

import pytest
import yaml

from mathflow_models.errors import UserError
from tests.support.datasets import write
from tests.support.running import command
from tests.support.tiny_models import QWEN_VL, SMOL
from tests.support.training import PRETRAINING, TUNING, moved, recipe_maker, train, weights

pytestmark = pytest.mark.slow

YES, NO = {True}, {False}
TORCHRUN = ["--standalone", "--local_addr", "127.0.0.1", "--nproc_per_node", "1"]
# `python -m training`, killed as the second stage begins its sixth step.
KILLED = """
import os, runpy, signal
from training.loop import StageTrainer

def dying(self, *arguments, step=StageTrainer.training_step):
    if "second" in self.args.output_dir and self.state.global_step == 5:
        os.kill(os.getpid(), signal.SIGKILL)
    return step(self, *arguments)

StageTrainer.training_step = dying
runpy.run_module("training", run_name="__main__")
"""


@pytest.fixture(scope="module")
def settings(base, tmp_path_factory, torch):
    if torch.cuda.device_count() > 1:
        pytest.skip("These need one GPU. Set CUDA_VISIBLE_DEVICES=0")
    return recipe_maker(base, tmp_path_factory.mktemp("data"), "auto")


@pytest.fixture(autouse=True)
def fresh_accelerate():
    """It remembers the first device that a process used."""
    from accelerate.state import AcceleratorState

    AcceleratorState._reset_state(reset_partial_state=True)
    yield
    AcceleratorState._reset_state(reset_partial_state=True)


def distance(one, other):
    one, other = weights(one), weights(other)
    return sum((one[name].float() - other[name].float()).abs().sum() for name in one)


def recipe_file(values):
    return write(
        Path(values["output"]).with_suffix(".yaml"), yaml.safe_dump(values, sort_keys=False)
    )


@pytest.mark.parametrize("family", [*QWEN_VL, *SMOL])
def test_each_stage_moves_its_parts_in_bfloat16(
    family, base, settings, tmp_path, monkeypatch, torch
):
    from training.loop import StageTrainer

    seen, step = set(), StageTrainer.training_step

    def watched(self, *arguments):
        note = self.model.lm_head.register_forward_hook
        with note(lambda _, __, out: seen.add((out.device.type, out.dtype))):
            return step(self, *arguments)

    monkeypatch.setattr(StageTrainer, "training_step", watched)
    tuning = TUNING | {"cache_encoder": family in SMOL, "epochs": 2}
    values = settings(family, tmp_path, PRETRAINING, tuning, activation_checkpointing=True)
    manifest = train(values | {"validation_share": 0.3})
    between = tmp_path / "stages/first/model"
    assert seen == {("cuda", torch.bfloat16)}
    assert moved(weights(base(family)), between) == {
        "vision": YES,
        "connector": YES,
        "language": NO,
    }
    assert moved(weights(between), tmp_path) == {"vision": NO, "connector": YES, "language": YES}
    assert 0 < manifest.stages[1].validation_loss < manifest.stages[0].validation_loss


@pytest.mark.usefixtures("full_gpu")
def test_too_little_memory_is_a_clear_error(settings, tmp_path):
    with pytest.raises(UserError, match="out of memory in the stage second"):
        train(settings("idefics3", tmp_path, TUNING))


@pytest.mark.parametrize("family", ["qwen2_vl", "idefics3"])
def test_lora_alone_keeps_the_base_in_bfloat16(family, base, settings, tmp_path, torch):
    stage = TUNING | {"train": {"language": 1e-2}, "lora": {"rank": 2}}
    train(settings(family, tmp_path, stage, activation_checkpointing=True))
    before, after = weights(base(family)), weights(tmp_path)
    assert {weight.dtype for weight in after.values()} == {torch.bfloat16}
    changed = {name for name in before if before[name].bfloat16().ne(after[name]).any()}
    assert changed == {
        n for n in before if n.endswith("_proj.weight") and ("text_" in n or "language_" in n)
    }


@pytest.mark.parametrize(
    ("family", "deepspeed", "more"),
    [
        ("idefics3", False, {}),
        ("qwen2_vl", True, {"accumulate": 2, "batch_size": 1}),
        ("idefics3", True, {"lora": {"rank": 2}, "cache_encoder": True}),
    ],
)
def test_a_killed_run_ends_where_an_unbroken_one_does(
    family, deepspeed, more, base, settings, tmp_path
):
    if deepspeed:
        pytest.importorskip("deepspeed")
    common = {"deepspeed": deepspeed, "save_every": 2, "activation_checkpointing": True}
    unbroken, broken = (
        recipe_file(settings(family, tmp_path / name, PRETRAINING, TUNING | more, **common))
        for name in ("unbroken", "broken")
    )
    command("torchrun", *TORCHRUN, "-m", "training", unbroken)
    command("torchrun", *TORCHRUN, write(tmp_path / "killed.py", KILLED), broken, ok=False)
    assert (tmp_path / "broken/stages/second/checkpoint-4").is_dir()
    command("torchrun", *TORCHRUN, "-m", "training", broken)
    travelled = distance(tmp_path / "unbroken/stages/first/model", tmp_path / "unbroken")
    assert distance(tmp_path / "unbroken", tmp_path / "broken") < 0.01 * travelled


def test_deepspeed_scales_the_loss_and_keeps_each_part_s_rate(base, settings, tmp_path):
    pytest.importorskip("deepspeed")
    stage = TUNING | {"train": {"connector": 1e-3, "language": 1e-2}, "accumulate": 2}
    plain, zero = (
        settings("qwen2_vl", tmp_path / name, stage, validation_share=0.3, save_every=10)
        for name in ("plain", "zero")
    )
    train(plain)
    command("torchrun", *TORCHRUN, "-m", "training", recipe_file(zero | {"deepspeed": True}))
    # After the first step, rounding sends a random model's two runs their own ways.
    wanted, found = (
        json.loads((tmp_path / name / "stages/second/log.json").read_text())["log_history"][0]
        for name in ("plain", "zero")
    )
    assert found["loss"] == pytest.approx(wanted["loss"], rel=0.02)
    assert found["grad_norm"] == pytest.approx(wanted["grad_norm"], rel=0.2)
    before, after = weights(base("qwen2_vl")), weights(tmp_path / "zero")
    furthest = {
        part: max((after[n] - before[n].to(after[n])).abs().max() for n in before if part in n)
        for part in ("visual.blocks", "merger", "language_model")
    }
    assert 0 == furthest["visual.blocks"] < 4 * furthest["merger"] < furthest["language_model"]
