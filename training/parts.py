"""Which weights are the vision encoder, the connector and the language model, and which learn."""

import re
from collections import Counter
from typing import Any

from mathflow_models import sign_reader
from mathflow_models.errors import UserError
from training.recipe import ModelPart, Stage

_Prefixes = dict[ModelPart, tuple[str, ...]]
# The connector comes first, because Qwen keeps it inside the encoder.
_QWEN: _Prefixes = {
    "connector": ("model.visual.merger.", "model.visual.deepstack_merger_list."),
    "vision": ("model.visual.",),
    "language": ("model.language_model.", "lm_head."),
}
_SMOL: _Prefixes = {
    "connector": ("model.connector.",),
    "vision": ("model.vision_model.",),
    "language": ("model.text_model.", "lm_head."),
}
_ENCODER_LAYER = re.compile(r"\.(?:encoder\.layers|blocks)\.(\d+)\.")
FAMILIES: dict[str, _Prefixes] = {
    sign_reader.MODEL_TYPE: {"vision": ("finder.",)},
    "qwen2_vl": _QWEN,
    "qwen2_5_vl": _QWEN,
    "qwen3_vl": _QWEN,
    "qwen3_vl_moe": _QWEN,
    "qwen3_5": _QWEN,
    "qwen3_5_moe": _QWEN,
    "idefics3": _SMOL,
    "smolvlm": _SMOL,
}


def is_sign_reader(config: Any) -> bool:
    return bool(config.model_type == sign_reader.MODEL_TYPE)


def is_smol(config: Any) -> bool:
    return FAMILIES.get(config.model_type) is _SMOL


def check_family(config: Any, name: str, stage: Stage) -> None:
    """Refuse a model that we cannot train, or a stage whose settings do not fit it."""
    if config.model_type not in FAMILIES:
        raise UserError(
            f"{name} is a {config.model_type} model, whose parts we cannot tell apart. "
            "Use Qwen2-VL, Qwen2.5-VL, Qwen3-VL, Qwen3.5 (the last two dense or with experts) or "
            "SmolVLM."
        )
    if is_sign_reader(config):
        if config.format < sign_reader.FORMAT:
            raise UserError(
                f"{name} is a sign reader of an earlier release. It still describes diagrams, but "
                f"cannot learn more. Start from model: {sign_reader.UNTRAINED}."
            )
        _check_for_sign_reader(stage)
    elif stage.vision_layers and stage.vision_layers > _encoder_depth(config):
        raise UserError(
            f"{stage.name}: the encoder of {name} has {_encoder_depth(config)} layers. "
            "Lower vision_layers."
        )
    if stage.cache_encoder and not is_smol(config):
        raise UserError(
            f"{stage.name}: cache_encoder works for SmolVLM only, because Qwen's connector is "
            "inside its encoder. Remove it."
        )


def _check_for_sign_reader(stage: Stage) -> None:
    if stage.train.keys() != {"vision"} or stage.vision_layers:
        raise UserError(
            f"{stage.name}: a sign reader is one part, and learns as a whole. Give train a vision "
            "rate and no other, and remove vision_layers."
        )
    if stage.mix.keys() != {"ei"} or not any(source.textbook for source in stage.data):
        raise UserError(
            f"{stage.name}: a sign reader learns EI alone, and needs diagrams whose layout is "
            "known. Use mix: {ei: 1}, and a textbook source beside any others."
        )


def _encoder_depth(config: Any) -> int:
    encoder = config.vision_config
    return int(encoder.num_hidden_layers if is_smol(config) else encoder.depth)


def part_of(model: Any, name: str) -> ModelPart:
    """The part of the model that the weight of this name belongs to."""
    plain = name.removeprefix("base_model.model.")  # What peft puts in front.
    for part, prefixes in FAMILIES[model.config.model_type].items():
        if plain.startswith(prefixes):
            return part
    raise UserError(
        f"The weight {name} belongs to no known part. This transformers release lays the model "
        "out differently; use the one that docs/training.md names."
    )


def set_trainable(model: Any, stage: Stage) -> Any:
    """Freeze what the stage does not train. With LoRA, the result wraps `model`."""
    if stage.lora:
        model = _with_adapters(model, stage)
    for name, weight in model.named_parameters():
        weight.requires_grad_(_learns(model, name, stage))
    return model


def _learns(model: Any, name: str, stage: Stage) -> bool:
    part = part_of(model, name)
    if part not in stage.train:
        return False
    if part == "language" and stage.lora:
        return ".lora_" in name
    if part == "vision" and stage.vision_layers:
        return _is_on_top(model, name, stage.vision_layers)
    return True


def _is_on_top(model: Any, name: str, layers: int) -> bool:
    """Whether a weight of the encoder is in its top layers, or comes after them."""
    if layer := _ENCODER_LAYER.search(name):
        return int(layer[1]) >= _encoder_depth(model.config) - layers
    return "post_layernorm" in name


def count_weights(model: Any, *, trainable: bool) -> Counter[ModelPart]:
    """The number of parameters in each part: those that learn, or else all."""
    counts: Counter[ModelPart] = Counter()
    for name, weight in model.named_parameters():
        if weight.requires_grad or not trainable:
            counts[part_of(model, name)] += weight.numel()
    return counts


def _with_adapters(model: Any, stage: Stage) -> Any:
    import peft
    import torch

    assert stage.lora
    layers = [
        name
        for name, module in model.named_modules()
        if isinstance(module, torch.nn.Linear)
        # Routed experts are no linear layers. They stay as they are, and so does the routing.
        and name.rpartition(".")[2] not in ("lm_head", "gate", "shared_expert_gate")
        and part_of(model, f"{name}.") == "language"
    ]
    config = peft.LoraConfig(
        r=stage.lora.rank,
        lora_alpha=stage.lora.alpha,
        lora_dropout=stage.lora.dropout,
        target_modules=layers,
    )
    return peft.get_peft_model(model, config)
