"""`mathflow plot`: what the plot tool would show a model."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from mathflow_models.errors import UserError, os_errors_as
from mathflow_models.plotting.request import CATEGORIES
from mathflow_models.plotting.tool import plot


class PointKind(StrEnum):
    """The kinds of point that `--label` can ask for."""

    ZEROS = "zeros"
    EXTREMA = "extrema"
    INTERSECTIONS = "intersections"
    INTERCEPTS = "intercepts"
    ALL = "all"


# There are no one-letter options, because `-o` would swallow the expression `-x^2+cos(x)`.
def plot_command(
    expressions: Annotated[
        list[str], typer.Argument(metavar="EXPR...", help="Desmos-style LaTeX, such as 'y=x^2-2'.")
    ],
    out: Annotated[Path, typer.Option("--out", help="The PNG file to write.")] = Path("plot.png"),
    bounds: Annotated[
        str, typer.Option("--bounds", metavar="LEFT,RIGHT,BOTTOM,TOP", help="The window.")
    ] = "-10,10,-10,10",
    label: Annotated[
        list[PointKind] | None, typer.Option("--label", help="Points to label. May be repeated.")
    ] = None,
    probe: Annotated[
        list[str] | None,
        typer.Option("--probe", metavar="X,Y", help="A point to mark. May be repeated."),
    ] = None,
) -> None:
    """Draw expressions with the plot tool, and print what a model would be told."""
    for expression in expressions:
        if expression.startswith("--") and expression[2:3].isalpha():
            raise UserError(f"No such option: {expression}. See `mathflow plot --help`.")
    asked = set(label or [])
    labels = [name for name in CATEGORIES if name in asked or PointKind.ALL in asked]
    arguments: dict[str, Any] = {
        "expressions": [{"latex": expression} for expression in expressions],
        "bounds": _fields("--bounds", bounds, "left", "right", "bottom", "top"),
        "probe_points": [_fields("--probe", point, "x", "y") for point in probe or []],
        **{f"label_{name}": True for name in labels},
    }
    result = plot(arguments)
    if result.png is None:
        raise UserError(result.feedback)
    with os_errors_as(f"Cannot write {out}"):
        out.parent.mkdir(parents=True, exist_ok=True)
        out.write_bytes(result.png)

    typer.echo(result.feedback)
    shown = {name: [f"({x:.10g}, {y:.10g})" for x, y in result.points[name]] for name in labels}
    shown["values"] = [f"{value:.10g}" for value in result.values]
    if any(shown.values()):
        typer.echo("\nA model has to read these from the picture:")
    for name, items in shown.items():
        if items:
            typer.echo(f"  {name}: {', '.join(items)}")
    typer.echo(f"\nWrote {out}")


def _fields(option: str, text: str, *names: str) -> dict[str, str]:
    parts = text.split(",")
    if len(parts) != len(names):
        raise UserError(f"{option} takes {','.join(names).upper()}, not {text!r}.")
    return dict(zip(names, parts, strict=True))
