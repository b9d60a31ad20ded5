"""Give an image processor a budget in pixels, in the unit that its family counts in."""

import math
from typing import Any

from mathflow_models.errors import UserError

# How the names of their classes begin. Look-alikes take the same settings and ignore them.
_LIKE_QWEN = (
    *("Qwen2VL", "CohereCompass", "Cosmos3Edge", "Ernie4_5_VL", "HunYuanVL", "HYV4VL"),
    *("MiniMaxM3VL", "Ovis2_5", "PaddleOCRVL", "VideoLlama3"),
)
_LIKE_GLM4 = ("Glm4v", "Glm46V", "Glmga")


def counts_like_qwen(images: Any) -> bool:
    return _is(images, *_LIKE_QWEN)


def set_pixel_budget(images: Any, model: str, least: int | None, most: int | None) -> None:
    if _is(images, *_LIKE_QWEN, *_LIKE_GLM4):
        # GLM counts an image once for each of the frames that it is copied to.
        frames = images.temporal_patch_size if _is(images, *_LIKE_GLM4) else 1
        # These two keys count pixels, whatever their names say.
        images.size = type(images.size)(
            shortest_edge=least * frames if least else images.size["shortest_edge"],
            longest_edge=most * frames if most else images.size["longest_edge"],
        )
    elif _is(images, "Glm5Next"):
        token = (images.patch_size * images.merge_size) ** 2
        images.min_image_tokens = math.ceil(least / token) if least else images.min_image_tokens
        images.max_image_tokens = max(most // token, 1) if most else images.max_image_tokens
    elif _is(images, "Kimi_K25"):
        if least or not most:
            raise UserError(f"{model} never enlarges an image. Remove min_pixels.")
        images.max_patches = max(most // images.patch_size**2, 1)
    else:
        raise UserError(
            f"{model} has no pixel budget that we can set. Remove min_pixels and max_pixels; "
            "<role>_image_max_side shrinks the images of any model."
        )


def _is(images: Any, *families: str) -> bool:
    return any(kind.__name__.startswith(families) for kind in type(images).__mro__)
