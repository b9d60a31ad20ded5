"""The files behind an `hf:` model: its weights, and any adapter or processor from elsewhere."""

from functools import cached_property
from typing import Any

from mathflow_models.engines.hf import adapters, loading
from mathflow_models.engines.weights import (
    ADAPTER_CONFIG,
    find_file,
    local_name,
    processor_identity,
    weights_identity,
)
from mathflow_models.errors import UserError


class Checkpoint:
    """Checks and loads a model's parts, each only when it is first needed."""

    def __init__(
        self,
        model: str,
        *,
        revision: str | None,
        adapter: str | None,
        processor: str | None,
        trust_remote_code: bool,
    ) -> None:
        self._model, self._revision, self._trusted = model, revision, trust_remote_code
        self._adapter = adapter and local_name(adapter)
        self._other_processor = processor and local_name(processor)
        self.processor_source = (
            (self._other_processor, None) if self._other_processor else (model, self._revision)
        )

    def identity(self) -> dict[str, Any]:
        identity: dict[str, Any] = weights_identity(self._model, self._revision)
        if self._adapter:
            identity["adapter"] = weights_identity(self._adapter, None, adapter=True)
        if self._other_processor:
            identity["processor"] = processor_identity(self._other_processor)
        return identity

    def check(self, *, images: bool) -> None:
        if images and not self.sees:
            raise UserError(
                f"hf:{self._model} is a text-only model, but it would be sent images. Let a vision "
                "model describe them (perception=...), or choose a task without images."
            )
        if images and self._lacks_its_vision_adapter:
            raise UserError(
                f"hf:{self._model} reads images only with the adapter in its folder vision-lora. "
                "Download that folder and name it with <role>_adapter."
            )
        _ = self._kind

    def load(self, **arguments: Any) -> Any:
        source = {"revision": self._revision, "trust_remote_code": self._trusted}
        network = loading.load_network(self._kind, self._model, **source, **arguments)
        if self._adapter:
            adapters.add_adapter(network, self._adapter, self._model)
        # An Omni model's own `generate` would also speak, and has a token limit of its own.
        return getattr(network, "thinker", network).eval()

    @cached_property
    def config(self) -> Any:
        config = loading.load_config(self._model, self._revision, self._trusted)
        if config.is_encoder_decoder:
            raise UserError(f"hf:{self._model} is an encoder-decoder model. Use a chat model.")
        return config

    @property
    def sees(self) -> bool:
        return loading.sees(self.config)

    @cached_property
    def processor(self) -> Any:
        place, revision = self.processor_source
        remedy = "Name the model that it was trained from with <role>_processor=ID_OR_FOLDER."
        processor = loading.load_processor(
            place, self.config, remedy, revision=revision, trust_remote_code=self._trusted
        )
        if self._other_processor:
            loading.check_processor_fits(processor, self.config, place)
        return processor

    @cached_property
    def _kind(self) -> Any:
        """The class that loads the weights, once their files are known to be whole."""
        kind = loading.network_kind(self.config, self._model)
        loading.check_weights(self._model)
        if self._adapter:
            adapters.check_adapter(self._adapter, self._model, self._other_processor)
        return kind

    @cached_property
    def _lacks_its_vision_adapter(self) -> bool:
        if self._adapter or self.config.model_type != "phi4_multimodal":
            return False
        return find_file(self._model, self._revision, f"vision-lora/{ADAPTER_CONFIG}") is not None
