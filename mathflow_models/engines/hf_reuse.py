"""Compute once what prompts share: an image's embedding, and the keys and values of a prefix.

CoT-E asks each version of a problem N+1 times with a longer hint, and three versions share a
diagram. Prompts are read one at a time, each from where it leaves an earlier one, and then decoded
as a batch.
"""

import inspect
from collections import OrderedDict, deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from transformers.cache_utils import Cache, DynamicCache, DynamicLayer

from mathflow_models.chat import Message, images_in
from mathflow_models.engines.hf_prompts import PromptEncoder
from mathflow_models.images import Image

# The tests show for each that replies equal those of the plain path. Qwen-VL is absent because its
# positions depend on the images.
PROVEN_FAMILIES = ("idefics3", "smolvlm", "llama", "qwen2", "qwen3")
_KEPT_PROMPTS = 4
_SPARE_TOKENS = 128
_KEPT_IMAGE_BYTES = 256 * 2**20

_Layers = list[tuple[Any, Any]]


def can_reuse(config: Any) -> bool:
    text = config.get_text_config()
    windowed = set(getattr(text, "layer_types", None) or ()) - {"full_attention"}
    rope = getattr(text, "rope_parameters", None) or {}
    return (
        {config.model_type, text.model_type} <= set(PROVEN_FAMILIES)
        and not windowed
        # These two rescale positions by the length of the whole input.
        and rope.get("rope_type") not in ("dynamic", "longrope")
    )


@dataclass
class _Picture:
    tokens: str
    """What stands for it in a prompt."""
    pixels: Any
    embedding: Any = None

    @property
    def size(self) -> int:
        tensors = self.pixels.values() if self.embedding is None else [self.embedding]
        return sum(tensor.nbytes for tensor in tensors)


@dataclass(frozen=True)
class Tokenised:
    ids: list[int]
    content: list[object]
    """`ids`, with the image's hash for each image token, since those are alike for all images."""
    pictures: list[_Picture]


class _RoomyLayer(DynamicLayer):  # type: ignore[misc]
    """Keys and values with room to grow. The stock layer copies all of them for each new token."""

    def __init__(self, rows: Sequence[tuple[Any, Any]], length: int, spare: int) -> None:
        """Each row is one prompt's keys and values. They are padded on the left to `length`."""
        super().__init__()
        first = rows[0][0]
        self.lazy_initialization(*rows[0])
        self._room = first.new_zeros(2, len(rows), first.shape[1], length + spare, first.shape[3])
        for index, row in enumerate(rows):
            for room, states in zip(self._room, row, strict=True):
                room[index, :, length - states.shape[2] : length] = states[0]
        self.keys, self.values = self._room[..., :length, :]

    def update(self, keys: Any, values: Any, *_: object, **__: object) -> tuple[Any, Any]:
        start = self.keys.shape[2]
        end = start + keys.shape[2]
        if end > self._room.shape[3]:
            self._room = torch.nn.functional.pad(self._room, (0, 0, 0, end - start + _SPARE_TOKENS))
        self._room[0, :, :, start:end], self._room[1, :, :, start:end] = keys, values
        self.keys, self.values = self._room[..., :end, :]
        return self.keys, self.values


class Reuser:
    def __init__(self, encoder: PromptEncoder, config: Any) -> None:
        self._encoder = encoder
        self._image_token = getattr(config, "image_token_id", None)
        self._pictures: OrderedDict[Image, _Picture] = OrderedDict()
        self._recent: deque[tuple[list[object], _Layers]] = deque(maxlen=_KEPT_PROMPTS)

    def tokenise(self, messages: Sequence[Message]) -> Tokenised:
        images = images_in(messages)
        pictures = list(map(self._picture, images))
        ids = self._encoder.encode_text(messages, [picture.tokens for picture in pictures])
        owners = (
            image.digest
            for image, picture in zip(images, pictures, strict=True)
            for _ in range(picture.tokens.count(self._encoder.image_mark))
        )
        content: list[object] = [
            next(owners) if token == self._image_token else token for token in ids
        ]
        return Tokenised(ids, content, pictures)

    def inputs(self, network: Any, prompts: Sequence[Tokenised]) -> dict[str, Any]:
        """Arguments for `generate`, in which only each prompt's last token is still unread."""
        width = max(len(prompt.ids) for prompt in prompts)
        read = [self._read(network, prompt) for prompt in prompts]
        layers = [_RoomyLayer(rows, width - 1, _SPARE_TOKENS) for rows in zip(*read, strict=True)]
        pad = self._encoder.tokenizer.pad_token_id
        ids = [[pad] * (width - len(prompt.ids)) + prompt.ids for prompt in prompts]
        mask = [[0] * (width - len(prompt.ids)) + [1] * len(prompt.ids) for prompt in prompts]
        return {
            "input_ids": torch.tensor(ids, device=network.device),
            "attention_mask": torch.tensor(mask, device=network.device),
            _cache_argument(network): Cache(layers=layers),
            "use_cache": True,
            "cache_implementation": None,
        }

    def _picture(self, image: Image) -> _Picture:
        if image not in self._pictures:
            self._pictures[image] = _Picture(*self._encoder.encode_image(image))
            size = sum(picture.size for picture in self._pictures.values())
            while size > _KEPT_IMAGE_BYTES and len(self._pictures) > 1:
                size -= self._pictures.popitem(last=False)[1].size
        self._pictures.move_to_end(image)
        return self._pictures[image]

    def _read(self, network: Any, prompt: Tokenised) -> _Layers:
        content = prompt.content[:-1]
        shared, earlier = max(
            ((_shared(content, other), layers) for other, layers in self._recent),
            key=lambda match: match[0],
            default=(0, []),
        )
        layers = [(keys[:, :, :shared], values[:, :, :shared]) for keys, values in earlier]
        if shared < len(content):
            roomy = [_RoomyLayer([layer], shared, len(content) - shared) for layer in layers]
            cache = Cache(layers=roomy) if shared else DynamicCache()
            decoder = getattr(network.model, "text_model", network.model)
            embeddings = self._embed(network, prompt)[:, shared : len(content)]
            decoder(inputs_embeds=embeddings, use_cache=True, **{_cache_argument(decoder): cache})
            layers = [(layer.keys, layer.values) for layer in cache.layers]
        self._recent.append((content, layers))
        return layers

    def _embed(self, network: Any, prompt: Tokenised) -> Any:
        ids = torch.tensor([prompt.ids], device=network.device)
        embeddings = network.get_input_embeddings()(ids)
        for picture in prompt.pictures:
            if picture.embedding is None:
                pixels = {name: value.to(network.device) for name, value in picture.pixels.items()}
                tiles = network.get_image_features(**pixels, return_dict=True).pooler_output
                picture.embedding, picture.pixels = torch.cat(list(tiles)).cpu(), None
        if prompt.pictures:
            seen = torch.cat([picture.embedding for picture in prompt.pictures])
            embeddings[(ids == self._image_token).to(embeddings.device)] = seen.to(embeddings)
        return embeddings


def _shared(one: Sequence[object], other: Sequence[object]) -> int:
    differences = (n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differences, min(len(one), len(other)))


def _cache_argument(model: Any) -> str:
    """transformers has renamed it."""
    return "cache" if "cache" in inspect.signature(model.forward).parameters else "past_key_values"
