"""Offer the plot tool with a question that was not written for it."""

from dataclasses import replace

from mathflow_models.chat import Message
from mathflow_models.prompt import Prompt, ToolRules
from mathflow_models.tool_loop.messages import ARGUMENTS, OFFER

_RULES = ToolRules(OFFER, max_tokens=0, max_turns=8, optional=True)
_TEXT = "\n\n".join(
    [
        f"{OFFER['offer']} You have {_RULES.max_screenshots} screenshots.",
        f"{OFFER['tool_format']}\n{OFFER['final_format']}",
        ARGUMENTS,
    ]
)
OFFER_WORDING = {**OFFER, "offer": _TEXT}


def with_plot_tool(prompt: Prompt) -> Prompt:
    """The prompt with the offer in its system message.

    The problem stays as it is, so its description is shared with a run without the tool.
    """
    if prompt.tool:
        return prompt
    system = [part for turn in prompt.history if turn.role == "system" for part in turn.parts]
    others = (turn for turn in prompt.history if turn.role != "system")
    return replace(prompt, history=(Message.of("system", *system, _TEXT), *others), tool=_RULES)
