"""The training loop, as a sign reader needs it."""

from collections.abc import Sequence
from typing import Any

from lm_eval_tasks.facts import score_facts
from training.data.samples import Sample
from training.loop import StageTrainer
from training.sign_reader.losses import sign_losses
from training.sign_reader.optimizer import Muon
from training.sign_reader.targets import Targets, collate


class SignTrainer(StageTrainer):
    """Guides the network with each drawn diagram's layout, and teaches all its steps at once."""

    def _teaching(self) -> dict[str, Any]:
        return {"data_collator": collate}

    @staticmethod
    def get_optimizer_cls_and_kwargs(args: Any, model: Any = None) -> tuple[Any, dict[str, Any]]:
        _, settings = StageTrainer.get_optimizer_cls_and_kwargs(args, model)
        return Muon, settings

    def compute_loss(
        self, model: Any, inputs: dict[str, Any], return_outputs: bool = False, **_: Any
    ) -> Any:
        targets = Targets(**inputs["labels"])
        found = model(inputs["pixel_values"], targets.guide())
        loss = sum(sign_losses(found, targets).values())
        return (loss, {}) if return_outputs else loss

    def _ei_scores(self, samples: Sequence[Sample]) -> list[float]:
        pixels: Any = collate(samples)["pixel_values"]
        pairs = zip(self.model.descriptions(pixels.to(self.model.device)), samples, strict=True)
        return [score_facts(reply, sample.gold, sample.given).f1 for reply, sample in pairs]
