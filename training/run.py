"""Take a recipe through its stages. Running it again resumes it."""

import gc
import math
import os
import shutil
import time
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import timedelta
from importlib.metadata import version
from pathlib import Path
from typing import Any, get_args

import torch
from accelerate import PartialState
from transformers import set_seed

from mathflow_models.errors import UserError
from mathflow_models.hashing import fingerprint
from training.data.corpus import Corpus
from training.data.mixing import HeldOut, Mix
from training.encoder_cache import cached_encoder
from training.loop import StageTrainer, last_checkpoint, on_gpu, training_arguments
from training.output import MANIFEST, Manifest, StageResult, StageState, claim, read_stored
from training.parts import count_weights, set_trainable
from training.preparation import check_overlap, corpus_path, describe_sources, prepare
from training.recipe import Part, Recipe, Stage
from training.starting_model import StartingModel

# None of these changes the weights, beyond rounding.
_FREE_TO_CHANGE = {
    *("activation_checkpointing", "attn_implementation", "check_against", "device", "model"),
    *(
        "max_validation_samples",
        "output",
        "revision",
        "save_every",
        "splitter",
        "stages",
        "workers",
    ),
}
# The other processes wait while the first reads the data.
_PATIENCE = timedelta(hours=24)


@dataclass(frozen=True)
class _Planned:
    stage: Stage
    folder: Path
    corpus: Corpus
    mix: Mix
    held_out: HeldOut
    state: StageState


def train(recipe: Recipe, *, dry_run: bool = False) -> Manifest | None:
    """Train, or go on training. The model is then in `recipe.output`."""
    processes = _join(recipe, dry_run)
    output = Path(recipe.output).expanduser()
    base = StartingModel(recipe)
    processor = base.processor()
    overlaps: list[str] = []
    with processes.main_process_first():
        claim(output)
        plans = _plan(recipe, base, output, processes)
        if processes.is_main_process:
            for plan in plans:
                _show(plan, base, processes.num_processes)
            overlaps = check_overlap(recipe, [plan.corpus for plan in plans])
    if dry_run:
        processes.print("Dry run: nothing was trained.")
        return None
    results, previous = [], None
    for plan in plans:
        target = output if plan is plans[-1] else plan.folder / "model"
        results.append(
            plan.state.result or _train_stage(recipe, plan, base, previous, target, processor)
        )
        previous = target
    manifest = Manifest(
        release=version("lm-eval-mathflow"),
        base_model=base.name,
        base_revision=None if base.local else base.revision,
        recipe=recipe.model_dump(mode="json"),
        stages=results,
        generated_data=any(s.generated for plan in plans for s in plan.corpus.summary.sources),
        overlaps=overlaps,
    )
    if processes.is_main_process:
        manifest.write(output / MANIFEST)
        print(f"Trained. Use it as perception=hf:{output}")
    processes.wait_for_everyone()
    return manifest


def _join(recipe: Recipe, dry_run: bool) -> Any:
    wanted = int(os.environ.get("WORLD_SIZE", "1"))
    if recipe.deepspeed and not dry_run:
        if not on_gpu(recipe) or "LOCAL_RANK" not in os.environ:
            raise UserError(
                "This recipe uses DeepSpeed, which needs GPUs and torchrun: torchrun "
                "--nproc_per_node N -m training RECIPE. Or add --set deepspeed=false."
            )
        os.environ["ACCELERATE_USE_DEEPSPEED"] = "true"
    if on_gpu(recipe) and wanted == 1 and torch.cuda.device_count() > 1 and not dry_run:
        raise UserError(
            "There are several GPUs. Use them with torchrun --nproc_per_node N -m training RECIPE, "
            "or choose one with CUDA_VISIBLE_DEVICES=0."
        )
    processes = PartialState(cpu=not on_gpu(recipe), timeout=_PATIENCE)
    if processes.num_processes != wanted:
        raise UserError(
            f"{wanted} processes were started, but they cannot reach each other, so each would "
            "train alone. Start them with torchrun."
        )
    return processes


def _plan(recipe: Recipe, base: StartingModel, output: Path, processes: Any) -> list[_Planned]:
    plans, start = [], base.revision
    for stage in recipe.stages:
        folder = output / "stages" / stage.name
        earlier = read_stored(StageState, folder / "state.json")
        started = earlier is not None and bool(earlier.result or last_checkpoint(folder))
        corpus = (
            prepare(recipe, stage, folder, started)
            if processes.is_main_process
            else Corpus(corpus_path(recipe, stage, folder))
        )
        settings = {
            **recipe.model_dump(mode="json", exclude=_FREE_TO_CHANGE),
            **stage.model_dump(mode="json", exclude={"data", "cache_encoder"}),
            "data": corpus.summary.fingerprint,
            "starting weights": start,
            "number of processes": processes.num_processes,
            "place in the recipe": "last" if stage is recipe.stages[-1] else "earlier",
        }
        state = _resumable(earlier, settings, folder) if started else StageState(settings=settings)
        if earlier and not started and earlier.settings != settings and processes.is_main_process:
            shutil.rmtree(folder / "encoder", ignore_errors=True)
        mix = Mix(corpus, stage.mix, stage.epochs, recipe.seed)
        held_out = HeldOut(corpus, recipe.max_validation_samples)
        plans.append(_Planned(stage, folder, corpus, mix, held_out, state))
        start = fingerprint(state.settings)
    if (output / MANIFEST).exists() and not plans[-1].state.result:
        raise UserError(f"{output} holds a model from another recipe. Give --output a new folder.")
    return plans


def _resumable(earlier: StageState | None, settings: dict[str, Any], folder: Path) -> StageState:
    assert earlier
    changed = [name for name, value in earlier.settings.items() if settings.get(name) != value]
    if changed := [name for name in changed if not earlier.result or "processes" not in name]:
        raise UserError(
            f"{folder} was trained with a different {', '.join(changed)}. Change that back to "
            "resume, or give --output a new folder."
        )
    return earlier


def _show(plan: _Planned, base: StartingModel, processes: int) -> None:
    stage, pools = plan.stage, plan.corpus.summary.pools
    batch = stage.batch_size * stage.accumulate * processes
    lines = list(describe_sources(plan.corpus))
    for kind, draws in plan.mix.draws.items():
        lines.append(f"{kind}: {pools[kind]:,} samples, {draws / pools[kind]:.2f} passes")
    lines.append(f"validation: {len(plan.held_out):,} samples")
    lines.append(f"{math.ceil(len(plan.mix) / batch):,} steps of {batch} samples")
    model = set_trainable(base.outline(), stage)
    learning, total = (count_weights(model, trainable=flag) for flag in (True, False))
    for part in get_args(Part):
        rate = f"at a rate of {stage.train[part]:g}" if part in stage.train else "(frozen)"
        lines.append(f"{part}: {learning[part]:,} of {total[part]:,} parameters learn {rate}")
    done = " (finished)" if plan.state.result else ""
    print(f"Stage {stage.name}{done}", *lines, sep="\n  ", flush=True)


def _train_stage(
    recipe: Recipe,
    plan: _Planned,
    base: StartingModel,
    previous: Path | None,
    target: Path,
    processor: Any,
) -> StageResult:
    began, stage, folder = time.monotonic(), plan.stage, plan.folder
    arguments = training_arguments(recipe, stage, folder, validate=bool(plan.held_out))
    first = arguments.process_index == 0
    if first:
        plan.state.write(folder / "state.json")
    network = base.network(previous, adapters_only=bool(stage.lora) and len(stage.train) == 1)
    set_seed(recipe.seed)
    model = set_trainable(network, stage)
    trainable = count_weights(model, trainable=True)
    trainer = StageTrainer(model, processor, arguments, stage, plan.mix, plan.held_out)
    with (
        cached_encoder(network.model.vision_model, folder / "encoder")
        if stage.cache_encoder
        else nullcontext()
    ):
        summary = trainer.train(resume_from_checkpoint=last_checkpoint(folder))
        log = trainer.state.log_history
        final = [
            line for line in log if "eval_loss" in line and line["step"] == summary.global_step
        ]
        validation = (final[-1] if final else trainer.evaluate()) if plan.held_out else {}
    result = StageResult(
        name=stage.name,
        samples={kind: plan.corpus.summary.pools[kind] for kind in stage.mix},
        validation_samples=len(plan.held_out),
        trainable={part: trainable[part] for part in get_args(Part)},
        steps=summary.global_step,
        train_loss=[summary.training_loss, *(line["loss"] for line in log if "loss" in line)][-1],
        validation_loss=validation.get("eval_loss"),
        seconds=round(time.monotonic() - began, 1),
    )
    trainer.accelerator.wait_for_everyone()
    if first:
        (model.merge_and_unload() if stage.lora else model).save_pretrained(target)
        processor.save_pretrained(target)
        trainer.state.save_to_json(str(folder / "log.json"))
        plan.state.model_copy(update={"result": result}).write(folder / "state.json")
        for leftover in (folder / "encoder", *folder.glob("checkpoint-*")):
            shutil.rmtree(leftover, ignore_errors=True)
    trainer.accelerator.wait_for_everyone()
    trainer.accelerator.free_memory()
    del trainer, model, network
    gc.collect()
    torch.cuda.empty_cache()
    return result
