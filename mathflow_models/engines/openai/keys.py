"""Which key goes to an address. A key goes only to the address that it was given for."""

import os

from mathflow_models.engines.openai.addresses import is_provider, owns_default_key
from mathflow_models.engines.openai.options import OpenAIOptions
from mathflow_models.errors import UserError

OPENAI_KEY = "OPENAI_API_KEY"
_NAME_THE_KEY = "Name the variable that holds this server's key with <role>_api_key_env"


def key_for(options: OpenAIOptions, url: str) -> str:
    """The key to send to `url`, which is empty if that address has none."""
    variable = _variable(options, url)
    return os.environ.get(variable, "").strip() if variable else ""


def check_key(model: str, options: OpenAIOptions, url: str) -> None:
    """Raise UserError for a missing or unusable key. A user's own server may need none."""
    variable, key = _variable(options, url), key_for(options, url)
    if not key and (options.api_key_env or is_provider(url)):
        if not variable:
            raise UserError(f"openai:{model} at {url} needs a key. {key_advice(options, url)}.")
        raise UserError(
            f"openai:{model} needs a key, and {variable} is not set. Set it, or name another "
            "variable with <role>_api_key_env."
        )
    if not (key.isascii() and key.isprintable()):
        raise UserError(
            f"The key in {variable} holds a line break or a character that is not ASCII, such as "
            "a curly quote. Set it to the key alone."
        )


def key_advice(options: OpenAIOptions, url: str) -> str:
    """What to do when the server turns a request away for its key."""
    if variable := _variable(options, url):
        return f"Check the API key in {variable}"
    return f"{OPENAI_KEY} goes only to OPENAI_BASE_URL, or else to OpenAI. {_NAME_THE_KEY}"


def _variable(options: OpenAIOptions, url: str) -> str | None:
    return options.api_key_env or (OPENAI_KEY if owns_default_key(url) else None)
