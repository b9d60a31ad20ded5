"""An offline graphing tool for Desmos-style LaTeX.

Text becomes tokens (`spelling`, `tokens`), syntax (`grammar`), formulas (`meaning`), shapes
(`rows`, `shapes`, `curves`), points of interest (`features`) and a PNG (`picture`). No text is
ever evaluated as code.
"""

from mathflow_models.plotting.tool import RENDERER, PlotResult, plot

__all__ = [
    "RENDERER",
    "PlotResult",
    "curves",
    "features",
    "functions",
    "limits",
    "plot",
    "request",
    "rows",
    "spelling",
    "workers",
]
