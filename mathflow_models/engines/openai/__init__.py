"""`openai:MODEL`: any server that speaks OpenAI's API, a provider's or the user's own."""

from mathflow_models.engines.openai.chat_completions import from_wire, to_wire
from mathflow_models.engines.openai.engine import OpenAIEngine, OpenAIServer
from mathflow_models.engines.openai.keys import check_key, key_for
from mathflow_models.engines.openai.model_traits import ignored_fields
from mathflow_models.engines.openai.options import OpenAIOptions
from mathflow_models.engines.openai.pictures import changed_pictures

__all__ = [
    "OpenAIEngine",
    "OpenAIOptions",
    "OpenAIServer",
    "changed_pictures",
    "check_key",
    "from_wire",
    "ignored_fields",
    "key_for",
    "model_traits",
    "to_wire",
]
