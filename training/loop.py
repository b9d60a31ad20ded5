"""The one training loop. A stage is a configuration of it."""

import inspect
import json
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from accelerate.utils import gather_object
from transformers import Trainer, TrainerCallback, TrainingArguments

from lm_eval_tasks.facts import score_facts
from mathflow_models.engines.hf.prompts import PromptEncoder
from mathflow_models.errors import UserError
from mathflow_models.support.storage import unwritable, write_whole
from training.batches import Collator, target_loss
from training.data.mixing import HeldOut, Mix
from training.data.samples import Sample
from training.parts import part_of
from training.recipe import ModelPart, Recipe, Stage

_WEIGHTS = "trained.safetensors"
BEST = "best.safetensors"
ZERO_2 = {
    "zero_optimization": {"stage": 2, "overlap_comm": True, "contiguous_gradients": True},
    "bf16": {"enabled": "auto"},
    "gradient_accumulation_steps": "auto",
    "gradient_clipping": "auto",
    "train_batch_size": "auto",
    "train_micro_batch_size_per_gpu": "auto",
}


def on_gpu(recipe: Recipe) -> bool:
    return recipe.device != "cpu" and torch.cuda.is_available()


def in_bfloat16(recipe: Recipe) -> bool:
    if on_gpu(recipe):
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    # A CPU without the instructions is several times slower in bfloat16.
    return recipe.cpu_bfloat16 and bool(torch.cpu._is_avx512_bf16_supported())


def training_arguments(recipe: Recipe, stage: Stage, folder: Path, validate: bool) -> Any:
    """A stage's settings, as transformers' `TrainingArguments`."""
    # transformers renamed this setting in 5.23.
    known = inspect.signature(TrainingArguments).parameters
    checkpointing = "activation_checkpointing"
    if checkpointing not in known:
        checkpointing = "gradient_checkpointing"
    return TrainingArguments(
        output_dir=str(folder),
        num_train_epochs=1,  # `Mix` holds all the epochs.
        per_device_train_batch_size=stage.batch_size,
        per_device_eval_batch_size=stage.batch_size,
        gradient_accumulation_steps=stage.accumulate,
        learning_rate=max(stage.train.values()),
        lr_scheduler_type=recipe.schedule,
        warmup_steps=stage.warmup,
        adam_beta1=recipe.betas[0],
        adam_beta2=recipe.betas[1],
        weight_decay=recipe.weight_decay,
        seed=recipe.seed,
        use_cpu=not on_gpu(recipe),
        bf16=in_bfloat16(recipe),
        deepspeed=ZERO_2 if recipe.deepspeed else None,
        eval_strategy="steps" if validate else "no",
        eval_steps=recipe.save_every,
        prediction_loss_only=True,
        label_names=["labels"],
        save_steps=recipe.save_every,
        save_total_limit=2,
        logging_steps=max(1, recipe.save_every // 10),
        logging_nan_inf_filter=False,
        report_to="none",
        remove_unused_columns=False,
        dataloader_num_workers=recipe.workers,
        dataloader_pin_memory=on_gpu(recipe),
        ddp_find_unused_parameters=False,
        **{checkpointing: recipe.activation_checkpointing},
    )


class StageTrainer(Trainer):  # type: ignore[misc]
    """transformers' `Trainer`, adapted to a stage.

    It gives each part of the model its own rate, takes samples in the order of the mix, scores EI
    in validation, and saves only the weights that learn.
    """

    optimizer: Any

    def __init__(
        self, model: Any, processor: Any, arguments: Any, stage: Stage, mix: Mix, held_out: HeldOut
    ) -> None:
        self._rates: Mapping[ModelPart, float] = stage.train
        self._processor = processor
        self._best = Path(arguments.output_dir, BEST)
        super().__init__(
            model=model,
            args=arguments,
            train_dataset=mix,
            eval_dataset=held_out or None,
            callbacks=[_Guard()],
            **self._teaching(),
        )

    def _teaching(self) -> dict[str, Any]:
        """How samples become batches, and outputs a loss."""
        return {"data_collator": Collator(self._processor), "compute_loss_func": target_loss}

    def _ei_scores(self, samples: Sequence[Sample]) -> list[float]:
        return ei_scores(self.model, self._processor, samples)

    def create_optimizer(self, model: Any = None) -> Any:
        if self.optimizer is None:
            groups = defaultdict(list)
            for name, weight in self.model.named_parameters():
                if weight.requires_grad:
                    decay = self.args.weight_decay if weight.ndim > 1 else 0.0
                    groups[self._rates[part_of(self.model, name)], decay].append(weight)
            kind, settings = self.get_optimizer_cls_and_kwargs(self.args)
            # The log shows the first group's rate, so the highest comes first.
            ordered = [
                {"params": groups[rate, decay], "lr": rate, "weight_decay": decay}
                for rate, decay in sorted(groups, reverse=True)
            ]
            self.optimizer = kind(ordered, **settings)
        return self.optimizer

    def evaluation_loop(self, *arguments: Any, **more: Any) -> Any:
        output = super().evaluation_loop(*arguments, **more)
        diagrams = [sample for sample in self.eval_dataset if sample.kind == "ei" and sample.gold]
        mine = diagrams[self.args.process_index :: self.args.world_size]
        size = self.args.per_device_eval_batch_size
        scores: list[float] = []
        with self.accelerator.autocast():
            for start in range(0, len(mine), size):
                scores += self._ei_scores(mine[start : start + size])
        if scores := gather_object(scores):
            output.metrics["eval_ei_f1"] = sum(scores) / len(scores)
            if self.args.should_save:
                self._keep_if_best(output.metrics | {"step": self.state.global_step})
        return output

    def _keep_if_best(self, scores: Mapping[str, float]) -> None:
        if scores["eval_ei_f1"] >= self.best_scores().get("eval_ei_f1", 0):
            note = {"scores": json.dumps(scores)}
            write_whole(self._best, safetensors.torch.save(self._copy_of_learning(), note))

    def final_scores(self) -> dict[str, Any]:
        """The validation of the last step, which is made now unless training ended on one."""
        for line in reversed(self.state.log_history):
            if "eval_loss" in line and line["step"] == self.state.global_step:
                return dict(line)
        return dict(self.evaluate())

    def best_scores(self) -> dict[str, Any]:
        """The validation with the highest EI F1, and its `step`. Of equals, the last."""
        if not self._best.is_file():
            return {}
        with safetensors.safe_open(self._best, "pt") as saved:
            return dict(json.loads(saved.metadata()["scores"]))

    def go_back_to_best(self) -> None:
        self._restore(self._best)

    def _get_train_sampler(self, train_dataset: Any = None) -> Any:
        return torch.utils.data.SequentialSampler(self.train_dataset)

    def _save_checkpoint(self, *arguments: Any, **more: Any) -> None:
        with saving(Path(self.args.output_dir)):
            super()._save_checkpoint(*arguments, **more)

    # A checkpoint holds just the weights that learn, under their names in memory. That is small,
    # and the same with LoRA and for Qwen, whose files use other names.
    def _save(self, output_dir: str, state_dict: Any = None) -> None:
        Path(output_dir).mkdir(parents=True, exist_ok=True)
        safetensors.torch.save_file(self._copy_of_learning(), Path(output_dir, _WEIGHTS))

    def _load_from_checkpoint(self, resume_from_checkpoint: str, model: Any = None) -> None:
        self._restore(Path(resume_from_checkpoint, _WEIGHTS))

    def _restore(self, path: Path) -> None:
        saved = safetensors.torch.load_file(path)
        for name, weight in self._learning().items():
            weight.data.copy_(saved[name])

    def _copy_of_learning(self) -> dict[str, Any]:
        learning = self._learning().items()
        return {name: weight.detach().cpu().contiguous().clone() for name, weight in learning}

    def _learning(self) -> dict[str, Any]:
        """The weights that learn, and the statistics of batch norms, which change too."""
        weights = {name: w for name, w in self.model.named_parameters() if w.requires_grad}
        buffers = self.model.named_buffers()
        return weights | {n: b for n, b in buffers if ".running_" in n or n.endswith("_tracked")}


def ei_scores(model: Any, processor: Any, samples: Sequence[Sample]) -> list[float]:
    """The F1 of the EI that the model writes for each of these samples, as evaluation scores it.

    A reply is cut off once it is far longer than any of their targets.
    """
    encoder = PromptEncoder(processor, None, {})
    targets = [encoder.encode_reply(sample.messages, sample.target) for sample in samples]
    inputs = encoder.encode([sample.messages for sample in samples]).to(model.device, model.dtype)
    with torch.no_grad():
        written = model.generate(
            **inputs,
            max_new_tokens=2 * max(map(len, targets)) + 16,
            do_sample=False,
            repetition_penalty=1.0,
            use_cache=True,
            eos_token_id=sorted({targets[0][-1], encoder.tokenizer.eos_token_id}),
            pad_token_id=encoder.tokenizer.pad_token_id,
        )
    new = written[:, inputs["input_ids"].shape[1] :]
    replies = encoder.tokenizer.batch_decode(new, skip_special_tokens=True)
    pairs = zip(replies, samples, strict=True)
    return [score_facts(reply, sample.gold, sample.given).f1 for reply, sample in pairs]


class _Guard(TrainerCallback):  # type: ignore[misc]
    """Keeps gradients out of a frozen encoder, and stops a run whose loss has diverged."""

    def on_train_begin(self, *_: object, model: Any, **__: object) -> None:
        # Activation checkpointing adds hooks that would send gradients through a frozen encoder.
        if getattr(model, "_require_grads_hooks", None):
            model.disable_input_require_grads()

    def on_log(self, *_: object, logs: Mapping[str, Any], **__: object) -> None:
        if not math.isfinite(logs.get("loss", logs.get("train_loss", 0.0))):
            raise UserError(
                "The loss is no longer a number, so training has diverged. Lower the rates under "
                "`train`, and start again with another output folder."
            )


@contextmanager
def saving(folder: Path) -> Iterator[None]:
    """Turn a failure to save into a `UserError`. Each library has its own for a full disk."""
    try:
        yield
    except (OSError, RuntimeError, safetensors.SafetensorError) as error:
        raise unwritable(folder, error) from error


def last_checkpoint(folder: Path) -> str | None:
    """The newest whole checkpoint in a stage's folder, if there is one.

    A checkpoint's state is written last, so a kill leaves that file missing or cut.
    """
    numbered = {int(path.name.partition("-")[2]): path for path in folder.glob("checkpoint-[0-9]*")}
    for _, path in sorted(numbered.items(), reverse=True):
        try:
            json.loads((path / "trainer_state.json").read_bytes())
        except (OSError, ValueError):
            continue
        return str(path)
    return None
