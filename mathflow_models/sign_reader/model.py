"""The sign reader as a transformers model, so that `hf:` and training take it like any other."""

from typing import Any

import torch
import transformers as hf
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from mathflow_models.errors import UserError
from mathflow_models.sign_reader import END, FORMAT, IMAGE, MODEL_TYPE, PAD, TOKENS
from mathflow_models.sign_reader.describing import describe
from mathflow_models.sign_reader.format_1 import describing as first_describing
from mathflow_models.sign_reader.format_1 import network as first_network
from mathflow_models.sign_reader.guiding import Guide
from mathflow_models.sign_reader.network import Finder, Predictions

_GREEDY = {"do_sample": False, "num_beams": 1, "repetition_penalty": 1.0}
_HARMLESS = {"attention_mask", "eos_token_id", "pad_token_id", "stopping_criteria", "use_cache"}


class SignReaderConfig(hf.PreTrainedConfig):
    """The version of a sign reader's format. One of format 1 also has `width` and `layers`."""

    model_type = MODEL_TYPE
    format: int = FORMAT
    max_position_embeddings: int = 2048


class SignReader(hf.PreTrainedModel):
    """A vision model whose `generate` writes a diagram's facts, whatever the prompt says."""

    config_class = SignReaderConfig
    main_input_name = "pixel_values"
    _supports_sdpa = True
    # Half precision cannot tell neighbouring pixels apart.
    _keep_in_fp32_modules_strict = ("finder",)

    def __init__(self, config: SignReaderConfig) -> None:
        super().__init__(config)
        self.finder: Any = (
            first_network.Finder(config.width, config.layers) if config.format == 1 else Finder()
        )
        self.generation_config = hf.GenerationConfig(eos_token_id=TOKENS.index(END))
        self.post_init()

    def _init_weights(self, module: Any) -> None:
        """Torch's own first weights are kept."""

    def forward(self, pixel_values: Tensor, guide: Guide | None = None) -> Predictions:
        """`pixel_values` are levels from 0 to 255, which every type of number holds exactly."""
        ink = (255 - pixel_values).contiguous(memory_format=torch.channels_last).float().div_(255)
        with torch.autocast(ink.device.type, enabled=False):
            found: Predictions = self.finder(ink, guide)
        return found

    def descriptions(self, pixel_values: Tensor) -> list[str]:
        """The reply to each picture."""
        with torch.no_grad(), torch.autocast(pixel_values.device.type, enabled=False):
            if self.config.format == 1:  # Its processor gives levels from 0 to 1.
                ink = (1 - pixel_values.float()).contiguous(memory_format=torch.channels_last)
                found = self.finder(ink)
                return [first_describing.describe(found, n) for n in range(len(ink))]
            # One at a time, so that not even rounding depends on the rest of the batch.
            return [describe(self(picture), 0) for picture in pixel_values.split(1)]

    def generate(
        self,
        input_ids: Tensor,
        pixel_values: Tensor | None = None,
        max_new_tokens: int | None = None,
        **settings: Any,
    ) -> Tensor:
        """Each prompt, followed by the description of its picture."""
        if pixel_values is None or ((input_ids == TOKENS.index(IMAGE)).sum(1) != 1).any():
            raise UserError(
                "A sign reader lists the facts of one diagram, and does nothing else. Use it as "
                "perception, and another model for inference."
            )
        unfit = [
            name
            for name, value in settings.items()
            if name not in _HARMLESS and value != _GREEDY.get(name)
        ]
        if unfit:
            raise UserError(
                f"A sign reader has one reply to a picture, so it cannot use {', '.join(unfit)}. "
                "Set its temperature to 0, and remove its other decoding options."
            )
        replies = []
        for description in self.descriptions(pixel_values):
            tokens = [*description, END][:max_new_tokens]
            replies.append(input_ids.new_tensor([TOKENS.index(token) for token in tokens]))
        padded = pad_sequence(replies, batch_first=True, padding_value=TOKENS.index(PAD))
        return torch.cat([input_ids, padded], 1)


hf.AutoConfig.register(MODEL_TYPE, SignReaderConfig)
hf.AutoModelForImageTextToText.register(SignReaderConfig, SignReader)
