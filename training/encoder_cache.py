"""Keep a frozen vision encoder's outputs on disk, so that each image is encoded once."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from transformers.modeling_outputs import BaseModelOutputWithPooling

from mathflow_models.support.storage import write_whole


@contextmanager
def cached_encoder(encoder: Any, folder: Path) -> Iterator[None]:
    """Have a SmolVLM vision model keep its outputs in `folder`, which belongs to its weights."""
    encode = encoder.forward

    def one_tile(pixels: Any, mask: Any) -> Any:
        content = hashlib.sha256(pixels.float().cpu().contiguous().numpy())
        content.update(mask.cpu().contiguous().numpy())
        path = folder / f"{content.hexdigest()}.safetensors"
        try:
            return safetensors.torch.load_file(path)["states"].to(pixels.device)
        except (OSError, safetensors.SafetensorError):
            with torch.no_grad():
                states = encode(pixels[None], mask[None]).last_hidden_state[0]
            write_whole(path, safetensors.torch.save({"states": states.cpu().contiguous()}))
            return states

    def forward(pixel_values: Any, patch_attention_mask: Any, **_: object) -> Any:
        tiles = list(map(one_tile, pixel_values, patch_attention_mask))
        return BaseModelOutputWithPooling(last_hidden_state=torch.stack(tiles))

    encoder.forward = forward
    try:
        yield
    finally:
        del encoder.forward
