"""What a provider bills for a call: whose prices apply, and what the token limit does not bound."""

import re
from urllib.parse import urlsplit

from mathflow_models.chat import Request
from mathflow_models.engines.openai import model_traits
from mathflow_models.engines.openai.client import is_loopback
from mathflow_models.engines.openai.options import OpenAIOptions
from mathflow_models.engines.prices import Price, Unbounded

# xAI and DashScope apply the token limit to the answer alone. A gateway that passes a call on to
# them is recognised by the names of the models that only they serve.
_XAI_REASONING = r"\bgrok-(?!2|3(?!-mini)|.*non-reasoning)"
_ONLY_ON_DASHSCOPE = r"\b(?:qwen|qwq|qvq).*-(?:max|plus|flash|turbo)\b"
_TAKES_THINKING_BUDGET = r"qwen-?[3-9]|qwen-(?:plus|flash|turbo)"


def price_of(
    model: str, options: OpenAIOptions, own_in: float | None, own_out: float | None
) -> Price:
    """The provider's price list. A server on this machine has none, as it may pass calls on."""
    may_be_listed = len(options.urls) == 1 and not is_loopback(options.base_url)
    tier = options.extra_body.get("service_tier")
    return Price(
        model,
        url=options.base_url if may_be_listed else None,
        own_in=own_in,
        own_out=own_out,
        tier=str(tier) if tier else None,
    )


def thinking_beyond_limit(
    model: str, options: OpenAIOptions, request: Request, option_prefix: str
) -> int:
    """The most tokens of reasoning that are billed on top of the limit. Raises Unbounded."""
    reason = f"the token limit does not bound the reasoning of openai:{model}"
    name = model.lower()
    if re.search(_XAI_REASONING, name) and options.reasoning_effort != "none":
        raise Unbounded(f"{reason}, and xAI has no setting that does")
    fields = (request.decoding.extra or {}) | options.extra_body
    thinks = model_traits.thinks(name, options.model_copy(update={"extra_body": fields}))
    if not (thinks and _is_on_dashscope(name, options)):
        return 0
    if not re.search(_TAKES_THINKING_BUDGET, name):
        raise Unbounded(f"{reason} on DashScope")
    budget = fields.get("thinking_budget")
    if not (isinstance(budget, int) and budget > 0):
        raise Unbounded(f"{reason} unless {option_prefix}extra_body has a thinking_budget")
    return budget


def _is_on_dashscope(name: str, options: OpenAIOptions) -> bool:
    hosts = (urlsplit(url).hostname or "" for url in options.urls)
    is_at_alibaba = any(host.endswith(".aliyuncs.com") for host in hosts)
    return is_at_alibaba or re.search(_ONLY_ON_DASHSCOPE, name) is not None
