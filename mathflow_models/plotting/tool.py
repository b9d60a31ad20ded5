"""One call of the plot tool, from arguments to picture and feedback."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mathflow_models.plotting.features import Feature, FoundFeatures, find_features
from mathflow_models.plotting.limits import MAX_LABELS, OutOfTime, PlotError
from mathflow_models.plotting.notation import LABEL_COLOURS
from mathflow_models.plotting.request import CATEGORIES, PlotRequest, read_request
from mathflow_models.plotting.rows import Row, read_rows

RENDERER = "mathflow-plot 1"
"""The version rises with any change to what a model sees: picture, feedback or accepted syntax."""

_ERRORS_TOLD = 3
_WARNINGS_TOLD = 6

Points = dict[str, list[tuple[float, float]]]


def _no_points() -> Points:
    return {category: [] for category in CATEGORIES}


@dataclass(frozen=True)
class PlotResult:
    """The outcome of one call: what a model is shown and told, and the numbers behind it."""

    ok: bool
    """There is a picture: the arguments were readable and some expression was valid."""
    feedback: str
    """What the model is told. It holds no coordinates or computed values."""
    png: bytes | None = field(default=None, repr=False)
    graphed: bool = False
    """Part of some expression is drawn inside the window. Probes and numbers do not count."""
    errors: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    values: list[float] = field(default_factory=list)
    """The numeric expressions in order, without definitions. Undefined is NaN."""
    points: Points = field(default_factory=_no_points)
    """Every point found in each requested category, sorted, whether or not its label fitted."""


def plot(arguments: dict[str, Any], *, panel: bool = True) -> PlotResult:
    """Runs the tool on its `arguments` object. Faults are reported in the result, never raised.

    `panel=False` hides the formulas, for a figure that must not give them away.
    """
    try:
        with np.errstate(all="ignore"):
            return _plot(read_request(arguments), panel)
    except PlotError as error:
        return _failure([str(error)])
    except OutOfTime:
        return _failure(["The plot took too long. Simplify it or plot less at once."])
    except Exception as error:
        # One odd expression must not end a run of thousands, but a bug must not pass unseen.
        logging.getLogger(__name__).exception("The plot tool failed. Please report this.")
        return _failure([f"Internal error ({type(error).__name__}). Try another form."])


def _plot(request: PlotRequest, panel: bool) -> PlotResult:
    window = request.window
    rows = read_rows(request.expressions, window)
    errors = [f"Expression {row.number} ({_quote(row)}): {row.error}" for row in rows if row.error]
    if len(errors) == len(rows):
        return _failure(errors, "No expression was valid.")

    traces = [trace for row in rows for trace in row.shapes.traces]
    findings = find_features(traces, window, request.categories)
    labelled = findings.features[:MAX_LABELS]
    probes = [Feature("probes", *p) for p in request.probes if window.contains(np.array(p))]
    graphed = any(row.shapes.is_visible(window) for row in rows)
    warnings = [*request.warnings, *_row_warnings(rows, request, graphed), *findings.warnings]
    outside = len(request.probes) - len(probes)
    if outside:
        warnings.append(f"{outside} probe point(s) lie outside the bounds and are not shown.")

    # Matplotlib takes longer to import than a plot takes to draw.
    from mathflow_models.plotting.picture import render

    points = _no_points()
    for feature in findings.features:
        points[feature.category].append((feature.x, feature.y))
    feedback = [
        f"Accepted {len(rows) - len(errors)} of {len(rows)} expression(s).",
        *_at_most([f"Rejected: {error}" for error in errors], _ERRORS_TOLD),
        *_at_most([f"Warning: {warning}" for warning in warnings], _WARNINGS_TOLD),
        *_label_report(request.categories, findings, labelled),
    ]
    return PlotResult(
        ok=True,
        feedback="\n".join(feedback),
        png=render(request, rows, [*labelled, *probes], panel),
        graphed=graphed,
        errors=errors,
        warnings=warnings,
        values=[value for row in rows if not row.defines for value, _ in row.shapes.numbers],
        points={name: sorted(found, key=_reading_order) for name, found in points.items()},
    )


def _reading_order(point: tuple[float, float]) -> tuple[float, float]:
    """Points above one another sort by y, even if their x differ by rounding error."""
    return float(f"{point[0]:.11g}"), point[1]


def _failure(errors: list[str], *heading: str) -> PlotResult:
    return PlotResult(False, "\n".join([*heading, *_at_most(errors, _ERRORS_TOLD)]), errors=errors)


def _at_most(lines: Sequence[str], most: int) -> list[str]:
    rest = [f"({len(lines) - most} more not shown.)"] if len(lines) > most else []
    return [*lines[:most], *rest]


def _quote(row: Row) -> str:
    text = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in row.latex[:61])
    return text if len(row.latex) <= 60 else f"{text[:57]}..."


def _row_warnings(rows: Sequence[Row], request: PlotRequest, graphed: bool) -> list[str]:
    warnings = []
    if not any(row.shapes.is_graph for row in rows):
        warnings.append("Nothing is graphed. Numeric results are in the expression panel.")
    elif not graphed:
        warnings.append("The graph is blank: nothing falls inside the bounds. Change the bounds.")
    for row in rows:
        warnings += [f"Expression {row.number}: {warning}" for warning in row.warnings]
        if graphed and row.shapes.is_graph and not row.shapes.is_visible(request.window):
            warnings.append(f"Expression {row.number} shows nothing inside the bounds.")
    return warnings


def _label_report(
    categories: Sequence[str], findings: FoundFeatures, labelled: Sequence[Feature]
) -> list[str]:
    if not categories:
        return []
    shown = Counter(feature.category for feature in labelled)
    present = {feature.category for feature in findings.features}
    counts = []
    for name in categories:
        count = f"{shown[name]} ({LABEL_COLOURS[name].name})" if name in present else "none found"
        caveat = ", search incomplete" if name in findings.incomplete else ""
        counts.append(f"{name}: {count}{caveat}")
    lines = [f"Labelled points in the window: {'; '.join(counts)}."]
    capped = len(findings.features) - len(labelled)
    if capped:
        lines.append(f"{capped} more exceed the limit of {MAX_LABELS} labels. Zoom in to see them.")
    return lines
