"""How many tokens a request's prompt may be, judged by the sizes of its text and images."""

import math
import re
from functools import lru_cache
from typing import NamedTuple

from mathflow_models.chat import images_in
from mathflow_models.engines import Call
from mathflow_models.images import Image

CHARACTERS_PER_TOKEN = (5, 2)
"""Of Latin text: prose at the one end, and formulas at the other."""
_FRAME = 40
_UNKNOWN_IMAGE = (64, 1200)


class Range(NamedTuple):
    """The least and the most that a figure is expected to be."""

    low: float
    high: float


def prompt_tokens(call: Call, without: int = 0) -> Range:
    """Estimate a prompt's tokens, `without` so many characters that only stand in for others."""
    text = "".join(message.text() for message in call.request.messages)
    latin = len(text.encode("ascii", "ignore"))
    other = len(text) - latin
    latin -= without
    images = _image_tokens(call)
    return Range(
        latin / CHARACTERS_PER_TOKEN[0] + other * 0.5 + images.low,
        latin / CHARACTERS_PER_TOKEN[1] + other * 2 + images.high + _FRAME,
    )


def most_prompt_tokens(call: Call) -> int:
    """A bound on a prompt's tokens: its bytes, and twice the estimate for its images."""
    texts = (len(message.text().encode(errors="replace")) + 8 for message in call.request.messages)
    return sum(texts) + _FRAME + math.ceil(2 * _image_tokens(call).high)


def _image_tokens(call: Call) -> Range:
    engine = call.role.engine
    each = [
        _of_image(engine.display_name, image, engine.image_max_side)
        for image in images_in(call.request.messages)
    ]
    return Range(sum(image.low for image in each), sum(image.high for image in each))


@lru_cache(maxsize=4096)
def _of_image(model: str, image: Image, max_side: int | None) -> Range:
    size = image.size()
    shrink = min(1, (max_side or math.inf) / max(size))
    return of_size(model, size[0] * shrink, size[1] * shrink)


def of_size(model: str, width: float, height: float) -> Range:
    """The tokens of one picture, by how the model's family is known to count them."""

    def patches(side: int, shrink: float = 1) -> int:
        return math.ceil(width * shrink / side) * math.ceil(height * shrink / side)

    name = model.lower()
    if re.search(r"gpt-(?:4o|4\.1(?!-(?:mini|nano)))", name):
        tiles = patches(512, min(1, 2048 / max(width, height), 768 / min(width, height)))
        # The small model's images are counted so that they cost as much as the large one's.
        scale = 33.4 if "mini" in name else 1
        return Range(85 * scale, (85 + 170 * tiles) * scale)
    if re.search(r"gpt-[5-9]", name):
        return Range(min(patches(32), 2500), 1.7 * patches(32) + 85)
    if "claude" in name:
        return Range(min(patches(28), 1568), min(patches(28), 4784) + 10)
    if "qwen" in name:
        return Range(min(patches(32), 1000), patches(28) + 10)
    return Range(min(_UNKNOWN_IMAGE[0], patches(32)), max(_UNKNOWN_IMAGE[1], patches(28)))
