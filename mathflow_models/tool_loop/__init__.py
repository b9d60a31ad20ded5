"""The multi-turn plot protocol: the model asks for plots, reads them, and then answers."""

from mathflow_models.tool_loop.loop import Eyes, converse
from mathflow_models.tool_loop.messages import WORDING

__all__ = ["WORDING", "Eyes", "converse"]
