"""What a model's name and options tell of it, before its server has said anything."""

import re

from mathflow_models.engines.openai.addresses import OPENROUTER, is_at
from mathflow_models.engines.openai.options import OpenAIOptions

_OPENAI_REASONING = r"(?:^|/)(?:o\d|gpt-(?:[5-9]|[1-2]\d)(?!.*chat))"
_NO_EFFORT_BY_DEFAULT = r"(?:^|/)gpt-5\.[124](?!\d|.*(?:pro|codex))"
_GEMINI_3 = r"gemini-(?:[3-9]|(?:flash|flash-lite|pro)-latest)"
_GEMINI_WITHOUT_SAMPLING = r"gemini-(?:3\.5-flash-lite|3\.[6-9]-flash|[4-9]|flash-(?:lite-)?latest)"
# The names of DeepSeek's own API. Its open weights begin with `deepseek-ai/`.
_DEEPSEEK_API = r"^(?:deepseek/)?deepseek-(?:flash|pro|reasoner|v[4-9])"
_OPENED_BY_TEMPLATE = r"qwen-?3\.[5-9](?!-(?:0\.8|2)b)|qwq|qvq|deepseek-r1|qwen.*thinking"
_THINKS = (
    rf"{_OPENAI_REASONING}|{_OPENED_BY_TEMPLATE}|thinking|(?<!non-)reason|gpt-oss|magistral"
    rf"|deepseek-(?:flash|pro|v[4-9])|gemini-2\.5|{_GEMINI_3}|claude-[a-z]+-[5-9]|grok-[4-9]"
    r"|minimax-m"
    r"|glm-(?:4\.[5-9]|[5-9])|kimi-k(?:2\.[5-9]|[3-9])|qwen3-[\d.]+b(?!.*(?:instruct|base))"
)


def is_proprietary(model: str) -> bool:
    """Whether the name is that of a model whose weights no user can have."""
    return _named(r"(?:^|[/.])(?:o\d|(?:chat)?gpt-[3-9]|claude-|gemini-|grok-[3-9])", model)


def may_be_on_openrouter(model: str, url: str) -> bool:
    """Behind a proxy, OpenRouter shows by a name such as `anthropic/claude-opus-5`."""
    return is_at(url, OPENROUTER) or ("/" in model and is_proprietary(model))


def has_openai_rules(model: str, options: OpenAIOptions) -> bool:
    """Whether it takes `max_completion_tokens`, and at most some of the sampling fields."""
    chosen = options.reasoning_model
    return _named(_OPENAI_REASONING, model) if chosen is None else chosen


def takes_temperature(model: str, options: OpenAIOptions) -> bool:
    if options.reasoning_model is None and not thinks(model, options):
        return True
    return not has_openai_rules(model, options)


def ignored_fields(model: str, options: OpenAIOptions) -> frozenset[str]:
    """The sampling fields that it accepts without an error, and pays no heed to."""
    thinking_deepseek = _named(_DEEPSEEK_API, model) and thinks(model, options)
    if thinking_deepseek or _named(_GEMINI_WITHOUT_SAMPLING, model):
        return frozenset({"temperature", "top_p", "top_k"})
    return frozenset()


def shuns_greedy_decoding(model: str) -> bool:
    """Google advises against a low temperature for Gemini 3, which then loops or reasons worse."""
    return _named(_GEMINI_3, model)


def thinks(model: str, options: OpenAIOptions) -> bool:
    """Whether it reasons before it answers, by the user's switch or else by its name."""
    if (switch := _switch(options)) is not None:
        return switch
    if options.reasoning_model is not None:
        return options.reasoning_model
    return _named(_THINKS, model) and not _named(_NO_EFFORT_BY_DEFAULT, model)


def starts_inside_thought(model: str, options: OpenAIOptions) -> bool:
    """Whether its chat template opens the reasoning block, so that the reply lacks that tag."""
    return _named(_OPENED_BY_TEMPLATE, model) and _switch(options) is not False


def _switch(options: OpenAIOptions) -> bool | None:
    """Whether the user turned thinking on or off, in any provider's way."""
    extra = options.extra_body
    settings = [options.reasoning_effort, extra.get("reasoning_effort")]
    for holder in (extra, extra.get("chat_template_kwargs")):
        if isinstance(holder, dict):
            settings += [holder.get(name) for name in ("enable_thinking", "thinking", "reasoning")]
    for setting in settings:
        if isinstance(setting, dict):
            setting = next(
                (setting[k] for k in ("type", "enabled", "effort") if k in setting), True
            )
        if setting is not None:
            return setting not in (False, "none", "disabled")
    return None


def _named(pattern: str, model: str) -> bool:
    return re.search(pattern, model, re.IGNORECASE) is not None
