"""From a draft to its three diagrams: pose, marks, label placement and paint."""

from lm_eval_tasks.generated.drawing.layout import lay_out
from lm_eval_tasks.generated.drawing.scene import Crowded, Scene, beside, unit
from lm_eval_tasks.generated.drawing.typesetting import bundled

__all__ = ["Crowded", "Scene", "beside", "bundled", "lay_out", "paint", "unit"]
