"""Load the model that a stage starts from."""

from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForImageTextToText

from mathflow_models.engines.checkpoints import folder_fingerprint, hub_commit, local_name
from mathflow_models.engines.hf_loading import (
    check_weights,
    load_config,
    load_network,
    load_processor,
)
from mathflow_models.engines.hf_prompts import set_image_options
from mathflow_models.errors import UserError
from training.loop import in_bfloat16
from training.parts import check_family
from training.recipe import Recipe


class StartingModel:
    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe
        self.place = local_name(recipe.model.removeprefix("hf:"))
        folder = Path(self.place)
        self.local = folder.is_dir()
        self.name = folder.resolve().name if self.local else self.place
        self.revision = (
            folder_fingerprint(folder) if self.local else hub_commit(self.place, recipe.revision)
        )
        self._source = {"revision": recipe.revision or "main"}
        self.config = load_config(self.place, self._source["revision"])
        for stage in recipe.stages:
            check_family(self.config, recipe.model, stage)
        check_weights(self.place)

    def outline(self) -> Any:
        """The model without its weights."""
        with torch.device("meta"):
            return AutoModelForImageTextToText.from_config(self.config)

    def network(self, trained: Path | None, *, adapters_only: bool) -> Any:
        recipe = self._recipe
        # Small updates vanish in bfloat16 weights. DeepSpeed and LoRA keep theirs in float32.
        halve = in_bfloat16(recipe) and (recipe.deepspeed or adapters_only)
        return load_network(
            AutoModelForImageTextToText,
            str(trained or self.place),
            dtype=torch.bfloat16 if halve else torch.float32,
            attn_implementation=recipe.attn_implementation,
            **({} if trained else self._source),
        )

    def processor(self) -> Any:
        """With the recipe's image settings, which are saved with it and so apply at inference."""
        recipe = self._recipe
        remedy = "Copy in the tokenizer and processor files of the model that it was trained from."
        processor = load_processor(self.place, self.config, remedy, **self._source)
        set_image_options(processor, recipe.model, recipe)
        if recipe.image_longest_edge:
            images = processor.image_processor
            if not hasattr(images, "do_image_splitting"):
                raise UserError("image_longest_edge is for SmolVLM. For Qwen, use max_pixels.")
            images.size = type(images.size)(longest_edge=recipe.image_longest_edge)
        return processor
