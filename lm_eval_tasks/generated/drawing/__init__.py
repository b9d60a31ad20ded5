"""From a draft to its three diagrams: pose, marks, label placement and paint."""

from lm_eval_tasks.generated.drawing.layout import lay_out
from lm_eval_tasks.generated.drawing.scene import Crowded, Scene, beside, distance, unit

__all__ = [
    "Crowded",
    "Scene",
    "beside",
    "canvas",
    "distance",
    "lay_out",
    "paint",
    "typesetting",
    "unit",
]
