"""Whose an API's address is: which key may go there, and whether its weights are the user's."""

import os
import re
from urllib.parse import urlsplit

OPENAI_URL, OPENROUTER = "https://api.openai.com/v1", "openrouter.ai"
_OPENAI_HOST = r"(?:[\w-]+\.)?api\.openai\.com"
# Services that offer a catalogue of models. Those that run a customer's weights are not listed.
_PROVIDER_DOMAINS = (
    *("api.openai.com", "anthropic.com", "generativelanguage.googleapis.com", "x.ai"),
    *("openai.azure.com", "cognitiveservices.azure.com", "services.ai.azure.com"),
    *("deepseek.com", "mistral.ai", "cohere.ai", "cohere.com", "perplexity.ai", "api.meta.ai"),
    *("dashscope.aliyuncs.com", "dashscope-intl.aliyuncs.com", "dashscope-us.aliyuncs.com"),
    *("moonshot.ai", "moonshot.cn", "z.ai", "bigmodel.cn", "minimax.io", "minimaxi.com"),
    *("volces.com", "stepfun.com", "siliconflow.cn", "siliconflow.com", OPENROUTER),
    *("together.xyz", "together.ai", "fireworks.ai", "groq.com", "cerebras.ai", "deepinfra.com"),
    *("novita.ai", "sambanova.ai", "integrate.api.nvidia.com", "router.huggingface.co"),
)


def default_url() -> str:
    return os.environ.get("OPENAI_BASE_URL") or OPENAI_URL


def owns_default_key(url: str) -> bool:
    """Whether OPENAI_API_KEY was given for this address: OPENAI_BASE_URL's, or else OpenAI's."""
    return _server(url) in map(_server, default_url().split("|"))


def is_provider(url: str) -> bool:
    """Whether a company decides which weights a model's name stands for at this address."""
    return any(is_at(url, domain) for domain in _PROVIDER_DOMAINS)


def is_at(url: str, domain: str) -> bool:
    return f".{urlsplit(url).hostname}".endswith(f".{domain}")


def _server(url: str) -> tuple[str, str, int]:
    parts = urlsplit(url.strip())
    host = parts.hostname or ""
    # OpenAI's regional hosts take the same key, and a machine has two names for itself.
    host = "api.openai.com" if re.fullmatch(_OPENAI_HOST, host) else host
    host = "127.0.0.1" if host == "localhost" else host
    return parts.scheme, host, parts.port or (443 if parts.scheme == "https" else 80)
