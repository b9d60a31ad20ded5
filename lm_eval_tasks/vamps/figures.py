"""Plots drawn from the formulas in a question, for items that come without a visualization."""

from typing import Any, Literal, get_args

import numpy as np

from lm_eval_tasks.vamps.formulas import candidates, drawable, maths_in, stated_interval
from lm_eval_tasks.vamps.framing import choose_window
from mathflow_models.errors import UserError
from mathflow_models.images import Image
from mathflow_models.plotting.request import CATEGORIES
from mathflow_models.tool_loop.screenshots import take_screenshot

Level = Literal["curves", "marked", "labelled"]


def plot_arguments(question: str, level: Level) -> dict[str, Any] | None:
    """Arguments with which the plot tool draws the question's formulas, or None if it has none."""
    if level not in get_args(Level):
        raise UserError(f"The level must be one of {', '.join(get_args(Level))}, not {level!r}.")
    pieces = list(maths_in(question))
    with np.errstate(all="ignore"):
        expressions = drawable(candidates(pieces))
        window = choose_window(expressions, stated_interval(pieces)) if expressions else None
    if window is None:
        return None
    return {
        "expressions": [{"latex": latex} for latex in expressions],
        "bounds": {key: getattr(window, key) for key in ("left", "right", "bottom", "top")},
        **{f"label_{category}": level != "curves" for category in CATEGORIES},
        "hide_coordinates": level == "marked",
    }


def draw_question(question: str, level: Level) -> Image | None:
    """A picture of the question's curves: alone, with points marked, or with points labelled."""
    arguments = plot_arguments(question, level)
    if arguments is None:
        return None
    shot = take_screenshot(arguments)
    return Image(shot.image) if shot.image and shot.graphed else None
