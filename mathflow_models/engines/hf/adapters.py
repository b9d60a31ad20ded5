"""Put a LoRA adapter on a transformers model, all of it or not at all."""

import logging
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from mathflow_models.engines.hf.loading import check_weights, explained
from mathflow_models.engines.weights import ADAPTER_CONFIG, TOKENIZER_CONFIG, find_file, read_config
from mathflow_models.errors import UserError

logger = logging.getLogger(__name__)

_RIGHT_BASE = "Name the model that it was trained on, or merge the two with peft."


def check_adapter(adapter: str, model: str, processor: str | None) -> None:
    if not find_spec("peft"):
        raise UserError('An adapter needs peft. In the project\'s folder, run: pip install ".[hf]"')
    config = read_config(adapter, None, ADAPTER_CONFIG)
    # The other kinds act through peft's own `generate`, and would be loaded but not used.
    if config.get("peft_type") != "LORA" or config.get("alora_invocation_tokens"):
        raise UserError(f"{adapter} is not a plain LoRA adapter. Merge it into its model first.")
    check_weights(adapter)
    # Only a warning, since a folder may be a copy of the model under any name.
    base = config.get("base_model_name_or_path")
    if base and Path(base).name != Path(model).name:
        logger.warning("The adapter %s was trained on %s, but is put on %s.", adapter, base, model)
    if not processor and find_file(adapter, None, TOKENIZER_CONFIG):
        logger.warning(
            "The adapter %s has its own tokenizer, used only if <role>_processor names it.",
            adapter,
        )


def add_adapter(network: Any, adapter: str, model: str) -> None:
    misfit = f"The adapter {adapter} does not fit {model}"
    with explained(misfit, _RIGHT_BASE):
        report = network.load_adapter(adapter)
    # Weights that find no place are only logged, and the scores would be the base model's.
    if strays := sorted({*report.missing_keys, *report.unexpected_keys}):
        raise UserError(
            f"{misfit}: {len(strays)} weights have no match, such as {strays[0]}. {_RIGHT_BASE}"
        )
