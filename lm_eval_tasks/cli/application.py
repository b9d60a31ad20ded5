"""The `mathflow` command. Packages add subcommands through the `mathflow.commands` entry points."""

import io
import logging
import sys
from importlib.metadata import entry_points, version

import typer

from mathflow_models.errors import UserError
from mathflow_models.text.terminal import printable

# Their arguments are another program's options, or formulas that may start with a minus sign.
_FREE_ARGUMENTS = ("run", "plot")


def application(wanted: str = "") -> typer.Typer:
    """With only the `wanted` subcommand if there is such a one, which starts sooner."""
    app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
    app.callback(help="Measure how vision-language models do visual mathematics.")(lambda: None)
    points = sorted(entry_points(group="mathflow.commands"), key=lambda point: point.name)
    for point in [point for point in points if point.name == wanted] or points:
        if isinstance(command := point.load(), typer.Typer):
            app.add_typer(command, name=point.name)
        else:
            app.command(
                point.name,
                context_settings={"ignore_unknown_options": point.name in _FREE_ARGUMENTS},
                add_help_option=point.name != "run",
            )(command)
    return app


def main() -> None:
    arguments = sys.argv[1:]
    if arguments == ["--version"]:
        print(version("lm-eval-mathflow"))
        return
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # Chinese and Persian, whatever the locale.
    logging.basicConfig(format="%(message)s")
    try:
        application("".join(arguments[:1]))(arguments, prog_name="mathflow")
    except UserError as error:
        raise SystemExit(printable(f"Error: {error}")) from error
