"""What the loop says to the model. Nothing here states a coordinate or a computed value."""

from collections.abc import Mapping

WORDING = {
    "tool_format": (
        "To plot, write <<TOOL>> and then one JSON object:\n"
        '<<TOOL>>{"name": "desmos_plot", "arguments": {"rationale": "what the plot should show", '
        '"expressions": [{"latex": "y=x^{2}"}], '
        '"bounds": {"left": -5, "right": 5, "bottom": -5, "top": 5}}}'
    ),
    "final_format": (
        "To answer, write <<FINAL>> and then one JSON object with exactly these keys:\n"
        '<<FINAL>>{"steps_summary": "your reasoning in brief", '
        '"selected_option": "one of 1, 2, 3, 4 or N/A", "errors": []}'
    ),
    "visual_only": "Reason only from what the plots show.",
    "plotted": "The plot is ready.",
    "nudge": "A message must hold exactly one marker, followed by one JSON object.",
    "plot_first": "You must make one successful plot before you answer.",
    "last_screenshot": (
        "No screenshots are left, so give your final answer now. If the plots do not settle the "
        "question, you may select N/A."
    ),
    "screenshots_left": "Screenshots left:",
    "tokens_left": "Tokens left:",
    "described": "What the screenshot shows:",
}


def next_steps(wording: Mapping[str, str], screenshots_left: int | None) -> list[str]:
    """The moves that are still open. None means that screenshots are unlimited."""
    if screenshots_left == 0:
        return [wording["visual_only"], wording["last_screenshot"], wording["final_format"]]
    left = [] if screenshots_left is None else [f"{wording['screenshots_left']} {screenshots_left}"]
    return [wording["visual_only"], wording["tool_format"], wording["final_format"], *left]


def tool_error(code: str, detail: str) -> str:
    return f"Tool ERROR [code={code}]: {detail}"
