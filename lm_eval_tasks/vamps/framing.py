"""Choose the window in which some curves show all that matters of them."""

import math
from collections.abc import Sequence

import numpy as np

from mathflow_models.plotting.curves import Path, Trace
from mathflow_models.plotting.features import find_features
from mathflow_models.plotting.request import CATEGORIES, Window
from mathflow_models.plotting.rows import read_rows

_MAX_LANDMARKS = 11
_ASPECT = 1.26


def _traces(expressions: Sequence[str], window: Window) -> list[Trace]:
    traces = [trace for row in read_rows(expressions, window) for trace in row.shapes.traces]
    # The edge of a strict inequality shapes the picture as much as any curve.
    return [Trace(t.curve, t.points, t.parameters) for t in traces if t.is_visible(window)]


def _is_function_graph(trace: Trace) -> bool:
    return isinstance(trace.curve, Path) and trace.curve.parameter == "x"


def _survey(
    expressions: Sequence[str], left: float, right: float
) -> tuple[list[Trace], list[tuple[float, float]], bool]:
    """The curves in a range of x, the points worth framing, and whether shape matters."""
    reach = max(30, abs(left), abs(right))
    search = Window(left, right, -reach, reach)
    traces = _traces(expressions, search)
    others = [trace.points[:, 0] for trace in traces if not _is_function_graph(trace)]
    is_geometric = any(np.nanmax(xs) > np.nanmin(xs) for xs in others)
    if not is_geometric:
        search = Window(left, right, -100 * reach, 100 * reach)
        traces = _traces(expressions, search)
    points = [(f.x, f.y) for f in find_features(traces, search, CATEGORIES).features]
    return traces, points + [p for t in traces for p in _landmarks(t, search)], is_geometric


def choose_window(expressions: Sequence[str], stated: tuple[float, float] | None) -> Window | None:
    """Frames the points of interest, poles and ends of domains that are nearest the origin."""
    traces, points, is_geometric = _survey(expressions, *(stated or (-30, 30)))
    if not stated and len({round(x, 3) for x, _ in points}) < 4:
        wider = _survey(expressions, -1000, 1000)
        if not traces or any(abs(x) > 30 and math.isfinite(y) for x, y in wider[1]):
            traces, points, is_geometric = wider
    if not traces:
        return None

    nearest = sorted({round(abs(x), 3) for x, _ in points})[: None if stated else _MAX_LANDMARKS]
    if len(nearest) == _MAX_LANDMARKS and not is_geometric:
        # Probably periodic: a few periods read better than many.
        nearest = [x for index, x in enumerate(nearest) if x <= 6.3 or index < 4]
    points = [(x, y) for x, y in points if round(abs(x), 3) in nearest]
    left, right = _padded(stated, 0.06, 0) if stated else _padded([x for x, _ in points], 0.3, 6)

    heights = [y for _, y in points if math.isfinite(y)]
    limit = max([6, *(1.5 * abs(y) for y in heights)])
    for trace in filter(_is_function_graph, traces):
        xs, ys = trace.points[~np.isnan(trace.points[:, 0])].T
        # Evenly spaced, because the samples crowd round poles.
        even = np.linspace(max(left, xs[0]), min(right, xs[-1]), 101)
        heights += np.clip(np.percentile(np.interp(even, xs, ys), [8, 92]), -limit, limit).tolist()
    bottom, top = _padded([0, *heights], 0.2, 3)
    if is_geometric:
        # Circles should look round, and an inverse like a mirror image.
        width = max(right - left, (top - bottom) * _ASPECT)
        left, right = (left + right - width) / 2, (left + right + width) / 2
        bottom, top = (bottom + top - width / _ASPECT) / 2, (bottom + top + width / _ASPECT) / 2
    return Window(*(round(float(edge), 4) for edge in (left, right, bottom, top)))


def _landmarks(trace: Trace, search: Window) -> list[tuple[float, float]]:
    """Where strokes end inside the search, without a height at a pole; a closed curve's extent."""
    drawn = np.pad(~np.isnan(trace.points[:, 0]), 1)
    if _is_function_graph(trace):
        ends = trace.points[drawn[1:-1] & ~(drawn[:-2] & drawn[2:])]
        inside = ends[(search.left < ends[:, 0]) & (ends[:, 0] < search.right)]
        # Where an exponential overflows, the stroke ends but the function does not.
        inside = inside[abs(inside[:, 1]) < 1e200]
        return [(x, y if abs(y) < 20 else math.nan) for x, y in inside.tolist()]
    points = trace.points[drawn[1:-1]]
    chosen = [int(np.hypot(*points.T).argmin())]
    if search.contains(points).all():
        chosen += [*points.argmin(axis=0), *points.argmax(axis=0)]
    elif isinstance(trace.curve, Path):
        chosen += [end for end in (0, -1) if abs(points[end]).max() < 20]
    return [(x, y) for x, y in points[chosen].tolist()]


def _padded(values: Sequence[float], share: float, least: float) -> tuple[float, float]:
    low, high = min(values, default=0), max(values, default=0)
    margin = max((high - low) * share, (least - (high - low)) / 2)
    return low - margin, high + margin
