"""What a model's name and options tell of it, before its server has said anything."""

import re

from mathflow_models.engines.openai_options import OpenAIOptions

_OPENAI_REASONING = r"(?:^|/)(?:o\d|gpt-(?:[5-9]|[1-2]\d)(?!.*chat))"
_NO_EFFORT_BY_DEFAULT = r"(?:^|/)gpt-5\.4(?!.*(?:pro|codex))"
_OPENED_BY_TEMPLATE = r"qwen-?3\.[5-9](?!-(?:0\.8|2)b)|qwq|qvq|deepseek-r1|qwen.*thinking"
_THINKS = (
    rf"{_OPENAI_REASONING}|{_OPENED_BY_TEMPLATE}|thinking|(?<!non-)reason|gpt-oss|magistral"
    r"|deepseek-(?:flash|pro|v[4-9])|gemini-(?:2\.5|[3-9])|claude-[a-z]+-[5-9]|grok-[4-9]|minimax-m"
    r"|glm-(?:4\.[5-9]|[5-9])|kimi-k(?:2\.[5-9]|[3-9])|qwen3-[\d.]+b(?!.*(?:instruct|base))"
)


def has_openai_rules(model: str, options: OpenAIOptions) -> bool:
    """Whether it takes `max_completion_tokens`, and at most some of the sampling fields."""
    chosen = options.reasoning_model
    return _named(_OPENAI_REASONING, model) if chosen is None else chosen


def takes_temperature(model: str, options: OpenAIOptions) -> bool:
    if options.reasoning_model is None and not thinks(model, options):
        return True
    return not has_openai_rules(model, options)


def thinks(model: str, options: OpenAIOptions) -> bool:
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
