"""What vLLM must be told, or cannot be told, about a model."""

from collections.abc import Mapping
from typing import Any

from mathflow_models.engines.chat_template import Thinking

# A token that only that family has, and the name of its parser.
_PARSERS = {"<|channel>": "gemma4", "[THINK]": "mistral", "<|content_thinking|>": "inkling"}
# Others ignore `max_pixels`, or like GLM count it in another way.
_PIXEL_BUDGETS = ("qwen", "cohere_compass", "cosmos3", "ernie4_5", "ovis2_5", "paddleocr_vl")


def reasoning_parser(thinking: Thinking, config: Mapping[str, Any]) -> str | None:
    """None unless one is sure to fit: a wrong parser takes whole answers for reasoning."""
    if not thinking.thinks:
        return None
    tokens = thinking.added_tokens
    for token, parser in _PARSERS.items():
        if token in tokens and any(token in tag for tag in thinking.tags):
            return parser
    # A model that writes `<think>` itself needs no parser, since the tag stays in its text.
    if thinking.opened == "<think>" and {"<think>", "</think>"} <= tokens.keys():
        # Qwen's parser obeys this switch even where the template does not.
        switched_on = thinking.options.get("enable_thinking", True)
        is_qwen = str(config.get("model_type")).startswith("qwen3")
        return "qwen3" if is_qwen and switched_on else "deepseek_r1"
    return "hf" if thinking.has_response_template and not thinking.tags else None


def takes_pixel_budget(config: Mapping[str, Any]) -> bool:
    return str(config.get("model_type")).startswith(_PIXEL_BUDGETS)
