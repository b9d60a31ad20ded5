"""Load a checkpoint's parts with transformers, or say in one line what is wrong with them."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

from mathflow_models import sign_reader
from mathflow_models.engines.weights import read_config, read_json
from mathflow_models.errors import UserError

_COPY_AGAIN = "Copy or download it again."
_FEWEST_TOKENS = 100


@contextmanager
def explained(what: str, remedy: str) -> Iterator[None]:
    """Turn a loader's exception into a UserError that gives `what` failed and the `remedy`."""
    import torch

    try:
        yield
    except (torch.OutOfMemoryError, UserError):
        raise
    except Exception as error:  # Loaders raise anything, and the tokenizer's a bare Exception.
        cause = " ".join(str(error).split())
        cause = cause if len(cause) <= 240 else f"{cause[:240]}..."
        raise UserError(f"{what} ({type(error).__name__}: {cause}). {remedy}") from error


def load_config(place: str, revision: str | None, trust_remote_code: bool = False) -> Any:
    from transformers import CONFIG_MAPPING, AutoConfig, __version__

    stored = read_config(place, revision)
    family = stored.get("model_type")
    if family == "internvl_chat":
        raise UserError(
            f"{place} is in InternVL's own format, which transformers cannot run. Use the "
            "repository whose name ends in -HF, or vllm:."
        )
    if family == sign_reader.MODEL_TYPE:
        if stored.get("format", 1) > sign_reader.FORMAT:
            raise UserError(f"{place} was trained by a later release. Upgrade lm-eval-mathflow.")
        import_module(f"{sign_reader.__name__}.model")
    has_code = "AutoConfig" in stored.get("auto_map", {})
    if family and str(family) not in CONFIG_MAPPING and not (has_code and trust_remote_code):
        remedy = "Set <role>_trust_remote_code=true" if has_code else "Upgrade transformers"
        raise UserError(
            f"The architecture of {place}, {family}, is not built into transformers "
            f"{__version__}. {remedy}, or use vllm:."
        )
    with explained(f"The config.json of {place} cannot be used", _COPY_AGAIN):
        return AutoConfig.from_pretrained(
            place, revision=revision, trust_remote_code=trust_remote_code
        )


def sees(config: Any) -> bool:
    """Whether a model of this configuration takes images."""
    encoder = getattr(getattr(config, "thinker_config", config), "vision_config", None)
    return encoder is not None or config.model_type == sign_reader.MODEL_TYPE


def network_kind(config: Any, place: str) -> Any:
    """The auto class that loads this model as one that writes text."""
    import transformers as hf

    kinds: dict[Any, Any] = {}
    if sees(config):
        kinds[hf.AutoModelForImageTextToText] = hf.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING
        kinds[hf.AutoModelForMultimodalLM] = hf.MODEL_FOR_MULTIMODAL_LM_MAPPING
    kinds[hf.AutoModelForCausalLM] = hf.MODEL_FOR_CAUSAL_LM_MAPPING
    for kind, built_in in kinds.items():
        if type(config) in built_in or kind.__name__ in getattr(config, "auto_map", {}):
            return kind
    raise UserError(
        f"transformers cannot write text with {place}, whose architecture is {config.model_type}. "
        "Use a chat model, or try vllm:."
    )


def check_weights(place: str) -> None:
    """Find a folder's missing or cut-off weights from their headers, before anything is spent."""
    from safetensors import safe_open

    folder = Path(place)
    if not folder.is_dir():
        return
    shards = read_json(place, None, "model.safetensors.index.json").get("weight_map", {}).values()
    whole = [*folder.glob("model.safetensors"), *folder.glob("adapter_model.safetensors")]
    for path in whole or sorted({folder / shard for shard in shards}):
        with explained(f"{path} cannot be read", _COPY_AGAIN), safe_open(path, "pt"):
            pass
    if not any(path.suffix in (".safetensors", ".bin") for path in folder.iterdir()):
        raise UserError(f"{place} holds no weights (.safetensors or .bin). {_COPY_AGAIN}")


def load_network(kind: Any, place: str, **arguments: Any) -> Any:
    remedy = "Check that its files are whole and belong together, and the options that load it."
    with explained(f"The weights of {place} cannot be loaded", remedy):
        network, report = kind.from_pretrained(place, output_loading_info=True, **arguments)
    # transformers only logs this, and fills the gaps with random numbers.
    if missing := sorted(report["missing_keys"]):
        raise UserError(
            f"{place} lacks {len(missing)} of the weights that its config.json calls for, such as "
            f"{missing[0]}. Save the whole model again; merge a LoRA adapter before saving."
        )
    return network


def load_processor(place: str, config: Any, remedy: str, **source: Any) -> Any:
    """A vision model's processor, or a text model's tokenizer."""
    from transformers import AutoProcessor, AutoTokenizer

    kind, name = (AutoProcessor, "processor") if sees(config) else (AutoTokenizer, "tokenizer")
    lacking = f"{place} has no usable {name}"
    with explained(lacking, remedy):
        # Otherwise mistral-common, which vLLM installs, supplies a tokenizer with no chat template.
        processor = kind.from_pretrained(place, mistral_format=False, **source)
    if sees(config) and not (
        hasattr(processor, "image_processor") and hasattr(processor, "tokenizer")
    ):
        raise UserError(f"{lacking} for both images and text. {remedy}")
    # Without its files, a tokenizer may load with nothing but its special tokens.
    if getattr(processor, "tokenizer", processor).vocab_size < _FEWEST_TOKENS:
        raise UserError(f"{lacking}: the vocabulary is missing. {remedy}")
    if config.model_type == "phi4_multimodal":  # Its processor drops the template as it loads.
        processor.chat_template = processor.chat_template or processor.tokenizer.chat_template
    return processor


def check_processor_fits(processor: Any, config: Any, place: str) -> None:
    tokenizer = getattr(processor, "tokenizer", processor)
    image_token = getattr(config, "image_token_id", None) if sees(config) else None
    too_large = tokenizer.vocab_size > config.get_text_config().vocab_size
    if too_large or image_token not in (None, *tokenizer.added_tokens_decoder):
        raise UserError(
            f"The tokens of {place} are not those of the model. Give <role>_processor the model "
            "that this one was trained from."
        )
