"""The multi-turn plot protocol: the model asks for plots, reads them, and then answers."""

from mathflow_models.tool_loop.loop import ScreenshotDescriber, converse
from mathflow_models.tool_loop.messages import ARGUMENTS, WORDING
from mathflow_models.tool_loop.offering import OFFER_WORDING, with_plot_tool
from mathflow_models.tool_loop.protocol import read_move

__all__ = [
    "ARGUMENTS",
    "OFFER_WORDING",
    "WORDING",
    "ScreenshotDescriber",
    "converse",
    "read_move",
    "screenshots",
    "with_plot_tool",
]
