"""Take a recipe through its stages. Running it again resumes it."""

import gc
import os
import shutil
import time
from contextlib import ExitStack
from datetime import timedelta
from importlib.metadata import version
from pathlib import Path
from typing import Any, get_args

import torch
from accelerate import PartialState
from transformers import set_seed

from mathflow_models.errors import UserError
from mathflow_models.perception_styles import CHECKPOINT_KEY
from mathflow_models.support.manifest import EI_ONLY, MANIFEST, Manifest, StageResult
from training.encoder_cache import cached_encoder
from training.loop import BEST, StageTrainer, last_checkpoint, on_gpu, saving, training_arguments
from training.parts import count_weights, is_sign_reader, set_trainable
from training.planning import StagePlan, claim, plan_stages, show_plan
from training.preparation import check_overlap, data_origins
from training.recipe import ModelPart, Recipe
from training.sign_reader.trainer import SignTrainer
from training.starting_model import StartingModel

# The other processes wait while the first reads the data.
_PATIENCE = timedelta(hours=24)


def train(recipe: Recipe, *, dry_run: bool = False) -> Manifest | None:
    """Train, or go on training. The model is then in `recipe.output`."""
    processes = _start_processes(recipe, dry_run)
    output = Path(recipe.output).expanduser()
    base = StartingModel(recipe)
    processor = base.processor()
    overlaps: list[str] = []
    with processes.main_process_first():
        claim(output)
        plans = plan_stages(recipe, base, output, processes, dry_run=dry_run)
        if processes.is_main_process:
            for plan in plans:
                show_plan(plan, base)
            overlaps = check_overlap(recipe, [plan.corpus for plan in plans])
    if dry_run:
        processes.print("Dry run: nothing was trained.")
        return None
    results = []
    previous = None
    for plan in plans:
        target = output if plan is plans[-1] else plan.folder / "model"
        try:
            result = plan.state.result or _train_stage(
                recipe, plan, base, previous, target, processor
            )
        except torch.OutOfMemoryError as error:
            raise UserError(
                f"The GPU ran out of memory in the stage {plan.stage.name}. Lower its batch_size "
                "and raise accumulate, or use activation_checkpointing or lora. Finished stages "
                "are kept. If that is not enough, start again with deepspeed on more GPUs."
            ) from error
        results.append(result)
        previous = target
    manifest = Manifest(
        release=version("lm-eval-mathflow"),
        base_model=base.name,
        base_revision=None if base.local else base.revision,
        recipe=recipe.model_dump(mode="json"),
        stages=results,
        generated_data=any(s.generated for plan in plans for s in plan.corpus.summary.sources),
        overlaps=overlaps,
        origins=data_origins([plan.corpus for plan in plans]),
    )
    if processes.is_main_process:
        manifest.write(output / MANIFEST)
        if (f1 := results[-1].validation_ei_f1) is not None:
            print(f"Its EI F1 on the validation diagrams is {f1:.3f}.")
        print(f"Trained. Use it as perception=hf:{output}")
    processes.wait_for_everyone()
    return manifest


def _start_processes(recipe: Recipe, dry_run: bool) -> Any:
    """Join the other processes of a `torchrun`, if any. Returns accelerate's view of them."""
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
    # Threads that wait for a busy core are far slower than fewer threads.
    spare = (os.cpu_count() or 1) - recipe.workers
    torch.set_num_threads(max(1, min(torch.get_num_threads(), spare)))
    processes = PartialState(cpu=not on_gpu(recipe), timeout=_PATIENCE)
    if processes.num_processes != wanted:
        raise UserError(
            f"{wanted} processes were started, but they cannot reach each other, so each would "
            "train alone. Start them with torchrun."
        )
    return processes


def _teaches_only_ei(recipe: Recipe, config: Any) -> bool:
    """Whether the model can only list EI, so that the pipeline should not ask it for RP."""
    narrowed = is_sign_reader(config) or bool(recipe.prompt) or hasattr(config, EI_ONLY)
    return narrowed and not any("rp" in stage.mix for stage in recipe.stages)


def _train_stage(
    recipe: Recipe,
    plan: StagePlan,
    base: StartingModel,
    previous: Path | None,
    target: Path,
    processor: Any,
) -> StageResult:
    """Train one stage from the weights in `previous` or the base, and save them to `target`."""
    began = time.monotonic()
    stage, folder = plan.stage, plan.folder
    arguments = training_arguments(recipe, stage, folder, validate=bool(plan.held_out))
    is_main_process = arguments.process_index == 0
    if is_main_process:
        if not last_checkpoint(folder):  # What an earlier start left may be of other settings.
            (folder / BEST).unlink(missing_ok=True)
        plan.state.write(folder / "state.json")
    network = base.network(previous, adapters_only=bool(stage.lora) and len(stage.train) == 1)
    # Before training, so that the checkpoints on the way have them too.
    setattr(network.config, CHECKPOINT_KEY, base.prompts.for_checkpoint())
    set_seed(recipe.seed)
    model = set_trainable(network, stage)
    trainable = count_weights(model, trainable=True)
    trainer_class = SignTrainer if is_sign_reader(base.config) else StageTrainer
    trainer = trainer_class(model, processor, arguments, stage, plan.mix, plan.held_out)
    with ExitStack() as stack:
        if stage.cache_encoder:
            stack.enter_context(cached_encoder(network.model.vision_model, folder / "encoder"))
        summary = trainer.train(resume_from_checkpoint=last_checkpoint(folder))
        validation = trainer.final_scores() if plan.held_out else {}
    losses = [line["loss"] for line in trainer.state.log_history if "loss" in line]
    trainer.accelerator.wait_for_everyone()
    if recipe.keep_best and (best := trainer.best_scores()):
        trainer.go_back_to_best()
        validation = best
    result = StageResult(
        name=stage.name,
        samples={kind: plan.corpus.summary.pools[kind] for kind in stage.mix},
        validation_samples=len(plan.held_out),
        trainable={part: trainable[part] for part in get_args(ModelPart)},
        steps=summary.global_step,
        train_loss=losses[-1] if losses else summary.training_loss,
        validation_loss=validation.get("eval_loss"),
        validation_ei_f1=validation.get("eval_ei_f1"),
        kept_step=validation.get("step", summary.global_step),
        seconds=round(time.monotonic() - began, 1),
    )
    trainer.accelerator.wait_for_everyone()
    if is_main_process:
        network = model.merge_and_unload() if stage.lora else model
        if _teaches_only_ei(recipe, base.config):
            setattr(network.config, EI_ONLY, True)
        else:
            vars(network.config).pop(EI_ONLY, None)
        with saving(target):
            network.save_pretrained(target)
            processor.save_pretrained(target)
            trainer.state.save_to_json(str(folder / "log.json"))
        plan.state.model_copy(update={"result": result}).write(folder / "state.json")
        _remove_working_files(folder)
    trainer.accelerator.wait_for_everyone()
    trainer.accelerator.free_memory()
    del trainer, model, network
    gc.collect()
    torch.cuda.empty_cache()
    return result


def _remove_working_files(folder: Path) -> None:
    (folder / BEST).unlink(missing_ok=True)
    for leftover in (folder / "encoder", *folder.glob("checkpoint-*")):
        shutil.rmtree(leftover, ignore_errors=True)
