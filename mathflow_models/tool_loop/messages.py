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
ARGUMENTS = r"""Arguments of desmos_plot:
- rationale (required): what the plot should show.
- expressions (required): a list of {"latex": ...}. Each call starts from an empty graph. Define every parameter that you use, as in a=2.
- bounds: left, right, bottom and top; -10 to 10 by default.
- probe_points: a list of {"x": ..., "y": ...} to mark.
- label_intersections, label_extrema, label_intercepts, label_zeros: true labels those points with their coordinates. Labels crowd a plot, so ask only for those that you need.

Double each backslash, as JSON requires. Examples of latex:
"y=|x-2|", "y=floor(x)", "y=\\sqrt{x+1}", "y=\\sqrt[3]{x}", "y=x^{2/3}", "y=\\frac{x+1}{x-2}", "y=x^2\\{0<x<3\\}", "x=y^2-1", "x^2+y^2=9\\{y>0\\}", "x^3=2x+1", "f(x)=x^3-3x" with "y=f'(x)" or "f'(x)=0", "y<2x+1", and "\\log_2(40)", whose value appears in the panel beside the graph."""  # noqa: E501
# For a question of any kind, where the tool is the model's to use or to leave.
OFFER = WORDING | {
    "offer": (
        "You may use a graphing tool, desmos_plot, where a plot or a calculated value would help. "
        "This holds whatever else you are told about tools. A request for a plot ends your "
        "message, and you will be sent a screenshot."
    ),
    "final_format": (
        "To answer, write no <<TOOL>>, and give your answer in the form that the question asks for."
    ),
    "visual_only": "",
    "nudge": "A message may hold only one request for a plot.",
    "plot_first": "",
    "last_screenshot": "No screenshots are left, so give your final answer now.",
}


def next_steps(wording: Mapping[str, str], screenshots_left: int | None) -> list[str]:
    """The moves that are still open. None means that screenshots are unlimited."""
    if screenshots_left == 0:
        return [wording["visual_only"], wording["last_screenshot"], wording["final_format"]]
    left = [] if screenshots_left is None else [f"{wording['screenshots_left']} {screenshots_left}"]
    return [wording["visual_only"], wording["tool_format"], wording["final_format"], *left]


def tool_error(code: str, detail: str) -> str:
    return f"Tool ERROR [code={code}]: {detail}"
