"""Composes the PNG."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
from contourpy import FillType, contour_generator
from matplotlib.path import Path

from mathflow_models.plotting.arithmetic import Array
from mathflow_models.plotting.canvas import Canvas
from mathflow_models.plotting.curves import grid
from mathflow_models.plotting.features import Feature
from mathflow_models.plotting.labels import draw_labels
from mathflow_models.plotting.notation import CURVE_COLOURS
from mathflow_models.plotting.panel import draw_panel
from mathflow_models.plotting.paper import GraphPaper
from mathflow_models.plotting.request import PlotRequest
from mathflow_models.plotting.rows import Row

_PANEL_SHARE = 0.29
_CURVE_WIDTH = 3.4


def render(
    request: PlotRequest, rows: Sequence[Row], marks: Sequence[Feature], panel: bool
) -> bytes:
    """The PNG: paper, regions, curves, points and labels, and with `panel` the expressions."""
    width, height = request.size
    panel_width = max(130, round(width * _PANEL_SHARE)) if panel else 0
    canvas = Canvas(width, height)
    paper = GraphPaper(request.window, (panel_width, 0, width, height))
    graphs = [row for row in rows if row.shapes.is_graph]
    colours = dict(zip((row.number for row in graphs), cycle(CURVE_COLOURS)))

    canvas.clip = paper.box
    paper.draw_grid(canvas)
    for row in graphs:
        for region in row.shapes.regions:
            _shade(canvas, paper, region, colours[row.number])
    strokes = []
    for row in graphs:
        for trace in row.shapes.traces:
            strokes.append(_near_view(paper.pixels(trace.points), paper))
            canvas.line(strokes[-1], colours[row.number], _CURVE_WIDTH, dashed=trace.strict)
    numbers = paper.draw_numbers(canvas)
    for row in graphs:
        dots = np.reshape(row.shapes.dots, (-1, 2))
        for x, y in paper.pixels(dots[request.window.contains(dots)]):
            canvas.dot(x, y, 6.5, colours[row.number])
            numbers.append((x - 7, y - 7, x + 7, y + 7))
    draw_labels(canvas, paper, marks, strokes, numbers, request.coordinates)
    if panel:
        draw_panel(canvas, rows, colours, panel_width, height)
    return canvas.png()


def _near_view(points: Array, paper: GraphPaper) -> Array:
    """Keeps the segments that may show, and bounds them: Agg works in fixed point."""
    low, high = np.minimum(points[:-1], points[1:]), np.maximum(points[:-1], points[1:])
    near = (high >= np.subtract(paper.box[:2], 9)) & (low <= np.add(paper.box[2:], 9))
    shows = near.all(axis=1)
    kept = np.zeros(len(points), dtype=bool)
    kept[:-1] |= shows
    kept[1:] |= shows
    return np.where(kept[:, None], np.clip(points, -1e6, 1e6), np.nan)


def _shade(canvas: Canvas, paper: GraphPaper, region: Array, colour: str) -> None:
    nodes = paper.pixels(np.stack(np.meshgrid(*grid(paper.window)), axis=-1))
    generator = contour_generator(
        nodes[..., 0], nodes[..., 1], region.astype(float), fill_type=FillType.OuterCode
    )
    outlines, codes = generator.filled(0.5, 2)[:2]
    for points, code in zip(outlines, codes, strict=True):
        canvas.draw(Path(np.asarray(points), code), fill=colour, alpha=0.3)
