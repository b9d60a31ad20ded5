"""What the four engines of cache format 1 stored otherwise than they do today.

Only `cache.format1` uses this. An engine that is added later has no such replies.
"""

import re
from dataclasses import replace

from mathflow_models.chat import Reply, Request, images_in
from mathflow_models.engines.base import Engine
from mathflow_models.engines.chat_template import Thinking
from mathflow_models.engines.harness import HarnessEngine
from mathflow_models.engines.hf import HFEngine
from mathflow_models.engines.hf.pixels import counts_like_qwen
from mathflow_models.engines.openai import OpenAIEngine, model_traits
from mathflow_models.engines.vllm import VLLMEngine
from mathflow_models.reasoning import part_reasoning


def amend(engine: Engine, request: Request, reply: Reply) -> Reply | None:
    """Repair a reply of cache format 1. None means that it must be asked again."""
    match engine:
        case OpenAIEngine():
            return _amend_openai(engine, request, reply)
        case HFEngine():
            if _had_wrong_pixel_budget(engine, request):
                return None
            return _with_tags(engine.thinking, reply)
        case VLLMEngine():
            if engine.options.server_args.get("reasoning-parser"):
                return reply
            return _with_tags(engine.thinking, reply)
        case HarnessEngine():
            was_stripped = engine.options.model_args.get("think_end_token") and not reply.truncated
            if not engine.thinking or was_stripped:
                return reply
            return _with_tags(engine.thinking, reply)
    return reply


def was_taken_to_think(engine: Engine) -> bool:
    """Whether a cache may hold its replies under the higher limit of a model that reasons."""
    if not isinstance(engine, OpenAIEngine):
        return False
    is_named_so = re.search(r"(?:^|/)gpt-5\.[12]", engine.model, re.IGNORECASE) is not None
    return is_named_so and not model_traits.thinks(engine.model, engine.options)


def _amend_openai(engine: OpenAIEngine, request: Request, reply: Reply) -> Reply:
    """None of OpenAI's reasoning models was sent a temperature."""
    capabilities = engine.session.capabilities
    if model_traits.has_openai_rules(engine.model, engine.options):
        capabilities = replace(capabilities, dropped=frozenset({"temperature", "top_p"}))
    settings = capabilities.effective_decoding(request)
    return engine.session.with_open_tag(reply).model_copy(update={"sent": settings})


def _had_wrong_pixel_budget(engine: HFEngine, request: Request) -> bool:
    """Every processor's pixel budget was read as Qwen's."""
    has_budget = engine.options.min_pixels or engine.options.max_pixels
    if not (has_budget and images_in(request.messages)):
        return False
    return not counts_like_qwen(engine.checkpoint.processor.image_processor)


def _with_tags(thinking: Thinking, reply: Reply) -> Reply | None:
    """Local models' replies were decoded with no thought for reasoning tags."""
    if not thinking.thinks or reply.reasoning or part_reasoning(reply.text).answer != reply.text:
        return reply
    return None if thinking.hides_tags else thinking.reopened(reply)
