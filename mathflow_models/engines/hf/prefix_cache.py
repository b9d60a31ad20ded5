"""Compute once what prompts share: an image's embedding, and the reading of a prefix.

CoT-E asks each version of a problem N+1 times with a longer hint, and three versions share a
diagram. Prompts are read one at a time, each from where it leaves an earlier one.
"""

import inspect
from collections import OrderedDict, deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from transformers.cache_utils import DynamicCache

from mathflow_models.chat import Message, images_in
from mathflow_models.engines.hf.kv_cache import forked
from mathflow_models.engines.hf.prompts import PromptEncoder
from mathflow_models.images import Image

# The tests show for each that replies equal those of the plain path.
PROVEN_FAMILIES = (
    *("idefics3", "smolvlm", "llama", "qwen2", "qwen3"),
    *("qwen2_vl", "qwen2_5_vl", "qwen3_vl", "qwen3_vl_moe", "qwen3_5", "qwen3_5_moe"),
)
_RECURRENT = "linear_attention"
_KEPT_PROMPTS = 4
_KEPT_IMAGE_BYTES = 256 * 2**20


def can_reuse(config: Any) -> bool:
    """Whether a model is of a kind that `PrefixCache` is proven for."""
    text = config.get_text_config()
    rope = getattr(text, "rope_parameters", None) or {}
    return (
        {config.model_type, text.model_type.removesuffix("_text")} <= set(PROVEN_FAMILIES)
        and _layer_types(config) <= {"full_attention", _RECURRENT}
        # These two rescale positions by the length of the whole input.
        and rope.get("rope_type") not in ("dynamic", "longrope")
    )


def cache_argument(model: Any) -> str:
    """The name under which a model takes its cache, which transformers has changed."""
    return "cache" if "cache" in inspect.signature(model.forward).parameters else "past_key_values"


@dataclass
class _Picture:
    tokens: str
    """What stands for it in a prompt."""
    inputs: dict[str, Any]
    """The pixels, until they are encoded, and Qwen's grid."""
    features: Any = None
    """A row for each token: first its embedding, then what Qwen3-VL adds to each early layer."""

    @property
    def size(self) -> int:
        tensors = self.inputs.values() if self.features is None else [self.features]
        return sum(tensor.nbytes for tensor in tensors)


@dataclass(frozen=True)
class Tokenised:
    """A prompt as token ids, with its pictures."""

    ids: list[int]
    content: list[int | str]
    """`ids`, with the image's hash for each image token, since those are alike for all images."""
    pictures: list[_Picture]


class _Reading(NamedTuple):
    content: list[int | str]
    length: int
    """How much of the content the cache holds."""
    cache: Any


class PrefixCache:
    """Reads prompts into key-value caches, reusing recent pictures and prefixes."""

    def __init__(self, encoder: PromptEncoder, config: Any) -> None:
        self._encoder = encoder
        self._image_token: Any = getattr(config, "image_token_id", None)
        self._recurrent = _RECURRENT in _layer_types(config)
        self._pictures: OrderedDict[Image, _Picture] = OrderedDict()
        self._recent: deque[_Reading] = deque(maxlen=_KEPT_PROMPTS)

    def tokenise(self, messages: Sequence[Message]) -> Tokenised:
        images = images_in(messages)
        pictures = list(map(self._picture, images))
        ids = self._encoder.encode_text(messages, [picture.tokens for picture in pictures])
        owners = (
            image.digest
            for image, picture in zip(images, pictures, strict=True)
            for _ in range(picture.tokens.count(self._encoder.image_mark))
        )
        content = [next(owners) if token == self._image_token else token for token in ids]
        return Tokenised(ids, content, pictures)

    def read(self, network: Any, prompt: Tokenised) -> tuple[Any, int]:
        """The cache of all but the prompt's last token, and that token's position."""
        content, positions = prompt.content[:-1], self._positions(network, prompt)
        branch, start, earlier = 0, 0, None
        for reading in self._recent:
            branch = max(branch, shared := _shared(content, reading.content))
            usable = min(shared, reading.length)
            if usable > start and (usable == reading.length or not self._recurrent):
                start, earlier = usable, reading.cache
        cache = forked(earlier, start) if start else DynamicCache(config=network.config)
        kept = len(content)
        # A recurrent state cannot be wound back, so it is kept where the next prompt is likely to
        # branch off: where this one did, or after its images.
        if self._recurrent:
            images = (n for n, token in enumerate(content, 1) if isinstance(token, str))
            kept = max([branch, *images]) or kept
        self._read_span(network, prompt, positions, slice(start, kept), cache)
        self._recent.append(_Reading(content, kept, forked(cache, kept)))
        self._read_span(network, prompt, positions, slice(kept, len(content)), cache)
        return cache, int(positions[..., -1].max())

    def forget_prompts(self) -> None:
        self._recent.clear()

    def _picture(self, image: Image) -> _Picture:
        if image not in self._pictures:
            self._pictures[image] = _Picture(*self._encoder.encode_image(image))
            size = sum(picture.size for picture in self._pictures.values())
            while size > _KEPT_IMAGE_BYTES and len(self._pictures) > 1:
                size -= self._pictures.popitem(last=False)[1].size
        self._pictures.move_to_end(image)
        return self._pictures[image]

    def _positions(self, network: Any, prompt: Tokenised) -> Any:
        """Qwen numbers an image's tokens by row and column, and the text goes on from there."""
        if not (prompt.pictures and hasattr(network.model, "get_rope_index")):
            return torch.arange(len(prompt.ids))[None]
        ids = torch.tensor([prompt.ids])
        grids = torch.cat([picture.inputs["image_grid_thw"] for picture in prompt.pictures])
        kinds = (ids == self._image_token).int()
        return network.model.get_rope_index(ids, mm_token_type_ids=kinds, image_grid_thw=grids)[0]

    def _read_span(
        self, network: Any, prompt: Tokenised, positions: Any, span: slice, cache: Any
    ) -> None:
        if span.start == span.stop:
            return
        ids = torch.tensor([prompt.ids[span]], device=network.device)
        embeddings = network.get_input_embeddings()(ids)
        decoder = network.get_decoder()
        inputs = {cache_argument(decoder): cache, "position_ids": positions[..., span].to(ids)}
        if count := prompt.ids[span].count(self._image_token):
            first = prompt.ids[: span.start].count(self._image_token)
            features = torch.cat([_features(network, picture) for picture in prompt.pictures], 1)
            seen, *deeper = features[:, first : first + count].to(embeddings)
            places = (ids == self._image_token).to(embeddings.device)
            embeddings[places] = seen
            if deeper:
                inputs |= {"visual_pos_masks": places, "deepstack_visual_embeds": deeper}
        decoder(inputs_embeds=embeddings, use_cache=True, **inputs)


def _features(network: Any, picture: _Picture) -> Any:
    if picture.features is None:
        inputs = {name: value.to(network.device) for name, value in picture.inputs.items()}
        output = network.get_image_features(**inputs, return_dict=True)
        levels = [output.pooler_output, *(output.get("deepstack_features") or ())]
        # Each is a tensor or a sequence of them, by family and by the release of transformers.
        rows = [torch.cat([part.cpu() for part in level]) for level in levels]
        width = network.get_input_embeddings().embedding_dim
        picture.features = torch.stack([level.reshape(-1, width) for level in rows])
        picture.inputs = {k: v for k, v in picture.inputs.items() if not k.startswith("pixel_")}
    return picture.features


def _layer_types(config: Any) -> set[str]:
    return set(getattr(config.get_text_config(), "layer_types", None) or ())


def _shared(one: Sequence[object], other: Sequence[object]) -> int:
    differences = (n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differences, min(len(one), len(other)))
