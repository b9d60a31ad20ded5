"""Work out what each stage will do, and whether it can go on from an earlier run."""

import math
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from mathflow_models.errors import UserError, os_errors_as
from mathflow_models.support.hashing import fingerprint
from mathflow_models.support.manifest import MANIFEST, StageResult, Stored, read_stored
from mathflow_models.text.terminal import printable
from training.data.corpus import Corpus
from training.data.mixing import HeldOut, Mix
from training.loop import last_checkpoint
from training.parts import count_weights, set_trainable
from training.preparation import corpus_path, describe_sources, prepare
from training.recipe import ModelPart, Recipe, Stage
from training.starting_model import StartingModel

_PROCESSES = "number of processes"
# None of these changes the weights, beyond rounding.
_FREE_TO_CHANGE = {
    *("activation_checkpointing", "attn_implementation", "check_against", "device", "model"),
    *("cpu_bfloat16", "keep_best"),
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


class StageState(Stored):
    settings: dict[str, Any]
    """All that the stage's weights depend on. It resumes only while these stay the same."""
    result: StageResult | None = None


@dataclass(frozen=True)
class StagePlan:
    stage: Stage
    folder: Path
    corpus: Corpus
    mix: Mix
    held_out: HeldOut
    state: StageState


def claim(output: Path) -> None:
    """Refuse a folder that holds something else, such as the base model."""
    taken = output.exists() and (not output.is_dir() or any(output.iterdir()))
    if taken and not (output / "stages").is_dir():
        raise UserError(f"{output} already holds something else. Give --output a new folder.")
    with os_errors_as(f"Cannot write to {output}", "Use another --output."):
        (output / "stages").mkdir(parents=True, exist_ok=True)


def plan_stages(
    recipe: Recipe, base: StartingModel, output: Path, processes: Any, *, dry_run: bool
) -> list[StagePlan]:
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
            _PROCESSES: processes.num_processes,
            "place in the recipe": "last" if stage is recipe.stages[-1] else "earlier",
        }
        if dry_run and earlier and started:
            # A dry run needs no torchrun, whatever the training itself was started with.
            settings[_PROCESSES] = earlier.settings[_PROCESSES]
        state = _resumable(earlier, settings, folder) if started else StageState(settings=settings)
        if earlier and not started and earlier.settings != settings and processes.is_main_process:
            shutil.rmtree(folder / "encoder", ignore_errors=True)
        mix = Mix(corpus, stage.mix, stage.epochs, recipe.seed)
        held_out = HeldOut(corpus, recipe.max_validation_samples)
        plans.append(StagePlan(stage, folder, corpus, mix, held_out, state))
        start = fingerprint(state.settings)
    if (output / MANIFEST).exists() and not plans[-1].state.result:
        raise UserError(f"{output} holds a model from another recipe. Give --output a new folder.")
    return plans


def _resumable(earlier: StageState | None, settings: dict[str, Any], folder: Path) -> StageState:
    assert earlier
    changed = [n for n in earlier.settings | settings if settings.get(n) != earlier.settings.get(n)]
    if changed := [name for name in changed if not earlier.result or name != _PROCESSES]:
        raise UserError(
            f"{folder} was trained with a different {', '.join(changed)}. Change that back to "
            "resume, or give --output a new folder."
        )
    return earlier


def show_plan(plan: StagePlan, base: StartingModel) -> None:
    stage = plan.stage
    batch = stage.batch_size * stage.accumulate * plan.state.settings[_PROCESSES]
    lines = list(describe_sources(plan.corpus))
    lines += (line for kind in stage.mix for line in plan.mix.describe(kind))
    lines.append(f"validation: {len(plan.held_out):,} samples")
    lines.append(f"{math.ceil(len(plan.mix) / batch):,} steps of {batch} samples")
    model = set_trainable(base.outline(), stage)
    learning, total = (count_weights(model, trainable=flag) for flag in (True, False))
    for part in filter(total.get, get_args(ModelPart)):
        rate = f"at a rate of {stage.train[part]:g}" if part in stage.train else "(frozen)"
        lines.append(f"{part}: {learning[part]:,} of {total[part]:,} parameters learn {rate}")
    done = " (finished)" if plan.state.result else ""
    print(f"Stage {stage.name}{done}", *map(printable, lines), sep="\n  ", flush=True)
