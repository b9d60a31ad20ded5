"""Work out what each stage will do, and whether it can go on from an earlier run.

The output folder has the finished model at its top, and each stage's work under `stages/`.
"""

import math
import shutil
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, get_args

from mathflow_models.errors import UserError, os_errors_as
from mathflow_models.perception_styles import FACTS
from mathflow_models.support.hashing import fingerprint
from mathflow_models.support.manifest import MANIFEST, StageResult, Stored, read_stored
from mathflow_models.text import printable
from training.data.corpus import Corpus
from training.data.mixing import HeldOut, Mix
from training.data.textbook import drawn_sample, reader_sample
from training.loop import last_checkpoint
from training.parts import count_weights, is_sign_reader, set_trainable
from training.preparation import corpus_path, describe_sources, prepare
from training.recipe import ModelPart, Recipe, Stage
from training.starting_model import StartingModel

_PROCESSES = "number of processes"
# Each of these changes no weight beyond rounding, or is compared under another name.
_FREE_TO_CHANGE = {
    "activation_checkpointing",
    "attn_implementation",
    "check_against",
    "cpu_bfloat16",
    "device",
    "keep_best",
    "max_validation_samples",
    "model",
    "output",
    "perception_prompts",
    "perception_style",
    "revision",
    "save_every",
    "splitter",
    "stages",
    "workers",
}


class StageState(Stored):
    """A stage's `state.json`. It has a result once the stage has finished."""

    settings: dict[str, Any]
    """All that the stage's weights depend on. It resumes only while these stay the same."""
    result: StageResult | None = None


@dataclass(frozen=True)
class StagePlan:
    """A stage with its data ready, and with what an earlier run left of it."""

    stage: Stage
    folder: Path
    corpus: Corpus
    mix: Mix
    held_out: HeldOut
    state: StageState


def claim(output: Path) -> None:
    """Make the output folder. One that holds something else, such as the base model, is refused."""
    taken = output.exists() and (not output.is_dir() or any(output.iterdir()))
    if taken and not (output / "stages").is_dir():
        raise UserError(f"{output} already holds something else. Give --output a new folder.")
    with os_errors_as(f"Cannot write to {output}", "Use another --output."):
        (output / "stages").mkdir(parents=True, exist_ok=True)


def plan_stages(
    recipe: Recipe, base: StartingModel, output: Path, processes: Any, *, dry_run: bool
) -> list[StagePlan]:
    """Prepare each stage's data. A stage that was begun with other settings is refused."""
    plans = []
    starting_weights = base.revision
    for_reader = is_sign_reader(base.config)
    draw = reader_sample if for_reader else partial(drawn_sample, prompts=base.prompts)
    for stage in recipe.stages:
        folder = output / "stages" / stage.name
        earlier = read_stored(StageState, folder / "state.json")
        started = earlier is not None and bool(earlier.result or last_checkpoint(folder))
        if processes.is_main_process:
            corpus = prepare(recipe, stage, folder, started, base.prompts)
        else:
            corpus = Corpus(corpus_path(recipe, stage, folder, base.prompts))
        settings = {
            **recipe.model_dump(mode="json", exclude=_FREE_TO_CHANGE),
            **stage.model_dump(mode="json", exclude={"data", "cache_encoder"}),
            "data": corpus.summary.fingerprint,
            "starting weights": starting_weights,
            _PROCESSES: processes.num_processes,
            "place in the recipe": "last" if stage is recipe.stages[-1] else "earlier",
        }
        if base.prompts != FACTS:  # Stages that were begun with those have no such setting.
            settings["perception_style or perception_prompts"] = base.prompts.fingerprint
        if earlier and started:
            _check_resumable(earlier, settings, folder, dry_run=dry_run)
            state = earlier
        else:
            state = StageState(settings=settings)
            if earlier and earlier.settings != settings and processes.is_main_process:
                shutil.rmtree(folder / "encoder", ignore_errors=True)
        mix = Mix(corpus, stage.mix, stage.epochs, recipe.seed, draw)
        held_out = HeldOut(corpus, recipe.max_validation_samples)
        plans.append(StagePlan(stage, folder, corpus, mix, held_out, state))
        starting_weights = fingerprint(state.settings)
    if (output / MANIFEST).exists() and not plans[-1].state.result:
        raise UserError(f"{output} holds a model from another recipe. Give --output a new folder.")
    return plans


def _check_resumable(
    earlier: StageState, settings: dict[str, Any], folder: Path, *, dry_run: bool
) -> None:
    names = list(earlier.settings | settings)
    # Neither a finished stage nor a dry run needs the processes that training began with.
    if earlier.result or dry_run:
        names.remove(_PROCESSES)
    if changed := [name for name in names if settings.get(name) != earlier.settings.get(name)]:
        raise UserError(
            f"{folder} was trained with a different {', '.join(changed)}. Change that back to "
            "resume, or give --output a new folder."
        )


def show_plan(plan: StagePlan, base: StartingModel) -> None:
    """Print a stage's sources, its numbers of samples and steps, and which weights learn."""
    stage = plan.stage
    batch = stage.batch_size * stage.accumulate * plan.state.settings[_PROCESSES]
    lines = list(describe_sources(plan.corpus))
    lines += (line for kind in stage.mix for line in plan.mix.describe(kind))
    lines.append(f"validation: {len(plan.held_out):,} samples")
    lines.append(f"{math.ceil(len(plan.mix) / batch):,} steps of {batch} samples")
    model = set_trainable(base.outline(), stage)
    learning = count_weights(model, trainable=True)
    total = count_weights(model, trainable=False)
    for part in get_args(ModelPart):
        if not total[part]:
            continue
        rate = f"at a rate of {stage.train[part]:g}" if part in stage.train else "(frozen)"
        lines.append(f"{part}: {learning[part]:,} of {total[part]:,} parameters learn {rate}")
    done = " (finished)" if plan.state.result else ""
    print(f"Stage {stage.name}{done}", *map(printable, lines), sep="\n  ", flush=True)
